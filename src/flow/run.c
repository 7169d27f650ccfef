#include "flow/run.h"

#include "base/fault.h"
#include "flow/fate.h"
#include "flow/lookup.h"
#include "flow/plan.h"
#include "flow/reader.h"
#include "flow/sender.h"

#include <inttypes.h>

static const Micros longest_step = 200 * MILLISECOND;

/* How long a stop waits for the replies to writes, which would otherwise be unknown. */
static const Micros stop_grace = 20 * SECOND;

struct Run {
    FlowContext context;
    Backlog *backlog;
    Sender *sender;
    Reader *reader;
    Micros stop_deadline; /* 0 until it is asked to stop */
    bool syncs_apart;     /* from its commits */
    bool has_read;
    bool has_ended;
    Tally tally;
};

/* After a failure of the store, nothing in memory can be trusted and nothing more may be sent. */
static bool
commit(Run *run)
{
    FlowContext *context = &run->context;
    GError *error = NULL;
    context_write_notes(context);
    Tally tally = *ledger_tally(context->ledger);
    FAULT_POINT("flow.before-commit");
    if (ledger_commit(context->ledger, &error)) {
        FAULT_POINT("flow.after-commit");
        run->tally = tally;
        return true;
    }
    context_fail(context, error);
    run->has_ended = true;
    return false;
}

static bool
await_sync(Run *run)
{
    GError *error = NULL;
    if (ledger_sync_end(run->context.ledger, &error))
        return true;
    context_fail(&run->context, error);
    run->has_ended = true;
    return false;
}

/* A process that was frozen, or cut off from the store, may have lost the flow to another. */
static bool
may_send(Run *run)
{
    if (!run->has_ended && !ledger_is_held(run->context.ledger)) {
        GError *error = NULL;
        error_set(&error, ERROR_UNAVAILABLE,
                  "its lease ran out, and another run may have taken it over");
        context_fail(&run->context, error);
        run->has_ended = true;
    }
    return !run->has_ended;
}

/* They joined their groups under another filter, perhaps, or another `by`. */
static void
reconsider_gathered(Ledger *ledger)
{
    RecordQuery query = { BY_STATUS, RECORD_GATHERED, .limit = 1000 };
    for (size_t count = 1; count > 0;) {
        g_autoptr(Arena) arena = arena_new();
        Records slice = ledger_records(ledger, arena, query);
        for (count = 0; count < slice.count; count++) {
            query.after = slice.items[count].seq;
            ledger_move(ledger, &slice.items[count], fate_pending(slice.items[count].state));
        }
    }
}

Run *
run_start(const FlowSetup *setup, Ledger *ledger)
{
    Run *run = g_new0(Run, 1);
    FlowContext *context = &run->context;
    context_init(context, setup, ledger);
    if (!setup->is_polling)
        context_note(context, LOG_RECORD, VALUE_NONE, "run started");

    run->syncs_apart = ledger_defer_syncs(ledger);
    ledger_begin(ledger);
    run->backlog = backlog_new(context);
    run->sender = sender_new(context, run->backlog);
    run->reader = reader_new(context, run->backlog);
    lookup_release(context);
    if (ledger_note_rules(ledger, (uint64_t)setup->settings_version << 32 | setup->version))
        reconsider_gathered(ledger);
    /* What an earlier run left unsent may since have been changed or cancelled at the source. */
    if (ledger_tally(ledger)->by_status[RECORD_AWAIT] > 0)
        backlog_await_reading(run->backlog);
    commit(run);
    return run;
}

static bool
is_stopping(const Run *run)
{
    return run->stop_deadline != 0;
}

static bool
flushes(const Run *run)
{
    return reader_is_stalled(run->reader);
}

static bool
is_at_rest(const Run *run)
{
    return reader_is_done(run->reader) && !sender_has_jobs(run->sender)
           && backlog_is_empty(run->backlog) && !backlog_wants_fill(run->backlog, false);
}

/* A record may wait for another of its own flow, as a child does for its parent. */
static bool
may_release_waiting(const Run *run)
{
    bool has_news = !run->context.notes_deliveries || run->context.ended_waits->len > 0;
    return run->tally.by_status[RECORD_WAITING] > 0 && has_news && is_at_rest(run);
}

static bool
has_work(const Run *run)
{
    if (sender_due(run->sender, flushes(run)) <= clock_monotonic())
        return true;
    bool has_jobs = sender_has_jobs(run->sender);
    return !is_stopping(run)
           && (reader_has_work(run->reader, has_jobs) || backlog_wants_fill(run->backlog, has_jobs)
               || (reader_is_done(run->reader) && !run->has_read) || may_release_waiting(run));
}

static void
begin(Run *run)
{
    if (ledger_begin(run->context.ledger))
        backlog_rewind(run->backlog);
    g_hash_table_remove_all(run->context.answer_caches);
}

/* What can be done while the disk catches up: staging the page in hand and mapping the next batch,
 * or else taking in the next page. */
static void
read_meanwhile(Run *run)
{
    HttpLoop *http = run->context.connectors.http;
    if (is_stopping(run))
        return;
    if (reader_has_work(run->reader, true) || backlog_wants_fill(run->backlog, true)) {
        begin(run);
        reader_transact(run->reader, true);
        backlog_fill(run->backlog, true);
        commit(run);
    } else if (http) {
        http_loop_run(http, 0, NULL);
    }
}

static void
transact(Run *run)
{
    FlowContext *context = &run->context;
    begin(run);
    bool has_settled = sender_settle(run->sender);
    if (has_settled)
        reader_unblock(run->reader);
    bool reads_later = run->syncs_apart && sender_can_begin(run->sender, false);
    if (!is_stopping(run) && !reads_later)
        reader_transact(run->reader, sender_has_jobs(run->sender));
    if (reader_is_done(run->reader) && !run->has_read) {
        run->has_read = true;
        backlog_reading_ended(run->backlog, (ReadSoFar){ plan_read_until(context->ledger),
                                                         reader_is_complete(run->reader) });
    }
    if (may_release_waiting(run)) {
        if (context->notes_deliveries ? lookup_release_ended(context) : lookup_release(context))
            backlog_rescan(run->backlog);
        context->notes_deliveries = true;
    }
    if (!reads_later)
        backlog_fill(run->backlog, sender_has_jobs(run->sender));
    sender_begin(run->sender, flushes(run));
    if (!commit(run))
        return;
    if (run->syncs_apart && (has_settled || sender_has_unsent(run->sender))) {
        ledger_sync_begin(context->ledger);
        read_meanwhile(run);
        if (!await_sync(run) || run->has_ended)
            return;
    }
    if (may_send(run))
        sender_send(run->sender);
    if (context->connectors.http && may_send(run))
        http_loop_flush(context->connectors.http);
}

static bool
last_run_succeeded(Ledger *ledger, Arena *arena)
{
    LogEntry last;
    return ledger_log_after(ledger, arena, LOG_SUCCESS, ledger_last_log(ledger) - 1, &last);
}

static void
log_summary(Run *run)
{
    FlowContext *context = &run->context;
    const RunCounts *counts = &context->counts;
    g_autoptr(Arena) arena = arena_new();
    if (context->setup.is_polling && !run_did_something(counts) && !context->failure
        && last_run_succeeded(context->ledger, arena))
        return;
    const char *outcome = context->failure ? "failed" : is_stopping(run) ? "stopped" : "finished";
    Value content =
        value_with(arena, run_counts_value(arena, counts), TEXT("run"), value_string(outcome));
    if (context->failure)
        content = value_with(arena, content, TEXT("problem"),
                             value_text(context_problem(context, arena, context->failure)));
    context_note(context, context->failure ? LOG_ERROR : LOG_SUCCESS, content,
                 "run %s: %" PRId64 " read, %" PRId64 " delivered, %" PRId64 " failed", outcome,
                 counts->read, counts->delivered, counts->failed);
}

static Micros
before(Micros age)
{
    return age ? clock_wall() - age : 0;
}

/* Prunes a slice, and ends the run once there is nothing more to prune. */
static void
wind_up(Run *run)
{
    FlowContext *context = &run->context;
    const Retention *keep = context->config->keep;
    ledger_begin(context->ledger);
    run->has_ended =
        is_stopping(run)
        || !ledger_prune(context->ledger, (Retention){ before(keep->logs), before(keep->jobs),
                                                       before(keep->content) });
    if (run->has_ended)
        log_summary(run);
    commit(run);
}

static void
heed_stop(Run *run)
{
    FlowContext *context = &run->context;
    if (!is_stopping(run) && cancel_fired(context->connectors.stop)) {
        run->stop_deadline = clock_monotonic() + stop_grace;
        sender_halt(run->sender);
    }
    if (is_stopping(run) && clock_monotonic() >= run->stop_deadline) {
        g_clear_pointer(&context->connectors.http, http_loop_free);
        sender_abandon(run->sender);
    }
}

static Micros
work_a_while(Run *run)
{
    FlowContext *context = &run->context;
    Micros deadline = clock_monotonic() + longest_step;
    while (!run->has_ended && clock_monotonic() < deadline) {
        heed_stop(run);
        Micros due = is_stopping(run) ? run->stop_deadline : reader_poll(run->reader);
        if (has_work(run)) {
            transact(run);
            due = 0;
        } else if (sender_is_done(run->sender) && (is_stopping(run) || is_at_rest(run))) {
            wind_up(run);
            continue;
        }
        due = MIN(due, sender_due(run->sender, flushes(run)));
        HttpLoop *http = context->connectors.http;
        if (!http || !may_send(run))
            continue;
        /* With nothing under way, the wait is the pool's and holds no worker. */
        if (due > deadline && due != NEVER && http_loop_is_idle(http))
            return due;
        http_loop_run(http, MIN(due, deadline), is_stopping(run) ? NULL : context->connectors.stop);
    }
    return clock_monotonic();
}

Micros
run_step(Run *run)
{
    Micros due = work_a_while(run);
    ledger_sync_begin(run->context.ledger);
    await_sync(run);
    return run->has_ended ? NEVER : due;
}

const RunCounts *
run_counts(const Run *run)
{
    return &run->context.counts;
}

Value
run_counts_value(Arena *arena, const RunCounts *counts)
{
    return value_object_of(arena, MEMBER("read", value_integer(arena, counts->read)),
                           MEMBER("new", value_integer(arena, counts->added)),
                           MEMBER("changed", value_integer(arena, counts->changed)),
                           MEMBER("missing", value_integer(arena, counts->missing)),
                           MEMBER("delivered", value_integer(arena, counts->delivered)),
                           MEMBER("failed", value_integer(arena, counts->failed)),
                           MEMBER("skipped", value_integer(arena, counts->skipped)));
}

bool
run_finish(Run *run, Tally *tally, GError **error)
{
    FlowContext *context = &run->context;
    *tally = run->tally;
    GError *failure = g_steal_pointer(&context->failure);
    g_clear_pointer(&context->connectors.http, http_loop_free);
    reader_free(run->reader);
    sender_free(run->sender);
    backlog_free(run->backlog);
    context_clear(context);
    g_free(run);
    if (failure)
        g_propagate_error(error, failure);
    return !failure;
}
