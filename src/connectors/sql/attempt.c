/* Rows are found by key, and then updated or inserted. A native upsert would not do: MySQL's takes
 * any unique index for the key and so overwrites other rows, and PostgreSQL's wants every NOT NULL
 * column even to update, and uses up a serial number each time. */
#include "connectors/sql/attempt.h"

#include "connectors/sql/cells.h"
#include "data/json.h"

typedef struct {
    const Layout *layout;
    Arena *arena, *kept;
    SqlBlame *blame;
} Attempt;

/* What a row of a grid matched. */
typedef struct {
    const Text *cells;
    size_t count;
} Match;

static bool
run(const Attempt *attempt, const Statement *statement, SqlRows *result, GError **error)
{
    Session *session = attempt->layout->session;
    if (session_run(session, statement, result, error))
        return true;
    *attempt->blame = session->dialect->blame(session->link);
    return false;
}

static Rows
rows_new(const Attempt *attempt, size_t capacity)
{
    return (Rows){ arena_array(attempt->arena, Row *, capacity) };
}

static Match *
find(const Attempt *attempt, const Grid *grid, Columns wanted, GError **error)
{
    Match *matches = arena_array(attempt->arena, Match, grid->count + 1);
    if (grid->count == 0)
        return matches;
    Statement *statement = statement_new(attempt->layout->session->dialect, attempt->arena);
    statement->dialect->spell_find(statement, grid, wanted);
    SqlRows found;
    if (!run(attempt, statement, &found, error))
        return NULL;
    for (size_t i = 0; i < found.count; i++) {
        const Text *cells = sql_row(&found, i);
        size_t place = g_ascii_strtoull(cells->data ?: "", NULL, 10);
        Match *match = &matches[place > 0 && place <= grid->count ? place - 1 : grid->count];
        *match = (Match){ cells + 1, match->count + 1 };
    }
    return matches;
}

static const char *
not_resolved(const Attempt *attempt, const Reference *reference, Value value, const Match *match)
{
    Statement *key = statement_new(attempt->layout->session->dialect, attempt->arena);
    statement_add_names(key, "", reference->key);
    return arena_printf(attempt->kept, "column \"%s\": %s has %s whose %s is %s",
                        reference->column->name, reference->table.name,
                        match->count ? "several rows" : "no row", key->sql->str,
                        text_excerpt(attempt->arena, json_text(attempt->arena, value), 200));
}

static bool
resolve(const Attempt *attempt, const Reference *reference, Rows rows, GError **error)
{
    const Layout *layout = attempt->layout;
    size_t index = column_index(layout, reference->column);
    Grid grid = { &reference->table, reference->key, reference->key.count,
                  .rows = arena_array(attempt->arena, const Text *, rows.count) };
    for (size_t i = 0; i < rows.count; i++) {
        if (rows.items[i]->sought[index])
            grid.rows[grid.count++] = rows.items[i]->sought[index];
    }
    const Match *match = find(attempt, &grid, reference->gives, error);
    for (size_t i = 0; match && i < rows.count; i++) {
        Row *row = rows.items[i];
        if (!row->sought[index])
            continue;
        if (match->count == 1)
            row->cells[index] = *match->cells;
        else
            row->obstacle = not_resolved(attempt, reference, row->values[index], match);
        row->lacks_key |= match->count == 0 && columns_contain(layout->key, reference->column);
        match++;
    }
    return match != NULL;
}

static Grid
grid_of(const Attempt *attempt, Rows rows, Columns columns)
{
    const Layout *layout = attempt->layout;
    Grid grid = { &layout->table, columns, layout->key.count, rows.count,
                  arena_array(attempt->arena, const Text *, rows.count) };
    Text *cell = arena_alloc(attempt->arena, rows.count * columns.count * sizeof(Text));
    for (size_t row = 0; row < rows.count; row++) {
        grid.rows[row] = cell;
        for (size_t i = 0; i < columns.count; i++)
            *cell++ = rows.items[row]->cells[column_index(layout, columns.items[i])];
    }
    return grid;
}

static Match *
find_rows(const Attempt *attempt, Rows rows, GError **error)
{
    Grid grid = grid_of(attempt, rows, attempt->layout->key);
    return find(attempt, &grid, attempt->layout->answer, error);
}

/* Another writer, a trigger or a policy has got in the way. */
static bool
went_astray(const Attempt *attempt, const char *verb, GError **error)
{
    *attempt->blame = SQL_BLAMES_NEIGHBOURS;
    return fail(error, ERROR_FAILED, "the database did not %s the row as it was asked to", verb);
}

static Columns
columns_given(const Attempt *attempt, const Row *row)
{
    Columns all = attempt->layout->ordered;
    Columns given = { arena_array(attempt->arena, const SqlColumn *, all.count) };
    for (size_t i = 0; i < all.count; i++) {
        if (row->given[column_index(attempt->layout, all.items[i])])
            given.items[given.count++] = all.items[i];
    }
    return given;
}

static bool
write_alike(const Attempt *attempt, Rows rows, bool exist, GError **error)
{
    const Layout *layout = attempt->layout;
    const Dialect *dialect = layout->session->dialect;
    bool deletes = layout->action == ACTION_DELETE;
    Grid grid = grid_of(attempt, rows, columns_given(attempt, *rows.items));
    if (exist && !deletes && grid.columns.count == grid.key_count)
        return true;
    Statement *statement = statement_new(dialect, attempt->arena);
    (!exist    ? dialect->spell_insert
     : deletes ? dialect->spell_delete
               : dialect->spell_update)(statement, &grid);
    SqlRows result;
    return run(attempt, statement, &result, error)
           && (!exist || result.changed == rows.count
               || went_astray(attempt, deletes ? "delete" : "update", error));
}

static bool
goes_alone(const Attempt *attempt, const Row *row, bool exists)
{
    size_t most = attempt->layout->session->dialect->most_joined_bytes;
    return exists && most && row->bytes > most;
}

/* One statement for each set of columns, so that those left out are left alone. */
static bool
write_by_shape(const Attempt *attempt, Rows rows, bool exist, GError **error)
{
    Rows alike = rows_new(attempt, rows.count), others = rows_new(attempt, rows.count);
    for (; rows.count > 0; rows = others) {
        const char *shape = rows.items[0]->given;
        bool is_alone = goes_alone(attempt, rows.items[0], exist);
        alike.count = others.count = 0;
        for (size_t i = 0; i < rows.count; i++) {
            Row *row = rows.items[i];
            bool joins = !is_alone && !goes_alone(attempt, row, exist)
                         && memcmp(row->given, shape, attempt->layout->table.width) == 0;
            Rows *to = i == 0 || joins ? &alike : &others;
            to->items[to->count++] = row;
        }
        if (!write_alike(attempt, alike, exist, error))
            return false;
    }
    return true;
}

static Value
answer_of(const Attempt *attempt, const Match *match)
{
    const Layout *layout = attempt->layout;
    Arena *arena = attempt->kept;
    Member *members = arena_array(arena, Member, layout->answer.count);
    for (size_t i = 0; i < layout->answer.count; i++) {
        const SqlColumn *column = layout->answer.items[i];
        members[i] = (Member){ arena_strdup(arena, column->name), strlen(column->name) };
        if (!cell_to_value(layout->session, arena, column, text_copy(arena, match->cells[i]),
                           &members[i].value, NULL))
            members[i].value = value_null();
    }
    return value_object(members, layout->answer.count);
}

/* Keys that are spelt differently may be equal to the database; such rows must take turns. */
static bool
take_answers(const Attempt *attempt, Rows rows, const Match *matches, GError **error)
{
    g_autoptr(GHashTable) seen = g_hash_table_new(g_int64_hash, g_int64_equal);
    uint64_t *digests = arena_array(attempt->arena, uint64_t, rows.count);
    for (size_t i = 0; i < rows.count; i++) {
        if (matches[i].count == 0)
            continue;
        rows.items[i]->verdict->answer = answer_of(attempt, &matches[i]);
        digests[i] = value_digest(rows.items[i]->verdict->answer);
        if (matches[i].count > 1 || !g_hash_table_add(seen, &digests[i]))
            return went_astray(attempt, "single out", error);
    }
    return true;
}

static bool
insert(const Attempt *attempt, Rows rows, GError **error)
{
    const Match *matches =
        write_by_shape(attempt, rows, false, error) ? find_rows(attempt, rows, error) : NULL;
    for (size_t i = 0; matches && i < rows.count; i++) {
        if (matches[i].count != 1)
            return went_astray(attempt, "insert", error);
        rows.items[i]->verdict->answer = answer_of(attempt, &matches[i]);
    }
    return matches != NULL;
}

static bool
write_ready(const Attempt *attempt, Rows rows, GError **error)
{
    const Layout *layout = attempt->layout;
    const Match *matches = find_rows(attempt, rows, error);
    if (!matches || !take_answers(attempt, rows, matches, error))
        return false;
    Rows present = rows_new(attempt, rows.count), absent = rows_new(attempt, rows.count);
    for (size_t i = 0; i < rows.count; i++) {
        Rows *to = matches[i].count ? &present : &absent;
        to->items[to->count++] = rows.items[i];
    }
    if (!write_by_shape(attempt, present, true, error)
        || (layout->action == ACTION_UPSERT && !insert(attempt, absent, error)))
        return false;
    for (size_t i = 0; i < rows.count; i++) {
        rows.items[i]->verdict->kind = VERDICT_ACCEPTED;
        if (!matches[i].count && layout->action == ACTION_UPDATE && !layout->is_removal)
            row_reject(rows.items[i], arena_printf(attempt->kept, "%s has no row with its key",
                                                   layout->table.name));
    }
    return true;
}

bool
attempt_write(const Layout *layout, Arena *kept, Rows rows, SqlBlame *blame, GError **error)
{
    g_autoptr(Arena) arena = arena_new();
    Attempt attempt = { layout, arena, kept, blame };
    for (size_t i = 0; i < rows.count; i++) {
        rows.items[i]->obstacle = NULL;
        rows.items[i]->lacks_key = false;
        rows.items[i]->verdict->answer = VALUE_NONE;
    }
    for (size_t i = 0; i < layout->reference_count; i++) {
        if (!resolve(&attempt, &layout->references[i], rows, error))
            return false;
    }
    Rows ready = rows_new(&attempt, rows.count);
    for (size_t i = 0; i < rows.count; i++) {
        if (!rows.items[i]->obstacle)
            ready.items[ready.count++] = rows.items[i];
    }
    return write_ready(&attempt, ready, error);
}
