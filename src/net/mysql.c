#include "net/mysql.h"

#include "net/fence.h"
#include "net/mysql_results.h"
#include "net/mysql_url.h"

#include <errmsg.h>
#include <fcntl.h>
#include <mysqld_error.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <pthread.h>
#include <sys/socket.h>

enum { CONNECT_SECONDS = 10, KEPT_STATEMENTS = 16, COROUTINE_STACK = 512 * 1024 };
/* MySQL's numbers, which MariaDB's header lacks. */
enum { MYSQL_BAD_JSON = 3140, MYSQL_CHECK_VIOLATED = 3819, MYSQL_NO_CONVERSION = 3988 };

/* A dead peer is found sooner, by TCP keepalives. This bounds one that is alive but stuck. */
#define LONGEST_SILENCE (5 * MINUTE)

struct MysqlLink {
    MYSQL *connection;
    const Cancel *cancel;
    Micros patience;
    GError *interruption;   /* why the socket was shut down */
    GHashTable *statements; /* SQL → MYSQL_STMT */
    SqlBlame blame;
};

/* Calls a function of the library's non-blocking interface, and waits until it has ended. */
#define AWAIT(link, function, result, object, ...)                                                 \
    for (int wanted = function##_start(result, object, ##__VA_ARGS__); wanted;)                    \
    wanted = function##_cont(result, object, await_socket(link, wanted))

/* A call cannot be abandoned halfway, so one that must end is made to fail. */
static int
await_socket(MysqlLink *link, int wanted)
{
    int fd = mysql_get_socket(link->connection);
    short events = (short)((wanted & MYSQL_WAIT_READ ? POLLIN : 0)
                           | (wanted & MYSQL_WAIT_WRITE ? POLLOUT : 0));
    if (!link->interruption
        && wait_for_fd(fd, events, clock_monotonic() + link->patience, link->cancel,
                       &link->interruption))
        return wanted & (MYSQL_WAIT_READ | MYSQL_WAIT_WRITE);
    shutdown(fd, SHUT_RDWR);
    return MYSQL_WAIT_TIMEOUT;
}

static bool
is_passing(unsigned code, const char *state)
{
    switch (code) {
    case CR_CONNECTION_ERROR:
    case CR_CONN_HOST_ERROR:
    case CR_UNKNOWN_HOST:
    case CR_SERVER_GONE_ERROR:
    case CR_SERVER_LOST:
    case ER_CON_COUNT_ERROR:
    case ER_TOO_MANY_USER_CONNECTIONS:
    case ER_USER_LIMIT_REACHED:
    case ER_LOCK_WAIT_TIMEOUT:
    case ER_CHECKREAD:
    case ER_QUERY_INTERRUPTED:
    case ER_CONNECTION_KILLED:
    case ER_NEED_REPREPARE:
        return true;
    default:
        return g_str_has_prefix(state, "08") || g_str_has_prefix(state, "40");
    }
}

static SqlBlame
blame_of(unsigned code, const char *state)
{
    switch (code) {
    case ER_DUP_ENTRY:
    case ER_ROW_IS_REFERENCED_2:
    case ER_NO_REFERENCED_ROW_2:
    case ER_ROW_IS_REFERENCED:
    case ER_NO_REFERENCED_ROW:
        return SQL_BLAMES_NEIGHBOURS;
    case WARN_DATA_TRUNCATED:
    case ER_NO_DEFAULT_FOR_FIELD:
    case ER_TRUNCATED_WRONG_VALUE_FOR_FIELD:
    case ER_WRONG_VALUE:
    case ER_CANT_AGGREGATE_2COLLATIONS:
    case ER_CANT_AGGREGATE_3COLLATIONS:
    case ER_CANT_AGGREGATE_NCOLLATIONS:
    case ER_CANNOT_CONVERT_CHARACTER:
    case ER_NO_PARTITION_FOR_GIVEN_VALUE:
    case ER_TOO_BIG_ROWSIZE:
    case ER_SIGNAL_EXCEPTION:
    case MYSQL_BAD_JSON:
    case MYSQL_CHECK_VIOLATED:
    case MYSQL_NO_CONVERSION:
        return SQL_BLAMES_VALUES;
    default:
        return g_str_has_prefix(state, "22") || g_str_has_prefix(state, "23") ? SQL_BLAMES_VALUES
                                                                              : SQL_BLAMES_OTHER;
    }
}

static bool
report(MysqlLink *link, unsigned code, const char *state, const char *message, GError **error)
{
    link->blame = SQL_BLAMES_OTHER;
    if (link->interruption)
        return fail(error, link->interruption->code, "%s", link->interruption->message);
    /* A connection that breaks under TLS is reported as a failure of TLS. */
    bool passes = is_passing(code, state)
                  || (code == CR_SSL_CONNECTION_ERROR && link->patience == LONGEST_SILENCE);
    link->blame = passes ? SQL_BLAMES_OTHER : blame_of(code, state);
    g_autofree char *valid = g_utf8_make_valid(message, -1);
    return fail(error, passes ? ERROR_UNAVAILABLE : ERROR_FAILED, "%s", valid);
}

static bool
connection_failed(MysqlLink *link, GError **error)
{
    MYSQL *connection = link->connection;
    return report(link, mysql_errno(connection), mysql_sqlstate(connection),
                  mysql_error(connection), error);
}

static bool
statement_failed(MysqlLink *link, MYSQL_STMT *statement, GError **error)
{
    return report(link, mysql_stmt_errno(statement), mysql_stmt_sqlstate(statement),
                  mysql_stmt_error(statement), error);
}

SqlBlame
mysql_link_blame(const MysqlLink *link)
{
    return link->blame;
}

bool
mysql_link_command(MysqlLink *link, const char *sql, GError **error)
{
    int failed = 0;
    AWAIT(link, mysql_real_query, &failed, link->connection, sql, strlen(sql));
    return !failed || connection_failed(link, error);
}

static gboolean
close_statement(G_GNUC_UNUSED void *sql, void *statement, void *link)
{
    my_bool failed = false;
    AWAIT(link, mysql_stmt_close, &failed, statement);
    return true;
}

static MYSQL_STMT *
prepared(MysqlLink *link, const char *sql, GError **error)
{
    MYSQL_STMT *statement = g_hash_table_lookup(link->statements, sql);
    if (statement)
        return statement;
    if (g_hash_table_size(link->statements) == KEPT_STATEMENTS)
        g_hash_table_foreach_remove(link->statements, close_statement, link);
    statement = mysql_stmt_init(link->connection);
    int failed = 0;
    AWAIT(link, mysql_stmt_prepare, &failed, statement, sql, strlen(sql));
    if (failed) {
        statement_failed(link, statement, error);
        close_statement(NULL, statement, link);
        return NULL;
    }
    g_hash_table_insert(link->statements, g_strdup(sql), statement);
    return statement;
}

/* A number sent as text would be compared as a double. */
static enum enum_field_types
type_of(SqlParam param)
{
    if (!param.text.data)
        return MYSQL_TYPE_NULL;
    if (param.kind == SQL_INTEGER || param.kind == SQL_DECIMAL || param.kind == SQL_BOOL)
        return MYSQL_TYPE_NEWDECIMAL;
    return param.kind == SQL_BYTES ? MYSQL_TYPE_BLOB : MYSQL_TYPE_STRING;
}

static bool
execute(MysqlLink *link, MYSQL_STMT *statement, const SqlRequest *request, GError **error)
{
    link->blame = SQL_BLAMES_OTHER;
    if (mysql_stmt_param_count(statement) != request->param_count)
        return fail(error, ERROR_FAILED, "the statement has %lu parameters, and %zu values",
                    mysql_stmt_param_count(statement), request->param_count);
    g_autofree MYSQL_BIND *binds = g_new0(MYSQL_BIND, request->param_count);
    for (size_t i = 0; i < request->param_count; i++) {
        SqlParam param = request->params[i];
        binds[i] = (MYSQL_BIND){ .buffer_type = type_of(param),
                                 .buffer = (void *)param.text.data,
                                 .buffer_length = param.text.size };
    }
    int failed = binds && mysql_stmt_bind_param(statement, binds);
    if (!failed) {
        AWAIT(link, mysql_stmt_execute, &failed, statement);
    }
    return !failed || statement_failed(link, statement, error);
}

bool
mysql_link_run(MysqlLink *link, Arena *arena, const SqlRequest *request, SqlRows *rows,
               GError **error)
{
    MYSQL_STMT *statement = prepared(link, request->sql, error);
    if (!statement || !execute(link, statement, request, error))
        return false;
    *rows = (SqlRows){ .changed = mysql_stmt_affected_rows(statement) };
    for (const MYSQL_BIND *buffers = mysql_results_bind(statement, arena, rows); buffers;) {
        int status = 0;
        AWAIT(link, mysql_stmt_fetch, &status, statement);
        if (status == MYSQL_NO_DATA)
            break;
        if (status != 0 && status != MYSQL_DATA_TRUNCATED)
            return statement_failed(link, statement, error);
        Text *cells = sql_rows_add(rows, arena, request);
        if (cells && !mysql_results_take(statement, buffers, arena, rows, cells))
            return statement_failed(link, statement, error);
    }
    return true;
}

static void
set_options(MYSQL *connection, const MysqlUrl *url)
{
    mysql_options(connection, MYSQL_OPT_NONBLOCK, &(size_t){ COROUTINE_STACK });
    mysql_options(connection, MYSQL_OPT_CONNECT_TIMEOUT, &(unsigned){ CONNECT_SECONDS });
    mysql_options(connection, MYSQL_OPT_PROTOCOL,
                  &(unsigned){ url->socket ? MYSQL_PROTOCOL_SOCKET : MYSQL_PROTOCOL_TCP });
    mysql_options(connection, MYSQL_SET_CHARSET_NAME, "utf8mb4");
    /* Otherwise a server may ask for any of our files. */
    mysql_options(connection, MYSQL_OPT_LOCAL_INFILE, &(unsigned){ 0 });
    if (url->tls == MYSQL_TLS_DISABLED)
        return;
    mysql_ssl_set(connection, url->key, url->certificate, url->ca, NULL, NULL);
    mysql_options(connection, MYSQL_OPT_SSL_ENFORCE, &(my_bool){ true });
    mysql_options(connection, MYSQL_OPT_SSL_VERIFY_SERVER_CERT,
                  &(my_bool){ url->tls == MYSQL_TLS_VERIFIED });
}

static void
watch_peer(int fd)
{
    setsockopt(fd, SOL_SOCKET, SO_KEEPALIVE, &(int){ 1 }, sizeof(int));
    setsockopt(fd, IPPROTO_TCP, TCP_KEEPIDLE, &(int){ 10 }, sizeof(int));
    setsockopt(fd, IPPROTO_TCP, TCP_KEEPINTVL, &(int){ 5 }, sizeof(int));
    setsockopt(fd, IPPROTO_TCP, TCP_USER_TIMEOUT, &(int){ 30000 }, sizeof(int));
}

static bool
log_in(MysqlLink *link, const MysqlUrl *url, GError **error)
{
    MYSQL *connected = NULL;
    int wanted = mysql_real_connect_start(
        &connected, link->connection, url->socket ? "localhost" : url->host, url->user,
        url->password, url->database, url->port, url->socket, CLIENT_FOUND_ROWS);
    while (wanted)
        wanted = mysql_real_connect_cont(&connected, link->connection, await_socket(link, wanted));
    if (connected && (url->tls == MYSQL_TLS_DISABLED || mysql_get_ssl_cipher(connected)))
        return true;
    if (connected)
        error_set(error, ERROR_FAILED, "the server does not offer TLS");
    else
        connection_failed(link, error);
    if (connected || mysql_errno(link->connection) == CR_SSL_CONNECTION_ERROR)
        error_set_hint(error, "name the server's authority with ?ssl-ca=FILE; on a network that "
                              "you trust, ?ssl-mode=disabled does without TLS");
    return error_prefix(error, "cannot connect to %s, port %u: ", url->host, url->port);
}

/* The library takes no address beside the name. So where the name must match a certificate it is
 * looked up again, and that match keeps out any other server. */
static bool
keep_within(const Fence *fence, Arena *arena, MysqlUrl *url, GError **error)
{
    if (url->socket)
        return fail(error, ERROR_FAILED, "a confined definition's URL may not set socket");
    const char **files[] = { &url->ca, &url->certificate, &url->key };
    for (size_t i = 0; i < G_N_ELEMENTS(files); i++) {
        if (*files[i] && **files[i] != '/')
            *files[i] = arena_printf(arena, "%s/%s", fence->folder, *files[i]);
        if (*files[i] && !fence_check_path(fence, *files[i], error))
            return false;
    }
    const char *address = NULL;
    if (!fence_resolve(fence, arena, url->host, (int)url->port, &address, error))
        return false;
    url->host = url->tls == MYSQL_TLS_VERIFIED ? url->host : address;
    return true;
}

static void
start_library(void)
{
    if (mysql_library_init(0, NULL, NULL))
        g_error("cannot start libmariadb");
}

MysqlLink *
mysql_link_open(const char *url, const Fence *fence, const Cancel *cancel, GError **error)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, start_library);
    g_autoptr(Arena) arena = arena_new();
    MysqlUrl address;
    if (!mysql_url_parse(arena, url, &address, error)
        || (fence && !keep_within(fence, arena, &address, error)))
        return NULL;
    g_autoptr(MysqlLink) link = g_new(MysqlLink, 1);
    *link =
        (MysqlLink){ mysql_init(NULL), cancel, CONNECT_SECONDS * SECOND,
                     .statements = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL) };
    set_options(link->connection, &address);
    if (!log_in(link, &address, error))
        return NULL;
    int fd = mysql_get_socket(link->connection);
    watch_peer(fd);
    /* Under TLS the library would otherwise wait by itself, past any deadline or stop. */
    fcntl(fd, F_SETFL, fcntl(fd, F_GETFL) | O_NONBLOCK);
    link->patience = LONGEST_SILENCE;
    return g_steal_pointer(&link);
}

void
mysql_link_close(MysqlLink *link)
{
    if (!link)
        return;
    link->patience = SECOND;
    g_hash_table_foreach_remove(link->statements, close_statement, link);
    g_hash_table_unref(link->statements);
    for (int wanted = mysql_close_start(link->connection); wanted;)
        wanted = mysql_close_cont(link->connection, await_socket(link, wanted));
    g_clear_error(&link->interruption);
    g_free(link);
}

const char *
mysql_link_library(void)
{
    return "libmariadb/" MARIADB_PACKAGE_VERSION;
}

bool
mysql_column_is_bits(const SqlColumn *column)
{
    return column->type_id == MYSQL_TYPE_BIT;
}
