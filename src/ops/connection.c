#include "ops/connection.h"

#include "connectors/http/http.h"
#include "connectors/mail/mail.h"
#include "connectors/mysql/mysql.h"
#include "connectors/postgres/postgres.h"
#include "data/json.h"
#include "ops/catalog.h"
#include "ops/confinement.h"
#include "ops/flow.h"

enum { REPLY_LIMIT = 64 << 20 };

static const Definition *
itself(void *definition, G_GNUC_UNUSED const char *name, G_GNUC_UNUSED GError **error)
{
    return definition;
}

/* NULL unless the URL is a database's. */
static const Dialect *
dialect_of(const Expr *url, const ExprHost *host)
{
    g_autoptr(Arena) arena = arena_new();
    Text text;
    if (!expr_eval_text(url, &(Scope){ arena, host }, &text, NULL))
        return NULL;
    const char *scheme = g_uri_peek_scheme(text.data) ?: "";
    if (g_strv_contains(postgres_dialect.schemes, scheme))
        return &postgres_dialect;
    return g_strv_contains(mysql_dialect.schemes, scheme) ? &mysql_dialect : NULL;
}

bool
connection_context(Ops *ops, const Definition *connection, ConnectorContext *context,
                   GError **error)
{
    *context = (ConnectorContext){
        .store = ops->store,
        .tenant = connection->tenant,
        .folder = connection->folder,
        .limits = { .reply = REPLY_LIMIT, .depth = JSON_DEFAULT_DEPTH },
        .stop = ops->stop,
        .connection = itself,
        .user = (Definition *)connection,
    };
    context->host = ops_host(ops, connection, &context->redactor);
    return ops_fence(ops, connection, &context->fence, error);
}

static bool
try_connection(Ops *ops, const Definition *definition, GError **error)
{
    ConnectorContext context;
    if (!connection_context(ops, definition, &context, error))
        return false;
    g_autoptr(HttpLoop) loop = http_loop_new();
    context.http = loop;
    context.is_preview = true;
    const ConnectionConfig *config = definition->config;
    if (config->mail)
        return mail_send(definition, &context, NULL, error);
    const Dialect *dialect = dialect_of(config->endpoint.request.url, context.host);
    if (dialect)
        return sql_try_connection(dialect, definition->name, &context, error);
    return http_try_connection(definition->config, &context, error);
}

static bool
goes_through(const Endpoint *endpoint, const char *name)
{
    return text_equal(value_as_text(value_get(endpoint->node, "connection")), text_of(name));
}

bool
flow_uses_connection(const FlowConfig *flow, const char *name)
{
    for (size_t i = 0; i < flow->step_count; i++) {
        if (goes_through(&flow->steps[i].endpoint, name))
            return true;
    }
    const ForEach *each = flow->source->for_each;
    return goes_through(&flow->source->endpoint, name) || (each && goes_through(&each->call, name));
}

/* As written, without the query, which may hold a key that is changed from time to time. */
static Text
address_of(const Definition *connection)
{
    const char *url =
        expr_source(((const ConnectionConfig *)connection->config)->endpoint.request.url).text;
    size_t size = strcspn(url, "?");
    return (Text){ url, size - (size && url[size - 1] == '/') };
}

/* Moving a connection moves each flow that uses it. */
static bool
replace(Ops *ops, const Definition *current, const Definition *next, StatePolicy state,
        bool dry_run, GError **error)
{
    if (text_equal(address_of(current), address_of(next)))
        return true;
    g_autoptr(Arena) arena = arena_new();
    Document *flows = NULL;
    size_t count = 0;
    if (!store_list(ops->store, arena, (DocumentKey){ next->tenant, flow_kind.type.key }, &flows,
                    &count, error))
        return false;
    for (size_t i = 0; i < count; i++) {
        g_autoptr(Definition) flow = catalog_decode(ops, &flows[i], NULL);
        bool must_ask = false;
        if (flow && flow_uses_connection(flow->config, next->name)
            && !flow_move_state(ops, flow, state, dry_run, &must_ask, error))
            return false;
        if (!must_ask)
            continue;
        error_set(error, ERROR_INVALID,
                  "%s:%u: connection \"%s\" moves from " TEXT_FORMAT " to " TEXT_FORMAT
                  ", and flow \"%s\" has delivered records through it",
                  next->file, (unsigned)value_get(next->tree, "url").line, next->name,
                  TEXT_ARGS(address_of(current)), TEXT_ARGS(address_of(next)), flows[i].key.name);
        return error_hint(
            error,
            "add --keep-state to go on from what was delivered, or --reset-state to have every flow that uses it forget that and send everything again");
    }
    return true;
}

const Kind connection_kind = {
    .type = { "connection", connection_options, .per_tenant = true },
    .connect = try_connection,
    .replace = replace,
};
