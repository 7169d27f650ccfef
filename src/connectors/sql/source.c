/* Reads a table or a query in pages, in the order of its key.
 *
 * A position names the first row that was not given, and a page starts at it, not after the row
 * before: rows that share a key, even only by their collation, may then come twice but are never
 * passed over. No transaction outlives a statement. */
#include "connectors/sql/cells.h"
#include "connectors/sql/progress.h"
#include "connectors/sql/sql.h"
#include "data/json.h"
#include "data/redact_value.h"

enum { PAGE_BYTES = 2 * 1024 * 1024 };

typedef struct {
    const SqlSourceConfig *config;
    Session session;
    Arena *arena; /* of `query`; pages keep it for their columns' names */
    Query query;
    uint64_t names_digest; /* for which `query` was opened, or 0 */
    size_t limit;          /* less than a page while rows are large */
} Source;

static bool
check(OptionReader *reader, Value node, void *config, GError **error)
{
    SqlSourceConfig *own = config;
    own->trusts_overlap = value_get(node, "overlap").kind != VALUE_MISSING;
    if (!own->table == !own->query)
        return option_fail(reader, node, error,
                           "a database source needs either \"table\" or \"query\"");
    if (own->query && expr_source(own->query).kind != VALUE_TEXT)
        return option_fail(reader, value_get(node, "query"), error, "\"query\" must be text");
    if (own->query && !own->key.count)
        return option_fail(reader, node, error, "a \"query\" needs a \"key\"")
               || error_hint(error, "name the columns that tell its rows apart, as in key: id");
    if (own->trusts_overlap && !own->incremental)
        return option_fail(reader, node, error, "\"overlap\" needs \"incremental\"");
    return address_check(reader, node, &own->address, error);
}

static const Option options[] = {
    ADDRESS_OPTIONS(SqlSourceConfig),
    { OPTION("table", OPT_TEXT, SqlSourceConfig, table),
      .help = "The table or view to read, perhaps as schema.table." },
    { OPTION("query", OPT_TEMPLATE, SqlSourceConfig, query),
      .help = "In place of `table`: a SELECT, in which each {{ }} is a parameter." },
    { OPTION("key", OPT_TEXTS, SqlSourceConfig, key),
      .help = "The columns that tell rows apart and order the pages. Left out, the primary key." },
    { OPTION("incremental", OPT_TEXT, SqlSourceConfig, incremental),
      .help =
          "A time or serial number that rises as rows are written. Left out, every run reads all." },
    { OPTION("overlap", OPT_DURATION, SqlSourceConfig, overlap), .fallback = "5m",
      .help = "How long before its transaction begins an application may choose that value." },
    { OPTION("page", OPT_INTEGER, SqlSourceConfig, page), .min = 1, .max = 100000,
      .fallback = "1000", .help = "The most rows in a page." },
    { 0 },
};

const OptionTable sql_source_options = { options, sizeof(SqlSourceConfig), .check = check };

void *
sql_source_open(const Dialect *dialect, const void *config, const ConnectorContext *context,
                GError **error)
{
    Source source = { config, .limit = ((const SqlSourceConfig *)config)->page };
    return session_init(&source.session, dialect, &source.config->address, context, error)
               ? g_memdup2(&source, sizeof source)
               : NULL;
}

void
sql_source_close(void *state)
{
    Source *source = state;
    session_disconnect(&source->session);
    arena_unref(source->arena);
    g_free(source);
}

static bool
open_query(Source *source, Value names, GError **error)
{
    if (source->names_digest == value_digest(names))
        return true;
    arena_unref(source->arena);
    source->arena = arena_new();
    if (!query_open(&source->query, &source->session, source->config, source->arena, names, error))
        return false;
    source->names_digest = value_digest(names);
    return true;
}

/* No comparison finds a NULL, so such a row would be on no page. */
static bool
check_keys_are_set(const Query *query, Arena *arena, Value bound, GError **error)
{
    for (size_t i = 0; i < query->key.count; i++) {
        Statement *statement = query_select(query, arena, "1");
        statement_append(statement, " WHERE q.%s IS NULL AND ",
                         statement_quote(statement, query->key.items[i]->name));
        progress_add_bound(statement, query, bound);
        statement_append(statement, " LIMIT 1");
        SqlRows rows;
        if (!session_run(query->session, statement, &rows, error))
            return false;
        if (rows.count > 0)
            return fail(error, ERROR_FAILED, "the key \"%s\" is NULL in some rows",
                        query->key.items[i]->name);
    }
    return true;
}

/* A window, an item or a parent has no bookmark of its own. */
static bool
first_position(Source *source, const Fetch *fetch, Value *position, GError **error)
{
    Arena *arena = fetch->exchange.arena;
    const Query *query = &source->query;
    Value bound = VALUE_NONE, bookmark = VALUE_NONE;
    if (query->incremental && fetch->exchange.names.size == 0
        && !progress_plan(query, source->config, arena, fetch->since, &bound, &bookmark, error))
        return false;
    *position = value_object_of(arena, MEMBER("bound", bound), MEMBER("bookmark", bookmark));
    return check_keys_are_set(query, arena, bound, error);
}

static void
add_start_as_row(Statement *statement, Columns key, Value start)
{
    statement_append(statement, "(");
    statement_add_names(statement, "q.", key);
    statement_append(statement, ") >= (");
    for (size_t i = 0; i < key.count; i++) {
        statement_append(statement, "%s", i ? ", " : "");
        statement_bind(statement, cell_restore(statement->arena, key.items[i], start.items[i]),
                       key.items[i]->kind);
    }
    statement_append(statement, ")");
}

static void
add_start_by_column(Statement *statement, Columns key, const Value *start)
{
    statement_append(statement, "(");
    query_compare(statement, *key.items, key.count > 1 ? ">" : ">=", *start);
    if (key.count > 1) {
        statement_append(statement, " OR ");
        query_compare(statement, *key.items, "=", *start);
        statement_append(statement, " AND ");
        add_start_by_column(statement, (Columns){ key.items + 1, key.count - 1 }, start + 1);
    }
    statement_append(statement, ")");
}

static Statement *
page_statement(const Source *source, Arena *arena, Value position)
{
    const Query *query = &source->query;
    Statement *list = statement_new(source->session.dialect, arena);
    for (size_t i = 0; i < query->all.count; i++) {
        statement_append(list, "%s", i ? ", " : "");
        list->dialect->spell_read(list, query->all.items[i]);
    }
    Statement *statement = query_select(query, arena, list->sql->str);
    statement_append(statement, " WHERE ");
    progress_add_bound(statement, query, value_get(position, "bound"));
    Value start = value_get(position, "start");
    if (start.size == query->key.count) {
        statement_append(statement, " AND ");
        if (statement->dialect->compares_rows)
            add_start_as_row(statement, query->key, start);
        else
            add_start_by_column(statement, query->key, start.items);
    }
    for (size_t i = 0; i < query->key.count; i++)
        statement_append(statement, "%s%s", i ? ", " : " ORDER BY ",
                         query_column(statement, query->key.items[i]));
    statement_append(statement, " LIMIT %zu", source->limit + 1);
    statement->most_bytes = PAGE_BYTES;
    return statement;
}

static Value
key_of(const Query *query, Arena *arena, const Text *cells)
{
    Value *items = arena_array(arena, Value, query->key.count);
    for (size_t i = 0; i < query->key.count; i++) {
        const SqlColumn *column = query->key.items[i];
        items[i] = cell_save(arena, column, cells[column - query->shape.columns]);
    }
    return value_list(items, query->key.count);
}

static bool
records_of(const Query *query, Arena *arena, const SqlRows *rows, size_t count, Value *records,
           GError **error)
{
    Value *items = arena_array(arena, Value, count);
    Member *member = arena_array(arena, Member, count * rows->width);
    for (size_t row = 0; row < count; row++) {
        const Text *cells = sql_row(rows, row);
        items[row] = value_object(member, rows->width);
        for (size_t i = 0; i < rows->width; i++, member++) {
            member->key = query->shape.columns[i].name;
            member->key_size = row ? (member - rows->width)->key_size : strlen(member->key);
            /* A truth may have been read as a number. */
            const SqlColumn *column = &query->shape.columns[i];
            if (column->kind != SQL_BOOL || column->is_array)
                column = &rows->columns[i];
            if (!cell_to_value(query->session, arena, column, cells[i], &member->value, error))
                return error_prefix(error, "row %s, column \"%s\": ",
                                    json_text(arena, key_of(query, arena, cells)).data,
                                    member->key);
        }
    }
    *records = value_list(items, count);
    return true;
}

static bool
find_next(const Source *source, Fetch *fetch, Value position, const SqlRows *rows, GError **error)
{
    Arena *arena = fetch->exchange.arena;
    Value start = key_of(&source->query, arena, sql_row(rows, rows->count - 1));
    if (value_digest(start) != value_digest(key_of(&source->query, arena, sql_row(rows, 0)))) {
        fetch->next = value_with(arena, position, TEXT("start"), start);
        return true;
    }
    error_set(error, ERROR_FAILED, "more than a page of rows has the key %s",
              json_text(arena, start).data);
    return error_hint(error, "add columns to \"key\" until it tells the rows apart");
}

static bool
read_page(Source *source, Fetch *fetch, GError **error)
{
    Exchange *exchange = &fetch->exchange;
    Arena *arena = exchange->arena;
    Value position = fetch->position;
    if (!session_connect(&source->session, error) || !open_query(source, exchange->names, error)
        || (!position.kind && !first_position(source, fetch, &position, error)))
        return false;
    arena_adopt(arena, arena_ref(source->arena), (GDestroyNotify)arena_unref);

    Statement *statement = page_statement(source, arena, position);
    Builder values = { arena };
    for (const SqlParam *param = (SqlParam *)statement->params->data;
         values.count < statement->params->len; param++)
        builder_add(&values, cell_save(arena, &(SqlColumn){ .kind = param->kind }, param->text));
    Value shown = value_object_of(arena, MEMBER("sql", value_string(statement->sql->str)),
                                  MEMBER("values", builder_list(&values)));
    exchange->params =
        json_text(arena, redact_value(source->session.context->redactor, arena, shown));

    SqlRows rows;
    if (!session_run(&source->session, statement, &rows, error))
        return false;
    bool has_more = rows.is_cut || rows.count > source->limit;
    source->limit = rows.is_cut ? rows.count : MIN(2 * source->limit, (size_t)source->config->page);
    fetch->more = has_more ? MORE_YES : MORE_NO;
    fetch->is_partial = value_get(position, "bound").kind != VALUE_MISSING;
    fetch->bookmark = has_more ? VALUE_NONE : value_get(position, "bookmark");
    exchange->reply = json_text(
        arena, value_object_of(
                   arena, MEMBER("rows", value_integer(arena, (int64_t)(rows.count - has_more)))));
    return records_of(&source->query, arena, &rows, rows.count - has_more, &fetch->records, error)
           && (!has_more || find_next(source, fetch, position, &rows, error));
}

void
sql_source_fetch(void *state, Fetch *fetch)
{
    Source *source = state;
    Exchange *exchange = &fetch->exchange;
    exchange->api = source->config->table ?: "query";
    exchange->params = TEXT("{}");
    if (!read_page(source, fetch, &exchange->error)) {
        source->names_digest = 0;
        session_fail(&source->session, exchange);
    }
    exchange->done = true;
}
