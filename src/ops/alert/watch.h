/* A watch is an alert at work: it takes a survey, brings the book up to date, and sends what is
 * news. Since it reads how things stand and listens to no events, a crash loses nothing. */
#pragma once

#include "ops/kind.h"

/* All of it must outlive the watch. */
typedef struct {
    bool follow;                       /* or else it looks once */
    const GPtrArray *definitions;      /* to look at; NULL for all that are applied */
    const struct SyncTarget *receiver; /* or else only the parked rows of this one's instance */
    bool has_no_store;                 /* for a receiver */
} Beat;

/* Its failures are logged, and never fail the work. */
Work *watch_start(Ops *ops, const Definition *alert, Beat beat);
