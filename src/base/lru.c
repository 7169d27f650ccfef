#include "base/lru.h"

#include "base/lock.h"

#include <string.h>

typedef struct {
    char *key;
    void *handle;
    Micros since;
} Idle;

struct Lru {
    pthread_mutex_t lock;
    GQueue idle; /* newest first; capacities are small enough to search it */
    size_t capacity;
    GDestroyNotify close_handle;
};

Lru *
lru_new(size_t capacity, GDestroyNotify close_handle)
{
    Lru *lru = g_new0(Lru, 1);
    pthread_mutex_init(&lru->lock, NULL);
    lru->capacity = capacity;
    lru->close_handle = close_handle;
    return lru;
}

void
lru_free(Lru *lru)
{
    if (!lru)
        return;
    lru_expire(lru, -1);
    pthread_mutex_destroy(&lru->lock);
    g_free(lru);
}

static void *
remove_link(Lru *lru, GList *link)
{
    g_autofree Idle *idle = link->data;
    g_queue_delete_link(&lru->idle, link);
    g_free(idle->key);
    return idle->handle;
}

void *
lru_take(Lru *lru, const char *key)
{
    LOCKED(&lru->lock);
    for (GList *link = lru->idle.head; link; link = link->next) {
        if (strcmp(((Idle *)link->data)->key, key) == 0)
            return remove_link(lru, link);
    }
    return NULL;
}

static void *
take_surplus(Lru *lru, Micros age)
{
    LOCKED(&lru->lock);
    GList *oldest = lru->idle.tail;
    if (oldest
        && (lru->idle.length > lru->capacity
            || clock_monotonic() - ((Idle *)oldest->data)->since > age))
        return remove_link(lru, oldest);
    return NULL;
}

void
lru_expire(Lru *lru, Micros age)
{
    /* Closing may be slow, so it happens outside the lock. */
    for (void *handle = take_surplus(lru, age); handle; handle = take_surplus(lru, age))
        lru->close_handle(handle);
}

void
lru_put(Lru *lru, const char *key, void *handle)
{
    Idle *idle = g_new(Idle, 1);
    *idle = (Idle){ g_strdup(key), handle, clock_monotonic() };
    pthread_mutex_lock(&lru->lock);
    g_queue_push_head(&lru->idle, idle);
    pthread_mutex_unlock(&lru->lock);
    lru_expire(lru, NEVER);
}
