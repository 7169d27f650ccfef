#include "cli/remote.h"

#include "api/failure.h"
#include "api/routes.h"
#include "api/stream.h"
#include "data/json.h"
#include "net/http_url.h"

#include <curl/curl.h>

/* The server speaks every two seconds. */
enum { CONNECT_SECONDS = 15, SILENT_SECONDS = 60, LARGEST_REFUSAL = 64 << 10, MOST_COLUMNS = 32 };

typedef struct {
    const Call *call;
    Arena *arena;
    CURL *easy;
    GString *pending; /* what has come of the next event, or of a refusal */
    const Column *columns;
    Micros heard_at;
    bool has_ended, has_enough;
    GError *failure;
} Remote;

static bool
file_value(const Call *call, Arena *arena, const char *path, Value *value, GError **error)
{
    Text bytes;
    if (!ops_read_file(call->ops, arena, path, &bytes, error))
        return false;
    *value = value_object_of(
        arena, MEMBER("name", value_string(text_excerpt(arena, text_of(path), PATH_MAX))),
        MEMBER("base64",
               value_string(arena_adopt(
                   arena, g_base64_encode((const guchar *)bytes.data, bytes.size), g_free))));
    return true;
}

static bool
read_value(const Call *call, Arena *arena, const Parameter *parameter, const char *text,
           Value *value, GError **error)
{
    if (parameter->traits & IS_FILE && !(parameter->traits & OR_NAME && name_is_valid(text)))
        return file_value(call, arena, text, value, error);
    *value = parameter->placeholder ? value_string(text) : value_bool(true);
    return g_utf8_validate(text, -1, NULL)
           || fail(error, ERROR_INVALID, "the %s is not UTF-8", parameter->name);
}

static const char *
tenant_of(const Call *call)
{
    return call->ops->all_tenants ? ALL_TENANTS
           : call->ops->tenant    ? call->ops->tenant
                                  : NO_TENANT_NAMED;
}

/* Those that have no place in the path; a key comes again for each value of a list. */
static bool
gather_values(const Call *call, Builder *values, GError **error)
{
    const Operation *operation = call->operation;
    Arena *arena = values->arena;
    FOR_EACH_PARAMETER (operation->parameters, parameter) {
        if (route_holds(operation, parameter->name) || g_str_equal(parameter->name, "tenant"))
            continue;
        Text name = text_of(arena_adopt(arena, route_spell(parameter), g_free));
        for (char *const *text = call_texts(call, parameter->name); *text; text++) {
            Value value;
            if (!read_value(call, arena, parameter, *text, &value, error))
                return false;
            builder_put(values, name, value);
        }
    }
    if (!route_holds(operation, "tenant") && (call->ops->tenant || call->ops->all_tenants))
        builder_put(values, call->ops->tenant ? TEXT("tenant") : TEXT("all_tenants"),
                    value_string(call->ops->tenant ? call->ops->tenant : "true"));
    return true;
}

static void
append_path(GString *url, const Call *call)
{
    g_auto(GStrv) parts = g_strsplit_set(route_path(call->operation), "{}", 0);
    for (size_t i = 0; parts[i]; i++) {
        if (i % 2 == 0)
            g_string_append(url, parts[i]);
        else
            g_string_append_uri_escaped(
                url, g_str_equal(parts[i], "tenant") ? tenant_of(call) : call_text(call, parts[i]),
                NULL, false);
    }
}

static const Column *
columns_of(Arena *arena, Value list)
{
    if (list.kind != VALUE_LIST || list.size == 0 || list.size > MOST_COLUMNS)
        return NULL;
    list = value_copy(arena, list);
    Column *columns = arena_array(arena, Column, list.size + 1);
    for (size_t i = 0; i < list.size; i++) {
        columns[i] = (Column){ value_as_text(value_get(list.items[i], "title")).data,
                               value_as_text(value_get(list.items[i], "key")).data,
                               (Show)value_get_integer(list.items[i], "show", SHOW_PLAIN) };
        if (!columns[i].title || !columns[i].key)
            return NULL;
    }
    return columns;
}

static void
pass_on_message(Value message)
{
    LogLevel level = LEVEL_ERROR;
    while (
        level > LEVEL_INFO
        && !text_equal(text_of(log_level_names[level]), value_as_text(value_get(message, "level"))))
        level--;
    g_autoptr(Arena) arena = arena_new();
    g_autoptr(GError) told = NULL;
    failure_restore(value_with(arena, message, TEXT("message"), value_get(message, "text")), &told);
    log_failure(level, told);
}

static bool
is_true(Value object, const char *key)
{
    return value_get(object, key).kind == VALUE_BOOL && value_get(object, key).truth;
}

static void
take_event(Remote *remote, Value event)
{
    const Call *call = remote->call;
    Value end = value_get(event, "end");
    if (value_get(event, "row").kind)
        remote->has_enough |= !report_row(call->report, remote->columns, value_get(event, "row"));
    if (value_get(event, "columns").kind)
        remote->columns = columns_of(remote->arena, value_get(event, "columns"));
    if (value_get(event, "message").kind)
        pass_on_message(value_get(event, "message"));
    if (value_get(event, "progress").kind == VALUE_TEXT && call->ops->progress)
        call->ops->progress(value_get(event, "progress").text);
    if (!end.kind)
        return;
    remote->has_ended = true;
    call->report->attention |= is_true(end, "attention");
    call->report->is_cut |= is_true(end, "is_cut");
    if (value_get(end, "error").kind)
        failure_restore(value_get(end, "error"), &remote->failure);
}

static bool
has_events(const Remote *remote)
{
    char *type = NULL;
    curl_easy_getinfo(remote->easy, CURLINFO_CONTENT_TYPE, &type);
    return g_strcmp0(type, EVENTS_TYPE) == 0;
}

static size_t
receive(char *data, size_t size, size_t count, void *user)
{
    Remote *remote = user;
    GString *pending = remote->pending;
    size_t searched = pending->len;
    buffer_append(pending, (Text){ data, size * count });
    if (!has_events(remote))
        return pending->len <= LARGEST_REFUSAL ? size * count : CURL_WRITEFUNC_ERROR;

    g_autoptr(Arena) arena = arena_new();
    size_t start = 0;
    for (const char *end = NULL;
         !remote->has_ended && !remote->failure
         && (end = memchr(pending->str + searched, '\n', pending->len - searched));
         searched = start = end + 1 - pending->str, arena_reset(arena)) {
        Text line = { pending->str + start, end - pending->str - start };
        Value event;
        if (line.size > 0
            && json_read_within(arena, line, JSON_MOST_DEPTH, &event, &remote->failure))
            take_event(remote, event);
    }
    g_string_erase(pending, 0, (gssize)start);
    remote->heard_at = clock_monotonic();
    return remote->has_enough || (remote->failure && !remote->has_ended) ? CURL_WRITEFUNC_ERROR
                                                                         : size * count;
}

static int
gives_up(void *user, G_GNUC_UNUSED curl_off_t a, G_GNUC_UNUSED curl_off_t b,
         G_GNUC_UNUSED curl_off_t c, G_GNUC_UNUSED curl_off_t d)
{
    const Remote *remote = user;
    return cancel_fired(remote->call->ops->stop)
           || (remote->heard_at && clock_monotonic() > remote->heard_at + SILENT_SECONDS * SECOND);
}

static bool
judge(Remote *remote, const char *server, CURLcode result, const char *cause, GError **error)
{
    if (remote->failure) {
        g_propagate_error(error, remote->failure);
        return false;
    }
    if (remote->has_ended || remote->has_enough)
        return true;
    long status = 0;
    Value body = VALUE_NONE;
    curl_easy_getinfo(remote->easy, CURLINFO_RESPONSE_CODE, &status);
    if (!has_events(remote)
        && json_read(remote->arena, text_of_buffer(remote->pending), &body, NULL)
        && value_get(body, "error").kind == VALUE_OBJECT) {
        failure_restore(value_get(body, "error"), error);
        return false;
    }
    if (cancel_fired(remote->call->ops->stop))
        return fail(error, ERROR_CANCELLED,
                    "stopped; the server stops the call too, and may have done a part of it");
    if (has_events(remote))
        return fail(error, ERROR_UNAVAILABLE,
                    "the connection to %s broke before the end, so the result is not known",
                    server);
    if (status)
        return fail(error, ERROR_FAILED, "%s answered %ld, and not as tenon does", server, status);
    error_set(error, ERROR_UNAVAILABLE, "no answer from %s: %s", server,
              *cause ? cause : curl_easy_strerror(result));
    if (result == CURLE_PEER_FAILED_VERIFICATION)
        error_set_hint(
            error,
            "if a private authority signed its certificate, name that one's file in TENON_CA_FILE");
    return false;
}

static void
set_request(const Remote *remote, const Url *server, Value values)
{
    const Call *call = remote->call;
    Arena *arena = remote->arena;
    g_autoptr(GString) url = g_string_new(server->address);
    g_string_truncate(url, url->len - g_str_has_suffix(url->str, "/"));
    g_string_append(url, API_ROOT);
    append_path(url, call);
    g_autoptr(GString) query = g_string_new(NULL);
    for (size_t i = 0; !route_has_body(call->operation) && i < values.size; i++)
        query_append(query, member_key(&values.members[i]), value_as_text(values.members[i].value));
    g_string_append_printf(url, "%s%s", query->len ? "?" : "", query->str);

    struct curl_slist *headers = curl_slist_append(NULL, "Accept: " EVENTS_TYPE);
    curl_slist_append(headers, "Content-Type: application/json");
    curl_slist_append(headers, arena_printf(arena, PAGE_SIZE_HEADER ": %d", (int)call->page_size));
    arena_adopt(arena, headers, (GDestroyNotify)curl_slist_free_all);

    CURL *easy = remote->easy;
    curl_easy_setopt(easy, CURLOPT_URL, url->str);
    curl_easy_setopt(easy, CURLOPT_PATH_AS_IS, 1L);
    curl_easy_setopt(easy, CURLOPT_HTTPHEADER, headers);
    curl_easy_setopt(easy, CURLOPT_CUSTOMREQUEST, route_method(arena, call->operation));
    if (route_has_body(call->operation))
        curl_easy_setopt(easy, CURLOPT_POSTFIELDS, json_text(arena, values).data);
    if (server->is_loopback)
        curl_easy_setopt(easy, CURLOPT_PROXY, "");
}

/* With a handle of its own, since the flows' client keeps a whole reply in memory. */
static bool
exchange(Remote *remote, const Url *server, const char *token, GError **error)
{
    CURL *easy = remote->easy;
    char *cause = arena_alloc0(remote->arena, CURL_ERROR_SIZE);
    curl_easy_setopt(easy, CURLOPT_ERRORBUFFER, cause);
    curl_easy_setopt(easy, CURLOPT_HTTPAUTH, CURLAUTH_BEARER);
    curl_easy_setopt(easy, CURLOPT_XOAUTH2_BEARER, token);
    curl_easy_setopt(easy, CURLOPT_USERAGENT, "tenon/" TENON_VERSION);
    curl_easy_setopt(easy, CURLOPT_CONNECTTIMEOUT, (long)CONNECT_SECONDS);
    curl_easy_setopt(easy, CURLOPT_TCP_KEEPALIVE, 1L);
    curl_easy_setopt(easy, CURLOPT_WRITEFUNCTION, receive);
    curl_easy_setopt(easy, CURLOPT_WRITEDATA, remote);
    curl_easy_setopt(easy, CURLOPT_NOPROGRESS, 0L);
    curl_easy_setopt(easy, CURLOPT_XFERINFOFUNCTION, gives_up);
    curl_easy_setopt(easy, CURLOPT_XFERINFODATA, remote);
    if (g_getenv("TENON_CA_FILE"))
        curl_easy_setopt(easy, CURLOPT_CAINFO, g_getenv("TENON_CA_FILE"));
    CURLcode result = curl_easy_perform(easy);
    if (remote->call->ops->progress)
        remote->call->ops->progress(NULL);
    return judge(remote, server->origin, result, cause, error);
}

bool
remote_call(const Call *call, const char *server, Arena *arena, GError **error)
{
    g_autofree char *token = g_strdup(g_getenv("TENON_TOKEN"));
    if (!call->operation->route)
        return fail(error, ERROR_INVALID, "%s runs only on this machine, and not with --server",
                    call->operation->name);
    if (!token || !*g_strstrip(token) || strpbrk(token, "\r\n")) {
        error_set(error, ERROR_INVALID, "--server needs a token in TENON_TOKEN");
        return error_hint(error, "`tenon token create --role ROLE`, beside the server, makes one");
    }
    Url url;
    Builder values = { arena };
    if (!url_is_absolute(server) || !url_parse(arena, NULL, server, &url, NULL))
        return fail(error, ERROR_INVALID, "--server takes a URL such as https://tenon.example.com");
    if (!gather_values(call, &values, error))
        return false;
    if (!url.is_tls && !url.is_loopback)
        log_warning("the token goes to %s with no TLS", url.origin);

    g_autoptr(GString) pending = g_string_new(NULL);
    Remote remote = { call, arena,
                      arena_adopt(arena, curl_easy_init(), (GDestroyNotify)curl_easy_cleanup),
                      pending };
    set_request(&remote, &url, builder_object(&values));
    return exchange(&remote, &url, token, error);
}
