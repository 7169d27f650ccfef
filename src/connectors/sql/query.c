#include "connectors/sql/query.h"

#include "connectors/sql/cells.h"
#include "data/json.h"

Statement *
query_select(const Query *query, Arena *arena, const char *list)
{
    Statement *statement = statement_copy(query->from, arena);
    g_string_prepend(statement->sql, arena_printf(arena, "SELECT %s", list));
    return statement;
}

const char *
query_column(const Statement *statement, const SqlColumn *column)
{
    return arena_printf(statement->arena, column->kind == SQL_CHOICE ? "CONCAT(q.%s)" : "q.%s",
                        statement_quote(statement, column->name));
}

void
query_compare(Statement *statement, const SqlColumn *column, const char *relation, Value saved)
{
    statement_append(statement, "%s %s ", query_column(statement, column), relation);
    statement_bind(statement, cell_restore(statement->arena, column, saved), column->kind);
}

static void
bind_value(Statement *statement, Value value)
{
    Arena *arena = statement->arena;
    value = value_copy(arena, value);
    if (value.kind == VALUE_BOOL)
        statement_bind(statement, value.truth ? TEXT("1") : TEXT("0"), SQL_BOOL);
    else if (value.kind == VALUE_LIST || value.kind == VALUE_OBJECT)
        statement_bind(statement, json_text(arena, value), SQL_TEXT);
    else
        statement_bind(statement, value_as_text(value),
                       value.kind == VALUE_NUMBER ? SQL_DECIMAL : SQL_TEXT);
}

/* '{{ x }}' is the parameter too, since people write it so. */
static void
add_pieces(Statement *from, Value pieces)
{
    GString *sql = from->sql;
    bool drops_quote = false;
    for (size_t i = 0; i < pieces.size; i += 2) {
        statement_append(from, "%s", pieces.items[i].text + drops_quote);
        if (i + 1 == pieces.size)
            break;
        drops_quote = sql->str[sql->len - 1] == '\'' && *pieces.items[i + 2].text == '\'';
        g_string_truncate(sql, sql->len - drops_quote);
        Value value = pieces.items[i + 1];
        bind_value(from, drops_quote ? value_text(value_as_text(value)) : value);
    }
    while (g_ascii_isspace(sql->str[sql->len - 1]) || sql->str[sql->len - 1] == ';')
        g_string_truncate(sql, sql->len - 1);
}

static bool
spell_from(Query *query, const SqlSourceConfig *config, Value names, GError **error)
{
    Statement *from = query->from;
    if (config->table) {
        query->shape = table_named(from->dialect, from->arena, config->table);
        statement_append(from, " FROM %s AS q", query->shape.quoted);
        return true;
    }
    Scope scope = { from->arena, query->session->context->host, .names = names };
    Value pieces;
    if (!expr_eval_pieces(config->query, &scope, &pieces, error))
        return error_prefix(error, "query: ");
    query->shape.name = "the query";
    statement_append(from, " FROM (");
    add_pieces(from, pieces);
    statement_append(from, "\n) AS q");
    return true;
}

static bool
describe(Query *query, Arena *arena, GError **error)
{
    Statement *statement = query_select(query, arena, "*");
    statement_append(statement, " LIMIT 0");
    SqlRows rows;
    if (!session_run(query->session, statement, &rows, error)) {
        if (statement->params->len && error_is(*error, ERROR_FAILED))
            error_set_hint(error, "each {{ }} in a query is one whole value, and can be neither a "
                                  "name nor a part of a quoted text");
        return false;
    }
    query->shape.columns = rows.columns;
    query->shape.width = rows.width;
    query->all = (Columns){ arena_array(arena, const SqlColumn *, rows.width), rows.width };
    for (size_t i = 0; i < rows.width; i++)
        query->all.items[i] = &rows.columns[i];
    return true;
}

static bool
find_key(Query *query, const SqlSourceConfig *config, Arena *arena, GError **error)
{
    UniqueKeys keys = { 0 };
    if ((!config->key.count
         && !table_unique_keys(query->session, arena, &query->shape, &keys, error))
        || !table_key(&query->shape, arena, config->key, keys.primary, &query->key, error))
        return false;
    for (size_t i = 0; i < query->key.count; i++) {
        const SqlColumn *column = query->key.items[i];
        if (column->is_array || column->kind == SQL_FLOAT || column->kind == SQL_JSON)
            return fail(error, ERROR_FAILED,
                        "the key \"%s\" is a float, an array or JSON, which cannot mark a page",
                        column->name);
    }
    return true;
}

static bool
find_incremental(Query *query, const char *name, Arena *arena, GError **error)
{
    Columns found;
    if (!table_columns(&query->shape, arena, (Texts){ &name, 1 }, &found, error))
        return false;
    const SqlColumn *column = query->incremental = found.items[0];
    SqlKind kind = column->kind;
    return (!column->is_array
            && (kind == SQL_INTEGER || kind == SQL_DECIMAL || kind == SQL_DATE
                || kind == SQL_LOCAL_TIME || kind == SQL_INSTANT))
           || fail(error, ERROR_FAILED,
                   "\"incremental\" needs a time or a number, and \"%s\" is neither", name);
}

bool
query_open(Query *query, Session *session, const SqlSourceConfig *config, Arena *arena, Value names,
           GError **error)
{
    *query = (Query){ session, statement_new(session->dialect, arena) };
    return spell_from(query, config, names, error) && describe(query, arena, error)
           && find_key(query, config, arena, error)
           && (!config->incremental || find_incremental(query, config->incremental, arena, error));
}
