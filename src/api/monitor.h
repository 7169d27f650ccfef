/* Asks each applied definition how it stands, every few seconds, for the overview, the charts and
 * the metrics. Those then wait for no database, and cost the same however often they are read.
 *
 * It reads the store and the masters, and not this process's counters, so it also sees the work of
 * other processes. Each kind has a thread, so that a master that is down holds up no flow's row. */
#pragma once

#include "ops/ops.h"

typedef struct Monitor Monitor;

Monitor *monitor_start(Ops *ops);

/* After ops->stop has fired. */
void monitor_stop(Monitor *monitor);

/* Tells it that something has changed. */
void monitor_refresh(Monitor *monitor);

/* A list of the latest rows of `tenon status`. With a tenant, only that one's definitions; and, if
 * `with_shared`, those of no tenant. */
Value monitor_rows(Monitor *monitor, Arena *arena, const char *tenant, bool with_shared);
