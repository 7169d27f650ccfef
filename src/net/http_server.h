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
} Incoming;

typedef struct {
    unsigned status;
    const char *content_type;
    Text body;
} Outgoing;

typedef struct {
    const char *address; /* such as 127.0.0.1:7421 or [::1]:7421 */
    const char *path;
    size_t most_body; /* a larger body is refused before it is read */
    Outgoing (*handle)(void *user, const Incoming *request);
    void *user;
} RouteConfig;

typedef struct Route Route;

Route *route_add(RouteConfig config, GError **error);

/* Waits for the requests that are being handled. */
void route_remove(Route *route);
