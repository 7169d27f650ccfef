#include "sync/tenant/statement.h"

bool
rows_give(Rows rows, size_t column)
{
    const Change *first = rows.items[0];
    return rows.table->columns[column].target
           && (first->cells ? cell_is_given(first->cells[column])
                            : column < rows.table->shape->key_count);
}

const char *
statement_add(Statement *statement, Param param)
{
    enum { STEP = 32 };
    if (statement->count % STEP == 0) {
        Param *params = arena_array(statement->arena, Param, statement->count + STEP);
        for (size_t i = 0; i < statement->count; i++)
            params[i] = statement->params[i];
        statement->params = params;
    }
    statement->params[statement->count++] = param;
    return arena_printf(statement->arena, "$%zu", statement->count);
}

static const char *
select_rows(Statement *statement, Rows rows, size_t width, bool with_source)
{
    Arena *arena = statement->arena;
    GString *sql = sql_buffer(arena, "");
    g_string_printf(sql, "(SELECT generate_series(0, %zu) AS n", rows.count - 1);
    for (size_t column = 0; column < width; column++) {
        if (!rows_give(rows, column))
            continue;
        SqlArray *values = sql_array_new(arena, OF_TEXT);
        for (size_t i = 0; i < rows.count; i++)
            sql_array_add(values, rows.items[i]->values[column]);
        g_string_append_printf(sql, ", unnest(%s)::%s AS c%zu",
                               statement_add(statement, param_array(values)),
                               rows.table->columns[column].target->bare_type, column);
    }
    if (with_source) {
        SqlArray *keys = sql_array_new(arena, OF_TEXT);
        for (size_t i = 0; i < rows.count; i++)
            sql_array_add(keys, rows.items[i]->key);
        g_string_append_printf(sql, ", unnest(%s)::%s AS source",
                               statement_add(statement, param_array(keys)),
                               rows.table->source_id->bare_type);
    }
    return g_string_append(sql, ") v")->str;
}

const char *
statement_rows(Statement *statement, Rows rows, size_t width)
{
    return select_rows(statement, rows, width, false);
}

const char *
statement_images(Statement *statement, Rows rows)
{
    return select_rows(statement, rows, rows.table->shape->column_count, rows.table->source_id);
}

PGresult *
statement_run(const Statement *statement, Postgres *tenant, const char *sql, GError **error)
{
    return postgres_query(tenant, statement->arena, sql,
                          (Params){ statement->params, statement->count }, error);
}

const char *
sql_same_key(Arena *arena, const BoundTable *table)
{
    GString *sql = sql_buffer(arena, "");
    for (size_t i = 0; i < table->shape->key_count; i++)
        sql_list(sql, " AND ", "t.%s = v.c%zu", table->columns[i].name, i);
    return sql->str;
}

/* concat() uses a type's output function, as the master did. A cast to text may not, but it spells
 * a boolean as an event does. */
static const char *
key_cell(Arena *arena, const BoundColumn *column, const char *alias)
{
    return arena_printf(arena, "concat(%s.%s%s) COLLATE \"C\"", alias, column->name,
                        column->target->category == 'B' ? "::text" : "");
}

const char *
sql_key_text(Arena *arena, const BoundTable *table, const char *alias)
{
    if (table->shape->key_count == 1)
        return key_cell(arena, &table->columns[0], alias);
    GString *sql = sql_buffer(arena, "");
    for (size_t i = 0; i < table->shape->key_count; i++)
        sql_list(sql, " || ',' || ", "replace(replace(%s, '\\', '\\\\'), ',', '\\,')",
                 key_cell(arena, &table->columns[i], alias));
    return sql->str;
}

/* As text, which every type has and which tells 1.0 from 1.00. Numbers and times get the column's
 * precision first; for others that cast could cut the value short. */
const char *
sql_column_differs(Arena *arena, const BoundTable *table, size_t column)
{
    const CatalogColumn *target = table->columns[column].target;
    return arena_printf(arena, "t.%s::text COLLATE \"C\" IS DISTINCT FROM v.c%zu::%s::text",
                        table->columns[column].name, column,
                        strchr("NDT", target->category) ? target->type : target->bare_type);
}

const char *
sql_differences(Arena *arena, Rows rows)
{
    const BoundTable *table = rows.table;
    GString *sql = sql_buffer(arena, "array_to_string(ARRAY[NULL::text");
    for (size_t i = table->shape->key_count; i < table->shape->column_count; i++) {
        if (rows_give(rows, i))
            sql_list(sql, ", ", "CASE WHEN %s THEN %s END", sql_column_differs(arena, table, i),
                     sql_literal(arena, table->columns[i].target->name));
    }
    if (table->source_id)
        g_string_append(sql, ", CASE WHEN t.\"" SOURCE_ID "\" IS DISTINCT FROM v.source"
                             " THEN '" SOURCE_ID "' END");
    return g_string_append(sql, "], ', ')")->str;
}
