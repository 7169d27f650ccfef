#include "ops/connection.h"

#include "connectors/http/http.h"
#include "data/json.h"

enum { CHECK_REPLY_LIMIT = 64 << 20 };

static const Definition *
itself(void *definition, G_GNUC_UNUSED const char *name, G_GNUC_UNUSED GError **error)
{
    return definition;
}

static bool
try_connection(Ops *ops, const Definition *definition, GError **error)
{
    g_autoptr(HttpLoop) loop = http_loop_new();
    ConnectorContext context = {
        .http = loop,
        .store = ops->store,
        .tenant = definition->tenant,
        .folder = definition->folder,
        .limits = { .reply = CHECK_REPLY_LIMIT, .depth = JSON_DEFAULT_DEPTH },
        .stop = ops->stop,
        .is_preview = true,
        .connection = itself,
        .user = (Definition *)definition,
    };
    context.host = ops_host(ops, definition, &context.redactor);
    return http_try_connection(definition->config, &context, error);
}

const Kind connection_kind = {
    .type = { "connection", connection_options, .per_tenant = true },
    .connect = try_connection,
};
