/* What the files of the sync operations share. */
#pragma once

#include "ops/sync.h"
#include "sync/channel/channel.h"
#include "sync/master/capture.h"

/* A definition, and the means to reach its servers. URLs are worked out only when needed. */
typedef struct SyncTarget {
    Ops *ops;
    const Definition *definition;
    const SyncConfig *config;
    Scope scope;
    const InstanceConfig *only; /* the instance that the caller named, or NULL */
    GPtrArray *found;           /* owns the definition, if sync_target_find() read it */
} SyncTarget;

void sync_target_clear(SyncTarget *target);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(SyncTarget, sync_target_clear)

/* Its configuration has the definition's instances, and then the tenants that have joined. */
bool sync_target_open(Ops *ops, const Definition *definition, const char *instance,
                      SyncTarget *target, GError **error);
bool sync_target_find(Ops *ops, const char *name, const char *instance, SyncTarget *target,
                      GError **error);

/* Gives NULL for no `expr`. */
bool sync_target_url(const SyncTarget *target, const Expr *expr, const char **url, GError **error);

/* By instance, and only for the named one if `all` is false. */
bool sync_target_redis_urls(const SyncTarget *target, bool all, const char *const **urls,
                            GError **error);

/* For every instance. */
Channels *sync_target_channels(const SyncTarget *target, GError **error);

Postgres *sync_target_master(const SyncTarget *target, GError **error);

typedef bool (*InstanceVisit)(const SyncTarget *target, const InstanceConfig *instance,
                              Postgres *tenant, void *user, GError **error);

/* Visits the named instance, or all. One that fails does not keep the others from their turn. */
bool sync_target_each(const SyncTarget *target, InstanceVisit visit, void *user, GError **error);

/* Keeps the first failure in *first, and logs the others. */
void keep_first_failure(GError **first, GError *failure);

#define SYNC_MEMBERS(config)                                                                       \
    MEMBER("kind", value_string("sync")), MEMBER("name", value_string((config)->name))

#define INSTANCE_MEMBERS(config, instance)                                                         \
    SYNC_MEMBERS(config), MEMBER("instance", value_string((instance)->id)),                        \
        MEMBER("tenant", value_string((instance)->tenant))

#define PARKED_MEMBERS(arena, parked)                                                              \
    MEMBER("waiting", value_integer(arena, (parked).waiting)),                                     \
        MEMBER("dead", value_integer(arena, (parked).dead)),                                       \
        MEMBER("held", value_integer(arena, (parked).held))

static inline bool
parked_any(ParkedCounts parked)
{
    return parked.waiting + parked.dead + parked.held > 0;
}

/* Runs both halves until the target's instances have caught up. */
bool sync_catch_up(const SyncTarget *target, Report *report, GError **error);

bool sync_connect(Ops *ops, const Definition *definition, GError **error);
bool sync_status(Ops *ops, const Definition *definition, Report *report, GError **error);
