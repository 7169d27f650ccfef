#include "connectors/http/endpoint.h"

#include "connectors/http/token.h"
#include "defs/credentials.h"
#include "net/fence.h"

#include <errno.h>
#include <unistd.h>

#define DEFAULT_TIMEOUT (60 * SECOND)

static bool
check_remote(OptionReader *reader, Value node, void *config, GError **error)
{
    static const char *const shared[] = { "auth", "tls", "proxy", "quota" };
    const RemoteConfig *remote = config;
    if (!remote->connection)
        return request_check_absolute(reader, node, error)
               || error_hint(error, "give a whole URL, or name a \"connection\" that has one");
    for (size_t i = 0; i < G_N_ELEMENTS(shared); i++) {
        if (value_get(node, shared[i]).kind)
            return option_fail(reader, value_get(node, shared[i]), error,
                               "\"%s\" belongs in the connection \"%s\"", shared[i],
                               remote->connection);
    }
    return true;
}

static const Option remote_rows[] = {
    { OPTION("connection", OPT_NAME, RemoteConfig, connection),
      .help = "The tenant's connection that gives the address, the credentials and the quota." },
    { 0 },
};

const OptionTable remote_options = { remote_rows, sizeof(RemoteConfig), .base = &endpoint_options,
                                     .check = check_remote };

bool
endpoint_text(const HttpEndpoint *endpoint, Arena *arena, const Expr *template, const char **text,
              GError **error)
{
    Scope scope = endpoint_scope(endpoint, arena, VALUE_NONE);
    Text result = { 0 };
    if (template && !expr_eval_text(template, &scope, &result, error))
        return false;
    *text = result.data;
    return true;
}

static bool
find_file(const HttpEndpoint *endpoint, const Expr *template, const char *folder, const char **path,
          GError **error)
{
    if (!template)
        return true;
    if (!endpoint_text(endpoint, endpoint->arena, template, path, error))
        return false;
    *path = arena_adopt(endpoint->arena, g_canonicalize_filename(*path, folder), g_free);
    return fence_check_path(endpoint->context->fence, *path, error)
           && (access(*path, R_OK) == 0
               || fail(error, ERROR_INVALID, "tls: cannot read %s: %s", *path, g_strerror(errno)));
}

bool
endpoint_find_route(HttpEndpoint *endpoint, const char *folder, GError **error)
{
    const TlsConfig *tls = endpoint->access->tls;
    HttpRoute *route = &endpoint->route;
    route->fence = endpoint->context->fence;
    return endpoint_text(endpoint, endpoint->arena, endpoint->access->proxy, &route->proxy, error)
           && (!tls
               || (find_file(endpoint, tls->ca, folder, &route->ca_file, error)
                   && find_file(endpoint, tls->certificate, folder, &route->certificate, error)
                   && find_file(endpoint, tls->key, folder, &route->key, error)
                   && endpoint_text(endpoint, endpoint->arena, tls->password, &route->key_password,
                                    error)));
}

static bool
add_inputs(HttpEndpoint *endpoint, const Expr *template, GError **error)
{
    Scope scope = endpoint_scope(endpoint, endpoint->arena, VALUE_NONE);
    Value inputs = VALUE_NONE;
    if (template && !expr_eval(template, &scope, &inputs, error))
        return error_prefix(error, "inputs, which cannot read a record, an item or a window: ");
    for (size_t i = 0; inputs.kind == VALUE_OBJECT && i < inputs.size; i++)
        endpoint->inputs = value_with(endpoint->arena, endpoint->inputs,
                                      member_key(&inputs.members[i]), inputs.members[i].value);
    return true;
}

static bool
use_connection(HttpEndpoint *endpoint, const char *vendor, const char **folder, GError **error)
{
    const ConnectorContext *context = endpoint->context;
    const Definition *definition = context->connection(context->user, endpoint->connection, error);
    if (!definition)
        return false;
    credentials_teach_typed(context->redactor, definition->secrets);
    *folder = definition->folder;
    endpoint->access = &((const ConnectionConfig *)definition->config)->endpoint;
    endpoint->shared = &endpoint->access->request;
    if (vendor && g_strcmp0(vendor, endpoint->access->vendor) != 0) {
        error_set(error, ERROR_INVALID, "connection \"%s\" is not one to %s", endpoint->connection,
                  vendor);
        return error_hint(error, "name one that has \"vendor: %s\"", vendor);
    }
    if (!add_inputs(endpoint, endpoint->access->inputs, error))
        return false;

    Scope scope = endpoint_scope(endpoint, endpoint->arena, VALUE_NONE);
    Draft draft;
    if (!draft_locate(&draft, endpoint->shared->url, NULL, &scope, context->redactor, error))
        return error_prefix(error, "connection \"%s\": ", endpoint->connection);
    endpoint->origin = draft.url.origin;
    return true;
}

/* The flow's URL may read a record, which there is none of yet; its origin must not. */
static void
find_own_origin(HttpEndpoint *endpoint)
{
    Scope scope = endpoint_scope(endpoint, endpoint->arena, VALUE_NONE);
    Compiler compiler = { endpoint->arena };
    const char *source = expr_source(endpoint->own->url).text;
    for (const char *end = strchr(source, '\0'); end > source && !endpoint->origin; end--) {
        if (*end && *end != '/' && *end != '?')
            continue;
        Value start =
            value_text(text_copy(endpoint->arena, (Text){ source, (size_t)(end - source) }));
        const Expr *template = template_compile(&compiler, start, NULL);
        Draft draft;
        if (template
            && draft_locate(&draft, template, NULL, &scope, endpoint->context->redactor, NULL))
            endpoint->origin = draft.url.origin;
    }
}

HttpEndpoint *
endpoint_open(const RemoteConfig *config, const ConnectorContext *context, GError **error)
{
    Arena *arena = arena_new();
    g_autoptr(HttpEndpoint) endpoint = arena_array(arena, HttpEndpoint, 1);
    *endpoint = (HttpEndpoint){ arena, context, config->connection,
                                .own = &config->endpoint.request, .access = &config->endpoint };
    const char *folder = context->folder;
    if ((config->connection && !use_connection(endpoint, config->endpoint.vendor, &folder, error))
        || !add_inputs(endpoint, config->endpoint.inputs, error))
        return NULL;
    if (!config->connection)
        find_own_origin(endpoint);
    if (!endpoint_find_route(endpoint, folder, error))
        return NULL;

    const EndpointConfig *access = endpoint->access;
    endpoint->throttled = config->endpoint.throttled ?: access->throttled;
    endpoint->expired = config->endpoint.expired ?: access->expired;
    endpoint->retry_after = config->endpoint.retry_after ?: access->retry_after;
    if (access->auth && (access->auth->oauth2 || access->auth->login))
        endpoint->token = token_new(endpoint);
    return g_steal_pointer(&endpoint);
}

void
endpoint_close(HttpEndpoint *endpoint)
{
    if (endpoint->token)
        token_close(endpoint->token);
    arena_unref(endpoint->arena);
}

bool
endpoint_reads_record(const HttpEndpoint *endpoint, const Expr *url)
{
    g_autoptr(Arena) arena = arena_new();
    Scope scope = endpoint_scope(endpoint, arena, VALUE_NONE);
    Text text;
    return url && !expr_eval_text(url, &scope, &text, NULL);
}

RequestConfig
endpoint_complete(const HttpEndpoint *endpoint, const RequestConfig *request)
{
    const RequestConfig *shared = endpoint->shared ?: &(RequestConfig){ 0 };
    RequestConfig complete = *request;
    complete.method = request->method ?: shared->method;
    complete.format = request->names_format ? request->format : shared->format;
    complete.encoding = request->encoding ?: shared->encoding;
    complete.timeout = request->timeout ?: endpoint->own->timeout ?: shared->timeout ?: DEFAULT_TIMEOUT;
    complete.ok = request->ok ?: shared->ok;
    complete.message = request->message ?: shared->message;
    return complete;
}

static void
escape_markup(GString *xml, Text piece, bool is_data)
{
    g_autofree char *escaped =
        is_data ? g_markup_escape_text(piece.data, (gssize)piece.size) : NULL;
    buffer_append(xml, escaped ? text_of(escaped) : piece);
}

static bool
evaluate_body(const Expr *template, const Scope *scope, Value *body, GError **error)
{
    Value source = expr_source(template);
    if (source.kind != VALUE_TEXT || source.text[0] != '<')
        return expr_eval(template, scope, body, error);
    Text xml;
    if (!expr_eval_escaped(template, scope, escape_markup, &xml, error))
        return false;
    *body = value_text(xml);
    return true;
}

static bool
fill(const HttpEndpoint *endpoint, const RequestConfig *request, const char *method,
     const Scope *scope, Draft *draft, GError **error)
{
    Scope inner = *scope;
    if (request->params) {
        Value params;
        if (!expr_eval(request->params, scope, &params, error))
            return error_prefix(error, "params: ");
        inner.names = value_with(scope->arena, scope->names, TEXT("params"), params);
        scope = &inner;
    }
    if (request->body) {
        Value body;
        if (!evaluate_body(request->body, scope, &body, error))
            return error_prefix(error, "body: ");
        draft_set_body(draft, scope->arena, body);
    }
    Parameters shared = { 0 };
    if (endpoint->shared && !draft->is_foreign) {
        shared = endpoint->shared->parameters;
        shared.form = request->parameters.form ? shared.form : NULL;
    }
    bool has_body = request->body || request->parameters.form;
    draft->method = request->method ?: has_body ? "POST" : method;
    return draft_add(draft, &shared, scope, error)
           && draft_add(draft, &request->parameters, scope, error);
}

bool
endpoint_draft(const HttpEndpoint *endpoint, const RequestConfig *request, const char *method,
               const Scope *scope, Draft *draft, GError **error)
{
    if (!draft_locate(draft, endpoint->shared ? endpoint->shared->url : NULL, request->url, scope,
                      endpoint->context->redactor, error))
        return false;
    if (endpoint->shared && !g_str_equal(draft->url.origin, endpoint->origin)) {
        error_set(error, ERROR_INVALID, "%s is not on the server of the connection \"%s\"",
                  draft->shown_url, endpoint->connection);
        return error_hint(error, "with a connection, \"url\" is a path under its URL");
    }
    return fill(endpoint, request, method, scope, draft, error);
}

bool
endpoint_draft_aside(const HttpEndpoint *endpoint, const RequestConfig *request, const Scope *scope,
                     Draft *draft, GError **error)
{
    Compiler compiler = { scope->arena };
    const Expr *base = endpoint->shared ? endpoint->shared->url
                       : endpoint->origin
                           ? template_compile(&compiler, value_string(endpoint->origin), NULL)
                           : NULL;
    if (!draft_locate(draft, base, request->url, scope, endpoint->context->redactor, error))
        return false;
    draft->is_foreign = g_strcmp0(draft->url.origin, endpoint->origin) != 0;
    return fill(endpoint, request, "GET", scope, draft, error);
}

HttpRequest
endpoint_request(const HttpEndpoint *endpoint, const RequestConfig *request, const Draft *draft,
                 HttpEffect effect, Arena *arena)
{
    HttpRequest result = { .effect = effect,
                           .timeout = request->timeout,
                           .reply_limit = endpoint->context->limits.reply,
                           .route = endpoint->route };
    draft_fill(draft, arena, &result);
    return result;
}
