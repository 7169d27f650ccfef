#include "connectors/sql/row.h"

#include "connectors/sql/cells.h"

static bool
seek(const Layout *layout, Arena *arena, const Reference *reference, Value value, Row *row,
     GError **error)
{
    Value parts = value.kind == VALUE_LIST ? value : value_list(&value, 1);
    Columns key = reference->key;
    if (parts.size != key.count)
        return fail(error, ERROR_FAILED, "its reference needs %zu value%s, not %u", key.count,
                    key.count == 1 ? "" : "s", parts.size);
    Text *cells = arena_array(arena, Text, key.count);
    row->sought[column_index(layout, reference->column)] = cells;
    for (size_t i = 0; i < key.count; i++) {
        if (!cell_from_value(layout->session, arena, key.items[i], parts.items[i], &cells[i],
                             error))
            return false;
        row->bytes += cells[i].size;
    }
    return true;
}

/* A spreadsheet leaves a root's parent blank, and a compound key has its scope before that. */
static bool
refers_to_nothing(Value value)
{
    Value last = value.kind == VALUE_LIST && value.size > 0 ? value.items[value.size - 1] : value;
    return value_is_absent(last) || (last.kind == VALUE_TEXT && last.size == 0);
}

static bool
take_member(const Layout *layout, Arena *arena, const SqlColumn *column, const Member *member,
            Row *row, GError **error)
{
    if (layout->action == ACTION_DELETE && !columns_contain(layout->key, column))
        return true;
    if (!column)
        return fail(error, ERROR_FAILED, "%s has no column \"%s\"", layout->table.name,
                    member->key);
    size_t index = column_index(layout, column);
    if (row->given[index])
        return fail(error, ERROR_FAILED, "two fields name the column \"%s\"", column->name);
    row->given[index] = 1;
    Value value = row->values[index] = member->value;
    const Reference *reference = layout_reference(layout, column);
    if (reference && refers_to_nothing(value))
        return true;
    bool fits = reference ? seek(layout, arena, reference, value, row, error)
                          : cell_from_value(layout->session, arena, column, value,
                                            &row->cells[index], error);
    row->bytes += row->cells[index].size;
    return fits || error_prefix(error, "column \"%s\": ", column->name);
}

/* Spellings that a database may take for one key, such as 1 and 1.0 or e and É, must keep their
 * order. Where it does not, they only go in separate waves. */
static Value
folded(Arena *arena, const SqlColumn *column, Text cell)
{
    if (!cell.data || column->kind == SQL_BYTES)
        return value_text(cell);
    g_autofree char *apart =
        g_str_is_ascii(cell.data) ? NULL : g_utf8_normalize(cell.data, -1, G_NORMALIZE_NFKD);
    const char *at = apart ?: cell.data;
    char *start = arena_alloc(arena, 2 * strlen(at) + 1), *end = start;
    for (; *at; at = g_utf8_next_char(at)) {
        gunichar character = g_utf8_get_char(at);
        if (!apart || !g_unichar_ismark(character))
            end += g_unichar_to_utf8(g_unichar_tolower(character), end);
    }
    bool has_fraction = column->kind != SQL_TEXT && memchr(start, '.', end - start);
    while (end > start && end[-1] == (has_fraction ? '0' : ' '))
        end--;
    end -= has_fraction && end[-1] == '.';
    *end = '\0';
    return value_text((Text){ start, end - start });
}

static bool
check_whole(const Layout *layout, Arena *arena, Row *row, GError **error)
{
    Value *key = arena_array(arena, Value, layout->key.count);
    for (size_t i = 0; i < layout->key.count; i++) {
        size_t index = column_index(layout, layout->key.items[i]);
        key[i] = row->sought[index] ? row->values[index]
                                    : folded(arena, layout->key.items[i], row->cells[index]);
        if (value_is_absent(key[i]))
            return fail(error, ERROR_FAILED, "the key \"%s\" is %s", layout->key.items[i]->name,
                        row->given[index] ? "null" : "missing");
    }
    row->key_digest = value_digest(value_list(key, layout->key.count));
    size_t most = layout->session->most_row_bytes;
    return !most || row->bytes <= most
           || fail(error, ERROR_FAILED, "the row has %zu bytes, and max_allowed_packet allows %zu",
                   row->bytes, most);
}

/* Records mostly have the same fields in the same order, so each place remembers its column. */
static bool
fill(const Layout *layout, Arena *arena, Value record, const SqlColumn **usual, Row *row,
     GError **error)
{
    if (record.kind != VALUE_OBJECT)
        return fail(error, ERROR_FAILED, "a row needs an object, not %s", value_kind_name(record));
    for (size_t i = 0; i < record.size; i++) {
        const Member *member = &record.members[i];
        const SqlColumn **column = &usual[MIN(i, layout->table.width)];
        if (!*column || !g_str_equal((*column)->name, member->key))
            *column = table_column(&layout->table, member->key);
        if (!take_member(layout, arena, *column, member, row, error))
            return false;
    }
    return check_whole(layout, arena, row, error);
}

Rows
rows_of_write(const Layout *layout, Arena *arena, Write *write)
{
    size_t width = layout->table.width;
    const SqlColumn **usual = arena_array(arena, const SqlColumn *, width + 1);
    Rows rows = { arena_array(arena, Row *, write->records.size), write->records.size };
    for (size_t i = 0; i < rows.count; i++) {
        Row *row = rows.items[i] = arena_array(arena, Row, 1);
        *row = (Row){ &write->verdicts[i], arena_array(arena, Text, width),
                      arena_array(arena, char, width), arena_array(arena, const Text *, width),
                      arena_array(arena, Value, width) };
        g_autoptr(GError) error = NULL;
        if (!fill(layout, arena, write->records.items[i], usual, row, &error))
            row_reject(row, arena_strdup(write->exchange.arena, error->message));
    }
    return rows;
}
