/* An endpoint is the other side as one run sees it: a flow's keys over those of its connection,
 * with the token and the quota that its requests share. */
#pragma once

#include "connectors/http/draft.h"
#include "defs/connection.h"
#include "flow/connector.h"

/* The keys that an `http` source and an `http` target have in common. */
typedef struct {
    EndpointConfig endpoint;
    const char *connection;
} RemoteConfig;

extern const OptionTable remote_options;

typedef struct {
    Arena *arena;
    const ConnectorContext *context;
    const char *connection;       /* its name, or NULL */
    const RequestConfig *shared;  /* the connection's, or NULL */
    const RequestConfig *own;     /* the flow's */
    const EndpointConfig *access; /* whichever of them has the authentication and the quota */
    const Expr *throttled, *expired, *retry_after;
    Value inputs;       /* the flow's over the connection's; or missing */
    const char *origin; /* NULL when a record decides it */
    HttpRoute route;
    struct Token *token; /* NULL unless it logs in */
    struct Quota *quota; /* made at the first request */
} HttpEndpoint;

/* The configuration outlives it. It lives in its own arena, in which callers may keep things too.
 */
HttpEndpoint *endpoint_open(const RemoteConfig *config, const ConnectorContext *context,
                            GError **error);
void endpoint_close(HttpEndpoint *endpoint);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(HttpEndpoint, endpoint_close)

static inline Scope
endpoint_scope(const HttpEndpoint *endpoint, Arena *arena, Value names)
{
    if (endpoint->inputs.kind)
        names = value_with(arena, names, TEXT("inputs"), endpoint->inputs);
    return (Scope){ arena, endpoint->context->host, .names = names };
}

/* Evaluates an option that reads no record. NULL for one that is left out. */
bool endpoint_text(const HttpEndpoint *endpoint, Arena *arena, const Expr *template,
                   const char **text, GError **error);

/* Sets `route` from `access`. The files of `tls` are relative to `folder`. */
bool endpoint_find_route(HttpEndpoint *endpoint, const char *folder, GError **error);

/* Whether a URL's template needs more than the definition and its secrets give. */
bool endpoint_reads_record(const HttpEndpoint *endpoint, const Expr *url);

/* `request` with the connection's method, format, encoding, timeout, ok and message, where it has
 * none of its own. */
RequestConfig endpoint_complete(const HttpEndpoint *endpoint, const RequestConfig *request);

/* Drafts `request` on top of the connection's parameters. `method` is the default for a request
 * without a body. A URL outside the connection's origin is refused. */
bool endpoint_draft(const HttpEndpoint *endpoint, const RequestConfig *request, const char *method,
                    const Scope *scope, Draft *draft, GError **error);

/* The same for a request beside the flow's own, such as a login. Without a connection, a relative
 * URL starts at the root of the flow's. It may go to another origin, with only its own parameters,
 * and is then foreign. */
bool endpoint_draft_aside(const HttpEndpoint *endpoint, const RequestConfig *request,
                          const Scope *scope, Draft *draft, GError **error);

HttpRequest endpoint_request(const HttpEndpoint *endpoint, const RequestConfig *request,
                             const Draft *draft, HttpEffect effect, Arena *arena);
