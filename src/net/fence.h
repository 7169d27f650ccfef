/* What a confined definition may reach: one folder, the internet, and the networks that have been
 * allowed. A NULL fence is none, and each function then lets everything through.
 *
 * An address is judged as it is about to be connected to, and never by a name, so neither a
 * redirect nor a name server's answer leads round it. Refusals are ERROR_FAILED. */
#pragma once

#include "base/arena.h"
#include "net/network.h"

#include <curl/curl.h>

typedef struct Fence {
    const char *tenant;
    const char *folder; /* absolute; it exists */
    const Network *allowed;
    size_t count;
} Fence;

/* `path` is absolute, and need not exist. It may hold wildcards, whose matches need a check too. */
bool fence_check_path(const Fence *fence, const char *path, GError **error);

/* Gives the first address of `host` that may be reached, to connect to in place of the name. */
bool fence_resolve(const Fence *fence, Arena *arena, const char *host, int port,
                   const char **address, GError **error);

/* A PostgreSQL connection string for `url` that leads only there, and that takes nothing from this
 * process's environment or home folder. */
const char *fence_postgres_url(const Fence *fence, Arena *arena, const char *url, GError **error);

/* For one transfer, which it must outlive. */
typedef struct {
    const Fence *fence;
    bool is_proxied; /* then only a public address will do, since a proxy leads further */
    bool has_refused, has_admitted;
} CurlGuard;

/* Call it after setting a proxy. Unless is_proxied, it turns the environment's off. It sees new
 * connections only, so share no kept ones with a handle that is not guarded, or ask
 * fence_guard_admits() before sending. */
void fence_guard_curl(CURL *easy, CurlGuard *guard);
bool fence_guard_admits(CurlGuard *guard, const char *address, int port);

/* After a failed transfer: if the guard is why, sets the error and returns true. */
bool fence_guard_refused(const CurlGuard *guard, GError **error);
