/* Connections to one Redis, or to whichever is the primary that its Sentinels name. They are made
 * when they are needed. Safe between threads. */
#pragma once

#include "net/redis.h"

typedef struct RedisPool RedisPool;

/* `url` is one for redis_connect(), or
 *   redis[s]+sentinel://[[user]:password@]host[:port],…/service[/database][?options]
 * whose options also include sentinel_user and sentinel_password. */
RedisPool *redis_pool_new(const char *url, const Cancel *cancel);
void redis_pool_free(RedisPool *pool);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(RedisPool, redis_pool_free)

/* As redis_call(). */
const redisReply *redis_pool_call(RedisPool *pool, Arena *arena, Words command, GError **error);

/* Deletes the keys that match a glob-style pattern, without blocking the server. */
bool redis_pool_delete_matching(RedisPool *pool, Text pattern, GError **error);
