/* How a flow stands, and whether its schedule is paused. */

#include "flow/plan.h"
#include "ops/catalog.h"
#include "ops/definitions.h"
#include "ops/flow.h"
#include "ops/flow_turn.h"

enum { LOG_ENTRIES_SEARCHED = 200 };

static DocumentKey
pause_key(const char *tenant, const char *name)
{
    return (DocumentKey){ tenant, "pause", name };
}

bool
flow_is_paused(Ops *ops, const char *tenant, const char *name, bool *paused, GError **error)
{
    g_autoptr(Arena) arena = arena_new();
    Document mark;
    if (!store_get(ops->store, arena, pause_key(tenant, name), LATEST_VERSION, &mark, error))
        return false;
    *paused = mark.version > 0;
    return true;
}

static const Column pause_columns[] = {
    { "FLOW", "name" }, { "TENANT", "tenant" }, { "PAUSED", "paused" }, { 0 }
};

static void
report_pause(Report *report, const Definition *flow, bool paused)
{
    g_autoptr(Arena) arena = arena_new();
    report_row(
        report, pause_columns,
        value_object_of(arena, DEFINITION_MEMBERS(flow), MEMBER("paused", value_bool(paused))));
}

bool
ops_pause(Ops *ops, const char *name, bool paused, Report *report, GError **error)
{
    g_autoptr(GPtrArray) flows = catalog_list(ops, &flow_kind.type, name, error);
    for (guint i = 0; flows && i < flows->len; i++) {
        const Definition *flow = flows->pdata[i];
        DocumentKey key = pause_key(flow->tenant, flow->name);
        bool was_paused = false;
        if (!flow_is_paused(ops, flow->tenant, flow->name, &was_paused, error)
            || (paused && !was_paused
                && !store_put(ops->store, key, 0, TEXT(""), DROP_HISTORY, error))
            || (!paused && !store_delete(ops->store, key, error)))
            return false;
        report_pause(report, flow, paused);
    }
    return flows != NULL;
}

bool
ops_trigger(Ops *ops, const char *name, Report *report, GError **error)
{
    g_autoptr(GPtrArray) flows = catalog_list(ops, &flow_kind.type, name, error);
    for (guint i = 0; flows && i < flows->len; i++) {
        const Definition *flow = flows->pdata[i];
        bool paused = false;
        if (!flow_is_paused(ops, flow->tenant, flow->name, &paused, error)
            || !turn_ask(ops->store, flow->tenant, flow->name, error))
            return false;
        report_pause(report, flow, paused);
    }
    return flows != NULL;
}

static Value
counts_view(Arena *arena, const Tally *tally)
{
    int64_t shown[RECORD_STATUSES] = { 0 };
    for (RecordStatus status = 0; status < RECORD_STATUSES; status++)
        shown[shown_status(status)] += tally->by_status[status];
    Builder counts = { arena };
    for (size_t status = 0; record_status_names[status]; status++) {
        if (*record_status_names[status])
            builder_put(&counts, text_of(record_status_names[status]),
                        value_integer(arena, shown[status]));
    }
    return builder_object(&counts);
}

Value
flow_last_run(Ledger *ledger, Arena *arena)
{
    Seq last = ledger_last_log(ledger);
    LogEntry entry;
    for (Seq seq = last; seq > MAX(last - LOG_ENTRIES_SEARCHED, 0)
                         && ledger_log_after(ledger, arena, ANY_STATUS, seq - 1, &entry);
         seq--) {
        Value content = stored_json(arena, entry.content, VALUE_NONE);
        if (value_get(content, "run").kind)
            return value_with(arena, content, TEXT("at"), value_seconds(arena, entry.created_at));
    }
    return VALUE_NONE;
}

static void
add_note(GString *notes, int64_t count, const char *what)
{
    if (count > 0)
        g_string_append_printf(notes, "%s%" G_GINT64_FORMAT " %s", notes->len ? "; " : "", count,
                               what);
}

static Value
notes_view(Arena *arena, const Tally *tally, bool paused, Value problem)
{
    g_autoptr(GString) notes = g_string_new(paused ? "paused" : "");
    add_note(notes, tally->by_status[RECORD_UNKNOWN], "UNKNOWN");
    add_note(notes, tally->by_status[RECORD_CHANGED], "CHANGED");
    add_note(notes, tally->by_status[RECORD_WAITING], "wait for a look-up");
    add_note(notes, tally->by_status[RECORD_GATHERED], "wait for their group");
    if (problem.kind == VALUE_TEXT)
        g_string_append_printf(notes, "%sthe last run failed: %s", notes->len ? "; " : "",
                               problem.text);
    return value_string(arena_strdup(arena, notes->str));
}

static const Column status_columns[] = {
    { "FLOW", "name" },
    { "TENANT", "tenant" },
    { "RECORDS", "records" },
    { "AWAIT", "counts.AWAIT" },
    { "FINISHED", "counts.FINISHED" },
    { "CONTINUE", "counts.CONTINUE" },
    { "ERROR", "counts.ERROR" },
    { "READ UP TO", "read_until", SHOW_TIME },
    { "NOTES", "notes", SHOW_WRAPPED },
    { 0 },
};

bool
flow_status(Ops *ops, const Definition *definition, Report *report, GError **error)
{
    bool paused = false;
    g_autoptr(Ledger) ledger =
        ledger_open(ops->store, definition->tenant, definition->name, LEDGER_READ, error);
    if (!ledger || !flow_is_paused(ops, definition->tenant, definition->name, &paused, error))
        return false;

    g_autoptr(Arena) arena = arena_new();
    ledger_begin(ledger);
    Tally tally = *ledger_tally(ledger);
    Micros read_until = plan_read_until(ledger);
    Value run = flow_last_run(ledger, arena);
    if (!ledger_commit(ledger, error))
        return false;

    Value problem = value_get(run, "problem");
    report->attention |= tally_attention(&tally) > 0 || problem.kind;
    report_row(
        report, status_columns,
        value_object_of(
            arena, DEFINITION_MEMBERS(definition),
            MEMBER("version", value_integer(arena, definition->version)),
            MEMBER("paused", value_bool(paused)),
            MEMBER("records", value_integer(arena, tally.last_record)),
            MEMBER("counts", counts_view(arena, &tally)),
            MEMBER("attention", value_integer(arena, tally_attention(&tally))),
            MEMBER("read_until", read_until ? value_seconds(arena, read_until) : value_null()),
            MEMBER("lag_seconds", read_until
                                      ? value_integer(arena, (clock_wall() - read_until) / SECOND)
                                      : value_null()),
            MEMBER("last_run", run.kind ? run : value_null()),
            MEMBER("notes", notes_view(arena, &tally, paused, problem))));
    return true;
}
