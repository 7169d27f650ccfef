#include "net/http_url.h"

#include <curl/curl.h>
#include <locale.h>

G_DEFINE_AUTOPTR_CLEANUP_FUNC(CURLU, curl_url_cleanup)

static const char *
part_of(Arena *arena, CURLU *parsed, CURLUPart part, unsigned flags)
{
    char *text = NULL;
    curl_url_get(parsed, part, &text, flags);
    const char *copy = arena_strdup(arena, text ? text : "");
    curl_free(text);
    return copy;
}

bool
url_is_absolute(const char *text)
{
    const char *scheme = g_uri_peek_scheme(text);
    return scheme && g_str_has_prefix(text + strlen(scheme), "://");
}

/* libcurl reads a name in the thread's locale, and in "C" refuses any that is not ASCII. */
static CURLUcode
spell_host_in_ascii(Arena *arena, CURLU *parsed)
{
    if (g_str_is_ascii(part_of(arena, parsed, CURLUPART_HOST, 0)))
        return CURLUE_OK;
    locale_t utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", NULL);
    locale_t before = uselocale(utf8);
    const char *host = part_of(arena, parsed, CURLUPART_HOST, CURLU_PUNYCODE);
    uselocale(before);
    g_clear_pointer(&utf8, freelocale);
    return *host ? curl_url_set(parsed, CURLUPART_HOST, host, 0) : CURLUE_BAD_HOSTNAME;
}

static char *
escape_after_host(const char *text)
{
    const char *rest = text;
    if (url_is_absolute(text)) {
        rest = strstr(text, "://") + 3;
        rest += strcspn(rest, "/?#");
    }
    GString *escaped = g_string_new_len(text, rest - text);
    g_string_append_uri_escaped(
        escaped, rest,
        G_URI_RESERVED_CHARS_GENERIC_DELIMITERS G_URI_RESERVED_CHARS_SUBCOMPONENT_DELIMITERS "%",
        false);
    return g_string_free(escaped, false);
}

bool
url_parse(Arena *arena, const char *base, const char *text, Url *url, GError **error)
{
    g_autoptr(CURLU) parsed = curl_url();
    g_autofree char *escaped = escape_after_host(text);
    CURLUcode code = base ? curl_url_set(parsed, CURLUPART_URL, base, 0) : CURLUE_OK;
    if (code == CURLUE_OK)
        code = curl_url_set(parsed, CURLUPART_URL, escaped, CURLU_NON_SUPPORT_SCHEME);
    if (code == CURLUE_OK)
        code = spell_host_in_ascii(arena, parsed);
    const char *scheme = part_of(arena, parsed, CURLUPART_SCHEME, 0);
    url->is_tls = g_str_equal(scheme, "https");
    if (code != CURLUE_OK || !(url->is_tls || g_str_equal(scheme, "http"))) {
        bool blames_scheme = code == CURLUE_OK || (!base && !url_is_absolute(text));
        return fail(error, ERROR_FAILED, "\"%s\" is not a valid URL: %s", text,
                    blames_scheme ? "it must start with http:// or https://"
                                  : curl_url_strerror(code));
    }

    g_autofree char *host = g_ascii_strdown(part_of(arena, parsed, CURLUPART_HOST, 0), -1);
    url->origin = arena_printf(arena, "%s://%s:%s", scheme, host,
                               part_of(arena, parsed, CURLUPART_PORT, CURLU_DEFAULT_PORT));
    url->is_loopback = g_str_equal(host, "localhost") || g_str_equal(host, "[::1]")
                       || (g_str_has_prefix(host, "127.") && g_hostname_is_ip_address(host));
    url->path = part_of(arena, parsed, CURLUPART_PATH, 0);
    url->query = part_of(arena, parsed, CURLUPART_QUERY, 0);
    curl_url_set(parsed, CURLUPART_QUERY, NULL, 0);
    curl_url_set(parsed, CURLUPART_FRAGMENT, NULL, 0);
    url->address = part_of(arena, parsed, CURLUPART_URL, 0);
    return true;
}

const char *
url_text(Arena *arena, const Url *url)
{
    return *url->query ? arena_printf(arena, "%s?%s", url->address, url->query) : url->address;
}

static void
append_escaped(GString *out, Text text)
{
    g_autofree char *escaped = g_uri_escape_bytes((const guint8 *)text.data, text.size, NULL);
    g_string_append(out, escaped);
}

void
query_append(GString *query, Text name, Text value)
{
    if (query->len)
        g_string_append_c(query, '&');
    append_escaped(query, name);
    g_string_append_c(query, '=');
    append_escaped(query, value);
}

const char *
query_without(Arena *arena, const char *query, const char *name)
{
    g_auto(GStrv) pairs = g_strsplit(query, "&", -1);
    g_autoptr(GString) kept = g_string_new(NULL);
    for (char **pair = pairs; *pair; pair++) {
        g_autofree char *found = g_uri_unescape_segment(*pair, strchrnul(*pair, '='), NULL);
        if (g_strcmp0(found, name) != 0)
            g_string_append_printf(kept, "%s%s", kept->len ? "&" : "", *pair);
    }
    return arena_strdup(arena, kept->str);
}
