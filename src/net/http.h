/* One HTTP exchange on a loop. TLS is verified, replies are decompressed, and only http and https
 * are spoken. The client never sends a request twice unless the request says that it may. */
#pragma once

#include "data/value.h"
#include "net/http_loop.h"
#include "net/http_url.h"

/* How a server is reached. Each may be NULL. */
typedef struct {
    const char *proxy;
    const char *ca_file;
    const char *certificate, *key, *key_password;
    const struct Fence *fence;
} HttpRoute;

typedef enum {
    /* Follows redirects, but takes no header and no body to another origin. */
    HTTP_READ,
    /* Follows only 307 and 308, which keep its method and body, within its origin. */
    HTTP_IDEMPOTENT_WRITE,
    /* Leaves at most once. */
    HTTP_WRITE,
} HttpEffect;

/* All that it points to must live until the callback. */
typedef struct {
    const char *method;
    Url url;
    Value headers; /* an object of texts */
    Text body;
    HttpEffect effect;
    Micros timeout;
    int64_t reply_limit; /* bytes, after decompression */
    HttpRoute route;
} HttpRequest;

typedef struct HttpTransfer HttpTransfer;

/* Valid during the callback. */
typedef struct {
    /* Set when no whole reply came: ERROR_UNAVAILABLE if another try might do better. The callback
     * may steal it. */
    GError *error;
    bool may_have_left; /* false only when no byte of the request was sent */
    int status;         /* of a redirect too, where that was not followed */
    Url url;            /* that answered */
    Text body;
    HttpTransfer *transfer;
} HttpReply;

typedef void (*HttpCallback)(void *user, HttpReply *reply);

/* Refuses a header that would not stay one header, with ERROR_FAILED. */
bool http_headers_check(Value headers, GError **error);

/* Calls back once, from http_loop_run(), unless it returns false as http_headers_check() would. */
bool http_start(HttpLoop *loop, const HttpRequest *request, HttpCallback callback, void *user,
                GError **error);

/* Calls back from http_loop_run() at a monotonic time; those due together, in the order of asking.
 */
void http_loop_at(HttpLoop *loop, Micros when, void (*callback)(void *user), void *user);

/* The `index`-th header of that name, or NULL. Valid until the next call. */
const char *http_reply_header(const HttpReply *reply, const char *name, size_t index);

/* An object with names in lower case. */
Value http_reply_headers(const HttpReply *reply, Arena *arena);

/* What Retry-After asks for, in seconds or as a date; or 0. */
Micros http_reply_retry_after(const HttpReply *reply);

/* The target of the Link header's rel="next", as written; or NULL. */
const char *http_reply_next_link(const HttpReply *reply, Arena *arena);

/* The cookies that it sets, as the value of a Cookie header; or NULL. */
const char *http_reply_cookies(const HttpReply *reply, Arena *arena);

/* Such as "libcurl/7.88.1". */
const char *http_library(void);
