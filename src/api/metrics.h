/* /metrics, in Prometheus's text format. */
#pragma once

#include "api/invocation.h"

#include <stdatomic.h>

enum { TRAFFIC_BUCKETS = 6 };

/* The requests that have been answered. Safe between threads. */
typedef struct {
    Micros started_at;
    atomic_int_fast64_t by_class[6]; /* by the first digit of the status */
    atomic_int_fast64_t by_time[TRAFFIC_BUCKETS + 1];
    atomic_int_fast64_t time;
} Traffic;

void traffic_count(Traffic *traffic, unsigned status, Micros took);

/* With a tenant, only what is about that one's flows. */
Text metrics_text(Server *server, const char *tenant, Arena *arena);
