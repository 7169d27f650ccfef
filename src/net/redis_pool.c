#include "net/redis_pool.h"

#include "base/lock.h"
#include "base/lru.h"

enum { IDLE_CONNECTIONS = 16 };

#define SERVER_PATIENCE (5 * SECOND)
#define SENTINEL_PATIENCE SECOND
/* A primary that is cut off from its Sentinels is replaced without knowing it, and answers on. */
#define PRIMARY_LIFETIME (5 * SECOND)

typedef struct {
    const char *scheme, *login, *service, *database, *options;
    char **hosts;
} Sentinels;

struct RedisPool {
    Arena *arena;
    const Cancel *cancel;
    Lru *connections; /* by URL */
    Sentinels sentinels;

    pthread_mutex_t lock; /* for the rest */
    char *url;            /* NULL while the Sentinels have to be asked */
    Micros expires;
    unsigned first_sentinel;
};

static const char *
group(Arena *arena, const GMatchInfo *match, int number)
{
    char *text = g_match_info_fetch(match, number);
    return text ? arena_adopt(arena, text, g_free) : "";
}

static Sentinels
parse_sentinels(Arena *arena, const char *url)
{
    g_autoptr(GRegex) form = g_regex_new(
        "^(rediss?)\\+sentinel://([^/]*@)?([^/@?]+)/([^/?]+)(/\\d*)?(?:\\?(.*))?$", 0, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    if (!g_regex_match(form, url, 0, &match))
        return (Sentinels){ 0 };
    return (Sentinels){
        .scheme = group(arena, match, 1),
        .login = group(arena, match, 2),
        .hosts = arena_adopt(arena, g_strsplit(group(arena, match, 3), ",", 0),
                             (GDestroyNotify)g_strfreev),
        .service = group(arena, match, 4),
        .database = group(arena, match, 5),
        .options = group(arena, match, 6),
    };
}

RedisPool *
redis_pool_new(const char *url, const Cancel *cancel)
{
    Arena *arena = arena_new();
    RedisPool *pool = arena_array(arena, RedisPool, 1);
    *pool = (RedisPool){ arena, cancel, lru_new(IDLE_CONNECTIONS, (GDestroyNotify)redis_close),
                         parse_sentinels(arena, url), PTHREAD_MUTEX_INITIALIZER };
    if (!pool->sentinels.hosts) {
        pool->url = g_strdup(url);
        pool->expires = NEVER;
    }
    return pool;
}

void
redis_pool_free(RedisPool *pool)
{
    lru_free(pool->connections);
    g_free(pool->url);
    arena_unref(pool->arena);
}

/* As the URL spells it, or "". */
static const char *
option(Arena *arena, const Sentinels *sentinels, const char *name)
{
    const char *key = arena_printf(arena, "&%s=", name);
    const char *at = strstr(arena_printf(arena, "&%s", sentinels->options), key);
    return at ? arena_copy(arena, at + strlen(key), strcspn(at + strlen(key), "&")) : "";
}

static const char *
sentinel_url(Arena *arena, const Sentinels *sentinels, const char *host)
{
    const char *password = option(arena, sentinels, "sentinel_password");
    const char *login =
        arena_printf(arena, "%s:%s@", option(arena, sentinels, "sentinel_user"), password);
    bool has_port = strchr(host, ':') && !g_str_has_suffix(host, "]");
    return arena_printf(arena, "%s://%s%s%s?%s", sentinels->scheme, *password ? login : "", host,
                        has_port ? "" : ":26379", sentinels->options);
}

/* Returns the primary's URL. */
static char *
ask_sentinel(const RedisPool *pool, const char *host, GError **error)
{
    g_autoptr(Arena) arena = arena_new();
    const Sentinels *sentinels = &pool->sentinels;
    g_autoptr(Redis) sentinel =
        redis_connect(sentinel_url(arena, sentinels, host), SENTINEL_PATIENCE, pool->cancel, error);
    Words question =
        WORDS(TEXT("SENTINEL"), TEXT("get-master-addr-by-name"), text_of(sentinels->service));
    const redisReply *address = sentinel ? redis_call(sentinel, arena, question, error) : NULL;
    if (address && address->elements == 2) {
        const char *name = address->element[0]->str;
        return g_strdup_printf(strchr(name, ':') ? "%s://%s[%s]:%s%s?%s" : "%s://%s%s:%s%s?%s",
                               sentinels->scheme, sentinels->login, name, address->element[1]->str,
                               sentinels->database, sentinels->options);
    }
    if (address)
        error_set(error, ERROR_FAILED, "%s knows no service \"%s\"", host, sentinels->service);
    return NULL;
}

static char *
find_server(RedisPool *pool, GError **error)
{
    LOCKED(&pool->lock);
    if (pool->url && clock_monotonic() < pool->expires)
        return g_strdup(pool->url);
    g_autoptr(GError) failure = NULL;
    unsigned count = g_strv_length(pool->sentinels.hosts);
    for (unsigned asked = 0; asked < count; asked++, pool->first_sentinel++) {
        char *url = ask_sentinel(pool, pool->sentinels.hosts[pool->first_sentinel % count],
                                 failure ? NULL : &failure);
        if (url) {
            g_free(pool->url);
            pool->url = url;
            break;
        }
    }
    pool->expires = clock_monotonic() + PRIMARY_LIFETIME;
    /* A primary that works is kept while no Sentinel answers. */
    if (!pool->url)
        g_propagate_prefixed_error(error, g_steal_pointer(&failure),
                                   "no Sentinel names a primary: ");
    return g_strdup(pool->url);
}

/* The Sentinel that named it may be out of date, so the next one is asked first. */
static void
doubt_server(RedisPool *pool)
{
    lru_expire(pool->connections, 0);
    LOCKED(&pool->lock);
    if (pool->sentinels.hosts) {
        pool->expires = 0;
        pool->first_sentinel++;
    }
}

static Redis *
connect_server(const RedisPool *pool, const char *url, GError **error)
{
    g_autoptr(Redis) redis = redis_connect(url, SERVER_PATIENCE, pool->cancel, error);
    if (!redis || !pool->sentinels.hosts)
        return g_steal_pointer(&redis);
    g_autoptr(Arena) arena = arena_new();
    const redisReply *role = redis_call(redis, arena, WORDS(TEXT("ROLE")), error);
    if (role && role->elements > 0 && text_equal(reply_text(role->element[0]), TEXT("master")))
        return g_steal_pointer(&redis);
    if (role)
        error_set(error, ERROR_UNAVAILABLE, "the server that Sentinel names is not the primary");
    return NULL;
}

const redisReply *
redis_pool_call(RedisPool *pool, Arena *arena, Words command, GError **error)
{
    g_autofree char *url = find_server(pool, error);
    if (!url)
        return NULL;
    Redis *redis = NULL;
    while ((redis = lru_take(pool->connections, url)) && !redis_is_open(redis))
        redis_close(redis);
    if (!redis)
        redis = connect_server(pool, url, error);
    const redisReply *reply = redis ? redis_call(redis, arena, command, error) : NULL;
    if (reply) {
        lru_put(pool->connections, url, redis);
        return reply;
    }
    /* Even after a refusal: a server that has become a replica must be looked up again. */
    redis_close(redis);
    doubt_server(pool);
    return NULL;
}

bool
redis_pool_delete_matching(RedisPool *pool, Text pattern, GError **error)
{
    g_autoptr(Arena) arena = arena_new();
    Text cursor = TEXT("0");
    do {
        const redisReply *page = redis_pool_call(
            pool, arena,
            WORDS(TEXT("SCAN"), cursor, TEXT("MATCH"), pattern, TEXT("COUNT"), TEXT("1000")),
            error);
        if (!page)
            return false;
        cursor = reply_text(page->element[0]);
        size_t count = page->element[1]->elements;
        Text *command = arena_array(arena, Text, count + 1);
        command[0] = TEXT("UNLINK");
        for (size_t i = 0; i < count; i++)
            command[i + 1] = reply_text(page->element[1]->element[i]);
        if (count > 0 && !redis_pool_call(pool, arena, (Words){ command, count + 1 }, error))
            return false;
    } while (!text_equal(cursor, TEXT("0")));
    return true;
}
