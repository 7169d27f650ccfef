/* Keeps idle handles, such as connections and open files, closing those unused for longest.
 * A handle is taken out while in use, so that only one thread has it. Safe between threads. */
#pragma once

#include "base/clock.h"

typedef struct Lru Lru;

Lru *lru_new(size_t capacity, GDestroyNotify close_handle);
void lru_free(Lru *lru);

/* An idle handle that was put under `key`, or NULL. */
void *lru_take(Lru *lru, const char *key);

/* Several may share a key. */
void lru_put(Lru *lru, const char *key, void *handle);

/* Closes the handles that have been idle for longer than `age`. */
void lru_expire(Lru *lru, Micros age);
