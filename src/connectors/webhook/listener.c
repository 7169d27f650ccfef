#include "connectors/webhook/webhook.h"

#include "base/log.h"
#include "data/datetime.h"
#include "data/json.h"
#include "data/lines.h"
#include "net/http_server.h"
#include "store/ledger.h"

#include <sodium.h>
#include <stdatomic.h>

enum { OK = 200, BAD_REQUEST = 400, UNAUTHORIZED = 401, WRONG_METHOD = 405, UNAVAILABLE = 503 };

typedef struct {
    const WebhookConfig *config;
    const ConnectorContext *context;
    void (*wake)(void *user);
    void *user;
    Route *route;
    _Atomic Micros quiet_until; /* anyone can send a bad push, so few of them are logged */
} Listener;

static bool
read_key(const Listener *listener, const Scope *scope, Text *key, GError **error)
{
    return expr_eval_text(listener->config->key, scope, key, error)
           && (key->size > 0 || fail(error, ERROR_INVALID, "the webhook's \"key\" is empty"));
}

static bool
is_recent(const Listener *listener, Text timestamp, GError **error)
{
    Micros time = 0;
    return datetime_parse(timestamp, listener->context->host->zone, &time, error)
           && (ABS(clock_wall() - time) <= listener->config->tolerance
               || fail(error, ERROR_FAILED, "its timestamp is too far from now"));
}

static bool
is_signed(const Listener *listener, Scope scope, Text key, GError **error)
{
    const WebhookConfig *config = listener->config;
    Text timestamp = { 0 };
    Text given;
    Text expected;
    if ((config->timestamp && !expr_eval_text(config->timestamp, &scope, &timestamp, error))
        || !expr_eval_text(config->signature, &scope, &given, error))
        return false;
    scope.names = value_with(scope.arena, scope.names, TEXT("timestamp"), value_text(timestamp));
    scope.names = value_with(scope.arena, scope.names, TEXT("key"), value_text(key));
    if (!expr_eval_text(config->expected, &scope, &expected, error))
        return false;
    if (given.size == 0 || given.size != expected.size
        || sodium_memcmp(given.data, expected.data, given.size) != 0)
        return fail(error, ERROR_FAILED, "its signature is wrong");
    return !config->timestamp || is_recent(listener, timestamp, error);
}

/* What staging would refuse must be refused here, while the sender can still be told. */
static bool
read_documents(const Listener *listener, Scope *scope, Text body, Value *documents, GError **error)
{
    const WebhookConfig *config = listener->config;
    const Limits *limits = &listener->context->limits;
    Value *found = arena_array(scope->arena, Value, 1);
    if (!format_read(scope->arena, body, &(Reading){ config->format, .depth = (int)limits->depth },
                     &scope->record, error))
        return false;
    *found = scope->record;
    if (config->records && !expr_eval(config->records, scope, found, error))
        return error_prefix(error, "records: ");
    if (found->kind != VALUE_LIST && found->kind != VALUE_OBJECT
        && !(config->records && found->kind == VALUE_NULL))
        return fail(error, ERROR_FAILED, "it holds %s, not a record or a list",
                    value_kind_name(*found));

    *documents = lines_in(found);
    for (size_t i = 0; i < documents->size; i++) {
        if ((int64_t)json_text(scope->arena, documents->items[i]).size > limits->record)
            return fail(error, ERROR_FAILED, "a record is larger than limits.record");
    }
    return true;
}

static bool
store_documents(const Listener *listener, Arena *arena, Value documents, GError **error)
{
    const ConnectorContext *context = listener->context;
    if (documents.size == 0)
        return true;
    g_autoptr(Ledger) ledger =
        ledger_open(context->store, context->tenant, context->flow, LEDGER_RECEIVE, error);
    if (!ledger)
        return false;
    Text json = json_text(arena, documents);
    ledger_begin(ledger);
    ledger_add_push(ledger, json);
    if (!ledger_commit(ledger, error))
        return false;
    listener->wake(listener->user);
    return true;
}

/* Only a sender that has proved itself learns more than the status. */
static Outgoing
refusal(Listener *listener, Arena *arena, unsigned status, GError *error)
{
    redact_error(listener->context->redactor, error);
    if (clock_monotonic() >= listener->quiet_until) {
        listener->quiet_until = clock_monotonic() + SECOND;
        log_warning("flow \"%s\": a push was refused with %u: %s", listener->context->flow, status,
                    error->message);
    }
    const char *message = status == BAD_REQUEST    ? error->message
                          : status == UNAUTHORIZED ? "the signature is not accepted"
                                                   : "the push cannot be stored now";
    return (Outgoing){ status, NULL, text_of(arena_printf(arena, "%s\n", message)) };
}

static Outgoing
handle(void *user, const Incoming *request)
{
    Listener *listener = user;
    Arena *arena = request->arena;
    if (!g_str_equal(request->method, "POST") && !g_str_equal(request->method, "PUT"))
        return (Outgoing){ WRONG_METHOD, NULL, TEXT("a push is a POST\n") };
    if (!g_utf8_validate_len(request->body.data, request->body.size, NULL))
        return (Outgoing){ BAD_REQUEST, NULL, TEXT("the body is not UTF-8\n") };

    Value http = value_object_of(arena, MEMBER("headers", request->headers),
                                 MEMBER("query", request->query));
    Scope scope = { arena, listener->context->host,
                    .names = value_object_of(arena, MEMBER("http", http)),
                    .fallbacks =
                        value_object_of(arena, MEMBER("body", value_text(request->body))) };
    g_autoptr(GError) error = NULL;
    Text key;
    Value documents;
    Value reply;
    if (!read_key(listener, &scope, &key, &error))
        return refusal(listener, arena, UNAVAILABLE, error);
    if (!is_signed(listener, scope, key, &error))
        return refusal(listener, arena, UNAUTHORIZED, error);
    if (!read_documents(listener, &scope, request->body, &documents, &error)
        || !expr_eval(listener->config->reply, &scope, &reply, &error))
        return refusal(listener, arena, BAD_REQUEST, error);
    if (!store_documents(listener, arena, documents, &error))
        return refusal(listener, arena, UNAVAILABLE, error);
    return reply.kind == VALUE_TEXT ? (Outgoing){ OK, NULL, value_as_text(reply) }
                                    : (Outgoing){ OK, "application/json", json_text(arena, reply) };
}

void *
webhook_listen(const void *config, const ConnectorContext *context, void (*wake)(void *user),
               void *user, GError **error)
{
    const WebhookConfig *webhook = config;
    g_autofree Listener *listener = g_new(Listener, 1);
    *listener = (Listener){ webhook, context, wake, user };

    g_autoptr(Arena) arena = arena_new();
    Scope scope = { arena, context->host,
                    .names = value_object_of(arena, MEMBER("tenant", value_string(context->tenant)),
                                             MEMBER("flow", value_string(context->flow))) };
    Text address;
    Text path;
    Text key;
    if (!expr_eval_text(webhook->listen, &scope, &address, error)
        || !expr_eval_text(webhook->path, &scope, &path, error)
        || !read_key(listener, &scope, &key, error))
        return NULL;
    if (path.data[0] != '/')
        path = text_of(arena_printf(arena, "/%s", path.data));
    const char *own_paths = arena_printf(arena, "/%s/", context->tenant);
    if (context->fence
        && !(g_str_equal(address.data, USUAL_ADDRESS) && g_str_has_prefix(path.data, own_paths))) {
        error_set(error, ERROR_INVALID,
                  "a confined flow takes pushes only at " USUAL_ADDRESS ", under %s", own_paths);
        return NULL;
    }
    listener->route = route_add(
        (RouteConfig){ address.data, path.data, webhook->max_body, handle, listener }, error);
    if (!listener->route)
        return NULL;
    log_info("flow \"%s\" takes pushes at http://%s%s", context->flow, address.data, path.data);
    return g_steal_pointer(&listener);
}

void
webhook_stop_listening(void *listener)
{
    route_remove(((Listener *)listener)->route);
    g_free(listener);
}
