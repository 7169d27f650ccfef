#include "net/http_server.h"

#include "base/lock.h"

#include <errno.h>
#include <microhttpd.h>
#include <netdb.h>
#include <unistd.h>

enum { MOST_CONNECTIONS = 256, IDLE_SECONDS = 15 };

typedef struct {
    char *address;
    struct MHD_Daemon *daemon;
    GHashTable *routes; /* by path */
} Listener;

struct Route {
    RouteConfig config;
    Listener *listener;
    int handling;
    bool is_closing;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER; /* for all listeners and routes */
static pthread_cond_t handled = PTHREAD_COND_INITIALIZER;
static GList *listeners;

typedef struct {
    Arena *arena;
    GString *body;
    size_t most_body;
} Upload;

static enum MHD_Result
send_reply(struct MHD_Connection *connection, Outgoing reply)
{
    struct MHD_Response *response = MHD_create_response_from_buffer(
        reply.body.size, (void *)reply.body.data, MHD_RESPMEM_MUST_COPY);
    if (!response)
        return MHD_NO;
    MHD_add_response_header(response, "Content-Type",
                            reply.content_type ? reply.content_type : "text/plain; charset=utf-8");
    MHD_add_response_header(response, "X-Content-Type-Options", "nosniff");
    enum MHD_Result queued = MHD_queue_response(connection, reply.status, response);
    MHD_destroy_response(response);
    return queued;
}

static enum MHD_Result
add_field(void *fields, enum MHD_ValueKind kind, const char *name, const char *value)
{
    Arena *arena = ((Builder *)fields)->arena;
    char *key = arena_adopt(arena, g_utf8_make_valid(name, -1), g_free);
    for (char *at = key; kind == MHD_HEADER_KIND && *at; at++)
        *at = g_ascii_tolower(*at);
    builder_put(
        fields, text_of(key),
        value_string(arena_adopt(arena, g_utf8_make_valid(value ? value : "", -1), g_free)));
    return MHD_YES;
}

static Value
fields_of(struct MHD_Connection *connection, Arena *arena, enum MHD_ValueKind kind)
{
    Builder fields = { arena };
    MHD_get_connection_values(connection, kind, add_field, &fields);
    return builder_object(&fields);
}

static Route *
enter_route(Listener *listener, const char *path)
{
    LOCKED(&lock);
    Route *route = g_hash_table_lookup(listener->routes, path);
    if (!route || route->is_closing)
        return NULL;
    route->handling++;
    return route;
}

static void
leave_route(Route *route)
{
    LOCKED(&lock);
    route->handling--;
    pthread_cond_broadcast(&handled);
}

static enum MHD_Result
begin_upload(struct MHD_Connection *connection, const Route *route, void **state)
{
    const char *length = MHD_lookup_connection_value(connection, MHD_HEADER_KIND, "Content-Length");
    if (length && g_ascii_strtoull(length, NULL, 10) > route->config.most_body)
        return send_reply(connection, (Outgoing){ MHD_HTTP_CONTENT_TOO_LARGE, NULL,
                                                  TEXT("the body is too large\n") });
    Upload *upload = *state = g_new(Upload, 1);
    *upload = (Upload){ arena_new(), g_string_new(NULL), route->config.most_body };
    return MHD_YES;
}

static enum MHD_Result
on_request(void *listener, struct MHD_Connection *connection, const char *path, const char *method,
           const char *version G_GNUC_UNUSED, const char *data, size_t *size, void **state)
{
    Upload *upload = *state;
    if (upload && *size > 0) {
        /* No reply can be queued in the middle of a body, so a chunked one that is too large is cut
         * off. */
        if (upload->body->len + *size > upload->most_body)
            return MHD_NO;
        buffer_append(upload->body, (Text){ data, *size });
        *size = 0;
        return MHD_YES;
    }
    Route *route = enter_route(listener, path);
    if (!route)
        return send_reply(connection,
                          (Outgoing){ MHD_HTTP_NOT_FOUND, NULL, TEXT("nothing is here\n") });

    enum MHD_Result result = MHD_NO;
    if (upload) {
        Incoming request = { upload->arena, method,
                             fields_of(connection, upload->arena, MHD_HEADER_KIND),
                             fields_of(connection, upload->arena, MHD_GET_ARGUMENT_KIND),
                             text_of_buffer(upload->body) };
        result = send_reply(connection, route->config.handle(route->config.user, &request));
    } else {
        result = begin_upload(connection, route, state);
    }
    leave_route(route);
    return result;
}

static void
on_completed(void *unused G_GNUC_UNUSED, struct MHD_Connection *connection G_GNUC_UNUSED,
             void **state, enum MHD_RequestTerminationCode why G_GNUC_UNUSED)
{
    g_autofree Upload *upload = g_steal_pointer(state);
    if (!upload)
        return;
    arena_unref(upload->arena);
    g_string_free(upload->body, true);
}

static int
listen_on(const char *address, GError **error)
{
    g_autofree char *uri = g_strconcat("//", address, NULL);
    g_autofree char *host = NULL;
    int port = -1;
    struct addrinfo *found = NULL;
    struct addrinfo wanted = { .ai_flags = AI_NUMERICHOST, .ai_socktype = SOCK_STREAM };
    g_uri_split(uri, G_URI_FLAGS_NONE, NULL, NULL, &host, &port, NULL, NULL, NULL, NULL);
    g_autofree char *service = g_strdup_printf("%d", port);
    if (!host || port <= 0 || getaddrinfo(host, service, &wanted, &found) != 0) {
        error_set(error, ERROR_INVALID, "\"%s\" is not an address and port, such as 127.0.0.1:7421",
                  address);
        return -1;
    }
    int fd = socket(found->ai_family, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (fd < 0 || setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){ 1 }, sizeof(int)) != 0
        || bind(fd, found->ai_addr, found->ai_addrlen) != 0 || listen(fd, SOMAXCONN) != 0) {
        error_set(error, ERROR_FAILED, "cannot listen on %s: %s", address, g_strerror(errno));
        if (fd >= 0)
            close(fd);
        fd = -1;
    }
    freeaddrinfo(found);
    return fd;
}

static void
listener_free(Listener *listener)
{
    if (listener->daemon)
        MHD_stop_daemon(listener->daemon);
    g_hash_table_unref(listener->routes);
    g_free(listener->address);
    g_free(listener);
}

static Listener *
listener_at(const char *address, GError **error)
{
    for (GList *link = listeners; link; link = link->next) {
        if (g_str_equal(((Listener *)link->data)->address, address))
            return link->data;
    }
    int fd = listen_on(address, error);
    if (fd < 0)
        return NULL;
    Listener *listener = g_new(Listener, 1);
    *listener = (Listener){ g_strdup(address), NULL, g_hash_table_new(g_str_hash, g_str_equal) };
    listener->daemon = MHD_start_daemon(
        MHD_USE_THREAD_PER_CONNECTION | MHD_USE_POLL_INTERNAL_THREAD | MHD_USE_ITC, 0, NULL, NULL,
        on_request, listener, MHD_OPTION_LISTEN_SOCKET, fd, MHD_OPTION_CONNECTION_LIMIT,
        (unsigned)MOST_CONNECTIONS, MHD_OPTION_CONNECTION_TIMEOUT, (unsigned)IDLE_SECONDS,
        MHD_OPTION_NOTIFY_COMPLETED, on_completed, NULL, MHD_OPTION_END);
    if (!listener->daemon) {
        error_set(error, ERROR_FAILED, "cannot start a server on %s", address);
        listener_free(listener);
        return NULL;
    }
    listeners = g_list_prepend(listeners, listener);
    return listener;
}

Route *
route_add(RouteConfig config, GError **error)
{
    LOCKED(&lock);
    Listener *listener = listener_at(config.address, error);
    if (!listener)
        return NULL;
    if (g_hash_table_contains(listener->routes, config.path)) {
        error_set(error, ERROR_INVALID, "%s%s is taken", config.address, config.path);
        return NULL;
    }
    Route *route = g_new(Route, 1);
    *route = (Route){ config, listener };
    route->config.path = g_strdup(config.path);
    g_hash_table_insert(listener->routes, (char *)route->config.path, route);
    return route;
}

void
route_remove(Route *route)
{
    Listener *listener = route->listener;
    pthread_mutex_lock(&lock);
    route->is_closing = true;
    while (route->handling > 0)
        pthread_cond_wait(&handled, &lock);
    g_hash_table_remove(listener->routes, route->config.path);
    bool was_last = g_hash_table_size(listener->routes) == 0;
    if (was_last)
        listeners = g_list_remove(listeners, listener);
    pthread_mutex_unlock(&lock);

    /* Stopping waits for the connections' threads, which may want the lock. */
    if (was_last)
        listener_free(listener);
    g_free((char *)route->config.path);
    g_free(route);
}
