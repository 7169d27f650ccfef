/* A pool runs tasks on a bounded number of blocking workers.
 *
 * A task runs one bounded step and returns when it wants to run next, so an idle task is only a
 * timer entry. Due tasks run in the order in which they fell due. A task never runs on two workers
 * at once, though successive steps may run on different ones. */
#pragma once

#include "base/clock.h"

#include <stdbool.h>

typedef struct Pool Pool;
typedef struct Task Task;

/* Returns a monotonic time: clock_monotonic() to go on after others had their turn, or NEVER to
 * wait for task_wake(). */
typedef Micros (*TaskStep)(void *state);

typedef struct {
    int workers;    /* threads are started as they are needed */
    int per_tenant; /* the most workers that one tenant's tasks may hold */
    int per_remote; /* the same for tasks that wait on one server */
} PoolLimits;

Pool *pool_new(const char *name, PoolLimits limits);

/* Every task must have been removed. */
void pool_free(Pool *pool);

/* The task is due at once. `tenant` and `remote` may be NULL. */
Task *pool_add(Pool *pool, TaskStep step, void *state, const char *tenant, const char *remote);

/* Makes it due now or, if it is running, as soon as that step ends. Safe from any thread. */
void task_wake(Task *task);

/* Waits for a running step to end and frees the task. Not from its own step. Accepts NULL. */
void task_remove(Task *task);
