/* Answers each request: the console's files, the probes, and the calls of the API. */

#include "api/answer.h"
#include "api/console_files.h"
#include "api/failure.h"
#include "api/openapi.h"
#include "api/routes.h"
#include "api/server_parts.h"
#include "api/session.h"
#include "api/stream.h"
#include "api/values.h"
#include "base/lock.h"
#include "data/json.h"
#include "ops/access/sign_in.h"
#include "ops/service.h"

#include <inttypes.h>

/* Up to SMALL_BODY is read before anyone is asked who they are. */
enum { SMALL_BODY = 64 << 10, USUAL_PAGE = 50, LARGEST_PAGE = 1000 };

#define CONTENT_POLICY                                                                             \
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "                    \
    "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"

static const char *
path_of(const Incoming *request)
{
    return arena_copy(request->arena, request->target, strcspn(request->target, "?"));
}

static bool
find_call(Invocation *self, const Incoming *request, GError **error)
{
    g_autoptr(GError) unrouted = NULL;
    bool is_routed =
        route_find(request->method, path_of(request) + strlen(API_ROOT), &self->call, &unrouted);
    bool is_open = is_routed && self->call.operation->traits & NEEDS_NO_LOGIN;
    if (!session_check_site(request, error)
        || (!is_open && !session_identify(self, request, error)))
        return false;
    if (!is_routed)
        g_propagate_error(error, g_steal_pointer(&unrouted));
    return is_routed;
}

/* Before the values are read, so that a refusal tells nothing; and after, as they may name a
 * tenant. */
static bool
read_call(Invocation *self, const Incoming *request, GError **error)
{
    Call *call = &self->call;
    if (!find_call(self, request, error))
        return false;
    if (route_authorize(call, error) && values_read(request, call, error)
        && route_authorize(call, error))
        return true;
    if (g_error_matches(*error, caller_error_quark(), CALLER_FORBIDDEN))
        invocation_audit(self, true, *error);
    return false;
}

/* The console asks who it is first, and so learns whether to offer the set-up. */
static Outgoing
refusal(const Invocation *self, const Incoming *request, GError *error)
{
    bool has_users = true;
    if (g_error_matches(error, caller_error_quark(), CALLER_UNKNOWN)
        && g_str_equal(request->target, API_ROOT "/session")
        && users_exist(self->ops.store, &has_users, NULL) && !has_users)
        error->code = CALLER_BEFORE_SETUP;
    return failure_reply(request->arena, error);
}

static bool
choose_stream(Call *call, const Incoming *request, StreamFormat *format)
{
    if (text_equal(value_as_text(value_get(request->headers, "accept")), TEXT(EVENTS_TYPE))) {
        call->page_size = MAX(value_get_integer(request->headers, PAGE_SIZE_HEADER, 0), 0);
        *format = STREAM_EVENTS;
        return true;
    }
    const char *asked =
        offers_download(call->operation) ? call_text(call, download_parameter.name) : NULL;
    *format = g_strcmp0(asked, "csv") == 0 ? STREAM_CSV : STREAM_JSONL;
    call->pages = true;
    call->page_size = asked ? 0 : USUAL_PAGE;
    return asked != NULL;
}

static bool
check_page(const Call *call, GError **error)
{
    int64_t limit = call_number(call, "limit", 1);
    return (limit >= 1 && limit <= LARGEST_PAGE)
           || fail(error, ERROR_INVALID, "limit is from 1 to %d; format=jsonl gives every row",
                   LARGEST_PAGE);
}

static Outgoing
answer_call(Server *server, const Incoming *request)
{
    Arena *arena = request->arena;
    g_autoptr(Invocation) self = invocation_new(server, request->address);
    g_autoptr(GError) error = NULL;
    if (!read_call(self, request, &error))
        return refusal(self, request, error);
    StreamFormat format = STREAM_EVENTS;
    bool streams = choose_stream(&self->call, request, &format);
    if ((!streams && !check_page(&self->call, &error)) || !invocation_admit(self, &error))
        return failure_reply(arena, error);
    if (streams)
        return stream_start(g_steal_pointer(&self), format, arena);
    if (self->call.operation->traits & IS_LONG)
        return tasks_start(server->tasks, g_steal_pointer(&self), arena);

    g_auto(Answer) answer;
    answer_init(&answer);
    invocation_run(self, &answer.output);
    Outgoing reply = json_reply(answer.failure ? failure_status(answer.failure) : 200,
                                answer_json(&answer, arena));
    reply.headers = value_object_of(arena, MEMBER("Set-Cookie", session_cookie(self, request)));
    return reply;
}

/* The two that any login may read, and that are not in the shape of a call. */
static Outgoing
answer_document(Server *server, const Incoming *request, bool is_metrics)
{
    g_autoptr(Invocation) self = invocation_new(server, request->address);
    g_autoptr(GError) error = NULL;
    if (!session_identify(self, request, &error))
        return failure_reply(request->arena, error);
    if (!is_metrics)
        return json_reply(200, json_text(request->arena, openapi_document(request->arena)));
    if (!invocation_admit(self, &error))
        return failure_reply(request->arena, error);
    Text text = metrics_text(server, self->caller.tenant, request->arena);
    invocation_leave(self);
    return (Outgoing){ 200, "text/plain; version=0.0.4; charset=utf-8", text };
}

static bool
is_ready(Server *server)
{
    LOCKED(&server->lock);
    return !server->is_stopping && service_is_ready(server->ops->service);
}

static Outgoing
answer_file(const ConsoleFile *file, const Incoming *request)
{
    Arena *arena = request->arena;
    const char *tag =
        arena_printf(arena, "\"%016" PRIx64 "\"", value_digest(value_text(file->body)));
    bool is_known =
        text_equal(value_as_text(value_get(request->headers, "if-none-match")), text_of(tag));
    return (Outgoing){ is_known ? 304 : 200, file->content_type, file->body,
                       value_object_of(arena, MEMBER("ETag", value_string(tag)),
                                       MEMBER("Cache-Control", value_string("no-cache"))) };
}

static Outgoing
answer(Server *server, const Incoming *request)
{
    const char *path = path_of(request);
    bool only_reads = g_str_equal(request->method, "GET") || g_str_equal(request->method, "HEAD");
    bool is_metrics = g_str_equal(path, "/metrics");
    if (only_reads && (is_metrics || g_str_equal(path, API_ROOT "/openapi.json")))
        return answer_document(server, request, is_metrics);
    if (g_str_has_prefix(path, API_ROOT "/"))
        return answer_call(server, request);
    if (only_reads && console_file(path))
        return answer_file(console_file(path), request);

    g_autoptr(GError) error = NULL;
    if (only_reads && g_str_equal(path, "/readyz") && !is_ready(server))
        error_set(&error, ERROR_UNAVAILABLE,
                  "the server is starting or stopping, or cannot read its store");
    else if (!only_reads || (!g_str_equal(path, "/readyz") && !g_str_equal(path, "/healthz")))
        error_set(&error, ERROR_NOT_FOUND, "nothing is here");
    return error ? failure_reply(request->arena, error) : (Outgoing){ 200, NULL, TEXT("ok\n") };
}

static Outgoing
with_common_headers(Arena *arena, Outgoing reply)
{
    const struct {
        const char *name, *value;
        bool applies;
    } headers[] = {
        { "Content-Security-Policy", CONTENT_POLICY, true },
        { "Cache-Control", "no-store", true },
        { "Referrer-Policy", "no-referrer", true },
        { "Cross-Origin-Opener-Policy", "same-origin", true },
        { "Cross-Origin-Resource-Policy", "same-origin", true },
        { "WWW-Authenticate", "Bearer", reply.status == 401 },
        { "Retry-After", "30", reply.status == 429 },
        /* Or nginx would hold a stream back. */
        { "X-Accel-Buffering", "no", reply.stream != NULL },
    };
    for (size_t i = 0; i < G_N_ELEMENTS(headers); i++) {
        if (headers[i].applies && !value_get(reply.headers, headers[i].name).kind)
            reply.headers = value_with(arena, reply.headers, text_of(headers[i].name),
                                       value_string(headers[i].value));
    }
    return reply;
}

Outgoing
server_handle(void *user, const Incoming *request)
{
    Server *server = user;
    Micros began_at = clock_monotonic();
    Outgoing reply = answer(server, request);
    Micros took = clock_monotonic() - began_at;
    traffic_count(&server->traffic, reply.status, took);
    log_debug("%s %s %s: %u in %" PRId64 " ms", request->address, request->method, path_of(request),
              reply.status, took / MILLISECOND);
    return with_common_headers(request->arena, reply);
}

/* The lock is held while it starts. */
static bool
has_started(Server *server, GError **error)
{
    LOCKED(&server->lock);
    return server->has_started || fail(error, ERROR_UNAVAILABLE, "the server could not start");
}

static bool
admit_large(Server *server, const Incoming *request, int64_t size, GError **error)
{
    g_autoptr(Invocation) self = invocation_new(server, request->address);
    bool is_call = g_str_has_prefix(request->target, API_ROOT "/");
    if (is_call && (!find_call(self, request, error) || !route_authorize(&self->call, error)))
        return false;
    size_t most = self->caller.role > ROLE_VIEWER ? LARGEST_BODY : SMALL_BODY;
    if (size < 0)
        return most == LARGEST_BODY
               || refuse(error, CALLER_TOO_LARGE, "this body needs a Content-Length");
    return (size_t)size <= most
           || refuse(error, CALLER_TOO_LARGE, "this request's body may have %zu KiB at most",
                     most >> 10);
}

Outgoing
server_admit(void *user, const Incoming *request, int64_t size)
{
    Server *server = user;
    g_autoptr(GError) error = NULL;
    if (has_started(server, &error)
        && ((size >= 0 && size <= SMALL_BODY) || admit_large(server, request, size, &error)))
        return (Outgoing){ 0 };
    traffic_count(&server->traffic, failure_status(error), 0);
    return with_common_headers(request->arena, failure_reply(request->arena, error));
}
