/* One request, from its headers to its verdict on whether it may have left.
 *
 * libcurl calls `about_to_send` once it has a connection and before it writes a byte. It calls it a
 * second time when a kept connection closed without a reply and it means to send the request again,
 * which for a write could be a duplicate. Redirects are followed here and not by libcurl, which
 * would take every header but two to another host and turn a POST into a GET. */
#include "net/http_transfer.h"

enum {
    MOST_REDIRECTS = 10,
    /* libcurl walks all of a reply's headers to give each one. */
    MOST_HEADERS = 500,
    RECEIVE_BUFFER = 96 * 1024,
    LARGEST_KEPT_BODY = 1024 * 1024,
    /* libcurl counts whole seconds, so this means under two: servers commonly close an idle
     * connection after two or more, and a write that crosses that closing has no known outcome. */
    WRITE_IDLE_SECONDS = 1,
};

#define LONGEST_CONNECT (15 * SECOND)

HttpTransfer *
http_transfer_new(HttpLoop *loop)
{
    HttpTransfer *transfer = g_new0(HttpTransfer, 1);
    transfer->loop = loop;
    transfer->easy = curl_easy_init();
    transfer->arena = arena_new();
    transfer->body = g_string_new(NULL);
    return transfer;
}

void
http_transfer_free(HttpTransfer *transfer)
{
    curl_multi_remove_handle(transfer->loop->multi, transfer->easy);
    curl_easy_cleanup(transfer->easy);
    curl_slist_free_all(transfer->headers);
    g_string_free(transfer->body, true);
    arena_unref(transfer->arena);
    g_free(transfer);
}

static void
make_idle(HttpTransfer *transfer)
{
    if (transfer->body->allocated_len > LARGEST_KEPT_BODY) {
        g_string_free(transfer->body, true);
        transfer->body = g_string_new(NULL);
    }
    arena_reset(transfer->arena);
    g_ptr_array_add(transfer->loop->idle, transfer);
}

static bool
check_header(const Member *header, GError **error)
{
    static const char token[] = G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "!#$%&'*+-.^_`|~";
    if (header->key_size == 0 || strspn(header->key, token) != header->key_size)
        return fail(error, ERROR_FAILED, "\"%s\" cannot be the name of a header", header->key);
    if (g_ascii_strcasecmp(header->key, "Content-Length") == 0
        || g_ascii_strcasecmp(header->key, "Transfer-Encoding") == 0)
        return fail(error, ERROR_FAILED, "the header \"%s\" is set by tenon", header->key);

    Text value = value_as_text(header->value);
    if (!value.data)
        return fail(error, ERROR_FAILED, "the header \"%s\" must be text, not %s", header->key,
                    value_kind_name(header->value));
    for (size_t i = 0; i < value.size; i++) {
        if (g_ascii_iscntrl(value.data[i]) && value.data[i] != '\t')
            return fail(error, ERROR_FAILED,
                        "the header \"%s\" holds a line break or another control character",
                        header->key);
    }
    return true;
}

bool
http_headers_check(Value headers, GError **error)
{
    for (size_t i = 0; i < headers.size; i++) {
        if (!check_header(&headers.members[i], error))
            return false;
    }
    return true;
}

static void
set_headers(HttpTransfer *transfer)
{
    curl_slist_free_all(transfer->headers);
    /* Without this, libcurl asks before it sends a large body and waits a second for the answer. */
    transfer->headers = curl_slist_append(NULL, "Expect:");
    Value headers = transfer->request.headers;
    for (size_t i = 0; i < headers.size; i++) {
        Text value = value_as_text(headers.members[i].value);
        /* To libcurl, "Name:" removes a header and "Name;" is an empty one. */
        const char *line = arena_printf(transfer->arena, "%s%s%s", headers.members[i].key,
                                        value.size ? ": " : ";", value.data);
        transfer->headers = curl_slist_append(transfer->headers, line);
    }
    curl_easy_setopt(transfer->easy, CURLOPT_HTTPHEADER, transfer->headers);
}

static size_t
receive(char *data, size_t size, size_t count, void *user)
{
    HttpTransfer *transfer = user;
    Text text = { data, size * count };
    transfer->is_too_large =
        transfer->body->len + text.size > (size_t)transfer->request.reply_limit;
    if (transfer->is_too_large)
        return CURL_WRITEFUNC_ERROR;
    buffer_append(transfer->body, text);
    return text.size;
}

// NOLINTBEGIN(readability-non-const-parameter): the signatures are libcurl's
static size_t
count_header(G_GNUC_UNUSED char *line, size_t size, size_t count, void *user)
{
    HttpTransfer *transfer = user;
    return ++transfer->header_lines > MOST_HEADERS ? CURL_WRITEFUNC_ERROR : size * count;
}

static int
about_to_send(void *user, char *remote_address, G_GNUC_UNUSED char *local_address, int remote_port,
              G_GNUC_UNUSED int local_port)
// NOLINTEND(readability-non-const-parameter)
{
    HttpTransfer *transfer = user;
    if (!fence_guard_admits(&transfer->guard, remote_address, remote_port))
        return CURL_PREREQFUNC_ABORT;
    if (++transfer->departures == 1 || transfer->request.effect != HTTP_WRITE)
        return CURL_PREREQFUNC_OK;
    transfer->loop->distrusts_kept_connections = true;
    return CURL_PREREQFUNC_ABORT;
}

void
http_set_route(CURL *easy, const HttpRoute *route, const Url *url, CurlGuard *guard)
{
    /* A proxy that the definition names serves every host; the environment's never serves this one.
     */
    if (route->proxy || url->is_loopback) {
        curl_easy_setopt(easy, CURLOPT_PROXY, route->proxy ? route->proxy : "");
        curl_easy_setopt(easy, CURLOPT_NOPROXY, "");
    }
    *guard = (CurlGuard){ route->fence, route->proxy && *route->proxy };
    fence_guard_curl(easy, guard);
    /* The system's authorities come from its folder, one as it is needed. With its bundle too,
     * libcurl would parse them all for every connection. */
    curl_easy_setopt(easy, CURLOPT_CAINFO, route->ca_file);
    if (route->ca_file)
        curl_easy_setopt(easy, CURLOPT_CAPATH, NULL);
    if (route->certificate) {
        curl_easy_setopt(easy, CURLOPT_SSLCERT, route->certificate);
        curl_easy_setopt(easy, CURLOPT_SSLKEY, route->key);
        /* With none at all, OpenSSL would ask on the terminal. */
        curl_easy_setopt(easy, CURLOPT_KEYPASSWD, route->key_password ? route->key_password : "");
    }
}

static void
set_method(HttpTransfer *transfer)
{
    CURL *easy = transfer->easy;
    const HttpRequest *request = &transfer->request;
    curl_easy_setopt(easy, CURLOPT_CUSTOMREQUEST, request->method);
    if (request->body.data) {
        curl_easy_setopt(easy, CURLOPT_POSTFIELDSIZE_LARGE, (curl_off_t)request->body.size);
        curl_easy_setopt(easy, CURLOPT_POSTFIELDS, request->body.data);
    }
    if (request->effect == HTTP_WRITE) {
        long is_fresh = transfer->loop->distrusts_kept_connections;
        curl_easy_setopt(easy, CURLOPT_MAXAGE_CONN, (long)WRITE_IDLE_SECONDS);
        curl_easy_setopt(easy, CURLOPT_FRESH_CONNECT, is_fresh);
        curl_easy_setopt(easy, CURLOPT_FORBID_REUSE, is_fresh);
    }
}

static void
launch(HttpTransfer *transfer)
{
    CURL *easy = transfer->easy;
    g_string_truncate(transfer->body, 0);
    transfer->is_too_large = false;
    transfer->header_lines = 0;
    transfer->failure[0] = '\0';

    curl_easy_reset(easy);
    curl_easy_setopt(easy, CURLOPT_PRIVATE, transfer);
    curl_easy_setopt(easy, CURLOPT_ERRORBUFFER, transfer->failure);
    curl_easy_setopt(easy, CURLOPT_URL, url_text(transfer->arena, &transfer->request.url));
    curl_easy_setopt(easy, CURLOPT_PROTOCOLS_STR, "http,https");
    /* Under HTTP/2 one closing connection leaves every write on it with an unknown outcome. */
    curl_easy_setopt(easy, CURLOPT_HTTP_VERSION, (long)CURL_HTTP_VERSION_1_1);
    curl_easy_setopt(easy, CURLOPT_USERAGENT, "tenon/" TENON_VERSION);
    curl_easy_setopt(easy, CURLOPT_ACCEPT_ENCODING, "gzip, deflate");
    curl_easy_setopt(easy, CURLOPT_NOSIGNAL, 1L);
    /* Or ending a transfer would wait for a name server that does not answer. */
    curl_easy_setopt(easy, CURLOPT_QUICK_EXIT, 1L);
    curl_easy_setopt(easy, CURLOPT_TCP_KEEPALIVE, 1L);
    curl_easy_setopt(easy, CURLOPT_BUFFERSIZE, (long)RECEIVE_BUFFER);
    curl_easy_setopt(easy, CURLOPT_TIMEOUT_MS, (long)(clock_wait_ms(transfer->deadline) ?: 1));
    curl_easy_setopt(easy, CURLOPT_CONNECTTIMEOUT_MS, (long)(LONGEST_CONNECT / MILLISECOND));
    curl_easy_setopt(easy, CURLOPT_WRITEFUNCTION, receive);
    curl_easy_setopt(easy, CURLOPT_WRITEDATA, transfer);
    curl_easy_setopt(easy, CURLOPT_HEADERFUNCTION, count_header);
    curl_easy_setopt(easy, CURLOPT_HEADERDATA, transfer);
    curl_easy_setopt(easy, CURLOPT_PREREQFUNCTION, about_to_send);
    curl_easy_setopt(easy, CURLOPT_PREREQDATA, transfer);
    http_set_route(easy, &transfer->request.route, &transfer->request.url, &transfer->guard);
    set_method(transfer);
    set_headers(transfer);
    curl_multi_add_handle(transfer->loop->multi, easy);
}

bool
http_start(HttpLoop *loop, const HttpRequest *request, HttpCallback callback, void *user,
           GError **error)
{
    if (!http_headers_check(request->headers, error))
        return false;
    HttpTransfer *transfer = http_loop_take_transfer(loop);
    transfer->request = *request;
    transfer->deadline = clock_monotonic() + request->timeout;
    transfer->redirects = transfer->departures = 0;
    transfer->callback = callback;
    transfer->user = user;
    launch(transfer);
    return true;
}

/* Makes the request the one that the redirect asks for, if that is safe. */
static bool
redirect(HttpTransfer *transfer, const HttpReply *reply)
{
    HttpRequest *request = &transfer->request;
    bool keeps_method = reply->status == 307 || reply->status == 308;
    bool is_redirect = keeps_method || (reply->status >= 301 && reply->status <= 303);
    const char *location = is_redirect ? http_reply_header(reply, "Location", 0) : NULL;
    Url to;
    if (!location || request->effect == HTTP_WRITE || ++transfer->redirects > MOST_REDIRECTS
        || !url_parse(transfer->arena, url_text(transfer->arena, &request->url), location, &to,
                      NULL)
        || (request->url.is_tls && !to.is_tls))
        return false;

    bool is_read = request->effect == HTTP_READ;
    bool stays = url_same_origin(&request->url, &to);
    if (is_read && reply->status == 303) {
        request->method = "GET";
        request->body = (Text){ 0 };
    } else if (!(keeps_method && stays) && (!is_read || request->body.data)) {
        return false;
    }
    if (!stays) {
        request->headers = VALUE_NONE;
        request->route.certificate = NULL;
    }
    request->url = to;
    return true;
}

bool
http_is_lasting(CURLcode result)
{
    return result == CURLE_PEER_FAILED_VERIFICATION || result == CURLE_SSL_CERTPROBLEM
           || result == CURLE_SSL_CACERT_BADFILE || result == CURLE_URL_MALFORMAT
           || result == CURLE_UNSUPPORTED_PROTOCOL || result == CURLE_BAD_CONTENT_ENCODING
           || result == CURLE_BAD_FUNCTION_ARGUMENT;
}

static void
explain(const HttpTransfer *transfer, CURLcode result, HttpReply *reply)
{
    GError **error = &reply->error;
    if (fence_guard_refused(&transfer->guard, error))
        return;
    const char *cause = *transfer->failure ? transfer->failure : curl_easy_strerror(result);
    /* Under TLS 1.3 a server refuses a client's certificate after the client has begun to send, but
     * before it reads any of that. */
    bool is_turned_away =
        transfer->departures == 1 && !reply->status
        && (strstr(cause, "alert certificate") || strstr(cause, "alert unknown ca")
            || strstr(cause, "alert bad certificate"));
    if (transfer->is_too_large) {
        g_autofree char *limit =
            g_format_size_full((guint64)transfer->request.reply_limit, G_FORMAT_SIZE_IEC_UNITS);
        error_set(error, ERROR_FAILED, "the reply is larger than the limit of %s", limit);
        error_set_hint(error, "ask for smaller pages, or raise the flow's limits.reply");
    } else if (transfer->header_lines > MOST_HEADERS) {
        error_set(error, ERROR_FAILED, "the reply has more than %d lines of headers", MOST_HEADERS);
    } else if (is_turned_away) {
        reply->may_have_left = false;
        error_set(error, ERROR_FAILED, "the server wants a client certificate that it trusts: %s",
                  cause);
    } else if (result == CURLE_ABORTED_BY_CALLBACK || result == CURLE_GOT_NOTHING) {
        error_set(error, ERROR_UNAVAILABLE, "the connection closed before a reply came");
    } else if (result == CURLE_OPERATION_TIMEDOUT && reply->may_have_left) {
        error_set(error, ERROR_UNAVAILABLE, "timed out after %g s without a whole reply",
                  (double)transfer->request.timeout / SECOND);
    } else {
        error_set(error, http_is_lasting(result) ? ERROR_FAILED : ERROR_UNAVAILABLE, "%s", cause);
    }
    if (result == CURLE_PEER_FAILED_VERIFICATION)
        error_set_hint(
            error,
            "if a private authority signed the server's certificate, name its file in tls.ca");
}

bool
http_transfer_ended(HttpTransfer *transfer, CURLcode result)
{
    long status = 0;
    curl_easy_getinfo(transfer->easy, CURLINFO_RESPONSE_CODE, &status);
    curl_multi_remove_handle(transfer->loop->multi, transfer->easy);
    HttpReply reply = {
        .may_have_left = transfer->departures > 0,
        .status = (int)status,
        .url = transfer->request.url,
        .body = text_of_buffer(transfer->body),
        .transfer = transfer,
    };
    if (result != CURLE_OK) {
        explain(transfer, result, &reply);
    } else if (redirect(transfer, &reply)) {
        launch(transfer);
        return false;
    }
    transfer->callback(transfer->user, &reply);
    g_clear_error(&reply.error);
    make_idle(transfer);
    return true;
}
