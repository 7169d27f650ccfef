#include "connectors/mysql/mysql.h"

#include "connectors/sql/catalog.h"
#include "net/mysql.h"

enum { MOST_PARAMS = 65535, PACKET_OVERHEAD = 16 * 1024, LISTING_TRIES = 3 };

static bool
select_text(Session *session, Arena *arena, const char *sql, SqlRows *rows, GError **error)
{
    return mysql_link_run(session->link, arena, &(SqlRequest){ sql }, rows, error);
}

/* A fixed offset keeps NOW() in defaults and triggers as the server has it, and leaves no hour in
 * which a TIMESTAMP is ambiguous. */
static bool
set_up_writing(Session *session, GError **error)
{
    g_autoptr(Arena) arena = arena_new();
    SqlRows facts;
    if (!select_text(session, arena,
                     "SELECT TIMESTAMPDIFF(MINUTE, UTC_TIMESTAMP(), NOW()), @@max_allowed_packet",
                     &facts, error))
        return false;
    int minutes = (int)g_ascii_strtoll(facts.cells[0].data, NULL, 10);
    size_t packet = g_ascii_strtoull(facts.cells[1].data, NULL, 10);
    session->offset = minutes * MINUTE;
    session->most_row_bytes = packet - MIN(PACKET_OVERHEAD, packet / 2);
    const char *settings = arena_printf(
        arena,
        "SET time_zone = '%c%02d:%02d', innodb_lock_wait_timeout = 5, lock_wait_timeout = 5,"
        " sql_mode = 'STRICT_ALL_TABLES,NO_AUTO_VALUE_ON_ZERO,NO_ZERO_DATE,NO_ZERO_IN_DATE'",
        minutes < 0 ? '-' : '+', ABS(minutes) / 60, ABS(minutes) % 60);
    return session_command(session, settings, error)
           && session_command(session, "SET SESSION TRANSACTION ISOLATION LEVEL READ COMMITTED",
                              error);
}

static bool
connect_to(Session *session, const char *url, GError **error)
{
    session->omits_offsets = true;
    session->link = mysql_link_open(url, session->context->fence, session->context->stop, error);
    /* A server may be set to ignore the character set that a client logs in with. */
    if (!session->link
        || !session_command(session,
                            "SET NAMES utf8mb4, autocommit = 1, completion_type = 0, "
                            "sql_auto_is_null = 0, sql_select_limit = 18446744073709551615",
                            error))
        return false;
    if (session->writes)
        return set_up_writing(session, error);
    return session_command(session, "SET time_zone = '+00:00'", error)
           && session_command(session,
                              "SET SESSION TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY",
                              error);
}

static void
close_link(void *link)
{
    mysql_link_close(link);
}

static bool
command(void *link, const char *sql, GError **error)
{
    return mysql_link_command(link, sql, error);
}

static bool
run(void *link, Arena *arena, const SqlRequest *request, SqlRows *rows, GError **error)
{
    return mysql_link_run(link, arena, request, rows, error);
}

static SqlBlame
blame(void *link)
{
    return mysql_link_blame(link);
}

/* A BIT comes as its bits from a column, but as digits from an expression such as IFNULL(). */
static void
spell_read(Statement *statement, const SqlColumn *column)
{
    statement_append(statement, mysql_column_is_bits(column) ? "CAST(q.%s AS UNSIGNED)" : "q.%s",
                     statement_quote(statement, column->name));
}

static void
spell_hash(Statement *statement, Columns columns)
{
    statement_append(statement, "CAST(CONV(LEFT(SHA2(CONCAT_WS(','");
    for (size_t i = 0; i < columns.count; i++)
        statement_append(statement, ", QUOTE(CAST(q.%s%s AS BINARY))",
                         statement_quote(statement, columns.items[i]->name),
                         columns.items[i]->kind == SQL_FLOAT ? " + 0e0" : "");
    statement_append(statement, "), 256), 15), 16, 10) AS UNSIGNED)");
}

/* INNODB_TRX is a copy, renewed only when nobody has read it for 0.1 s. One that shows this very
 * statement is fresh. A transaction is named by its start, the one thing that it never changes. */
static bool
list_if_fresh(Session *session, Arena *arena, Listing *listing, SqlRows *names, GError **error)
{
    const char *sql = arena_printf(
        arena,
        "SELECT DISTINCT IF(trx_mysql_thread_id = CONNECTION_ID(), IF(LOCATE('%08x%08x', trx_query),"
        " '', 'stale'), CAST(trx_started AS CHAR)) FROM information_schema.INNODB_TRX ORDER BY 1",
        g_random_int(), g_random_int());
    if (!session_command(session, "START TRANSACTION WITH CONSISTENT SNAPSHOT", error))
        return false;
    g_autoptr(GError) failure = NULL;
    if (!select_text(session, arena, sql, names, &failure) && !error_is(failure, ERROR_FAILED)) {
        g_propagate_error(error, g_steal_pointer(&failure));
        return false;
    }
    if (failure) {
        *listing = TRANSACTIONS_HIDDEN;
    } else if (names->count > 0 && names->cells->size == 0) {
        *listing = TRANSACTIONS_LISTED;
        names->cells++;
        names->count--;
    }
    return session_command(session, "COMMIT", error);
}

static bool
list_transactions(Session *session, Arena *arena, Listing *listing, SqlRows *names, GError **error)
{
    SqlRows role;
    if (!select_text(session, arena, "SELECT CAST(@@read_only AS CHAR) IN ('0', 'OFF')", &role,
                     error))
        return false;
    *listing = *role.cells->data == '1' ? TRANSACTIONS_NOT_NOW : TRANSACTIONS_HIDDEN;
    for (int tries = 0; *listing == TRANSACTIONS_NOT_NOW && tries < LISTING_TRIES; tries++) {
        if (tries > 0)
            wait_for_fd(-1, 0, clock_monotonic() + g_random_int_range(110, 200) * MILLISECOND,
                        session->context->stop, NULL);
        if (!list_if_fresh(session, arena, listing, names, error))
            return false;
    }
    return true;
}

static void
add_table_filter(Statement *statement, const Table *table)
{
    const char *dot = strchr(table->name, '.');
    statement_append(statement, " WHERE table_schema = ");
    if (dot)
        statement_bind(statement, (Text){ table->name, dot - table->name }, SQL_TEXT);
    else
        statement_append(statement, "DATABASE()");
    statement_append(statement, " AND table_name = ");
    statement_bind(statement, text_of(dot ? dot + 1 : table->name), SQL_TEXT);
}

static bool
describe(Session *session, Arena *arena, Table *table, GError **error)
{
    Statement *statement = statement_new(&mysql_dialect, arena);
    statement_append(statement, "SELECT column_name, column_type FROM information_schema.columns");
    add_table_filter(statement, table);
    SqlRows types;
    if (!session_run(session, statement, &types, error))
        return false;
    for (size_t i = 0; i < table->width; i++)
        table->columns[i].type_name = "";
    for (size_t i = 0; i < types.count; i++) {
        const SqlColumn *column = table_column(table, sql_row(&types, i)[0].data);
        if (column)
            table->columns[column - table->columns].type_name = sql_row(&types, i)[1].data;
    }
    return true;
}

static void
spell_unique_keys(Statement *statement, const Table *table)
{
    statement_append(statement, "SELECT index_name, index_name = 'PRIMARY', column_name"
                                " FROM information_schema.statistics");
    add_table_filter(statement, table);
    statement_append(statement, " AND non_unique = 0 ORDER BY index_name, seq_in_index");
}

static void
bind_row(Statement *statement, const Grid *grid, size_t row)
{
    for (size_t i = 0; i < grid->columns.count; i++) {
        if (i > 0)
            g_string_append_c(statement->sql, ',');
        statement_bind(statement, grid->rows[row][i], grid->columns.items[i]->kind);
    }
}

/* The first, empty, branch gives the keys their columns' collations, and so the use of an index. */
static void
add_join(Statement *statement, const Grid *grid)
{
    statement_append(statement, "(SELECT 0 AS n");
    for (size_t i = 0; i < grid->columns.count; i++)
        statement_append(
            statement, ", %s AS c%zu",
            i < grid->key_count ? statement_quote(statement, grid->columns.items[i]->name) : "NULL",
            i);
    statement_append(statement, " FROM %s WHERE FALSE", grid->table->quoted);
    for (size_t row = 0; row < grid->count; row++) {
        statement_append(statement, " UNION ALL SELECT %zu,", row + 1);
        bind_row(statement, grid, row);
    }
    statement_append(statement, ") AS v STRAIGHT_JOIN %s AS t ON ", grid->table->quoted);
    statement_add_match(statement, grid);
}

static void
spell_find(Statement *statement, const Grid *grid, Columns wanted)
{
    statement_append(statement, "SELECT v.n, ");
    statement_add_names(statement, "t.", wanted);
    statement_append(statement, " FROM ");
    add_join(statement, grid);
}

static void
spell_insert(Statement *statement, const Grid *grid)
{
    statement_append(statement, "INSERT INTO %s (", grid->table->quoted);
    statement_add_names(statement, "", grid->columns);
    for (size_t row = 0; row < grid->count; row++) {
        statement_append(statement, row ? "),(" : ") VALUES (");
        bind_row(statement, grid, row);
    }
    statement_append(statement, ")");
}

static void
add_equals(Statement *statement, const Grid *grid, size_t from, size_t to, const char *between)
{
    for (size_t i = from; i < to; i++) {
        statement_append(statement, "%s%s = ", i > from ? between : "",
                         statement_quote(statement, grid->columns.items[i]->name));
        statement_bind(statement, grid->rows[0][i], grid->columns.items[i]->kind);
    }
}

static void
spell_update(Statement *statement, const Grid *grid)
{
    if (grid->count == 1) {
        statement_append(statement, "UPDATE %s SET ", grid->table->quoted);
        add_equals(statement, grid, grid->key_count, grid->columns.count, ", ");
        statement_append(statement, " WHERE ");
        add_equals(statement, grid, 0, grid->key_count, " AND ");
        return;
    }
    statement_append(statement, "UPDATE ");
    add_join(statement, grid);
    statement_append(statement, " SET ");
    statement_add_assignments(statement, "t.", grid);
}

static void
spell_delete(Statement *statement, const Grid *grid)
{
    statement_append(statement, "DELETE t FROM ");
    add_join(statement, grid);
}

const Dialect mysql_dialect = {
    .schemes = (const char *const[]){ "mysql", "mariadb", NULL },
    .quote = '`',
    .most_params = MOST_PARAMS,
    /* MariaDB 10.11 crashes on a joined row that has a long text beside a blob. This is half a
     * page of its temporary tables. */
    .most_joined_bytes = 4096,
    .begin = "START TRANSACTION",
    .connect = connect_to,
    .close = close_link,
    .command = command,
    .run = run,
    .blame = blame,
    .spell_read = spell_read,
    .spell_hash = spell_hash,
    .list_transactions = list_transactions,
    .to_see_transactions = "read the primary as a user with the PROCESS privilege",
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
    return sql_source_open(&mysql_dialect, config, context, error);
}

static void *
open_target(const void *config, const ConnectorContext *context, GError **error)
{
    return sql_target_open(&mysql_dialect, config, context, error);
}

const Connector mysql_connector = {
    .name = "mysql",
    .help = "A table or a query in MySQL or MariaDB.",
    .library = mysql_link_library,
    .source = SQL_SOURCE(open_source),
    .target = SQL_TARGET(open_target),
};
