/* Every decision about what becomes of a record, as pure functions from state to state. */
#pragma once

#include "flow/config.h"

static inline RecordState
fate_set(RecordState state, RecordStatus status, Text problem)
{
    state.status = status;
    state.problem = problem;
    state.waits_for = (Text){ 0 };
    return state;
}

/* To be looked at again. */
static inline RecordState
fate_pending(RecordState state)
{
    return fate_set(state, RECORD_AWAIT, (Text){ 0 });
}

static inline bool
may_be_at_target(const RecordState *state)
{
    return state->delivered_digest || state->flags & RECORD_MAYBE_SENT;
}

/* The source has other content for it now, which `alters_sent` if what the target has had, or may
 * have had, would not be the same. Not for a record that is in a job. */
RecordState fate_reread(RecordState state, bool alters_sent);

/* A complete read did not find it. With `removes`, the target is to be told. */
RecordState fate_missing(RecordState state, bool removes);

/* It does not pass the filter. */
RecordState fate_filtered(RecordState state);

typedef enum {
    OUTPUT_SEND,
    OUTPUT_RESTART, /* send, from the first step */
    OUTPUT_SAME,
    OUTPUT_HOLD,
    OUTPUT_IGNORE,
    OUTPUT_BLOCKED, /* by a member of its document that a user has set aside */
} OutputFate;

/* Whether a record may go on to its next step: not on top of earlier ones that are out of date. */
OutputFate fate_between_steps(const RecordState *state, const Delivery *delivery);

/* What to do with the output for a record's first step. */
OutputFate fate_of_output(const RecordState *state, uint64_t digest, const Delivery *delivery);

/* The same for an output that is known to be a change to what the target has. */
OutputFate fate_of_change(const RecordState *state, const Delivery *delivery);

/* For an OutputFate that sends nothing. */
RecordState fate_unsent(RecordState state, OutputFate fate);

RecordState fate_queued(RecordState state, const Step *step, Seq job, int slot, uint64_t digest);

/* Its request had no effect, or is safe to repeat. */
RecordState fate_returned(RecordState state, bool maybe_sent);

typedef struct {
    const Step *step; /* NULL when the definition has lost it */
    int64_t retries;
    bool maybe_sent; /* an earlier try of this job had no known outcome */
    Text steps;      /* the record's answers with this one added, when more steps follow */
    Text message;
} Circumstances;

RecordState fate_of_verdict(RecordState state, VerdictKind verdict, const Circumstances *known);

/* A look-up, or a user, found that the target does not have an UNKNOWN record. */
RecordState fate_not_delivered(RecordState state, int64_t retries);

/* What a user asks for. Each returns false, leaving `state` alone, where that does not apply. */
bool fate_retry(RecordState *state, bool resend);
bool fate_skip(RecordState *state);
