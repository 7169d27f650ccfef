/* Reads what a reply's headers say. */
#include "net/http_transfer.h"

#define LONGEST_RETRY_AFTER DAY

const char *
http_reply_header(const HttpReply *reply, const char *name, size_t index)
{
    struct curl_header *header = NULL;
    CURLHcode code =
        curl_easy_header(reply->transfer->easy, name, index, CURLH_HEADER, -1, &header);
    return code == CURLHE_OK ? header->value : NULL;
}

static const char *
valid_copy(Arena *arena, const char *text)
{
    return arena_adopt(arena, g_utf8_make_valid(text, -1), g_free);
}

Value
http_reply_headers(const HttpReply *reply, Arena *arena)
{
    Builder headers = { arena };
    struct curl_header *header = NULL;
    while ((header = curl_easy_nextheader(reply->transfer->easy, CURLH_HEADER, -1, header))) {
        g_autofree char *name = g_ascii_strdown(header->name, -1);
        builder_put(&headers, text_of(valid_copy(arena, name)),
                    value_string(valid_copy(arena, header->value)));
    }
    return builder_object(&headers);
}

static time_t
date_of(const HttpReply *reply, const char *name)
{
    const char *date = http_reply_header(reply, name, 0);
    return date ? curl_getdate(date, NULL) : -1;
}

Micros
http_reply_retry_after(const HttpReply *reply)
{
    const char *value = http_reply_header(reply, "Retry-After", 0);
    if (!value)
        return 0;
    double seconds = g_ascii_strtod(value, NULL);
    if (!g_ascii_isdigit(*value)) {
        /* Against the server's clock where it shows it, since ours may differ. */
        time_t now = date_of(reply, "Date");
        seconds = difftime(date_of(reply, "Retry-After"), now < 0 ? time(NULL) : now);
    }
    return (Micros)CLAMP(seconds * SECOND, 0, LONGEST_RETRY_AFTER);
}

static bool
names_next(const char *parameters)
{
    return g_regex_match_simple(
        ";\\s*rel\\s*=\\s*(\"([^\"]*\\s)?next(\\s[^\"]*)?\"|next\\s*([;,]|$))", parameters,
        G_REGEX_CASELESS, 0);
}

const char *
http_reply_next_link(const HttpReply *reply, Arena *arena)
{
    const char *links = NULL;
    for (size_t i = 0; (links = http_reply_header(reply, "Link", i)); i++) {
        for (const char *start = strchr(links, '<'), *end; start && (end = strchr(start, '>'));) {
            const char *target = arena_copy(arena, start + 1, (size_t)(end - start - 1));
            const char *stop = end;
            for (bool is_quoted = false; *stop && (is_quoted || *stop != '<'); stop++)
                is_quoted ^= *stop == '"';
            if (names_next(valid_copy(arena, arena_copy(arena, end, (size_t)(stop - end)))))
                return target;
            start = *stop ? stop : NULL;
        }
    }
    return NULL;
}

const char *
http_reply_cookies(const HttpReply *reply, Arena *arena)
{
    g_autoptr(GString) cookies = g_string_new(NULL);
    const char *cookie = NULL;
    for (size_t i = 0; (cookie = http_reply_header(reply, "Set-Cookie", i)); i++) {
        g_string_append(cookies, cookies->len ? "; " : "");
        g_string_append_len(cookies, cookie, (gssize)strcspn(cookie, ";"));
    }
    return cookies->len ? valid_copy(arena, cookies->str) : NULL;
}
