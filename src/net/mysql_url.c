#include "net/mysql_url.h"

#include <arpa/inet.h>
#include <string.h>

enum { DEFAULT_PORT = 3306 };

static bool
is_loopback(const char *host)
{
    struct in_addr address;
    if (inet_pton(AF_INET, host, &address) == 1)
        return ntohl(address.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET;
    return g_str_equal(host, "localhost") || g_str_equal(host, "::1");
}

static bool
choose_tls(MysqlUrl *url, const char *mode, GError **error)
{
    static const char *const modes[] = { "disabled", "required", "verify_identity", NULL };
    if (!mode) {
        bool is_local = url->socket || is_loopback(url->host);
        url->tls =
            is_local && !url->ca && !url->certificate ? MYSQL_TLS_DISABLED : MYSQL_TLS_VERIFIED;
        return true;
    }
    for (size_t i = 0; modes[i]; i++) {
        url->tls = (MysqlTls)i;
        if (g_ascii_strcasecmp(mode, modes[i]) == 0)
            return true;
    }
    return fail(error, ERROR_INVALID, "ssl-mode must be disabled, required or verify_identity");
}

static bool
read_query(Arena *arena, const char *query, MysqlUrl *url, GError **error)
{
    static const char *const names[] = {
        "ssl-mode", "ssl-ca", "ssl-cert", "ssl-key", "socket", NULL
    };
    const char *mode = NULL;
    const char **places[] = { &mode, &url->ca, &url->certificate, &url->key, &url->socket };
    g_autoptr(GHashTable) given = g_uri_parse_params(query, -1, "&", G_URI_PARAMS_NONE, NULL);
    guint known = 0;
    for (size_t i = 0; given && names[i]; i++) {
        *places[i] = arena_strdup(arena, g_hash_table_lookup(given, names[i]));
        known += *places[i] != NULL;
    }
    if (given && known == g_hash_table_size(given))
        return choose_tls(url, mode, error);
    error_set(error, ERROR_INVALID, "the MySQL URL has a parameter that tenon does not know");
    error_suggest(error, "", names);
    return false;
}

bool
mysql_url_parse(Arena *arena, const char *text, MysqlUrl *url, GError **error)
{
    g_autoptr(GUri) uri =
        g_uri_parse(text, G_URI_FLAGS_HAS_PASSWORD | G_URI_FLAGS_ENCODED_QUERY, NULL);
    if (!uri
        || !g_strv_contains((const char *[]){ "mysql", "mariadb", NULL }, g_uri_get_scheme(uri))
        || !g_uri_get_host(uri) || !*g_uri_get_host(uri) || !g_uri_get_user(uri)
        || g_uri_get_fragment(uri) || strchr(g_uri_get_path(uri), '@')) {
        error_set(error, ERROR_INVALID, "this is not a MySQL URL");
        return error_hint(error, "write mysql://user:password@host:3306/database, with special "
                                 "characters percent-encoded");
    }
    const char *path = g_uri_get_path(uri);
    *url = (MysqlUrl){ arena_strdup(arena, g_uri_get_host(uri)),
                       arena_strdup(arena, g_uri_get_user(uri)),
                       arena_strdup(arena, g_uri_get_password(uri) ?: ""),
                       strlen(path) > 1 ? arena_strdup(arena, path + 1) : NULL,
                       g_uri_get_port(uri) > 0 ? (unsigned)g_uri_get_port(uri) : DEFAULT_PORT };
    return read_query(arena, g_uri_get_query(uri) ?: "", url, error);
}
