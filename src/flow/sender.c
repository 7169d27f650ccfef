#include "flow/sender.h"

#include "base/fault.h"
#include "flow/batch.h"
#include "flow/doubt.h"
#include "flow/fate.h"
#include "flow/inquiry.h"

/* A target that is broken would otherwise turn every record UNKNOWN. */
enum { MOST_UNANSWERED_IN_A_ROW = 5 };

struct Sender {
    FlowContext *context;
    Backlog *backlog;
    Targets targets;
    Inquiries *inquiries;
    GPtrArray *batches;
    int64_t *busy; /* batches, by step */
    int unanswered;
    bool is_halted;
};

void
sender_halt(Sender *sender)
{
    sender->is_halted = true;
    backlog_halt(sender->backlog);
}

static void
give_up(Sender *sender, const Step *step, GError *error)
{
    g_prefix_error(&error, "%s: ", step->name);
    context_fail(sender->context, error);
    sender_halt(sender);
}

Sender *
sender_new(FlowContext *context, Backlog *backlog)
{
    Sender *sender = g_new(Sender, 1);
    *sender = (Sender){ context, backlog,
                        .batches = g_ptr_array_new_with_free_func((GDestroyNotify)batch_free),
                        .busy = g_new0(int64_t, context->config->step_count) };
    int unfinished = doubt_recover(context->ledger, context->config);
    if (unfinished > 0)
        context_note(context, LOG_NOTICE, VALUE_NONE,
                     "an earlier run left %d target job%s unfinished", unfinished,
                     unfinished == 1 ? "" : "s");

    GError *error = NULL;
    if (!targets_open(&sender->targets, context, &error)) {
        context_fail(context, error);
        sender_halt(sender);
    }
    sender->inquiries = inquiries_new(&sender->targets, backlog);
    for (Seq job = 0; !sender->is_halted
                      && (job = ledger_job_after(context->ledger, TARGET_JOB, JOB_UNKNOWN, job));)
        inquiries_add(sender->inquiries, job);
    return sender;
}

void
sender_free(Sender *sender)
{
    if (!sender)
        return;
    targets_close(&sender->targets);
    inquiries_free(sender->inquiries);
    g_ptr_array_unref(sender->batches);
    g_free(sender->busy);
    g_free(sender);
}

static bool
can_begin(const Sender *sender, const Step *step, bool flush)
{
    return !sender->is_halted && !inquiries_are_busy(sender->inquiries)
           && sender->busy[step->index] < delivery_of(step)->concurrency
           && backlog_has_batch(sender->backlog, step, flush);
}

static Micros
batch_due(const Sender *sender, const Batch *batch)
{
    if (batch->attempts.due)
        return sender->is_halted ? 0 : batch->attempts.due;
    return batch->write.exchange.done ? 0 : NEVER;
}

bool
sender_can_begin(const Sender *sender, bool flush)
{
    const FlowConfig *flow = sender->context->config;
    for (size_t i = 0; i < flow->step_count; i++) {
        if (can_begin(sender, &flow->steps[i], flush))
            return true;
    }
    return false;
}

Micros
sender_due(const Sender *sender, bool flush)
{
    if (sender_can_begin(sender, flush))
        return 0;
    Micros due = sender->is_halted ? NEVER : inquiries_due(sender->inquiries);
    for (guint i = 0; i < sender->batches->len; i++)
        due = MIN(due, batch_due(sender, sender->batches->pdata[i]));
    return due;
}

static void
count_unanswered(Sender *sender, const Batch *batch, const BatchCounts *counts)
{
    sender->unanswered = counts->unknown < batch->units->len ? 0 : sender->unanswered + 1;
    if (sender->unanswered < MOST_UNANSWERED_IN_A_ROW || sender->is_halted)
        return;
    GError *error = NULL;
    error_set(&error, ERROR_UNAVAILABLE,
              "%d requests in a row had no known outcome, so the rest wait: %s", sender->unanswered,
              counts->problem.data);
    give_up(sender, batch->step, error);
}

static void
follow_verdicts(Sender *sender, Batch *batch)
{
    BatchCounts counts = batch_settle(batch);
    if (batch->attempts.job.status == JOB_UNKNOWN)
        inquiries_add(sender->inquiries, batch->attempts.job.seq);
    for (guint i = 0; counts.pending > 0 && i < batch->units->len; i++) {
        Unit *unit = batch->units->pdata[i];
        const RecordState *state = &unit->records->state;
        if (state->status == RECORD_AWAIT && state->step > batch->step->index)
            backlog_advance(sender->backlog, unit);
        else if (state->status == RECORD_AWAIT)
            backlog_rewind(sender->backlog);
    }
    count_unanswered(sender, batch, &counts);
}

/* Returns whether the job has ended. */
static bool
settle(Sender *sender, Batch *batch)
{
    Exchange *exchange = &batch->write.exchange;
    bool repeats_safely = delivery_of(batch->step)->idempotent;
    if (batch->attempts.due) {
        batch_return(batch);
        return true;
    }
    FAULT_POINT("dispatch.after-reply");
    batch->maybe_sent |= exchange->outcome == OUTCOME_UNKNOWN;
    if (attempts_again(&batch->attempts, sender->context, exchange, repeats_safely)) {
        ledger_settle_job(sender->context->ledger, &batch->attempts.job, NULL, 0);
        return false;
    }

    Outcome outcome = exchange->outcome;
    if (outcome == OUTCOME_DONE || outcome == OUTCOME_UNKNOWN
        || (outcome == OUTCOME_REFUSED && batch->units->len == 1)) {
        follow_verdicts(sender, batch);
        return true;
    }
    batch_return(batch);
    if (outcome == OUTCOME_REFUSED)
        backlog_return_halves(sender->backlog, batch->units);
    else
        give_up(sender, batch->step, g_steal_pointer(&exchange->error));
    return true;
}

bool
sender_settle(Sender *sender)
{
    bool any_ended = false;
    for (guint i = 0; i < sender->batches->len;) {
        Batch *batch = sender->batches->pdata[i];
        if (batch_due(sender, batch) != 0 || !settle(sender, batch)) {
            i++;
            continue;
        }
        sender->busy[batch->step->index]--;
        g_ptr_array_remove_index(sender->batches, i);
        any_ended = true;
    }
    if (!sender->is_halted && inquiries_transact(sender->inquiries))
        sender->unanswered = 0;
    return any_ended;
}

/* Takes the error. */
static void
blame_records(Sender *sender, Batch *batch, GError *error)
{
    FlowContext *context = sender->context;
    if (!error_is(error, ERROR_FAILED)) {
        give_up(sender, batch->step, error);
        return;
    }
    Unit *unit = batch->units->pdata[0];
    g_prefix_error(&error, "%s: ", batch->step->name);
    if (batch->units->len > 1)
        backlog_return_halves(sender->backlog, batch->units);
    for (size_t i = 0; batch->units->len == 1 && i < unit->count; i++, context->counts.failed++)
        ledger_move(context->ledger, &unit->records[i],
                    fate_set(unit->records[i].state, RECORD_ERROR,
                             context_problem(context, unit->arena, error)));
    g_error_free(error);
}

static void
begin_batch(Sender *sender, const Step *step)
{
    Batch *batch = batch_new(sender->context, step, backlog_take(sender->backlog, step));
    GError *error = NULL;
    if (!targets_prepare(&sender->targets, batch->arena, (Unit **)batch->units->pdata,
                         batch->units->len, &batch->write, &error)
        || !inquiry_keepsake(sender->context, step, &batch->write, &batch->attempts.job.outputs,
                             &error)) {
        blame_records(sender, batch, error);
        batch_free(batch);
        return;
    }
    batch_begin(batch);
    sender->busy[step->index]++;
    g_ptr_array_add(sender->batches, batch);
}

void
sender_begin(Sender *sender, bool flush)
{
    for (guint i = 0; !sender->is_halted && i < sender->batches->len; i++) {
        Batch *batch = sender->batches->pdata[i];
        if (batch->attempts.due && batch->attempts.due <= clock_monotonic())
            batch_begin(batch);
    }
    const FlowConfig *flow = sender->context->config;
    for (size_t i = flow->step_count; i-- > 0;) {
        while (can_begin(sender, &flow->steps[i], flush))
            begin_batch(sender, &flow->steps[i]);
    }
}

bool
sender_has_unsent(const Sender *sender)
{
    for (guint i = 0; i < sender->batches->len; i++) {
        if (((const Batch *)sender->batches->pdata[i])->is_to_send)
            return true;
    }
    return false;
}

void
sender_send(Sender *sender)
{
    inquiries_send(sender->inquiries);
    for (guint i = 0; i < sender->batches->len; i++) {
        Batch *batch = sender->batches->pdata[i];
        if (!batch->is_to_send)
            continue;
        FAULT_POINT("dispatch.before-send");
        batch->is_to_send = false;
        batch->attempts.job.dispatch_end = batch->attempts.job.dispatch_end ?: clock_wall();
        connector_of(batch->step)->send(sender->targets.open[batch->step->index], &batch->write);
    }
}

void
sender_abandon(Sender *sender)
{
    for (guint i = 0; i < sender->batches->len; i++) {
        Exchange *exchange = &((Batch *)sender->batches->pdata[i])->write.exchange;
        if (exchange->done)
            continue;
        exchange->done = true;
        exchange->outcome = OUTCOME_UNKNOWN;
        g_clear_error(&exchange->error);
        error_set(&exchange->error, ERROR_CANCELLED, "tenon was stopped before the reply came");
    }
}

bool
sender_has_jobs(const Sender *sender)
{
    return sender->batches->len > 0;
}

bool
sender_is_done(const Sender *sender)
{
    return !sender_has_jobs(sender) && (sender->is_halted || inquiries_are_over(sender->inquiries));
}
