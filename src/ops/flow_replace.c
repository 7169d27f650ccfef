/* Guards a flow's records against a new definition that would make them mean something else. */

#include "ops/selection.h"

static bool
has_sent(const Tally *tally)
{
    const int64_t *count = tally->by_status;
    return count[RECORD_FINISHED] || count[RECORD_REPEAT] || count[RECORD_UNKNOWN]
           || count[RECORD_CHANGED] || count[RECORD_QUEUE];
}

bool
flow_move_state(Ops *ops, const Definition *flow, StatePolicy state, bool dry_run, bool *must_ask,
                GError **error)
{
    *must_ask = false;
    if (state == STATE_KEEP || (state == STATE_RESET && dry_run))
        return true;
    g_autoptr(Ledger) ledger = ledger_open(ops->store, flow->tenant, flow->name,
                                           state == STATE_RESET ? LEDGER_RUN : LEDGER_READ, error);
    if (!ledger)
        return false;
    ledger_begin(ledger);
    *must_ask = state == STATE_ASK && has_sent(ledger_tally(ledger));
    if (state == STATE_RESET)
        ledger_erase(ledger);
    return ledger_commit(ledger, error);
}

static bool
require_same(const char *side, const char *before, const char *after, const Definition *next,
             GError **error)
{
    if (g_str_equal(before, after))
        return true;
    error_set(error, ERROR_INVALID,
              "%s:%u: flow \"%s\" has delivered records, and its %s changes from %s to %s",
              next->file, (unsigned)next->tree.line, next->name, side, before, after);
    return error_hint(
        error,
        "add --keep-state to go on from what was delivered, or --reset-state to forget it and send everything again");
}

static bool
keeps_steps(const FlowConfig *current, const FlowConfig *next)
{
    for (const Step *step = current->steps;; step++) {
        const Step *same = flow_step_named(next, step->name);
        if (!same || same->index != step->index)
            return current->steps->is_last && next->steps->is_last;
        if (step->is_last)
            return true;
    }
}

static bool
find_under_way(Arena *arena G_GNUC_UNUSED, Record *record, void *is_found)
{
    RecordStatus status = record->state.status;
    *(bool *)is_found =
        record->state.step > 0 || status == RECORD_QUEUE || status == RECORD_UNKNOWN;
    return !*(bool *)is_found;
}

/* A record remembers its steps by name, so a renamed one would be sent again. */
static bool
require_none_under_way(Ops *ops, const Definition *next, GError **error)
{
    static const char *const statuses[] = { "AWAIT",     "ERROR",   "QUEUE",
                                            "UN_HANDLE", "UNKNOWN", "CHANGED" };
    g_autoptr(Ledger) ledger =
        ledger_open(ops->store, next->tenant, next->name, LEDGER_READ, error);
    if (!ledger)
        return false;
    bool is_found = false;
    ledger_begin(ledger);
    for (size_t i = 0; i < G_N_ELEMENTS(statuses) && !is_found; i++)
        records_each(ledger, (Selection){ .status = statuses[i] }, WITHOUT_CONTENT, find_under_way,
                     &is_found, NULL);
    if (!ledger_commit(ledger, error))
        return false;
    if (!is_found)
        return true;
    error_set(
        error, ERROR_INVALID,
        "%s:%u: flow \"%s\" has records between its steps, and steps are renamed, moved or removed",
        next->file, (unsigned)next->tree.line, next->name);
    return error_hint(
        error,
        "settle those records first; with --keep-state they go through each step whose name they have not passed");
}

bool
flow_replace(Ops *ops, const Definition *current, const Definition *next, StatePolicy state,
             bool dry_run, GError **error)
{
    if (state == STATE_ASK && !keeps_steps(current->config, next->config)
        && !require_none_under_way(ops, next, error))
        return false;
    g_autoptr(Arena) arena = arena_new();
    const char *sources[] = { flow_source_identity(arena, current->config),
                              flow_source_identity(arena, next->config) };
    const char *targets[] = { flow_target_identity(arena, current->config),
                              flow_target_identity(arena, next->config) };
    bool is_same = g_str_equal(sources[0], sources[1]) && g_str_equal(targets[0], targets[1]);
    bool must_ask = false;
    return (is_same && state != STATE_RESET)
           || (flow_move_state(ops, next, state, dry_run, &must_ask, error)
               && (!must_ask
                   || (require_same("source", sources[0], sources[1], next, error)
                       && require_same("target", targets[0], targets[1], next, error))));
}
