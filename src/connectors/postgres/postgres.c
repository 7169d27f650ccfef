#include "connectors/postgres/postgres.h"

#include "connectors/postgres/exchange.h"
#include "connectors/sql/session.h"
#include "net/fence.h"

static bool
command(void *link, const char *sql, GError **error)
{
    g_autoptr(Arena) arena = arena_new();
    return postgres_script(link, arena, sql, error) != NULL;
}

/* A writer keeps the server's zone, for now() in the defaults of columns that have none. */
static bool
connect_to(Session *session, const char *url, GError **error)
{
    g_autoptr(Arena) scratch = arena_new();
    url = fence_postgres_url(session->context->fence, scratch, url, error);
    session->link = url ? postgres_connect(url, session->context->stop, error) : NULL;
    return session->link
           && command(session->link,
                      session->writes ? "SET TimeZone TO DEFAULT"
                                      : "SET default_transaction_read_only = on",
                      error);
}

static void
close_link(void *link)
{
    postgres_close(link);
}

static SqlBlame
blame(void *link)
{
    const char *state = postgres_state(link);
    if (g_strv_contains((const char *[]){ "23503", "23505", "23P01", NULL }, state))
        return SQL_BLAMES_NEIGHBOURS;
    return postgres_refused_data(link) ? SQL_BLAMES_VALUES : SQL_BLAMES_OTHER;
}

static void
spell_read(Statement *statement, const SqlColumn *column)
{
    statement_append(statement, column->is_array ? "to_json(q.%s)" : "q.%s",
                     statement_quote(statement, column->name));
}

static void
spell_hash(Statement *statement, Columns columns)
{
    statement_append(statement, "hashtextextended(ROW(");
    statement_add_names(statement, "q.", columns);
    statement_append(statement, ")::text, 0)");
}

/* Any role may read pg_locks, where every transaction holds a lock from its start. A prepared one
 * has no process, and keeps its name until a restart makes that -1/xid. Autovacuum has no user. */
static bool
list_transactions(Session *session, Arena *arena, Listing *listing, SqlRows *names, GError **error)
{
    static const SqlRequest role = { "SELECT pg_is_in_recovery()" };
    static const SqlRequest open = {
        "SELECT DISTINCT virtualtransaction FROM pg_locks WHERE mode <> 'SIReadLock'"
        " AND (pid IS NULL OR pid <> pg_backend_pid() AND pid IN (SELECT pid FROM pg_stat_activity"
        "  WHERE datname = current_database() AND usesysid IS NOT NULL))"
    };
    SqlRows is_replica;
    if (!postgres_exchange(session->link, arena, &role, &is_replica, error))
        return false;
    *listing = *is_replica.cells->data == 't' ? TRANSACTIONS_HIDDEN : TRANSACTIONS_LISTED;
    return *listing == TRANSACTIONS_HIDDEN
           || postgres_exchange(session->link, arena, &open, names, error);
}

/* Types are named without their lengths: a cast would cut text short, where assignment refuses. */
static bool
describe(Session *session, Arena *arena, Table *table, GError **error)
{
    SqlArray *ids = sql_array_new(arena, OF_TEXT);
    for (size_t i = 0; i < table->width; i++)
        sql_array_add_integer(ids, table->columns[i].type_id);
    PGresult *names = postgres_query(
        session->link, arena,
        "SELECT format_type(id::oid, -1) FROM unnest($1) WITH ORDINALITY AS u(id, n) ORDER BY n",
        PARAMS(param_array(ids)), error);
    for (int i = 0; names && i < PQntuples(names); i++)
        table->columns[i].type_name = result_string(names, i, 0);
    return names != NULL;
}

static void
spell_unique_keys(Statement *statement, const Table *table)
{
    statement_append(
        statement, "SELECT indexrelid, indisprimary::int, attname FROM pg_index"
                   " CROSS JOIN unnest(indkey) WITH ORDINALITY AS k(number, place)"
                   " LEFT JOIN pg_attribute ON attrelid = indrelid AND attnum = number"
                   " WHERE indisunique AND indisvalid AND indpred IS NULL AND place <= indnkeyatts"
                   " AND indrelid = ");
    statement_bind(statement, text_of(table->quoted), SQL_TEXT);
    statement_append(statement, "::regclass ORDER BY indexrelid, place");
}

/* Each column is one parameter. */
static void
add_grid(Statement *statement, const Grid *grid)
{
    Arena *arena = statement->arena;
    Columns columns = grid->columns;
    statement_append(statement, "(SELECT n");
    for (size_t i = 0; i < columns.count; i++)
        statement_append(statement, ", c%zu::%s", i, columns.items[i]->type_name);
    statement_append(statement, " FROM unnest(");
    for (size_t i = 0; i < columns.count; i++) {
        SqlArray *array = sql_array_new(arena, OF_TEXT);
        bool is_binary = columns.items[i]->kind == SQL_BYTES;
        for (const Text **row = grid->rows; row < grid->rows + grid->count; row++)
            sql_array_add(array, is_binary ? postgres_bytes_text(arena, (*row)[i]) : (*row)[i]);
        statement_append(statement, "%s", i ? ", " : "");
        statement_bind(statement, param_array(array).value, SQL_PACKED);
    }
    statement_append(statement, ") WITH ORDINALITY AS u(");
    for (size_t i = 0; i < columns.count; i++)
        statement_append(statement, "c%zu, ", i);
    statement_append(statement, "n)) AS v");
}

/* LIMIT has each key looked up in its index, whatever the statistics of a growing table say. */
static void
spell_find(Statement *statement, const Grid *grid, Columns wanted)
{
    statement_append(statement, "SELECT v.n, found.* FROM ");
    add_grid(statement, grid);
    statement_append(statement, ", LATERAL (SELECT ");
    statement_add_names(statement, "t.", wanted);
    statement_append(statement, " FROM %s AS t WHERE ", grid->table->quoted);
    statement_add_match(statement, grid);
    statement_append(statement, " LIMIT 2) AS found");
}

static void
spell_insert(Statement *statement, const Grid *grid)
{
    statement_append(statement, "INSERT INTO %s (", grid->table->quoted);
    statement_add_names(statement, "", grid->columns);
    statement_append(statement, ") SELECT ");
    for (size_t i = 0; i < grid->columns.count; i++)
        statement_append(statement, "%sv.c%zu", i ? ", " : "", i);
    statement_append(statement, " FROM ");
    add_grid(statement, grid);
}

static void
add_join(Statement *statement, const char *keyword, const Grid *grid)
{
    statement_append(statement, " %s ", keyword);
    add_grid(statement, grid);
    statement_append(statement, " WHERE ");
    statement_add_match(statement, grid);
}

static void
spell_update(Statement *statement, const Grid *grid)
{
    statement_append(statement, "UPDATE %s AS t SET ", grid->table->quoted);
    statement_add_assignments(statement, "", grid);
    add_join(statement, "FROM", grid);
}

static void
spell_delete(Statement *statement, const Grid *grid)
{
    statement_append(statement, "DELETE FROM %s AS t", grid->table->quoted);
    add_join(statement, "USING", grid);
}

const Dialect postgres_dialect = {
    .schemes = (const char *const[]){ "postgres", "postgresql", NULL },
    .quote = '"',
    .numbers_params = true,
    .compares_rows = true,
    .has_infinities = true,
    /* A deferred constraint would fail the whole batch at its end. */
    .begin = "BEGIN; SET CONSTRAINTS ALL IMMEDIATE",
    .connect = connect_to,
    .close = close_link,
    .command = command,
    .run = postgres_exchange,
    .blame = blame,
    .spell_read = spell_read,
    .spell_hash = spell_hash,
    .list_transactions = list_transactions,
    .to_see_transactions = "read the primary",
    .describe = describe,
    .spell_unique_keys = spell_unique_keys,
    .spell_find = spell_find,
    .spell_insert = spell_insert,
    .spell_update = spell_update,
    .spell_delete = spell_delete,
};

static void *
open_source(const void *config, const ConnectorContext *context, GError **error)
{
    return sql_source_open(&postgres_dialect, config, context, error);
}

static void *
open_target(const void *config, const ConnectorContext *context, GError **error)
{
    return sql_target_open(&postgres_dialect, config, context, error);
}

const Connector postgres_connector = {
    .name = "postgres",
    .help = "A table or a query in PostgreSQL.",
    .source = SQL_SOURCE(open_source),
    .target = SQL_TARGET(open_target),
};
