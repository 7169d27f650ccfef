/* Whose turn it is: what the processes that schedule a flow share, so that a schedule fires once.
 *
 * Only the holder of the flow's lease saves its turn. A turn that has begun and not ended, under a
 * lease that is free, was cut short and is due again. Anyone may ask for a run. */
#pragma once

#include "flow/config.h"
#include "ops/ops.h"

/* The kinds of the documents that are named after a flow and bear on when it runs. */
extern const char *const flow_companions[];

typedef struct {
    DocumentKey key;
    int64_t stored_version;
    Micros began_at; /* 0 before the first */
    Micros ended_at; /* 0 while it is under way */
    int64_t version; /* of the definition that ran */
    int64_t asks_answered, asks;
    int sequels; /* runs in a row that failed or left records to wait */
} Turn;

bool turn_read(Store *store, const Definition *flow, Turn *turn, GError **error);

/* On the wall clock, or NEVER. */
Micros turn_due(const Turn *turn, const Definition *flow);

bool turn_begin(Store *store, Turn *turn, const Definition *flow, GError **error);
bool turn_end(Store *store, Turn *turn, bool needs_sequel, GError **error);

/* Has whichever process schedules the flow run it soon, or once it is resumed. */
bool turn_ask(Store *store, const char *tenant, const char *flow, GError **error);
