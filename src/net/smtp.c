#include "net/smtp.h"

#include "net/http_transfer.h"

/* In base64, the first keeps an encoded word within 75 characters, and the second a line in 76. */
enum { WORD_BYTES = 39, LINE_BYTES = 57 };

G_DEFINE_AUTOPTR_CLEANUP_FUNC(CURL, curl_easy_cleanup)

bool
mail_address_is_valid(const char *address)
{
    return g_regex_match_simple("^[A-Za-z0-9!#$%&'*+/=?^_`{|}~.-]{1,64}@[A-Za-z0-9.-]{1,253}\\z",
                                address, 0, 0);
}

static void
append_base64(GString *out, const char *before, Text bytes, const char *after)
{
    g_autofree char *encoded = g_base64_encode((const guchar *)bytes.data, bytes.size);
    g_string_append_printf(out, "%s%s%s", before, encoded, after);
}

/* Anything but short, printable ASCII goes in encoded words, each of whole characters. */
static void
append_subject(GString *out, const char *subject)
{
    g_string_append(out, "Subject:");
    if (g_regex_match_simple("^(?!.*=\\?)[ -~]{0,200}\\z", subject, 0, 0)) {
        g_string_append_printf(out, " %s\r\n", subject);
        return;
    }
    for (const char *end = subject; *subject; subject = end) {
        while (*end && g_utf8_next_char(end) - subject <= WORD_BYTES)
            end = g_utf8_next_char(end);
        append_base64(out, " =?UTF-8?B?", (Text){ subject, (size_t)(end - subject) }, "?=\r\n");
    }
}

static GString *
compose(const MailServer *server, const Letter *letter)
{
    GString *out = g_string_new(NULL);
    /* The process never sets a locale for times, so the names are English. */
    g_autoptr(GDateTime) time = g_date_time_new_from_unix_utc(letter->written_at / SECOND);
    g_autofree char *date = g_date_time_format(time, "%a, %d %b %Y %T +0000");
    g_autofree char *to = g_strjoinv(",\r\n ", (char **)server->to);
    g_string_append_printf(out, "Date: %s\r\nFrom: %s\r\nTo: %s\r\nMessage-ID: <%s%s>\r\n", date,
                           server->from, to, letter->id, strchr(server->from, '@'));
    append_subject(out, letter->subject);
    g_string_append(out, "Auto-Submitted: auto-generated\r\nMIME-Version: 1.0\r\n"
                         "Content-Type: text/plain; charset=utf-8\r\n"
                         "Content-Transfer-Encoding: base64\r\n\r\n");
    g_autoptr(GString) text = g_string_new_len(letter->text.data, (gssize)letter->text.size);
    g_string_replace(text, "\n", "\r\n", 0);
    for (size_t at = 0; at < text->len; at += LINE_BYTES)
        append_base64(out, "", (Text){ text->str + at, MIN(LINE_BYTES, text->len - at) }, "\r\n");
    return out;
}

static size_t
give(char *buffer, size_t size, size_t count, void *user)
{
    Text *left = user;
    size_t given = MIN(size * count, left->size);
    memcpy(buffer, left->data, given);
    *left = (Text){ left->data + given, left->size - given };
    return given;
}

/* libcurl shows each line of the server's as a header, and leaves its words out of its errors. */
static size_t
keep_refusal(char *line, size_t size, size_t count, void *refusal)
{
    if (size * count > 0 && (*line == '4' || *line == '5'))
        g_string_append_len(g_string_truncate(refusal, 0), line, (gssize)(size * count));
    return size * count;
}

static int
is_cancelled(void *cancel, G_GNUC_UNUSED curl_off_t a, G_GNUC_UNUSED curl_off_t b,
             G_GNUC_UNUSED curl_off_t c, G_GNUC_UNUSED curl_off_t d)
{
    return cancel_fired(cancel);
}

static bool
set_server(CURL *easy, const MailServer *server, CurlGuard *guard, Arena *arena, GError **error)
{
    const char *scheme = g_uri_peek_scheme(server->url) ?: "";
    Url url;
    if ((!g_str_equal(scheme, "smtp") && !g_str_equal(scheme, "smtps"))
        || !url_parse(arena, NULL, arena_printf(arena, "http%s", strchr(server->url, ':')), &url,
                      NULL))
        return fail(error, ERROR_INVALID,
                    "a mail server's URL is smtp://HOST:PORT or smtps://HOST:PORT");
    bool is_plain = server->allows_plain || (url.is_loopback && !server->route.ca_file);
    curl_easy_setopt(easy, CURLOPT_URL,
                     arena_printf(arena, "%s%s", scheme, strchr(url.address, ':')));
    curl_easy_setopt(easy, CURLOPT_PROTOCOLS_STR, "smtp,smtps");
    curl_easy_setopt(easy, CURLOPT_USE_SSL, (long)(is_plain ? CURLUSESSL_NONE : CURLUSESSL_ALL));
    curl_easy_setopt(easy, CURLOPT_USERNAME, server->user);
    curl_easy_setopt(easy, CURLOPT_PASSWORD, server->password);
    curl_easy_setopt(easy, CURLOPT_TIMEOUT_MS, (long)(server->timeout / MILLISECOND));
    curl_easy_setopt(easy, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(easy, CURLOPT_QUICK_EXIT, 1L);
    /* Or an HTTP proxy would be asked to fetch the URL. */
    curl_easy_setopt(easy, CURLOPT_HTTPPROXYTUNNEL, 1L);
    http_set_route(easy, &server->route, &url, guard);
    return true;
}

static bool
explain(CURLcode result, const char *cause, const GString *refusal, Arena *arena, GError **error)
{
    if (result == CURLE_ABORTED_BY_CALLBACK)
        return fail(error, ERROR_CANCELLED, "stopped");
    bool is_lasting =
        *refusal->str == '5' || result == CURLE_USE_SSL_FAILED || http_is_lasting(result);
    error_set(error, is_lasting ? ERROR_FAILED : ERROR_UNAVAILABLE, "%s%s%s",
              *cause ? cause : curl_easy_strerror(result), refusal->len ? ": " : "",
              text_excerpt(arena, text_of_buffer(refusal), 300));
    if (result == CURLE_USE_SSL_FAILED)
        error_set_hint(
            error,
            "use its port for STARTTLS, often 587, or smtps://; for a relay that has neither, set mail.plain");
    return false;
}

bool
smtp_send(const MailServer *server, const Letter *letter, const Cancel *cancel, GError **error)
{
    http_library();
    g_autoptr(Arena) arena = arena_new();
    g_autoptr(GString) refusal = g_string_new(NULL);
    g_autoptr(GString) mail = letter ? compose(server, letter) : g_string_new(NULL);
    Text left = text_of_buffer(mail);
    char cause[CURL_ERROR_SIZE] = "";
    struct curl_slist *recipients = NULL;
    for (const char *const *to = server->to; *to; to++)
        recipients = curl_slist_append(recipients, *to);
    arena_adopt(arena, recipients, (GDestroyNotify)curl_slist_free_all);

    CurlGuard guard;
    g_autoptr(CURL) easy = curl_easy_init();
    if (!set_server(easy, server, &guard, arena, error))
        return false;
    curl_easy_setopt(easy, CURLOPT_ERRORBUFFER, cause);
    curl_easy_setopt(easy, CURLOPT_HEADERFUNCTION, keep_refusal);
    curl_easy_setopt(easy, CURLOPT_HEADERDATA, refusal);
    curl_easy_setopt(easy, CURLOPT_XFERINFOFUNCTION, is_cancelled);
    curl_easy_setopt(easy, CURLOPT_XFERINFODATA, cancel);
    curl_easy_setopt(easy, CURLOPT_NOPROGRESS, 0L);
    if (letter) {
        curl_easy_setopt(easy, CURLOPT_MAIL_FROM, server->from);
        curl_easy_setopt(easy, CURLOPT_MAIL_RCPT, recipients);
        curl_easy_setopt(easy, CURLOPT_MAIL_RCPT_ALLLOWFAILS, (long)!letter->needs_every_recipient);
        curl_easy_setopt(easy, CURLOPT_UPLOAD, 1L);
        curl_easy_setopt(easy, CURLOPT_READFUNCTION, give);
        curl_easy_setopt(easy, CURLOPT_READDATA, &left);
    } else {
        curl_easy_setopt(easy, CURLOPT_CUSTOMREQUEST, "NOOP");
        curl_easy_setopt(easy, CURLOPT_NOBODY, 1L);
    }
    CURLcode result = curl_easy_perform(easy);
    return result == CURLE_OK
           || (!fence_guard_refused(&guard, error)
               && explain(result, cause, refusal, arena, error));
}
