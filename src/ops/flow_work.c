/* Runs a flow as a task: once, or on its schedule, each time with the flows that follow it.
 *
 * Between runs the task is only a timer. Each run takes the latest definition and the flow's lease,
 * so runs never overlap, in this process or across processes. */

#include "base/lock.h"
#include "base/log.h"
#include "data/datetime.h"
#include "flow/run.h"
#include "ops/definitions.h"
#include "ops/flow_listener.h"
#include "ops/flow_turn.h"
#include "tenant/record.h"

#include <inttypes.h>

/* A flow with no schedule is polled, more slowly while nothing happens. */
static const Micros first_poll = SECOND;
static const Micros slowest_poll = 10 * SECOND;
static const Micros slowest_after_failure = 5 * MINUTE;
static const Micros lease_retry = 100 * MILLISECOND;
static const Micros holder_check = SECOND;

/* Processes that share a store each come to a turn a little late, so that they share the runs. */
static const Micros turn_jitter = 20 * MILLISECOND;

typedef struct {
    Work work;
    Ops *ops;
    const Definition *definition;
    bool follows, is_served;
    Micros from, to;
    Task *task;

    /* The task's own. */
    GPtrArray *chain; /* names: the flow, then those that its run has set off */
    guint link;       /* the one to run */
    BoundFlow *flow;
    FlowListener listener;
    Ledger *ledger;
    Turn turn;
    Run *run;
    Micros started_at;
    Micros next_at; /* on the wall clock */
    int runs, idle_runs, failed_runs;
    bool has_said_waiting;
    Builder rows;
    bool attention;
    GError *failure;

    pthread_mutex_t lock; /* for the rest */
    RunCounts shown;
    bool is_pushed, has_news;
    bool is_done;
} FlowWork;

static const Column result_columns[] = {
    { "FLOW", "name" },
    { "TENANT", "tenant" },
    { "READ", "read" },
    { "NEW", "new" },
    { "CHANGED", "changed" },
    { "DELIVERED", "delivered" },
    { "SKIPPED", "skipped" },
    { "FAILED", "failed" },
    { "TIME", "seconds", SHOW_DURATION },
    { 0 },
};

static const char *
current_name(const FlowWork *work)
{
    return work->chain->pdata[work->link];
}

/* Takes the error. Under --follow only a definition that is wrong from the start ends the work. */
static void
note_failure(FlowWork *work, GError *error)
{
    if (work->ops->all_tenants)
        g_prefix_error(&error, "tenant %s: ", work->definition->tenant);
    g_prefix_error(&error, "flow \"%s\": ", current_name(work));
    bool is_wrong = error_is(error, ERROR_INVALID) || error_is(error, ERROR_NOT_FOUND);
    if (!work->failure && (!work->follows || (is_wrong && work->runs == 0 && !work->is_served))) {
        work->failure = error;
        return;
    }
    log_failure(LEVEL_ERROR, error);
    g_error_free(error);
}

static void
add_followers(FlowWork *work, Texts names)
{
    for (size_t i = 0; i < names.count; i++) {
        if (!g_ptr_array_find_with_equal_func(work->chain, names.items[i], g_str_equal, NULL))
            g_ptr_array_add(work->chain, g_strdup(names.items[i]));
    }
}

/* Served, a flow with no schedule polls only its own files and pushes, and no other system. */
static bool
takes_turns(const FlowWork *work, const FlowConfig *config)
{
    const SourceConnector *source = config->source->endpoint.connector->source;
    return work->follows && work->link == 0
           && (config->schedule || (work->is_served && !source->is_snapshot && !source->listen));
}

static Micros
next_poll(const FlowWork *work)
{
    if (work->failed_runs > 0)
        return clock_wall() + backoff_delay(work->failed_runs, first_poll, slowest_after_failure);
    return clock_wall() + backoff_delay(work->idle_runs + 1, first_poll, slowest_poll);
}

static Micros
next_turn(const FlowWork *work, const Turn *turn)
{
    Micros due = turn_due(turn, work->flow->definition);
    return due == NEVER ? NEVER : due + g_random_int_range(0, (int)turn_jitter);
}

static void
point_to_records(const Definition *flow, const Tally *tally)
{
    static const RecordStatus statuses[] = { RECORD_ERROR, RECORD_UNKNOWN, RECORD_CHANGED,
                                             RECORD_WAITING };
    bool is_default = g_str_equal(flow->tenant, DEFAULT_TENANT);
    for (size_t i = 0; i < G_N_ELEMENTS(statuses); i++) {
        int64_t count = tally->by_status[statuses[i]];
        const char *name = record_status_names[shown_status(statuses[i])];
        if (count > 0)
            log_warning("%" PRId64
                        " record%s %s; see why with: tenon records %s --status %s --by-error%s%s",
                        count, count == 1 ? " is" : "s are",
                        statuses[i] == RECORD_WAITING ? "waiting for a look-up" : name, flow->name,
                        name, is_default ? "" : " --tenant ", is_default ? "" : flow->tenant);
    }
}

static void
tell_result(FlowWork *work, const RunCounts *counts, const Tally *tally)
{
    const Definition *flow = work->flow->definition;
    if (work->follows && !run_did_something(counts))
        return;
    point_to_records(flow, tally);
    if (work->follows) {
        log_info("flow \"%s\": %" PRId64 " read, %" PRId64 " delivered, %" PRId64 " failed",
                 flow->name, counts->read, counts->delivered, counts->failed);
        return;
    }
    Arena *arena = work->rows.arena;
    Value row = value_object_of(arena, DEFINITION_MEMBERS(flow));
    Value numbers = run_counts_value(arena, counts);
    for (size_t i = 0; i < numbers.size; i++)
        row = value_with(arena, row, member_key(&numbers.members[i]), numbers.members[i].value);
    row = value_with(arena, row, TEXT("attention"), value_integer(arena, tally_attention(tally)));
    row = value_with(arena, row, TEXT("seconds"),
                     value_seconds(arena, clock_wall() - work->started_at));
    builder_add(&work->rows, value_copy(arena, row));
    work->attention |= tally_attention(tally) > 0;
}

/* A run that was stopped leaves its turn open, for the next process to finish. */
static void
end_turn(FlowWork *work, bool ok, const Tally *tally)
{
    const int64_t *count = tally->by_status;
    bool has_pending = count[RECORD_AWAIT] || count[RECORD_WAITING] || count[RECORD_GATHERED];
    GError *error = NULL;
    if (cancel_fired(work->ops->stop))
        return;
    if (turn_end(work->ops->store, &work->turn, !ok || has_pending, &error))
        work->next_at = next_turn(work, &work->turn);
    else
        note_failure(work, error);
}

static void
end_run(FlowWork *work)
{
    const FlowConfig *config = work->flow->setup.config;
    RunCounts counts = *run_counts(work->run);
    Tally tally;
    GError *error = NULL;
    bool ok = run_finish(g_steal_pointer(&work->run), &tally, &error);
    tell_result(work, &counts, &tally);
    if (!ok)
        note_failure(work, error);

    bool is_turn = takes_turns(work, config);
    bool is_idle_poll =
        work->follows && !config->schedule && !is_turn && ok && !run_did_something(&counts);
    if (!is_idle_poll) {
        add_followers(work, ok ? config->then->success : config->then->failure);
        add_followers(work, config->then->always);
    }
    if (work->link == 0) {
        work->runs++;
        work->idle_runs = is_idle_poll ? work->idle_runs + 1 : 0;
        work->failed_runs = ok ? 0 : work->failed_runs + 1;
        work->next_at = next_poll(work);
    }
    if (is_turn)
        end_turn(work, ok, &tally);
}

static void
on_push(void *user)
{
    FlowWork *work = user;
    LOCKED(&work->lock);
    work->is_pushed = true;
    if (work->task)
        task_wake(work->task);
}

static void
reconsider(Work *base)
{
    FlowWork *work = (FlowWork *)base;
    LOCKED(&work->lock);
    work->has_news = true;
    task_wake(work->task);
}

/* A push starts a run at once, unless the flow has a schedule. */
static bool
take_news(FlowWork *work)
{
    LOCKED(&work->lock);
    bool has_news =
        work->has_news
        || (work->is_pushed && work->listener.flow && !work->listener.flow->setup.config->schedule);
    work->is_pushed = work->has_news = false;
    return has_news;
}

static bool
bind_flow(FlowWork *work, GError **error)
{
    work->flow = flow_bind(work->ops, work->definition->tenant, current_name(work), error);
    return work->flow
           && (!work->follows || work->link > 0
               || flow_listener_update(&work->listener, work->ops, work->flow->definition, error));
}

/* Where it is not, says when to look again. `run --follow` begins with a run, due or not. */
static bool
is_turn_due(FlowWork *work, GError **error)
{
    if (!turn_read(work->ops->store, work->flow->definition, &work->turn, error))
        return false;
    if (turn_due(&work->turn, work->flow->definition) <= clock_wall()
        || (!work->is_served && work->runs == 0))
        return true;
    work->next_at = next_turn(work, &work->turn);
    return false;
}

/* Suspending a tenant pauses the flows that it has then, but others may be applied or resumed. */
static bool
may_be_scheduled(FlowWork *work, GError **error)
{
    const char *name = work->definition->tenant;
    g_autoptr(Arena) arena = arena_new();
    TenantRecord tenant;
    bool paused = false;
    if (!flow_is_paused(work->ops, name, current_name(work), &paused, error)
        || !tenant_read(work->ops->store, arena, name, &tenant, error))
        return false;
    bool is_shut_out = tenant.version > 0 && tenant_is_shut_out(&tenant);
    if (work->link == 0 && paused)
        work->next_at = work->is_served ? NEVER : clock_wall() + first_poll;
    else if (work->link == 0 && is_shut_out)
        work->next_at = clock_wall() + slowest_poll;
    return !paused && !is_shut_out;
}

/* Leaves `run` NULL when there is to be none now. */
static void
try_to_begin(FlowWork *work, GError **error)
{
    const char *tenant = work->definition->tenant;
    bool is_scheduled = work->follows || work->link > 0;
    if (!bind_flow(work, error) || (is_scheduled && !may_be_scheduled(work, error)))
        return;
    bool is_turn = takes_turns(work, work->flow->setup.config);
    if (is_turn && !is_turn_due(work, error))
        return;
    work->ledger = ledger_open(work->ops->store, tenant, current_name(work), LEDGER_RUN, error);
    /* Another process may have had the turn meanwhile. */
    if (!work->ledger
        || (is_turn
            && !(is_turn_due(work, error)
                 && turn_begin(work->ops->store, &work->turn, work->flow->definition, error))))
        return;

    FlowSetup *setup = &work->flow->setup;
    setup->is_polling = work->follows;
    setup->from = work->link == 0 ? work->from : 0;
    setup->to = work->link == 0 ? work->to : 0;
    work->run = run_start(setup, work->ledger);
}

/* Returns false while the run has to wait for another to end. */
static bool
begin_run(FlowWork *work)
{
    GError *error = NULL;
    work->started_at = clock_wall();
    try_to_begin(work, &error);
    bool is_taken = error_is(error, ERROR_CONFLICT);
    if (is_taken && !work->follows && !work->has_said_waiting)
        log_info("waiting for another run of flow \"%s\" to end", current_name(work));
    work->has_said_waiting = is_taken;
    if (error && work->link == 0)
        work->next_at = clock_wall() + (is_taken ? holder_check : slowest_poll);
    if (is_taken) {
        g_error_free(error);
        work->runs += work->follows && work->link == 0; /* the other's run counts as the first */
    } else if (error) {
        note_failure(work, error);
    }
    return !is_taken || (work->follows && work->link == 0);
}

static void
let_go(FlowWork *work)
{
    g_clear_pointer(&work->ledger, ledger_close);
    g_clear_pointer(&work->flow, bound_flow_free);
}

static Micros
finish_work(FlowWork *work)
{
    flow_listener_stop(&work->listener);
    LOCKED(&work->lock);
    work->is_done = true;
    ops_notify(work->ops);
    return NEVER;
}

static Micros
next_link(FlowWork *work)
{
    let_go(work);
    bool is_stopped = cancel_fired(work->ops->stop);
    if (is_stopped && !work->follows && !work->failure)
        error_set(&work->failure, ERROR_CANCELLED,
                  "stopped before it had caught up; the next run goes on from here");
    if (++work->link < work->chain->len && !is_stopped)
        return clock_monotonic();
    g_ptr_array_set_size(work->chain, 1);
    work->link = 0;
    return work->follows && !work->failure && !is_stopped ? clock_monotonic() : finish_work(work);
}

static Micros
step(void *state)
{
    FlowWork *work = state;
    if (work->is_done)
        return NEVER;
    if (!work->run && !cancel_fired(work->ops->stop)) {
        /* The wall clock may be set meanwhile, so a long wait is taken in pieces. */
        Micros wait =
            work->follows && work->link == 0 && !take_news(work) ? work->next_at - clock_wall() : 0;
        if (wait > 0)
            return clock_monotonic() + MIN(wait, MINUTE);
        if (!begin_run(work)) {
            let_go(work);
            return clock_monotonic() + lease_retry;
        }
    }
    if (work->run) {
        Micros due = run_step(work->run);
        pthread_mutex_lock(&work->lock);
        work->shown = *run_counts(work->run);
        pthread_mutex_unlock(&work->lock);
        if (due != NEVER)
            return due;
        end_run(work);
    }
    return next_link(work);
}

static bool
done(Work *base)
{
    FlowWork *work = (FlowWork *)base;
    if (cancel_fired(work->ops->stop))
        task_wake(work->task);
    LOCKED(&work->lock);
    return work->is_done;
}

static void
progress(Work *base, GString *line)
{
    FlowWork *work = (FlowWork *)base;
    LOCKED(&work->lock);
    const RunCounts *counts = &work->shown;
    g_string_append_printf(
        line,
        "%s: %" PRId64 " read, %" PRId64 " delivered, %" PRId64 " skipped, %" PRId64 " failed",
        work->definition->name, counts->read, counts->delivered, counts->skipped, counts->failed);
}

static void
work_free(FlowWork *work)
{
    arena_unref(work->rows.arena);
    g_ptr_array_unref(work->chain);
    g_free(work);
}

static bool
finish(Work *base, Report *report, GError **error)
{
    FlowWork *work = (FlowWork *)base;
    task_remove(work->task);
    Value rows = builder_list(&work->rows);
    for (size_t i = 0; i < rows.size; i++)
        report_row(report, result_columns, rows.items[i]);
    report->attention |= work->attention;
    GError *failure = work->failure;
    work_free(work);
    if (failure)
        g_propagate_error(error, failure);
    return !failure;
}

static bool
read_span(const FlowConfig *config, const RunOptions *options, Micros *from, Micros *to,
          GError **error)
{
    const Window *window = config->source->window;
    if (!options->from && !options->to)
        return true;
    if (!window)
        return fail(error, ERROR_INVALID, "--from and --to need a source with a \"window\"");
    *from = window->earliest;
    *to = clock_wall() / SECOND * SECOND;
    return time_argument("from", options->from, config->zone, from, error)
           && time_argument("to", options->to, config->zone, to, error)
           && (*from < *to || fail(error, ERROR_INVALID, "--from must be before --to"));
}

bool
time_argument(const char *flag, const char *text, GTimeZone *zone, Micros *time, GError **error)
{
    g_autoptr(GError) cause = NULL;
    if (!text || datetime_parse(text_of(text), zone, time, &cause))
        return true;
    return fail(error, ERROR_INVALID, "--%s: %s", flag, cause->message);
}

Work *
flow_start(Ops *ops, const Definition *definition, const RunOptions *options, GError **error)
{
    Micros from = 0;
    Micros to = 0;
    if (!read_span(definition->config, options, &from, &to, error))
        return NULL;
    FlowWork *work = g_new(FlowWork, 1);
    *work = (FlowWork){ { done, progress, finish, reconsider },
                        ops,
                        definition,
                        options->follow,
                        options->is_served,
                        from,
                        to,
                        .chain = g_ptr_array_new_with_free_func(g_free),
                        .rows = { arena_new() },
                        .lock = PTHREAD_MUTEX_INITIALIZER };
    work->listener = (FlowListener){ on_push, work };
    if (work->follows && !flow_listener_update(&work->listener, ops, definition, error)) {
        flow_listener_stop(&work->listener);
        work_free(work);
        return NULL;
    }
    g_ptr_array_add(work->chain, g_strdup(definition->name));
    LOCKED(&work->lock);
    work->task = pool_add(ops->flow_pool, step, work, definition->tenant, NULL);
    return &work->work;
}
