#include "connectors/mail/mail.h"

#include "connectors/http/endpoint.h"

#define DEFAULT_TIMEOUT (30 * SECOND)

bool
mail_send(const Definition *connection, const ConnectorContext *context, const Letter *letter,
          GError **error)
{
    const ConnectionConfig *config = connection->config;
    const EndpointConfig *access = &config->endpoint;
    const BasicConfig *login = access->auth ? access->auth->basic : NULL;
    g_autoptr(Arena) arena = arena_new();
    HttpEndpoint endpoint = { arena, context, .access = access };
    MailServer server = { .allows_plain = config->mail->plain,
                          .timeout = access->request.timeout ?: DEFAULT_TIMEOUT,
                          .from = config->mail->from,
                          .to = config->mail->to.items };
    if (!endpoint_find_route(&endpoint, connection->folder, error)
        || !endpoint_text(&endpoint, arena, access->request.url, &server.url, error)
        || (login
            && !(endpoint_text(&endpoint, arena, login->user, &server.user, error)
                 && endpoint_text(&endpoint, arena, login->password, &server.password, error))))
        return false;
    server.route = endpoint.route;
    return smtp_send(&server, letter, context->stop, error);
}
