#include "connectors/webhook/webhook.h"

#include "store/views.h"

enum { PAGE_DOCUMENTS = 500, PAGE_BYTES = 4 << 20 };

static bool
check(OptionReader *reader, Value node, void *config, GError **error)
{
    const WebhookConfig *webhook = config;
    if (!expr_mentions(webhook->expected, "key"))
        return option_fail(reader, value_get(node, "expected"), error,
                           "\"expected\" never uses key, so anyone could sign");
    if (!webhook->timestamp || expr_mentions(webhook->expected, "timestamp"))
        return true;
    option_fail(reader, value_get(node, "timestamp"), error,
                "\"expected\" never uses timestamp, so anyone could change it");
    return error_hint(error, "as in expected: (timestamp ~ '.' ~ body) | hmac(key)");
}

static const Option rows[] = {
    { OPTION("listen", OPT_TEMPLATE, WebhookConfig, listen), .fallback = USUAL_ADDRESS,
      .help = "The address and port. Flows of one process may share them." },
    { OPTION("path", OPT_TEMPLATE, WebhookConfig, path), .fallback = "'/{{ tenant }}/{{ flow }}'",
      .help = "The path that pushes go to." },
    { OPTION("key", OPT_TEMPLATE, WebhookConfig, key), .required = true, .secret = true,
      .help = "The secret that the sender signs with." },
    { OPTION("signature", OPT_EXPR, WebhookConfig, signature),
      .fallback = "http.headers['x-signature'] | lower | replace('sha256=', '')",
      .help = "The signature that a push carries." },
    { OPTION("expected", OPT_EXPR, WebhookConfig, expected), .fallback = "body | hmac(key)",
      .help = "The signature that it should carry." },
    { OPTION("timestamp", OPT_EXPR, WebhookConfig, timestamp),
      .help = "When it was signed, by which an old push is refused." },
    { OPTION("tolerance", OPT_DURATION, WebhookConfig, tolerance), .fallback = "5m",
      .help = "How far that may be from now." },
    { OPTION("max_body", OPT_SIZE, WebhookConfig, max_body), .min = 1, .max = 1 << 28,
      .fallback = "4MB", .help = "The largest push." },
    { OPTION("format", OPT_CHOICE, WebhookConfig, format), .choices = format_names,
      .fallback = "json", .help = "The body's format." },
    { OPTION("records", OPT_EXPR, WebhookConfig, records),
      .help = "The record, or the list of them, in the body. Left out, the body." },
    { OPTION("reply", OPT_TEMPLATE, WebhookConfig, reply), .fallback = "{ ok: true }",
      .help = "The answer to a push that has been stored: text, or else JSON." },
    { 0 },
};
static const OptionTable options = { rows, sizeof(WebhookConfig), .check = check };

static void *
open_source(const void *config G_GNUC_UNUSED, const ConnectorContext *context, GError **error)
{
    return ledger_open(context->store, context->tenant, context->flow, LEDGER_READ, error);
}

static void
fetch_pushes(void *ledger, Fetch *fetch)
{
    Exchange *exchange = &fetch->exchange;
    Arena *arena = exchange->arena;
    Builder documents = { arena };
    Seq seq = 0;
    value_as_integer(fetch->position, &seq);
    exchange->api = "webhook";
    exchange->params = text_of(arena_printf(arena, "{\"after_push\":%" G_GINT64_FORMAT "}", seq));

    ledger_begin(ledger);
    fetch->more = MORE_YES;
    while (fetch->more == MORE_YES && documents.count < PAGE_DOCUMENTS
           && arena_size(arena) < PAGE_BYTES) {
        Text push = ledger_push_after(ledger, arena, &seq);
        Value list = stored_json(arena, push, value_list(NULL, 0));
        for (size_t i = 0; list.kind == VALUE_LIST && i < list.size; i++)
            builder_add(&documents, list.items[i]);
        fetch->more = push.data ? MORE_YES : MORE_NO;
    }
    exchange->outcome = ledger_commit(ledger, &exchange->error) ? OUTCOME_DONE : OUTCOME_RETRY;
    exchange->done = true;
    fetch->records = builder_list(&documents);
    fetch->next = value_integer(arena, seq);
    fetch->last_push = seq;
    fetch->is_partial = true;
}

static void
close_source(void *ledger)
{
    ledger_close(ledger);
}

const Connector webhook_connector = {
    .name = "webhook",
    .help = "Takes signed pushes over HTTP, under --follow.",
    .source = &(const SourceConnector){ .options = &options,
                                        .is_feed = true,
                                        .open = open_source,
                                        .fetch = fetch_pushes,
                                        .close = close_source,
                                        .listen = webhook_listen,
                                        .stop_listening = webhook_stop_listening },
};
