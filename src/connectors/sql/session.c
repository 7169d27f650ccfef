#include "connectors/sql/session.h"

#include "connectors/sql/sql.h"
#include "defs/connection.h"
#include "defs/credentials.h"

bool
address_check(OptionReader *reader, Value node, const Address *address, GError **error)
{
    return !address->url != !address->connection
           || option_fail(reader, node, error, "a database needs either \"url\" or \"connection\"");
}

bool
session_init(Session *session, const Dialect *dialect, const Address *address,
             const ConnectorContext *context, GError **error)
{
    *session = (Session){ dialect, context, address->url };
    if (!address->connection)
        return true;
    const Definition *connection = context->connection(context->user, address->connection, error);
    if (!connection)
        return false;
    credentials_teach_typed(context->redactor, connection->secrets);
    const EndpointConfig *endpoint = &((const ConnectionConfig *)connection->config)->endpoint;
    session->url = endpoint->request.url;
    if (session->url && !endpoint->auth && !endpoint->tls && !endpoint->proxy && !endpoint->quota)
        return true;
    error_set(error, ERROR_INVALID, "the connection \"%s\" is one for HTTP", address->connection);
    return error_hint(error, "a database's has only a \"url\", with its password and TLS settings");
}

bool
session_connect(Session *session, GError **error)
{
    if (session->link)
        return true;
    g_autoptr(Arena) arena = arena_new();
    Text url;
    if (!expr_eval_text(session->url, &(Scope){ arena, session->context->host }, &url, error))
        return error_prefix(error, "url: ");
    if (session->dialect->connect(session, url.data, error))
        return true;
    session_disconnect(session);
    return false;
}

void
session_disconnect(Session *session)
{
    g_clear_pointer(&session->link, session->dialect->close);
}

bool
session_command(Session *session, const char *sql, GError **error)
{
    return session->dialect->command(session->link, sql, error);
}

bool
session_run(Session *session, const Statement *statement, SqlRows *rows, GError **error)
{
    SqlRequest request = { statement->sql->str, (const SqlParam *)statement->params->data,
                           statement->params->len, statement->most_bytes };
    return session->dialect->run(session->link, statement->arena, &request, rows, error);
}

void
session_fail(Session *session, Exchange *exchange)
{
    session_disconnect(session);
    exchange->outcome = error_is(exchange->error, ERROR_CANCELLED)     ? OUTCOME_WAIT
                        : error_is(exchange->error, ERROR_UNAVAILABLE) ? OUTCOME_RETRY
                                                                       : OUTCOME_FAILED;
}

bool
sql_try_connection(const Dialect *dialect, const char *name, const ConnectorContext *context,
                   GError **error)
{
    Session session;
    bool works = session_init(&session, dialect, &(Address){ .connection = name }, context, error)
                 && session_connect(&session, error);
    session_disconnect(&session);
    return works;
}
