#include "net/redis.h"

#include <errno.h>
#include <netdb.h>
#include <netinet/tcp.h>
#include <openssl/err.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>
#include <poll.h>
#include <unistd.h>

enum { DEFAULT_PORT = 6379, READ_SIZE = 64 << 10 };

struct Redis {
    int fd;
    SSL *tls;
    redisReader *reader;
    const Cancel *cancel;
    Micros patience;
};

G_DEFINE_AUTOPTR_CLEANUP_FUNC(SSL_CTX, SSL_CTX_free)

static bool
await_socket(const Redis *redis, short events, GError **error)
{
    return wait_for_fd(redis->fd, events, clock_monotonic() + redis->patience, redis->cancel,
                       error);
}

static bool
tls_failed(const Redis *redis, GError **error)
{
    long verdict = redis->tls ? SSL_get_verify_result(redis->tls) : X509_V_OK;
    const char *reason = verdict != X509_V_OK ? X509_verify_cert_error_string(verdict)
                                              : ERR_reason_error_string(ERR_peek_last_error());
    ERR_clear_error();
    return fail(error, ERROR_UNAVAILABLE, "TLS: %s", reason ? reason : "the connection was closed");
}

/* After a call that moved nothing and returned `result`: waits until it is worth repeating. */
static bool
await_retry(const Redis *redis, ssize_t result, short events, GError **error)
{
    if (redis->tls) {
        int want = SSL_get_error(redis->tls, (int)result);
        if (want != SSL_ERROR_WANT_READ && want != SSL_ERROR_WANT_WRITE)
            return tls_failed(redis, error);
        events = want == SSL_ERROR_WANT_READ ? POLLIN : POLLOUT;
    } else if (result == 0 || (errno != EAGAIN && errno != EINTR)) {
        return fail(error, ERROR_UNAVAILABLE, "%s",
                    result == 0 ? "the connection was closed" : g_strerror(errno));
    }
    return await_socket(redis, events, error);
}

static bool
send_all(const Redis *redis, Text bytes, GError **error)
{
    while (bytes.size > 0) {
        ssize_t sent = redis->tls ? SSL_write(redis->tls, bytes.data, (int)bytes.size)
                                  : send(redis->fd, bytes.data, bytes.size, MSG_NOSIGNAL);
        if (sent > 0)
            bytes = (Text){ bytes.data + sent, bytes.size - (size_t)sent };
        else if (!await_retry(redis, sent, POLLOUT, error))
            return false;
    }
    return true;
}

static redisReply *
receive_reply(const Redis *redis, GError **error)
{
    char bytes[READ_SIZE];
    void *reply = NULL;
    while (!reply) {
        ssize_t size = redis->tls ? SSL_read(redis->tls, bytes, sizeof bytes)
                                  : recv(redis->fd, bytes, sizeof bytes, 0);
        if (size <= 0) {
            if (!await_retry(redis, size, POLLIN, error))
                return NULL;
        } else if (redisReaderFeed(redis->reader, bytes, (size_t)size) != REDIS_OK
                   || redisReaderGetReply(redis->reader, &reply) != REDIS_OK) {
            error_set(error, ERROR_UNAVAILABLE, "the reply is not Redis's: %s",
                      redis->reader->errstr);
            return NULL;
        }
    }
    return reply;
}

const redisReply *
redis_call(Redis *redis, Arena *arena, Words command, GError **error)
{
    const char **words = arena_array(arena, const char *, command.count);
    size_t *sizes = arena_array(arena, size_t, command.count);
    for (size_t i = 0; i < command.count; i++) {
        words[i] = command.items[i].data ? command.items[i].data : "";
        sizes[i] = command.items[i].size;
    }
    char *request = NULL;
    int size = redisFormatCommandArgv(&request, (int)command.count, words, sizes);
    bool sent = size > 0 ? send_all(redis, (Text){ request, (size_t)size }, error)
                         : fail(error, ERROR_FAILED, "the command is too large");
    redisFreeCommand(request);

    redisReply *reply = sent ? receive_reply(redis, error) : NULL;
    if (!reply)
        return NULL;
    arena_adopt(arena, reply, freeReplyObject);
    if (reply->type != REDIS_REPLY_ERROR)
        return reply;
    error_set(error, ERROR_FAILED, "%s", reply->str);
    return NULL;
}

bool
redis_is_open(const Redis *redis)
{
    return poll(&(struct pollfd){ redis->fd, POLLRDHUP }, 1, 0) == 0;
}

static bool
connect_address(Redis *redis, const struct addrinfo *address, GError **error)
{
    if (redis->fd >= 0)
        close(redis->fd);
    redis->fd = socket(address->ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    int cause = 0;
    if (redis->fd < 0 || connect(redis->fd, address->ai_addr, address->ai_addrlen) != 0)
        cause = errno;
    if (cause == EINPROGRESS) {
        if (!await_socket(redis, POLLOUT, error))
            return false;
        getsockopt(redis->fd, SOL_SOCKET, SO_ERROR, &cause, &(socklen_t){ sizeof cause });
    }
    if (cause != 0)
        return fail(error, ERROR_UNAVAILABLE, "%s", g_strerror(cause));
    setsockopt(redis->fd, IPPROTO_TCP, TCP_NODELAY, &(int){ 1 }, sizeof(int));
    return true;
}

static bool
connect_host(Redis *redis, const char *host, int port, GError **error)
{
    g_autofree char *service = g_strdup_printf("%d", port);
    struct addrinfo *addresses = NULL;
    int status =
        getaddrinfo(host, service, &(struct addrinfo){ .ai_socktype = SOCK_STREAM }, &addresses);
    if (status != 0)
        return fail(error, ERROR_UNAVAILABLE, "%s", gai_strerror(status));
    bool connected = false;
    for (const struct addrinfo *at = addresses; at && !connected; at = at->ai_next)
        connected = connect_address(redis, at, at->ai_next ? NULL : error);
    freeaddrinfo(addresses);
    return connected;
}

static bool
load_tls_files(SSL_CTX *context, GHashTable *files)
{
    const char *authority = g_hash_table_lookup(files, "ca");
    const char *certificate = g_hash_table_lookup(files, "cert");
    const char *key = g_hash_table_lookup(files, "key");
    if (!(authority ? SSL_CTX_load_verify_file(context, authority)
                    : SSL_CTX_set_default_verify_paths(context)))
        return false;
    return !certificate
           || (SSL_CTX_use_certificate_chain_file(context, certificate)
               && SSL_CTX_use_PrivateKey_file(context, key ? key : certificate, SSL_FILETYPE_PEM));
}

static bool
start_tls(Redis *redis, const char *host, GHashTable *files, GError **error)
{
    g_autoptr(SSL_CTX) context = SSL_CTX_new(TLS_client_method());
    if (!load_tls_files(context, files)) {
        ERR_clear_error();
        return fail(error, ERROR_FAILED, "cannot read the files named by ca, cert or key");
    }
    SSL_CTX_set_verify(context, SSL_VERIFY_PEER, NULL);
    SSL_CTX_set_min_proto_version(context, TLS1_2_VERSION);
    SSL_CTX_set_mode(context, SSL_MODE_ENABLE_PARTIAL_WRITE);
    redis->tls = SSL_new(context);
    SSL_set_fd(redis->tls, redis->fd);
    if (!SSL_set1_host(redis->tls, host))
        return tls_failed(redis, error);
    if (!g_hostname_is_ip_address(host))
        SSL_set_tlsext_host_name(redis->tls, host);
    ERR_clear_error();
    for (int result; (result = SSL_connect(redis->tls)) != 1;) {
        if (!await_retry(redis, result, POLLIN, error))
            return false;
    }
    return true;
}

static bool
sign_in(Redis *redis, GUri *url, GError **error)
{
    g_autoptr(Arena) arena = arena_new();
    Text user = text_of(g_uri_get_user(url)), password = text_of(g_uri_get_password(url));
    const char *database = g_uri_get_path(url);
    if (password.data
        && !redis_call(
            redis, arena,
            user.size ? WORDS(TEXT("AUTH"), user, password) : WORDS(TEXT("AUTH"), password), error))
        return false;
    return strlen(database) <= 1 || g_str_equal(database, "/0")
           || redis_call(redis, arena, WORDS(TEXT("SELECT"), text_of(database + 1)), error);
}

Redis *
redis_connect(const char *address, Micros patience, const Cancel *cancel, GError **error)
{
    g_autoptr(GUri) url =
        g_uri_parse(address, G_URI_FLAGS_HAS_PASSWORD | G_URI_FLAGS_ENCODED_QUERY, NULL);
    const char *host = url ? g_uri_get_host(url) : NULL;
    const char *query = url && g_uri_get_query(url) ? g_uri_get_query(url) : "";
    g_autoptr(GHashTable) files = g_uri_parse_params(query, -1, "&", G_URI_PARAMS_NONE, NULL);
    bool secure = host && g_str_equal(g_uri_get_scheme(url), "rediss");
    if (!host || !*host || !files || !(secure || g_str_equal(g_uri_get_scheme(url), "redis"))) {
        error_set(error, ERROR_INVALID, "this is not a Redis URL");
        error_set_hint(error, "Write redis://user:password@host:6379/0, rediss:// for TLS, or "
                              "redis+sentinel://host:26379,host:26379/service.");
        return NULL;
    }
    int port = g_uri_get_port(url) < 0 ? DEFAULT_PORT : g_uri_get_port(url);

    g_autoptr(Redis) redis = g_new0(Redis, 1);
    *redis =
        (Redis){ .fd = -1, .reader = redisReaderCreate(), .cancel = cancel, .patience = patience };
    if (connect_host(redis, host, port, error) && (!secure || start_tls(redis, host, files, error))
        && sign_in(redis, url, error))
        return g_steal_pointer(&redis);
    g_prefix_error(error, "cannot connect to %s, port %d: ", host, port);
    return NULL;
}

void
redis_close(Redis *redis)
{
    if (!redis)
        return;
    SSL_free(redis->tls);
    if (redis->fd >= 0)
        close(redis->fd);
    redisReaderFree(redis->reader);
    g_free(redis);
}
