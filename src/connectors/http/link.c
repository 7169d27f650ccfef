#include "connectors/http/link.h"

#include "connectors/http/authorize.h"
#include "defs/credentials.h"

/* The first page's parameters that are secret, or that look it. */
static Value
credentials_of(const HttpEndpoint *endpoint, const Draft *first, Arena *arena)
{
    Builder found = { arena };
    g_auto(GStrv) pairs = g_strsplit(draft_query(first, arena), "&", -1);
    for (char **pair = pairs; *pair; pair++) {
        const char *sign = strchr(*pair, '=');
        g_autofree char *name = sign ? g_uri_unescape_segment(*pair, sign, NULL) : NULL;
        g_autofree char *value = sign ? g_uri_unescape_string(sign + 1, NULL) : NULL;
        if (name && value
            && (is_credential(name, text_of(value))
                || redact(endpoint->context->redactor, arena, text_of(value)).data != value))
            builder_put(&found, text_of(arena_strdup(arena, name)),
                        value_string(arena_strdup(arena, value)));
    }
    return builder_object(&found);
}

/* A parameter that the server has changed, such as a starting point, stays in the link. */
static const char *
without_pair(Arena *arena, const char *query, const Member *pair)
{
    g_autoptr(GHashTable) values =
        g_uri_parse_params(query, -1, "&", G_URI_PARAMS_PARSE_RELAXED, NULL);
    bool is_there =
        values && g_strcmp0(g_hash_table_lookup(values, pair->key), pair->value.text) == 0;
    return is_there ? query_without(arena, query, pair->key) : query;
}

bool
link_to_position(const HttpEndpoint *endpoint, const Draft *first, const Answer *answer, Value link,
                 Value *position, GError **error)
{
    Arena *arena = answer->scope.arena;
    Url url;
    if (!url_parse(arena, url_text(arena, &answer->reply->url), link.text, &url, error))
        return error_prefix(error, "the link to the next page: ");

    /* A server behind a proxy that ends TLS often writes its own links with http://. */
    if (first->url.is_tls && !url.is_tls) {
        const char *secure = arena_printf(arena, "https%s", url_text(arena, &url) + strlen("http"));
        if (!url_parse(arena, NULL, secure, &url, NULL) || !url_same_origin(&url, &first->url))
            return fail(error, ERROR_FAILED, "the link to the next page leaves https for http");
    }
    Value credentials = credentials_of(endpoint, first, arena);
    for (size_t i = 0; i < credentials.size; i++)
        url.query = without_pair(arena, url.query, &credentials.members[i]);
    if (url_same_origin(&url, &first->url)) {
        url.query = authorize_strip(endpoint, url.query, arena);
        url.address = g_str_equal(url.path, first->url.path) && *url.query ? ""
                      : g_str_has_prefix(url.path, "//")                   ? url.address
                                                                           : url.path;
    }
    *position = value_string(url_text(arena, &url));
    return true;
}

bool
link_follow(const HttpEndpoint *endpoint, const Draft *first, Value position, Arena *arena,
            Draft *draft, GError **error)
{
    Url url;
    if (!url_parse(arena, first->url.address, value_as_text(position).data ?: "", &url, error))
        return false;
    Redactor *redactor = endpoint->context->redactor;
    const char *shown = redact(redactor, arena, value_as_text(position)).data;
    if (!url_same_origin(&url, &first->url)) {
        *draft = (Draft){ "GET", url, shown, .is_foreign = true };
        return true;
    }
    *draft = *first;
    draft->url = url;
    draft->shown_url = *shown == '?'
                           ? arena_printf(arena, "%.*s%s", (int)strcspn(first->shown_url, "?"),
                                          first->shown_url, shown)
                           : redact(redactor, arena, text_of(url_text(arena, &url))).data;
    draft->query = VALUE_NONE;
    Value credentials = credentials_of(endpoint, first, arena);
    for (size_t i = 0; i < credentials.size; i++) {
        const Member *pair = &credentials.members[i];
        if (g_str_equal(query_without(arena, url.query, pair->key), url.query))
            draft_set_query(draft, arena, member_key(pair), pair->value);
    }
    return true;
}
