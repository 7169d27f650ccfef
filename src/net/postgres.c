#include "net/postgres.h"

#include <poll.h>

#define CONNECT_TIME (10 * SECOND)
/* A dead peer is found sooner, by TCP keepalives. This bounds one that is alive but stuck. */
#define LONGEST_SILENCE (5 * MINUTE)

/* The first with idle_session_timeout and client_connection_check_interval. */
enum { OLDEST_SERVER = 140000 };

struct Postgres {
    PGconn *connection;
    const Cancel *cancel;
    GHashTable *prepared; /* SQL → the statement's name */
    char state[6];
    bool objected; /* the last failure was raised by a trigger or a policy */
    bool copying;
    char *copied_row;
    RowTaker take_row; /* during postgres_query_by_row() */
    void *taker;
};

static const char session_settings[] =
    "SET client_min_messages = error" POSTGRES_SPELLING("; SET ") //
    "; SET standard_conforming_strings = on; SET xmloption = content; SET array_nulls = on"
    "; SET jit = off; SET statement_timeout = 0; SET lock_timeout = '5s'"
    "; SET default_transaction_isolation = 'read committed'"
    /* So that the server soon frees the locks of a client that is gone. */
    "; SET client_connection_check_interval = '1s'; SET tcp_keepalives_idle = 10"
    "; SET tcp_keepalives_interval = 5; SET tcp_keepalives_count = 3"
    "; SELECT set_config('synchronous_commit', 'on', false)"
    "  WHERE current_setting('synchronous_commit') = 'off'";

static bool
connection_failed(const Postgres *postgres, GError **error)
{
    const char *message = PQerrorMessage(postgres->connection);
    return fail(error, ERROR_UNAVAILABLE, "%.*s", (int)strcspn(message, "\n"), message);
}

const char *
postgres_password_verifier(Postgres *postgres, Arena *arena, const char *password, GError **error)
{
    char *verifier = PQencryptPasswordConn(postgres->connection, password, "", "scram-sha-256");
    if (!verifier)
        connection_failed(postgres, error);
    return verifier ? arena_adopt(arena, verifier, PQfreemem) : NULL;
}

static bool
state_is_in(const Postgres *postgres, const char *classes)
{
    for (; *classes; classes += 2) {
        if (strncmp(postgres->state, classes, 2) == 0)
            return true;
    }
    return false;
}

/* SQLSTATE classes: connection, rollback, resources, object in use, intervention, system. */
#define TRANSIENT_CLASSES "084053555758"
/* Unsupported, read-only, authorisation, no database or schema, wrong name or right, internal. */
#define SETUP_CLASSES "0A25283D3F42XX"

bool
postgres_refused_data(const Postgres *postgres)
{
    return *postgres->state && !state_is_in(postgres, TRANSIENT_CLASSES)
           && (postgres->objected || !state_is_in(postgres, SETUP_CLASSES));
}

const char *
postgres_state(const Postgres *postgres)
{
    return postgres->state;
}

static bool
statement_failed(Postgres *postgres, const PGresult *result, GError **error)
{
    const char *state = PQresultErrorField(result, PG_DIAG_SQLSTATE);
    if (!state)
        return connection_failed(postgres, error);
    g_strlcpy(postgres->state, state, sizeof postgres->state);
    /* Their SQLSTATE may be that of a missing privilege, which no row is to blame for. */
    const char *routine = PQresultErrorField(result, PG_DIAG_SOURCE_FUNCTION);
    postgres->objected = g_strcmp0(routine, "exec_stmt_raise") == 0
                         || g_strcmp0(routine, "ExecWithCheckOptions") == 0;
    /* Only these two details are limited to a key; others can quote a whole row. */
    bool names_key = g_str_equal(state, "23505") || g_str_equal(state, "23503");
    const char *detail = names_key ? PQresultErrorField(result, PG_DIAG_MESSAGE_DETAIL) : NULL;
    return fail(error, state_is_in(postgres, TRANSIENT_CLASSES) ? ERROR_UNAVAILABLE : ERROR_FAILED,
                "%s%s%s", PQresultErrorField(result, PG_DIAG_MESSAGE_PRIMARY), detail ? ": " : "",
                detail ? detail : "");
}

static bool
await_socket(Postgres *postgres, short events, GError **error)
{
    int fd = PQsocket(postgres->connection);
    if (fd >= 0
        && !wait_for_fd(fd, events, clock_monotonic() + LONGEST_SILENCE, postgres->cancel, error))
        return false;
    return PQconsumeInput(postgres->connection) || connection_failed(postgres, error);
}

static bool
flush(Postgres *postgres, GError **error)
{
    for (int unsent; (unsent = PQflush(postgres->connection)) != 0;) {
        if (unsent < 0)
            return connection_failed(postgres, error);
        if (!await_socket(postgres, POLLIN | POLLOUT, error))
            return false;
    }
    return true;
}

/* Returns the last result of what was `sent`, or the one that starts a COPY. */
static PGresult *
await_result(Postgres *postgres, Arena *arena, bool sent, GError **error)
{
    *postgres->state = '\0';
    if (!(sent ? flush(postgres, error) : connection_failed(postgres, error)))
        return NULL;
    PGresult *last = NULL;
    for (;;) {
        bool failed = last && PQresultStatus(last) == PGRES_FATAL_ERROR;
        while (PQisBusy(postgres->connection)) {
            if (await_socket(postgres, POLLIN, failed ? NULL : error))
                continue;
            /* A server that shuts down says why before it hangs up. */
            if (failed)
                statement_failed(postgres, last, error);
            return NULL;
        }
        PGresult *result = PQgetResult(postgres->connection);
        if (!result)
            return !failed || statement_failed(postgres, last, error) ? last : NULL;
        if (postgres->take_row && PQresultStatus(result) == PGRES_SINGLE_TUPLE) {
            postgres->take_row(postgres->taker, result);
            PQclear(result);
            continue;
        }
        arena_adopt(arena, result, (GDestroyNotify)PQclear);
        last = failed ? last : result;
        if (PQresultStatus(result) == PGRES_COPY_IN || PQresultStatus(result) == PGRES_COPY_OUT)
            return result;
    }
}

PGresult *
postgres_script(Postgres *postgres, Arena *arena, const char *sql, GError **error)
{
    return await_result(postgres, arena, PQsendQuery(postgres->connection, sql), error);
}

typedef struct {
    Oid *types;
    const char **values;
    int *sizes, *formats;
} Arguments;

static Arguments
arguments_of(Arena *arena, Params params)
{
    Arguments all = { arena_array(arena, Oid, params.count),
                      arena_array(arena, const char *, params.count),
                      arena_array(arena, int, params.count),
                      arena_array(arena, int, params.count) };
    for (size_t i = 0; i < params.count; i++) {
        all.types[i] = params.items[i].type;
        all.values[i] = params.items[i].value.data;
        all.sizes[i] = (int)params.items[i].value.size;
        all.formats[i] = params.items[i].type != InvalidOid;
    }
    return all;
}

static PGresult *
query_in_format(Postgres *postgres, Arena *arena, const char *sql, Params params, bool binary,
                GError **error)
{
    Arguments all = arguments_of(arena, params);
    bool sent = PQsendQueryParams(postgres->connection, sql, (int)params.count, all.types,
                                  all.values, all.sizes, all.formats, binary);
    if (sent && postgres->take_row)
        PQsetSingleRowMode(postgres->connection);
    return await_result(postgres, arena, sent, error);
}

PGresult *
postgres_query(Postgres *postgres, Arena *arena, const char *sql, Params params, GError **error)
{
    return query_in_format(postgres, arena, sql, params, false, error);
}

PGresult *
postgres_query_by_row(Postgres *postgres, Arena *arena, const char *sql, Params params,
                      RowTaker take, void *user, GError **error)
{
    postgres->take_row = take;
    postgres->taker = user;
    PGresult *result = postgres_query(postgres, arena, sql, params, error);
    postgres->take_row = NULL;
    return result;
}

PGresult *
postgres_query_binary(Postgres *postgres, Arena *arena, const char *sql, Params params,
                      GError **error)
{
    return query_in_format(postgres, arena, sql, params, true, error);
}

PGresult *
postgres_query_prepared(Postgres *postgres, Arena *arena, const char *sql, Params params,
                        GError **error)
{
    Arguments all = arguments_of(arena, params);
    const char *name = g_hash_table_lookup(postgres->prepared, sql);
    if (!name) {
        name = arena_printf(arena, "tenon%u", g_hash_table_size(postgres->prepared));
        bool sent = PQsendPrepare(postgres->connection, name, sql, (int)params.count, all.types);
        if (!await_result(postgres, arena, sent, error))
            return NULL;
        g_hash_table_insert(postgres->prepared, g_strdup(sql), g_strdup(name));
    }
    bool sent = PQsendQueryPrepared(postgres->connection, name, (int)params.count, all.values,
                                    all.sizes, all.formats, 0);
    return await_result(postgres, arena, sent, error);
}

PGresult *
postgres_copy_in(Postgres *postgres, Arena *arena, const char *sql, Text rows, GError **error)
{
    if (!postgres_script(postgres, arena, sql, error))
        return NULL;
    /* libpq grows its buffer to hold all of it; await_result() then flushes that. */
    bool sent = PQputCopyData(postgres->connection, rows.data, (int)rows.size) == 1
                && PQputCopyEnd(postgres->connection, NULL) == 1;
    return await_result(postgres, arena, sent, error);
}

bool
postgres_copy_out(Postgres *postgres, const char *sql, GError **error)
{
    postgres->copying = false;
    return PQsendQuery(postgres->connection, sql) ? flush(postgres, error)
                                                  : connection_failed(postgres, error);
}

static bool
await_copy_result(Postgres *postgres, GError **error)
{
    g_autoptr(Arena) arena = arena_new();
    return await_result(postgres, arena, true, error);
}

CopyStep
postgres_copy_row(Postgres *postgres, Micros deadline, char **row, GError **error)
{
    PGconn *connection = postgres->connection;
    g_clear_pointer(&postgres->copied_row, PQfreemem);
    for (;;) {
        if (!postgres->copying && !PQisBusy(connection)) {
            if (!await_copy_result(postgres, error))
                return COPY_FAILED;
            postgres->copying = true;
        }
        int size = postgres->copying ? PQgetCopyData(connection, &postgres->copied_row, true) : 0;
        *row = postgres->copied_row;
        if (size > 0)
            return COPY_ROW;
        if (size == -1)
            return await_copy_result(postgres, error) ? COPY_END : COPY_FAILED;
        if (size == 0 && !wait_for_fd(PQsocket(connection), POLLIN, deadline, NULL, NULL))
            return COPY_NOT_YET;
        if (size < 0 || !PQconsumeInput(connection)) {
            connection_failed(postgres, error);
            return COPY_FAILED;
        }
    }
}

bool
postgres_is_open(Postgres *postgres)
{
    /* Unasked, a server speaks only to say that it is closing. */
    struct pollfd socket = { PQsocket(postgres->connection), POLLIN };
    return socket.fd >= 0 && poll(&socket, 1, 0) == 0;
}

/* The value in force, wherever it came from, or "". */
static const char *
option_of(const Postgres *postgres, Arena *arena, const char *keyword)
{
    const PQconninfoOption *option =
        arena_adopt(arena, PQconninfo(postgres->connection), (GDestroyNotify)PQconninfoFree);
    while (option->keyword && !g_str_equal(option->keyword, keyword))
        option++;
    return option->val ? option->val : "";
}

/* PQconnectPoll() leaves connect_timeout to its caller. */
static bool
await_connection(Postgres *postgres, Arena *arena, GError **error)
{
    PGconn *connection = postgres->connection;
    int64_t seconds = g_ascii_strtoll(option_of(postgres, arena, "connect_timeout"), NULL, 10);
    Micros deadline =
        clock_monotonic() + (seconds > 0 ? MIN(seconds, INT32_MAX) * SECOND : CONNECT_TIME);
    PostgresPollingStatusType status =
        PQstatus(connection) == CONNECTION_BAD ? PGRES_POLLING_FAILED : PGRES_POLLING_WRITING;
    for (; status != PGRES_POLLING_OK; status = PQconnectPoll(connection)) {
        if (status == PGRES_POLLING_FAILED)
            return connection_failed(postgres, error);
        if (!wait_for_fd(PQsocket(connection), status == PGRES_POLLING_READING ? POLLIN : POLLOUT,
                         deadline, postgres->cancel, error))
            return error_prefix(error, "cannot connect to %s, port %s: ", PQhost(connection),
                                PQport(connection));
    }
    if (PQserverVersion(connection) < OLDEST_SERVER)
        return fail(error, ERROR_FAILED, "the server is PostgreSQL %s, and 14 or later is needed",
                    PQparameterStatus(connection, "server_version"));
    return PQsetnonblocking(connection, true) == 0 || connection_failed(postgres, error);
}

/* A bare / or @ in a password would make its pieces the host and port, which errors show. */
static bool
has_stray_at_sign(const char *url)
{
    const char *rest = g_str_has_prefix(url, "postgres") ? strstr(url, "://") : NULL;
    rest = rest ? strpbrk(rest + strlen("://"), "@/") : NULL;
    return rest && rest[1 + strcspn(rest + 1, "@?")] == '@';
}

static bool
check_url(const char *url, GError **error)
{
    /* libpq's own message would quote the URL, password and all. */
    PQconninfoOption *options = *url && !has_stray_at_sign(url) ? PQconninfoParse(url, NULL) : NULL;
    if (options) {
        PQconninfoFree(options);
        return true;
    }
    error_set(error, ERROR_INVALID, "this is not a PostgreSQL URL");
    return error_hint(error, "Write postgresql://user:password@host:5432/database, with special "
                             "characters percent-encoded.");
}

static void
ignore_notice(G_GNUC_UNUSED void *user, G_GNUC_UNUSED const char *message)
{
}

static const char *
without_first(const char *list)
{
    const char *comma = strchr(list, ',');
    return comma ? comma + 1 : list;
}

/* libpq goes on to the next of several hosts when one refuses, but not when one stays silent. */
static bool
connect_any(Postgres *postgres, Arena *arena, const char *url, GError **error)
{
    /* The URL overrides what comes before "dbname", and not what comes after. */
    const char *keys[] = { "fallback_application_name",
                           "keepalives_idle",
                           "keepalives_interval",
                           "tcp_user_timeout",
                           "dbname",
                           "client_encoding",
                           "host",
                           "hostaddr",
                           "port",
                           NULL };
    for (const char *hosts = "", *addresses = "", *ports = "";;) {
        const char *values[] = { "tenon", "10",  "5",       "30000", url,
                                 "UTF8",  hosts, addresses, ports,   NULL };
        postgres->connection = PQconnectStartParams(keys, values, true);
        PQsetNoticeProcessor(postgres->connection, ignore_notice, NULL);
        if (await_connection(postgres, arena, error))
            return true;
        const char *tried = option_of(postgres, arena, "host");
        ConnStatusType status = PQstatus(postgres->connection);
        if (status == CONNECTION_BAD || status == CONNECTION_OK || cancel_fired(postgres->cancel)
            || *without_first(tried) == '\0' || without_first(tried) == tried)
            return false;
        hosts = without_first(tried);
        addresses = without_first(option_of(postgres, arena, "hostaddr"));
        ports = without_first(option_of(postgres, arena, "port"));
        g_clear_error(error);
        PQfinish(postgres->connection);
    }
}

Postgres *
postgres_connect(const char *url, const Cancel *cancel, GError **error)
{
    if (!check_url(url, error))
        return NULL;
    g_autoptr(Postgres) postgres = g_new0(Postgres, 1);
    postgres->cancel = cancel;
    postgres->prepared = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);

    g_autoptr(Arena) arena = arena_new();
    if (!connect_any(postgres, arena, url, error)
        || !postgres_script(postgres, arena, session_settings, error))
        return NULL;
    return g_steal_pointer(&postgres);
}

void
postgres_close(Postgres *postgres)
{
    if (!postgres)
        return;
    PQfreemem(postgres->copied_row);
    PQfinish(postgres->connection);
    g_hash_table_unref(postgres->prepared);
    g_free(postgres);
}
