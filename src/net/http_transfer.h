/* What the loop and its transfers know of each other. Private to the clients of libcurl. */
#pragma once

#include "net/fence.h"
#include "net/http.h"

#include <curl/curl.h>

struct HttpLoop {
    CURLM *multi;
    GPtrArray *transfers; /* every one that it has made */
    GPtrArray *idle;
    GQueue timers; /* soonest first */
    /* A kept connection was lost under a write, so each later write gets a new one. */
    bool distrusts_kept_connections;
};

/* Used again for later requests, with its buffers. */
struct HttpTransfer {
    HttpLoop *loop;
    CURL *easy;
    Arena *arena;
    GString *body;
    struct curl_slist *headers;

    HttpRequest request; /* as the redirects so far have changed it */
    Micros deadline;
    int redirects;
    int departures; /* how often libcurl was about to send it */
    int header_lines;
    bool is_too_large;
    CurlGuard guard;
    char failure[CURL_ERROR_SIZE];
    HttpCallback callback;
    void *user;
};

HttpTransfer *http_loop_take_transfer(HttpLoop *loop);

HttpTransfer *http_transfer_new(HttpLoop *loop);
void http_transfer_free(HttpTransfer *transfer);

/* Follows a redirect, or calls back and becomes idle. Returns whether it called back. */
bool http_transfer_ended(HttpTransfer *transfer, CURLcode result);

void http_set_route(CURL *easy, const HttpRoute *route, const Url *url, CurlGuard *guard);

/* Whether another try would fail in the same way. */
bool http_is_lasting(CURLcode result);
