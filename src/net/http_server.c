#include "net/http_server.h"

#include "base/lock.h"
#include "net/http_watch.h"

#include <errno.h>
#include <microhttpd.h>
#include <netdb.h>
#include <unistd.h>

enum {
    MOST_CONNECTIONS = 512,
    IDLE_SECONDS = 15,
    PAUSED_READER_SECONDS = 600, /* of a stream, as behind `| less` */
    SLOWEST_BYTES_A_SECOND = 16 * 1024,
    STREAM_BLOCK = 64 * 1024,
};

/* For the headers and the start of a body, once the first line has come. */
static const Micros request_patience = 5 * SECOND;

#define WHOLE_ADDRESS ""

typedef struct {
    char *address;
    struct MHD_Daemon *daemon;
    Watch *watch;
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
    Incoming request;
    GString *body; /* NULL until the headers have come */
    size_t most_body;
    Micros deadline;
} Upload;

static Micros
time_for(size_t bytes)
{
    return (Micros)bytes * SECOND / SLOWEST_BYTES_A_SECOND;
}

static void
expect_until(struct MHD_Connection *connection, Micros deadline)
{
    watch_expect(
        MHD_get_connection_info(connection, MHD_CONNECTION_INFO_SOCKET_CONTEXT)->socket_context,
        deadline);
}

static ssize_t
read_stream(void *user, uint64_t position G_GNUC_UNUSED, char *buffer, size_t size)
{
    BodyStream *stream = user;
    ssize_t got = stream->read(stream, buffer, size);
    return got > 0    ? got
           : got == 0 ? MHD_CONTENT_READER_END_OF_STREAM
                      : MHD_CONTENT_READER_END_WITH_ERROR;
}

static void
free_stream(void *stream)
{
    ((BodyStream *)stream)->free(stream);
}

static enum MHD_Result
send_reply(struct MHD_Connection *connection, Outgoing reply)
{
    struct MHD_Response *response =
        reply.stream ? MHD_create_response_from_callback(MHD_SIZE_UNKNOWN, STREAM_BLOCK,
                                                         read_stream, reply.stream, free_stream)
                     : MHD_create_response_from_buffer(reply.body.size, (void *)reply.body.data,
                                                       MHD_RESPMEM_MUST_COPY);
    if (!response)
        return MHD_NO;
    MHD_add_response_header(response, "Content-Type",
                            reply.content_type ? reply.content_type : "text/plain; charset=utf-8");
    MHD_add_response_header(response, "X-Content-Type-Options", "nosniff");
    for (size_t i = 0; i < reply.headers.size; i++)
        MHD_add_response_header(response, reply.headers.members[i].key,
                                reply.headers.members[i].value.text);

    MHD_set_connection_option(connection, MHD_CONNECTION_OPTION_TIMEOUT,
                              (unsigned)(reply.stream ? PAUSED_READER_SECONDS : IDLE_SECONDS));
    if (!reply.stream)
        expect_until(connection,
                     clock_monotonic() + IDLE_SECONDS * SECOND + time_for(reply.body.size));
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
    Route *route = g_hash_table_lookup(listener->routes, WHOLE_ADDRESS);
    route = route ? route : g_hash_table_lookup(listener->routes, path);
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

static const char *
client_address(struct MHD_Connection *connection, Arena *arena)
{
    const struct sockaddr *address =
        MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CLIENT_ADDRESS)->client_addr;
    char host[NI_MAXHOST] = "";
    getnameinfo(address,
                address->sa_family == AF_INET ? sizeof(struct sockaddr_in)
                                              : sizeof(struct sockaddr_in6),
                host, sizeof host, NULL, 0, NI_NUMERICHOST);
    return arena_strdup(arena, host);
}

static void *
on_first_line(void *unused G_GNUC_UNUSED, const char *target, struct MHD_Connection *connection)
{
    Arena *arena = arena_new();
    Upload *upload = arena_array(arena, Upload, 1);
    upload->request = (Incoming){ arena, .target = arena_strdup(arena, target ? target : ""),
                                  .address = client_address(connection, arena) };
    upload->deadline = clock_monotonic() + request_patience;
    expect_until(connection, upload->deadline);
    return upload;
}

static enum MHD_Result
on_headers(struct MHD_Connection *connection, const RouteConfig *config, Upload *upload)
{
    Incoming *request = &upload->request;
    request->headers = fields_of(connection, request->arena, MHD_HEADER_KIND);
    request->query = fields_of(connection, request->arena, MHD_GET_ARGUMENT_KIND);
    upload->body = g_string_new(NULL);
    upload->most_body = config->most_body;

    const char *length = value_as_text(value_get(request->headers, "content-length")).data;
    int64_t size = value_get(request->headers, "transfer-encoding").kind ? -1
                   : length ? (int64_t)MIN(g_ascii_strtoull(length, NULL, 10), INT64_MAX)
                            : 0;
    Outgoing refusal = config->admit ? config->admit(config->user, request, size) : (Outgoing){ 0 };
    if (!refusal.status && size > (int64_t)config->most_body)
        refusal = (Outgoing){ MHD_HTTP_CONTENT_TOO_LARGE, NULL, TEXT("the body is too large\n") };
    return refusal.status ? send_reply(connection, refusal) : MHD_YES;
}

/* No reply can be queued in the middle of a body, so a chunked one that is too large is cut off. */
static enum MHD_Result
on_body(struct MHD_Connection *connection, Upload *upload, Text piece)
{
    if (upload->body->len + piece.size > upload->most_body)
        return MHD_NO;
    buffer_append(upload->body, piece);
    upload->deadline += time_for(piece.size);
    expect_until(connection, upload->deadline);
    return MHD_YES;
}

static enum MHD_Result
on_request(void *listener, struct MHD_Connection *connection, const char *path, const char *method,
           const char *version G_GNUC_UNUSED, const char *data, size_t *size, void **state)
{
    Upload *upload = *state;
    Text piece = { data, *size };
    *size = 0;
    if (piece.size > 0)
        return on_body(connection, upload, piece);
    Route *route = enter_route(listener, path);
    if (!route)
        return send_reply(connection,
                          (Outgoing){ MHD_HTTP_NOT_FOUND, NULL, TEXT("nothing is here\n") });

    enum MHD_Result result = MHD_NO;
    upload->request.method = method;
    if (upload->body) {
        expect_until(connection, NEVER);
        MHD_set_connection_option(connection, MHD_CONNECTION_OPTION_TIMEOUT, 0U);
        upload->request.body = text_of_buffer(upload->body);
        result = send_reply(connection, route->config.handle(route->config.user, &upload->request));
    } else {
        result = on_headers(connection, &route->config, upload);
    }
    leave_route(route);
    return result;
}

static void
on_completed(void *unused G_GNUC_UNUSED, struct MHD_Connection *connection, void **state,
             enum MHD_RequestTerminationCode why G_GNUC_UNUSED)
{
    Upload *upload = g_steal_pointer(state);
    if (!upload)
        return;
    expect_until(connection, clock_monotonic() + IDLE_SECONDS * SECOND);
    if (upload->body)
        g_string_free(upload->body, true);
    arena_unref(upload->request.arena);
}

static void
on_connection(void *watch, struct MHD_Connection *connection, void **watched,
              enum MHD_ConnectionNotificationCode event)
{
    if (event == MHD_CONNECTION_NOTIFY_CLOSED) {
        g_clear_pointer(watched, watch_remove);
        return;
    }
    int socket = MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd;
    *watched = watch_add(watch, socket, clock_monotonic() + IDLE_SECONDS * SECOND);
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
    watch_free(listener->watch);
    g_hash_table_unref(listener->routes);
    g_free(listener->address);
    g_free(listener);
}

static Listener *
listener_at(const RouteConfig *config, GError **error)
{
    const char *address = config->address;
    for (GList *link = listeners; link; link = link->next) {
        if (g_str_equal(((Listener *)link->data)->address, address))
            return link->data;
    }
    int fd = listen_on(address, error);
    if (fd < 0)
        return NULL;
    Listener *listener = g_new(Listener, 1);
    *listener = (Listener){ g_strdup(address), NULL, watch_new(MOST_CONNECTIONS),
                            g_hash_table_new(g_str_hash, g_str_equal) };
    struct MHD_OptionItem options[] = {
        { MHD_OPTION_LISTEN_SOCKET, fd },
        /* With room for those that have been cut off, and whose threads are still ending. */
        { MHD_OPTION_CONNECTION_LIMIT, 4 * MOST_CONNECTIONS },
        { MHD_OPTION_CONNECTION_TIMEOUT, IDLE_SECONDS },
        { MHD_OPTION_NOTIFY_CONNECTION, (intptr_t)on_connection, listener->watch },
        { MHD_OPTION_URI_LOG_CALLBACK, (intptr_t)on_first_line },
        { MHD_OPTION_NOTIFY_COMPLETED, (intptr_t)on_completed },
        /* Without TLS, the list ends here. */
        { config->key ? MHD_OPTION_HTTPS_MEM_KEY : MHD_OPTION_END, 0, (char *)config->key },
        { MHD_OPTION_HTTPS_MEM_CERT, 0, (char *)config->certificate },
        { MHD_OPTION_HTTPS_PRIORITIES, 0, "NORMAL:-VERS-ALL:+VERS-TLS1.3:+VERS-TLS1.2" },
        { MHD_OPTION_END },
    };
    listener->daemon = MHD_start_daemon(MHD_USE_THREAD_PER_CONNECTION | MHD_USE_POLL_INTERNAL_THREAD
                                            | MHD_USE_ITC | (config->key ? MHD_USE_TLS : 0),
                                        0, NULL, NULL, on_request, listener, MHD_OPTION_ARRAY,
                                        options, MHD_OPTION_END);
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
    Listener *listener = listener_at(&config, error);
    if (!listener)
        return NULL;
    config.path = config.path ? config.path : WHOLE_ADDRESS;
    if (g_hash_table_contains(listener->routes, config.path)
        || g_hash_table_contains(listener->routes, WHOLE_ADDRESS)
        || (!*config.path && g_hash_table_size(listener->routes) > 0)) {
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
