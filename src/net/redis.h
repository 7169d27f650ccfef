/* A Redis connection, plain or TLS, whose every wait has a deadline and can be cancelled. hiredis
 * formats commands and reads replies. One thread uses it at a time. */
#pragma once

#include "base/cancel.h"
#include "base/text.h"

#include <hiredis/hiredis.h>

typedef struct Redis Redis;

/* redis[s]://[[user]:password@]host[:port][/database][?ca=FILE&cert=FILE&key=FILE]
 * The server's certificate and name are verified. No error repeats the URL. `patience` is
 * how long the server may be silent. */
Redis *redis_connect(const char *url, Micros patience, const Cancel *cancel, GError **error);
void redis_close(Redis *redis);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Redis, redis_close)

typedef struct {
    const Text *items;
    size_t count;
} Words;

#define WORDS(...)                                                                                 \
    ((Words){ (Text[]){ __VA_ARGS__ }, sizeof((Text[]){ __VA_ARGS__ }) / sizeof(Text) })

/* Returns the reply, which the arena owns. An error reply gives ERROR_FAILED with Redis's words,
 * and the connection goes on; after any other error it is of no more use. */
const redisReply *redis_call(Redis *redis, Arena *arena, Words command, GError **error);

/* False once the server has closed an idle connection. */
bool redis_is_open(const Redis *redis);

static inline Text
reply_text(const redisReply *reply)
{
    return (Text){ reply->str, reply->len };
}
