/* Runs a sync's publisher, its receivers, or both, as tasks in a pool. */
#pragma once

#include "base/pool.h"
#include "sync/channel/protocol.h"
#include "sync/config.h"

/* All of it must outlive the sync. */
typedef struct {
    const SyncConfig *config;
    const char *master_url;           /* NULL: no publisher runs here */
    const char *const *redis_urls;    /* by instance; NULL: not needed here */
    const char *const *database_urls; /* by instance; NULL: its receiver does not run here */
    const char *const *cache_urls;    /* by instance; NULL: it has none */
    bool follow;                      /* go on after catching up */
    Pool *pool;
    void (*notify)(void *user); /* sync_poll() may have news; called from any thread */
    void *user;
} SyncSetup;

typedef struct {
    bool decided; /* it has caught up, or failed */
    int64_t events;
    ParkedCounts parked;
    char *failure;
} Outcome;

typedef struct Sync Sync;

Sync *sync_start(const SyncSetup *setup);

/* True once its tasks have wound down, which they do when it has caught up or failed, or after a
 * call with `stop`. */
bool sync_poll(Sync *sync, bool stop);

void sync_progress(Sync *sync, GString *line);

/* These two are for after sync_poll() has returned true. */
const Outcome *sync_outcome(const Sync *sync, size_t instance);
const GError *sync_failure(const Sync *sync);

void sync_free(Sync *sync);
