/* A message is written like a flow's record: as it is to a plain connection, and through the target
 * `message` of a vendor's. So a bot is a vendor's YAML file, and users can add their own. */
#include "ops/alert/channel.h"

#include "connectors/http/http.h"
#include "connectors/mail/mail.h"
#include "ops/alert/config.h"
#include "ops/alert/digest.h"
#include "ops/catalog.h"
#include "ops/connection.h"

/* After a stop, a request that is under way may still end, so that it need not be repeated. */
#define GRACE (2 * SECOND)

typedef struct {
    const void *http;
} Chosen;

static const void *
read_target(Ops *ops, const Definition *connection, GError **error)
{
    Arena *arena = connection->arena;
    const char *vendor = ((const ConnectionConfig *)connection->config)->endpoint.vendor;
    Value keys = value_object_of(arena, MEMBER("connection", value_string(connection->name)),
                                 MEMBER("api", vendor ? value_string("message") : VALUE_NONE));
    const Option rows[] = {
        { OPTION("http", OPT_GROUP, Chosen, http), .table = http_target.options }, { 0 }
    };
    OptionTable connectors = { rows, sizeof(Chosen) };
    OptionTable table = { &rows[1], sizeof(Chosen), .base = &connectors, .role = PRESET_TARGET };
    OptionReader reader = {
        { arena }, connection->file, connection->folder, { arena }, ops->vendors
    };
    const Chosen *chosen =
        options_read(&reader, &table, "to",
                     value_with(arena, VALUE_NONE, text_of(vendor ?: "http"), keys), NULL);
    if (chosen)
        return chosen->http;
    error_set(error, ERROR_INVALID, "connection \"%s\" is one to %s, which takes no messages",
              connection->name, vendor);
    error_set_hint(error, "the bots are the vendors dingtalk_bot, feishu_bot and wecom_bot");
    return NULL;
}

static void
await_reply(const ConnectorContext *context, const Exchange *exchange)
{
    while (!exchange->done && !cancel_fired(context->stop))
        http_loop_run(context->http, NEVER, context->stop);
    Micros deadline = clock_monotonic() + GRACE;
    while (!exchange->done && clock_monotonic() < deadline)
        http_loop_run(context->http, deadline, NULL);
}

static bool
judge(const Write *write, GError **error)
{
    const Exchange *exchange = &write->exchange;
    if (!exchange->done)
        return fail(error, ERROR_CANCELLED, "stopped");
    if (exchange->error) {
        g_propagate_error(error, exchange->error);
        return false;
    }
    return write->verdicts->kind == VERDICT_ACCEPTED
           || fail(error, ERROR_FAILED, "%s", write->verdicts->message ?: "it was not accepted");
}

static bool
post(Dispatch *dispatch, const void *config, ConnectorContext *context, Value message,
     GError **error)
{
    void *target = http_target.open(config, context, error);
    if (!target)
        return false;
    g_autoptr(Arena) arena = arena_new();
    Verdict verdict = { 0 };
    Write write = { { arena }, value_list(&message, 1), &verdict };
    context->http = http_loop_new();
    bool is_prepared = http_target.prepare(target, &write, error);
    if (is_prepared) {
        http_target.send(target, &write);
        await_reply(context, &write.exchange);
    }
    g_clear_pointer(&context->http, http_loop_free);
    dispatch->retry_after = write.exchange.retry_after;
    bool has_arrived = is_prepared && judge(&write, error);
    http_target.close(target);
    return has_arrived;
}

static bool
deliver(Dispatch *dispatch, const Definition *connection, ConnectorContext *context, Value message,
        GError **error)
{
    if (((const ConnectionConfig *)connection->config)->mail) {
        if (!message.kind)
            return true;
        Letter letter = { value_get(message, "id").text, value_get(message, "title").text,
                          digest_plain_text(connection->arena, message),
                          value_get_integer(message, "at", 0) * SECOND,
                          .needs_every_recipient = value_get(message, "problems").size == 0 };
        return mail_send(connection, context, &letter, error);
    }
    const void *config = read_target(dispatch->ops, connection, error);
    return config && (!message.kind || post(dispatch, config, context, message, error));
}

bool
channel_send(Dispatch *dispatch, Value message, GError **error)
{
    const Definition *alert = dispatch->alert;
    DocumentKey key = { alert->tenant, connection_kind.type.key,
                        ((const AlertConfig *)alert->config)->to };
    dispatch->retry_after = 0;
    g_autoptr(Definition) connection = catalog_get(dispatch->ops, key, error);
    ConnectorContext context;
    if (!connection || !connection_context(dispatch->ops, connection, &context, error))
        return false;
    context.is_preview = dispatch->keeps_nothing;
    if (deliver(dispatch, connection, &context, message, error))
        return true;
    redact_error(context.redactor, *error);
    return false;
}

bool
channel_check(Dispatch *dispatch, GError **error)
{
    return channel_send(dispatch, VALUE_NONE, error);
}
