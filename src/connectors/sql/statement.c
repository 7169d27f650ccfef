#include "connectors/sql/statement.h"

#include "net/postgres_values.h"

Statement *
statement_new(const Dialect *dialect, Arena *arena)
{
    Statement *statement = arena_array(arena, Statement, 1);
    GArray *params = g_array_new(false, false, sizeof(SqlParam));
    *statement = (Statement){ dialect, arena, sql_buffer(arena, ""),
                              arena_adopt(arena, params, (GDestroyNotify)g_array_unref) };
    return statement;
}

Statement *
statement_copy(const Statement *statement, Arena *arena)
{
    Statement *copy = statement_new(statement->dialect, arena);
    g_string_assign(copy->sql, statement->sql->str);
    g_array_append_vals(copy->params, statement->params->data, statement->params->len);
    return copy;
}

void
statement_append(Statement *statement, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    if (strchr(format, '%'))
        g_string_append_vprintf(statement->sql, format, arguments);
    else
        buffer_append(statement->sql, text_of(format));
    va_end(arguments);
}

void
statement_bind(Statement *statement, Text value, SqlKind kind)
{
    g_array_append_vals(statement->params, &(SqlParam){ value, kind }, 1);
    if (statement->dialect->numbers_params)
        statement_append(statement, "$%u", statement->params->len);
    else
        g_string_append_c(statement->sql, '?');
}

const char *
statement_quote(const Statement *statement, const char *name)
{
    const char mark[] = { statement->dialect->quote, '\0' };
    GString *inner = sql_buffer(statement->arena, name);
    g_string_replace(inner, mark, (const char[]){ *mark, *mark, '\0' }, 0);
    return arena_printf(statement->arena, "%s%s%s", mark, inner->str, mark);
}

void
statement_add_names(Statement *statement, const char *before, Columns columns)
{
    for (size_t i = 0; i < columns.count; i++)
        statement_append(statement, "%s%s%s", i ? ", " : "", before,
                         statement_quote(statement, columns.items[i]->name));
}

void
statement_add_match(Statement *statement, const Grid *grid)
{
    for (size_t i = 0; i < grid->key_count; i++)
        statement_append(statement, "%st.%s = v.c%zu", i ? " AND " : "",
                         statement_quote(statement, grid->columns.items[i]->name), i);
}

void
statement_add_assignments(Statement *statement, const char *before, const Grid *grid)
{
    for (size_t i = grid->key_count; i < grid->columns.count; i++)
        statement_append(statement, "%s%s%s = v.c%zu", i > grid->key_count ? ", " : "", before,
                         statement_quote(statement, grid->columns.items[i]->name), i);
}
