/* One target job: its units, its request, and the ledger's record of both. Runs inside the run's
 * transaction. */
#pragma once

#include "flow/attempts.h"
#include "flow/shape.h"

typedef struct {
    FlowContext *context;
    Arena *arena;
    const Step *step;
    GPtrArray *units;
    size_t record_count;
    Write write;
    Attempts attempts;
    bool is_to_send; /* once the transaction has committed */
    bool maybe_sent; /* some try had no known outcome */
} Batch;

/* Takes the units. */
Batch *batch_new(FlowContext *context, const Step *step, GPtrArray *units);
void batch_free(Batch *batch);

/* Records that a try, the first or a later one, is about to leave. */
void batch_begin(Batch *batch);

typedef struct {
    size_t accepted, rejected, unknown; /* units */
    size_t pending;
    Text problem; /* the first */
} BatchCounts;

/* Ends the job with a verdict for each record: its own, or else that of the whole exchange. */
BatchCounts batch_settle(Batch *batch);

/* Ends the job as failed, and makes its records pending again. */
void batch_return(Batch *batch);
