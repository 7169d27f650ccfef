/* Answers HTTP requests. Routes on one address share a listener, which lasts as long as they do.
 *
 * Each connection has a thread, so a handler may block, and may be called from several at once. */
#pragma once

#include "base/error.h"
#include "data/value.h"

typedef struct {
    Arena *arena; /* lasts until the reply has been sent */
    const char *method;
    Value headers; /* names in lower case */
    Value query;
    Text body;
    const char *target;  /* the path and query, escaped as they came */
    const char *address; /* the client's */
} Incoming;

/* A body of unknown length. */
typedef struct BodyStream BodyStream;
struct BodyStream {
    /* Waits for some bytes. Gives 0 at the end, and -1 to break the reply off. */
    ssize_t (*read)(BodyStream *stream, char *buffer, size_t size);
    void (*free)(BodyStream *stream);
};

typedef struct {
    unsigned status;
    const char *content_type;
    Text body;
    Value headers;      /* an object of texts */
    BodyStream *stream; /* in place of `body`; the server frees it */
} Outgoing;

typedef struct {
    const char *address; /* such as 127.0.0.1:7421 or [::1]:7421 */
    const char *path;    /* NULL takes the whole address */
    size_t most_body;    /* a larger body is refused before it is read */
    Outgoing (*handle)(void *user, const Incoming *request);
    void *user;
    /* May be NULL. Sees a request before its body, of `size` bytes or -1 for unknown, is read. It
     * refuses with a reply, or admits it with a status of 0. */
    Outgoing (*admit)(void *user, const Incoming *request, int64_t size);
    const char *certificate, *key; /* PEM text, for TLS on a whole address; or NULL */
} RouteConfig;

typedef struct Route Route;

Route *route_add(RouteConfig config, GError **error);

/* Waits for the requests that are being handled. */
void route_remove(Route *route);
