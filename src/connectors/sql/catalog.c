#include "connectors/sql/catalog.h"

Table
table_named(const Dialect *dialect, Arena *arena, const char *name)
{
    const Statement *speller = statement_new(dialect, arena);
    const char *dot = strchr(name, '.');
    if (!dot)
        return (Table){ name, statement_quote(speller, name) };
    return (Table){ name,
                    arena_printf(arena, "%s.%s",
                                 statement_quote(speller, arena_copy(arena, name, dot - name)),
                                 statement_quote(speller, dot + 1)) };
}

bool
table_describe(Session *session, Arena *arena, Table *table, GError **error)
{
    Statement *statement = statement_new(session->dialect, arena);
    statement_append(statement, "SELECT * FROM %s LIMIT 0", table->quoted);
    SqlRows rows;
    if (!session_run(session, statement, &rows, error))
        return false;
    table->columns = rows.columns;
    table->width = rows.width;
    return session->dialect->describe(session, arena, table, error);
}

const SqlColumn *
table_column(const Table *table, const char *name)
{
    const SqlColumn *similar = NULL;
    int similar_count = 0;
    for (const SqlColumn *column = table->columns; column < table->columns + table->width;
         column++) {
        if (g_str_equal(column->name, name))
            return column;
        if (g_ascii_strcasecmp(column->name, name) == 0) {
            similar = column;
            similar_count++;
        }
    }
    return similar_count == 1 ? similar : NULL;
}

bool
table_columns(const Table *table, Arena *arena, Texts names, Columns *columns, GError **error)
{
    *columns = (Columns){ arena_array(arena, const SqlColumn *, names.count), names.count };
    for (size_t i = 0; i < names.count; i++) {
        if ((columns->items[i] = table_column(table, names.items[i])))
            continue;
        const char **known = arena_array(arena, const char *, table->width + 1);
        for (size_t j = 0; j < table->width; j++)
            known[j] = table->columns[j].name;
        error_set(error, ERROR_FAILED, "%s has no column \"%s\"", table->name, names.items[i]);
        error_suggest(error, names.items[i], known);
        return false;
    }
    return true;
}

bool
columns_contain(Columns columns, const SqlColumn *column)
{
    for (size_t i = 0; i < columns.count; i++) {
        if (columns.items[i] == column)
            return true;
    }
    return false;
}

bool
table_unique_keys(Session *session, Arena *arena, const Table *table, UniqueKeys *keys,
                  GError **error)
{
    Statement *statement = statement_new(session->dialect, arena);
    session->dialect->spell_unique_keys(statement, table);
    SqlRows rows;
    if (!session_run(session, statement, &rows, error))
        return false;
    *keys = (UniqueKeys){ .all = arena_array(arena, Columns, rows.count) };
    const SqlColumn **items = arena_array(arena, const SqlColumn *, rows.count);
    for (size_t start = 0, end = 0; start < rows.count; start = end) {
        const Text *first = sql_row(&rows, start);
        bool is_known = true;
        for (; end < rows.count && text_equal(sql_row(&rows, end)[0], first[0]); end++) {
            items[end] = table_column(table, sql_row(&rows, end)[2].data ?: "");
            is_known &= items[end] != NULL;
        }
        if (is_known)
            keys->all[keys->count++] = (Columns){ items + start, end - start };
        if (is_known && *first[1].data == '1')
            keys->primary = keys->all[keys->count - 1];
    }
    return true;
}

bool
table_key(const Table *table, Arena *arena, Texts names, Columns primary, Columns *key,
          GError **error)
{
    *key = primary;
    if (names.count)
        return table_columns(table, arena, names, key, error);
    if (primary.count)
        return true;
    error_set(error, ERROR_FAILED, "%s has no primary key", table->name);
    return error_hint(error, "name the columns that identify a row in \"key\"");
}
