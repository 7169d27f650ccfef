/* A user's decisions about records: retry, skip and resolve. */

#include "base/log.h"
#include "flow/doubt.h"
#include "flow/fate.h"
#include "ops/definitions.h"
#include "ops/flow_turn.h"
#include "ops/records.h"

#include <inttypes.h>

typedef enum { RETRY, SKIP, RESOLVE } Action;

typedef struct {
    Action action;
    Selection selection;
    bool resend;
    bool delivered;
    const char *job;

    Ledger *ledger;
    int64_t changed, left;
    GHashTable *slots; /* for RESOLVE: job's seq → Verdicts */
    GError *refusal;
    Builder rows;
} Edit;

static const Column edit_columns[] = {
    { "FLOW", "name" },       { "TENANT", "tenant" },         { "ACTION", "action" },
    { "RECORDS", "records" }, { "LEFT ALONE", "left_alone" }, { 0 },
};

static bool
is_named(const Edit *edit)
{
    return selection_names(&edit->selection);
}

/* A record that was named, or is UNKNOWN by request, is not passed over in silence. */
static bool
leave_alone(Edit *edit, const Record *record)
{
    RecordStatus status = record->state.status;
    edit->left++;
    if (!is_named(edit) && !(edit->selection.status && status == RECORD_UNKNOWN))
        return true;
    static const char *const verbs[] = { "retry", "skip", "resolve" };
    error_set(&edit->refusal, ERROR_INVALID, "cannot %s \"%s\": it is %s", verbs[edit->action],
              record->id.data, record_status_names[shown_status(status)]);
    if (status == RECORD_UNKNOWN)
        error_set_hint(
            &edit->refusal,
            "the target may have it already; look, then `tenon resolve … --as delivered` or `--as not-delivered`");
    else if (edit->action == RESOLVE)
        error_set_hint(&edit->refusal, "only UNKNOWN records are resolved");
    else if (record->state.flags & RECORD_UNFIT && record->state.problem.data)
        error_set_hint(&edit->refusal, "it cannot be sent as it was read: %s",
                       record->state.problem.data);
    else if (edit->action == RETRY && status != RECORD_QUEUE)
        error_set_hint(&edit->refusal, "--resend sends a delivered record again");
    return false;
}

static void
mark_slot(Edit *edit, const RecordState *state)
{
    void *job = GSIZE_TO_POINTER(state->target_job);
    GArray *verdicts = g_hash_table_lookup(edit->slots, job);
    if (!verdicts)
        g_hash_table_insert(edit->slots, job, verdicts = g_array_new(false, true, sizeof(Verdict)));
    g_array_set_size(verdicts, MAX(verdicts->len, (guint)state->slot + 1));
    g_array_index(verdicts, Verdict, state->slot).kind =
        edit->delivered ? VERDICT_ACCEPTED : VERDICT_REJECTED;
}

static bool
edit_record(Arena *arena G_GNUC_UNUSED, Record *record, void *user)
{
    Edit *edit = user;
    if (edit->action == RESOLVE) {
        if (record->state.status != RECORD_UNKNOWN)
            return leave_alone(edit, record);
        mark_slot(edit, &record->state);
        return true;
    }
    RecordState to = record->state;
    if (edit->action == RETRY && to.status == RECORD_AWAIT && !edit->resend)
        return true;
    if (!(edit->action == RETRY ? fate_retry(&to, edit->resend) : fate_skip(&to)))
        return leave_alone(edit, record);
    ledger_move(edit->ledger, record, to);
    edit->changed++;
    return true;
}

static bool
mark_job(Edit *edit, Arena *arena, GError **error)
{
    Job job;
    if (!ledger_job(edit->ledger, arena, TARGET_JOB,
                    ledger_seq_of(edit->ledger, IN_TJOB, edit->job), JOB_BRIEF, &job))
        return fail(error, ERROR_NOT_FOUND, "there is no target job \"%s\"", edit->job);
    Records records = doubt_records(edit->ledger, arena, &job);
    for (size_t i = 0; i < records.count; i++)
        mark_slot(edit, &records.items[i].state);
    return records.count > 0
           || fail(error, ERROR_INVALID, "job %s has no UNKNOWN records", edit->job);
}

static void
settle_marked(Edit *edit, const FlowConfig *config)
{
    GHashTableIter jobs;
    void *seq = NULL;
    GArray *verdicts = NULL;
    for (g_hash_table_iter_init(&jobs, edit->slots);
         g_hash_table_iter_next(&jobs, &seq, (void **)&verdicts);) {
        g_autoptr(Arena) arena = arena_new();
        Job job;
        if (ledger_job(edit->ledger, arena, TARGET_JOB, (Seq)GPOINTER_TO_SIZE(seq), JOB_BRIEF,
                       &job))
            edit->changed +=
                (int64_t)doubt_settle(edit->ledger, config, &job, (Verdict *)verdicts->data,
                                      verdicts->len, "user", INT64_MAX);
    }
}

static bool
edit_flow(const OpenFlow *flow, void *user, GError **error)
{
    Edit *edit = user;
    Arena *arena = edit->rows.arena;
    g_autoptr(GHashTable) slots =
        g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref);
    edit->slots = slots;
    edit->ledger = flow->ledger;
    edit->changed = edit->left = 0;
    if (edit->job ? !mark_job(edit, arena, error)
                  : !records_each(flow->ledger, edit->selection, WITHOUT_CONTENT, edit_record, edit,
                                  error))
        return false;
    if (edit->refusal) {
        g_propagate_error(error, g_steal_pointer(&edit->refusal));
        return false;
    }
    settle_marked(edit, flow->config);

    const char *action = edit->action == RETRY  ? "retried"
                         : edit->action == SKIP ? "skipped"
                         : edit->delivered      ? "resolved as delivered"
                                                : "resolved as not delivered";
    if (edit->changed > 0)
        ledger_log(flow->ledger, LOG_NOTICE,
                   text_of(arena_printf(arena, "%" PRId64 " record%s %s by a user", edit->changed,
                                        edit->changed == 1 ? "" : "s", action)),
                   (Text){ 0 });
    builder_add(
        &edit->rows,
        value_copy(arena, value_object_of(arena, DEFINITION_MEMBERS(flow->definition),
                                          MEMBER("action", value_string(action)),
                                          MEMBER("records", value_integer(arena, edit->changed)),
                                          MEMBER("left_alone", value_integer(arena, edit->left)))));
    return true;
}

static bool
run_edit(Ops *ops, const char *flow, Edit *edit, Report *report, GError **error)
{
    const Selection *selection = &edit->selection;
    bool selects = is_named(edit) || selection->status || selection->search || selection->find
                   || selection->cause;
    if (selects == (edit->job != NULL))
        return fail(error, ERROR_INVALID, "say which records: by ID, with --status or --search%s",
                    edit->action == RESOLVE ? ", or else with --job" : "");
    g_autoptr(Arena) arena = arena_new();
    edit->rows.arena = arena;
    if (!flows_each(ops, flow, LEDGER_EDIT, edit_flow, edit, error))
        return false;

    Value rows = builder_list(&edit->rows);
    for (size_t i = 0; i < rows.size; i++) {
        Value row = rows.items[i];
        report_row(report, edit_columns, row);
        if (value_get_integer(row, "records", 0) > 0
            && !turn_ask(ops->store, value_get(row, "tenant").text, value_get(row, "name").text,
                         error))
            return false;
    }
    if (edit->changed > 0 && edit->action != SKIP && !edit->delivered)
        log_info("the flow's next run sends them");
    return true;
}

bool
ops_retry(Ops *ops, const char *flow, Selection selection, bool resend, Report *report,
          GError **error)
{
    return run_edit(ops, flow, &(Edit){ RETRY, selection, .resend = resend }, report, error);
}

bool
ops_skip(Ops *ops, const char *flow, Selection selection, Report *report, GError **error)
{
    return run_edit(ops, flow, &(Edit){ SKIP, selection }, report, error);
}

bool
ops_resolve(Ops *ops, const char *flow, Selection selection, const char *job, bool delivered,
            Report *report, GError **error)
{
    return run_edit(ops, flow, &(Edit){ RESOLVE, selection, .delivered = delivered, .job = job },
                    report, error);
}
