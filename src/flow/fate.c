#include "flow/fate.h"

#define NO_PROBLEM ((Text){ 0 })

/* The target has some version of it, or none: whatever is sent next is a change. */
enum { UNSURE_DIGEST = 1 };

RecordState
fate_reread(RecordState state, bool alters_sent)
{
    bool maybe_sent = state.flags & RECORD_MAYBE_SENT;
    if (state.flags & RECORD_MISSING && maybe_sent && state.delivered_digest)
        state.delivered_digest = UNSURE_DIGEST;
    state.flags &= ~(RECORD_MISSING | RECORD_REREAD | RECORD_UNFIT | RECORD_FORCED);
    if (alters_sent && (state.status == RECORD_UNKNOWN || state.step > 0))
        state.flags |= RECORD_STALE;
    if (alters_sent && maybe_sent)
        state.flags |= RECORD_DIFFERS;
    bool needs_a_person = state.status == RECORD_UNKNOWN || state.status == RECORD_UN_HANDLE;
    return needs_a_person ? state : fate_pending(state);
}

RecordState
fate_missing(RecordState state, bool removes)
{
    state.flags = (state.flags | RECORD_MISSING) & ~RECORD_FORCED;
    if (state.status == RECORD_UNKNOWN || state.status == RECORD_UN_HANDLE) {
        state.flags |= RECORD_STALE;
        return state;
    }
    if (!may_be_at_target(&state))
        return fate_set(state, RECORD_CONTINUE, TEXT("left the source before it was sent"));
    return removes ? fate_pending(state)
                   : fate_set(state, RECORD_CHANGED, TEXT("was sent, and has left the source"));
}

RecordState
fate_filtered(RecordState state)
{
    state.flags &= ~RECORD_FORCED;
    if (state.step > 0)
        return fate_set(state, RECORD_CHANGED,
                        TEXT("stopped passing the filter between its steps"));
    /* An order that moves on to its next status has still been delivered. */
    return fate_set(state, state.delivered_digest ? RECORD_FINISHED : RECORD_CONTINUE, NO_PROBLEM);
}

OutputFate
fate_between_steps(const RecordState *state, const Delivery *delivery)
{
    if (state->step == 0 || !(state->flags & RECORD_STALE) || state->flags & RECORD_FORCED)
        return OUTPUT_SEND;
    return fate_of_change(state, delivery) == OUTPUT_SEND ? OUTPUT_RESTART : OUTPUT_HOLD;
}

OutputFate
fate_of_change(const RecordState *state, const Delivery *delivery)
{
    if (state->flags & RECORD_FORCED || delivery->on_change == ON_CHANGE_SEND)
        return OUTPUT_SEND;
    return delivery->on_change == ON_CHANGE_IGNORE ? OUTPUT_IGNORE : OUTPUT_HOLD;
}

OutputFate
fate_of_output(const RecordState *state, uint64_t digest, const Delivery *delivery)
{
    if (!state->delivered_digest)
        return OUTPUT_SEND;
    /* After a try with no outcome, an idempotent target may hold either version. */
    bool in_doubt = delivery->idempotent && state->flags & RECORD_MAYBE_SENT;
    if (digest == state->delivered_digest && !in_doubt && !(state->flags & RECORD_FORCED))
        return OUTPUT_SAME;
    return fate_of_change(state, delivery);
}

RecordState
fate_unsent(RecordState state, OutputFate fate)
{
    if (fate == OUTPUT_BLOCKED)
        return fate_set(
            state, RECORD_CHANGED,
            TEXT("a member of its document was skipped after it was sent; retry that one too"));
    if (fate == OUTPUT_HOLD && state.step > 0)
        return fate_set(state, RECORD_CHANGED, TEXT("changed between its steps"));
    if (fate == OUTPUT_HOLD)
        return fate_set(state, RECORD_CHANGED,
                        state.delivered_digest ? TEXT("changed after it was delivered")
                                               : TEXT("came after its group was delivered"));
    if (!state.delivered_digest)
        return fate_set(state, RECORD_CONTINUE, TEXT("came after its group was delivered"));
    return fate_set(state, RECORD_FINISHED, NO_PROBLEM);
}

RecordState
fate_queued(RecordState state, const Step *step, Seq job, int slot, uint64_t digest)
{
    if (step->is_removal) {
        state.step = 0;
    } else if (state.step == 0) {
        state.sent_digest = digest;
        state.steps = (Text){ 0 };
    }
    if (state.step == 0)
        state.flags &= ~RECORD_STALE;
    if (state.part)
        state.flags |= RECORD_PLACED;
    state.target_job = job;
    state.slot = slot;
    return fate_set(state, RECORD_QUEUE, NO_PROBLEM);
}

RecordState
fate_returned(RecordState state, bool maybe_sent)
{
    state.flags |= maybe_sent ? RECORD_MAYBE_SENT : 0;
    return fate_pending(state);
}

static RecordState
accepted(RecordState state, RecordStatus status, const Circumstances *known)
{
    const Step *step = known->step;
    bool is_first = state.step == 0;
    if (step && step->is_removal)
        state.delivered_digest = state.sent_digest = 0;
    else if (is_first)
        state.delivered_digest = state.sent_digest;
    state.flags &= ~(RECORD_MAYBE_SENT | RECORD_DIFFERS);
    state.tries = 0;

    if (step && !step->is_last) {
        state.step = step->index + 1;
        state.steps = known->steps;
        return fate_pending(state);
    }
    state.step = 0;
    state.flags &= ~RECORD_FORCED;
    if (!(state.flags & RECORD_STALE))
        return fate_set(state, status, NO_PROBLEM);
    state.flags &= ~RECORD_STALE;
    return fate_pending(state);
}

static RecordState
sent_again(RecordState state, int64_t retries, Text problem)
{
    state = fate_returned(state, true);
    return ++state.tries > retries ? fate_set(state, RECORD_ERROR, problem) : state;
}

static RecordState
duplicated(RecordState state, const Circumstances *known)
{
    bool is_change = state.step == 0 && state.delivered_digest;
    /* Unless we may have sent it, some other document has its number. */
    if (!is_change && !(state.flags & RECORD_MAYBE_SENT))
        return fate_set(state, RECORD_ERROR, known->message);
    if (is_change ? state.sent_digest == state.delivered_digest : !(state.flags & RECORD_DIFFERS))
        return accepted(state, RECORD_REPEAT, known);
    if (!state.delivered_digest)
        state.delivered_digest = UNSURE_DIGEST;
    state.flags &= ~RECORD_FORCED;
    return fate_set(state, RECORD_CHANGED,
                    TEXT("the target has an earlier version, and refuses this one as a duplicate"));
}

RecordState
fate_of_verdict(RecordState state, VerdictKind verdict, const Circumstances *known)
{
    state.flags |= known->maybe_sent ? RECORD_MAYBE_SENT : 0;
    switch (verdict) {
    case VERDICT_ACCEPTED:
        return accepted(state, RECORD_FINISHED, known);
    case VERDICT_DUPLICATE:
        return duplicated(state, known);
    case VERDICT_REJECTED:
        return fate_set(state, RECORD_ERROR, known->message);
    case VERDICT_UNKNOWN:
        break;
    }
    if (known->step && delivery_of(known->step)->idempotent)
        return sent_again(state, known->retries, known->message);
    state.flags |= RECORD_MAYBE_SENT;
    return fate_set(state, RECORD_UNKNOWN, known->message);
}

RecordState
fate_not_delivered(RecordState state, int64_t retries)
{
    return sent_again(state, retries, TEXT("the target neither answers for it nor takes it"));
}

bool
fate_retry(RecordState *state, bool resend)
{
    RecordStatus status = state->status;
    bool is_delivered = status == RECORD_FINISHED || status == RECORD_REPEAT;
    if (status == RECORD_UNKNOWN || status == RECORD_QUEUE || state->flags & RECORD_UNFIT
        || (is_delivered && !resend))
        return false;
    if (status == RECORD_CHANGED || resend)
        state->flags |= RECORD_FORCED;
    state->tries = 0;
    *state = fate_pending(*state);
    return true;
}

bool
fate_skip(RecordState *state)
{
    RecordStatus status = state->status;
    if (status == RECORD_UNKNOWN || status == RECORD_QUEUE || status == RECORD_FINISHED
        || status == RECORD_REPEAT || status == RECORD_UN_HANDLE)
        return false;
    state->flags &= ~RECORD_FORCED;
    *state =
        fate_set(*state, RECORD_UN_HANDLE, status == RECORD_WAITING ? NO_PROBLEM : state->problem);
    return true;
}
