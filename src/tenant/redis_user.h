/* A tenant's own Redis user, who reaches only the tenant's keys. Each call may be repeated. */
#pragma once

#include "net/redis_pool.h"
#include "tenant/record.h"

/* The keys are tenant:{id}:*, and the same after `prefix`, which may be NULL. */
bool redis_user_provide(RedisPool *redis, const TenantRecord *tenant, const char *password,
                        const char *prefix, GError **error);

/* Also ends its connections. */
bool redis_user_revoke(RedisPool *redis, const TenantRecord *tenant, GError **error);

/* Deletes the tenant's keys, under `prefix` if that is not NULL, that match `pattern` after
 * "tenant:{id}:". */
bool redis_keys_delete(RedisPool *redis, const TenantRecord *tenant, const char *prefix,
                       const char *pattern, GError **error);

/* The tenant's URL: it leads where `server_url` does, and holds none of its credentials. */
const char *redis_user_url(Arena *arena, const char *server_url, const TenantRecord *tenant,
                           const char *password);
