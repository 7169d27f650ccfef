/* Runs all that is applied, for `tenon serve`, on a thread of its own.
 *
 * It looks at the store every second: it starts each definition whose kind has a `start` hook,
 * renews those that have changed, stops those that have gone, and starts again, with back-off,
 * those that have failed. Any number of processes may do so on one store. */
#pragma once

#include "ops/ops.h"

typedef struct Service Service;

/* Gives the store's error if that cannot be read. The work winds down once ops->stop fires. */
Service *service_start(Ops *ops, GError **error);

/* Has it look at the store now. Safe from any thread, as are the next two. */
void service_refresh(Service *service);

/* Whether its last look at the store succeeded, and it is not stopping. */
bool service_is_ready(Service *service);

/* Why that definition is not running in this process, for the caller to free; or NULL. */
char *service_problem(Service *service, DocumentKey key);

/* Waits for the work to wind down, and frees the service. */
void service_stop(Service *service);
