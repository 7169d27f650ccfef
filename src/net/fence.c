#include "net/fence.h"

#include <ifaddrs.h>
#include <libpq-fe.h>
#include <netdb.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

static bool
is_inside(const char *path, const char *folder)
{
    return g_str_has_prefix(path, folder) && (path[strlen(folder)] == '/' || !path[strlen(folder)]);
}

/* Where the part of `path` that exists really is. NULL for a link that leads nowhere, through which
 * a file could be made anywhere. */
static char *
real_place(const char *path)
{
    struct stat status;
    if (lstat(path, &status) == 0)
        return realpath(path, NULL);
    g_autofree char *parent = g_path_get_dirname(path);
    return real_place(parent);
}

/* A name that starts with a dot may be "..", or match it as a pattern. */
static bool
has_hidden_name(const char *path)
{
    for (const char *dot = strstr(path, "/."); dot; dot = strstr(dot + 1, "/.")) {
        if (dot[2] != '/')
            return true;
    }
    return strchr(path, '\\') != NULL;
}

bool
fence_check_path(const Fence *fence, const char *path, GError **error)
{
    if (!fence)
        return true;
    if (is_inside(path, fence->folder) && !has_hidden_name(path + strlen(fence->folder))) {
        g_autofree char *folder = realpath(fence->folder, NULL);
        g_autofree char *place = real_place(path);
        if (folder && place && is_inside(place, folder))
            return true;
    }
    error_set(error, ERROR_FAILED, "%s is outside the folder of tenant %s", path, fence->tenant);
    return error_hint(error,
                      "a confined definition's files are in %s, under names that start with no dot",
                      fence->folder);
}

/* What listens on all of this machine's addresses is often kept from the internet by a firewall
 * alone. */
static bool
is_this_machine(const Network *one)
{
    struct ifaddrs *interfaces = NULL;
    bool is_own = getifaddrs(&interfaces) != 0;
    for (const struct ifaddrs *at = interfaces; at && !is_own; at = at->ifa_next) {
        Network own;
        is_own = at->ifa_addr && network_of_socket(at->ifa_addr, &own) && network_holds(&own, one);
    }
    freeifaddrs(interfaces);
    return is_own;
}

static bool
is_allowed(const Fence *fence, const Network *one)
{
    for (size_t i = 0; i < fence->count; i++) {
        if (network_holds(&fence->allowed[i], one))
            return true;
    }
    return false;
}

static bool
admits(const Fence *fence, const struct sockaddr *address)
{
    Network one;
    return network_of_socket(address, &one)
           && (is_allowed(fence, &one) || (network_is_public(&one) && !is_this_machine(&one)));
}

/* The address is not named: that would let a tenant read the operator's name server. */
static bool
fail_private(const Fence *fence, GError **error)
{
    error_set(error, ERROR_FAILED, "the address is private, and not allowed for tenant %s",
              fence->tenant);
    return error_hint(error,
                      "an admin can allow it with `tenon network allow ADDRESS:PORT --tenant %s`",
                      fence->tenant);
}

bool
fence_resolve(const Fence *fence, Arena *arena, const char *host, int port, const char **address,
              GError **error)
{
    *address = host;
    if (!fence)
        return true;
    struct addrinfo *found = NULL;
    struct addrinfo wanted = { .ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV };
    int failure = getaddrinfo(host, arena_printf(arena, "%d", port), &wanted, &found);
    if (failure != 0)
        return fail(error, ERROR_UNAVAILABLE, "cannot find the host: %s", gai_strerror(failure));
    arena_adopt(arena, found, (GDestroyNotify)freeaddrinfo);
    char *numeric = arena_alloc(arena, NI_MAXHOST);
    *address = numeric;
    for (; found; found = found->ai_next) {
        if (admits(fence, found->ai_addr)
            && getnameinfo(found->ai_addr, found->ai_addrlen, numeric, NI_MAXHOST, NULL, 0,
                           NI_NUMERICHOST)
                   == 0)
            return true;
    }
    return fail_private(fence, error);
}

static void
add_setting(GString *settings, const char *key, const char *value)
{
    g_string_append_printf(settings, "%s='", key);
    for (; *value; value++)
        g_string_append_printf(settings, "%s%c", strchr("\\'", *value) ? "\\" : "", *value);
    g_string_append(settings, "' ");
}

static const char *
setting_in(const PQconninfoOption *options, const char *key, const char *otherwise)
{
    while (!g_str_equal(options->keyword, key))
        options++;
    return options->val && *options->val ? options->val : otherwise;
}

static bool
copy_setting(const Fence *fence, Arena *arena, const PQconninfoOption *option, GString *settings,
             GError **error)
{
    static const char *const plain[] = {
        "host",     "port",        "dbname",           "user",
        "password", "options",     "application_name", "connect_timeout",
        "sslmode",  "sslpassword", "channel_binding",  "target_session_attrs",
        NULL
    };
    static const char *const files[] = { "sslrootcert", "sslcert", "sslkey", NULL };
    const char *value = option->val;
    bool is_file = g_strv_contains(files, option->keyword);
    if (!is_file && !g_strv_contains(plain, option->keyword))
        return fail(error, ERROR_FAILED, "a confined definition's URL may not set %s",
                    option->keyword);
    if (is_file && *value != '/')
        value = arena_printf(arena, "%s/%s", fence->folder, value);
    add_setting(settings, option->keyword, value);
    return !is_file || fence_check_path(fence, value, error);
}

const char *
fence_postgres_url(const Fence *fence, Arena *arena, const char *url, GError **error)
{
    if (!fence)
        return url;
    PQconninfoOption *options =
        arena_adopt(arena, PQconninfoParse(url, NULL), (GDestroyNotify)PQconninfoFree);
    const char *host = options ? setting_in(options, "host", "/") : "/";
    guint64 port = 0;
    if (!options || strpbrk(host, "/@,") || !setting_in(options, "user", NULL)
        || !setting_in(options, "dbname", NULL)
        || !g_ascii_string_to_unsigned(setting_in(options, "port", "5432"), 10, 1, G_MAXUINT16,
                                       &port, NULL)) {
        error_set(
            error, ERROR_FAILED,
            "a confined definition's URL names a user, one host and a database, as in postgresql://user:password@host:5432/database");
        return NULL;
    }
    /* Of a key that is given twice the last counts, and libpq fills in only those that are not
     * given. */
    g_autoptr(GString) settings = g_string_new(
        "port=5432 password=none options=' ' application_name=tenon sslpassword=none gssencmode=disable "
        "sslcert=/nonexistent sslkey=/nonexistent ");
    for (const PQconninfoOption *option = options; option->keyword; option++) {
        if (option->val && *option->val && !copy_setting(fence, arena, option, settings, error))
            return NULL;
    }
    const char *address = NULL;
    if (!fence_resolve(fence, arena, host, (int)port, &address, error))
        return NULL;
    add_setting(settings, "hostaddr", address);
    return arena_strdup(arena, settings->str);
}

static bool
guard_admits(CurlGuard *guard, const struct sockaddr *address)
{
    bool is_admitted = admits(guard->is_proxied ? &(Fence){ 0 } : guard->fence, address);
    guard->has_refused |= !is_admitted;
    guard->has_admitted |= is_admitted;
    return is_admitted;
}

static curl_socket_t
open_socket(void *guard, curlsocktype purpose G_GNUC_UNUSED, struct curl_sockaddr *address)
{
    return guard_admits(guard, &address->addr)
               ? socket(address->family, address->socktype | SOCK_CLOEXEC, address->protocol)
               : CURL_SOCKET_BAD;
}

void
fence_guard_curl(CURL *easy, CurlGuard *guard)
{
    if (!guard->fence)
        return;
    if (!guard->is_proxied)
        curl_easy_setopt(easy, CURLOPT_PROXY, "");
    curl_easy_setopt(easy, CURLOPT_OPENSOCKETFUNCTION, open_socket);
    curl_easy_setopt(easy, CURLOPT_OPENSOCKETDATA, guard);
}

bool
fence_guard_admits(CurlGuard *guard, const char *address, int port)
{
    if (!guard->fence || guard->has_admitted)
        return true;
    g_autoptr(Arena) arena = arena_new();
    guard->has_refused = !fence_resolve(guard->is_proxied ? &(Fence){ "" } : guard->fence, arena,
                                        address, port, &address, NULL);
    return !guard->has_refused;
}

bool
fence_guard_refused(const CurlGuard *guard, GError **error)
{
    if (!guard->has_refused || guard->has_admitted)
        return false;
    if (guard->is_proxied)
        error_set(error, ERROR_FAILED, "a confined definition's proxy must have a public address");
    else
        fail_private(guard->fence, error);
    return true;
}
