#include "connectors/http/http.h"

#include "base/log.h"
#include "connectors/http/attempt.h"

const Connector http_connector = {
    .name = "http",
    .help = "An HTTP API.",
    .library = http_library,
    .source = &http_source,
    .target = &http_target,
};

static void
checked(Attempt *attempt, const Answer *answer)
{
    GError *error = NULL;
    bool is_judged = attempt->request->ok || answer->is_web_page;
    Outcome outcome = answer_status(answer, HTTP_READ, &error);
    if (outcome == OUTCOME_DONE && is_judged && answer_judge(answer, false, &error) != JUDGED_OK)
        outcome = OUTCOME_FAILED;
    attempt_end(attempt, outcome, error);
}

/* An API's bare URL often has nothing to give, so only a refusal of the credentials tells anything.
 */
static void
reached(Attempt *attempt, const Answer *answer)
{
    GError *error = NULL;
    int status = answer->reply->status;
    if (status == 401 || status == 407 || status >= 502)
        answer_status(answer, HTTP_READ, &error);
    else if (!status_is_success(status))
        log_warning(
            "connection \"%s\" answers HTTP %d at its own URL; give it a \"check\" request to prove its credentials",
            attempt->endpoint->connection, status);
    attempt_end(attempt, error ? OUTCOME_FAILED : OUTCOME_DONE, error);
}

bool
http_try_connection(const ConnectionConfig *connection, const ConnectorContext *context,
                    GError **error)
{
    RemoteConfig remote = { .connection = connection->name };
    g_autoptr(HttpEndpoint) endpoint = endpoint_open(&remote, context, error);
    if (!endpoint)
        return false;
    RequestConfig request =
        endpoint_complete(endpoint, connection->check ?: &(RequestConfig){ .method = "GET" });
    Exchange exchange = { endpoint->arena };
    Attempt attempt = { endpoint, &exchange, &request, .effect = HTTP_READ,
                        .answered = connection->check ? checked : reached };
    Scope scope = endpoint_scope(endpoint, endpoint->arena, VALUE_NONE);
    if (!endpoint_draft(endpoint, &request, "GET", &scope, &attempt.draft, error))
        return false;

    attempt_start(&attempt);
    while (!exchange.done && !cancel_fired(context->stop))
        http_loop_run(context->http, NEVER, context->stop);
    if (exchange.error)
        g_propagate_error(error, exchange.error);
    return exchange.done ? !exchange.error : fail(error, ERROR_CANCELLED, "stopped");
}
