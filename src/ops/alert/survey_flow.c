/* What is wrong with a flow, by its ledger. One that is well costs a tally and two small reads. */
#include "flow/plan.h"
#include "ops/alert/survey.h"
#include "ops/catalog.h"
#include "ops/flow.h"

enum { RECORDS_AT_ONCE = 500 };

typedef struct {
    Survey *survey;
    DocumentKey key;
    Subject subject;
    Ledger *ledger;
    const int64_t *counts; /* by status */
    Arena *scratch;
} Look;

static const char *
command(const Look *look, const char *verb, const char *options)
{
    bool is_default = g_str_equal(look->key.tenant, DEFAULT_TENANT);
    return arena_printf(look->scratch, "tenon %s %s%s%s%s", verb, look->key.name, options,
                        is_default ? "" : " --tenant ", is_default ? "" : look->key.tenant);
}

static Causes
causes_of(const Look *look, RecordStatus status)
{
    Causes causes = { look->survey->arena };
    RecordQuery query = { BY_STATUS, status, .limit = RECORDS_AT_ONCE };
    for (bool goes_on = true; goes_on;) {
        g_autoptr(Arena) arena = arena_new();
        Records records = ledger_records(look->ledger, arena, query);
        for (size_t i = 0; i < records.count && goes_on; i++) {
            const Record *record = &records.items[i];
            query.after = record->seq;
            goes_on = causes_add(&causes, record_problem(record).data ?: "no reason was given",
                                 record->number.data ?: record->id.data);
        }
        goes_on &= records.count == RECORDS_AT_ONCE;
    }
    return causes;
}

/* `symptom.summary` is what is said of the records of that status, if there are any. */
static void
note_records(const Look *look, RecordStatus status, Symptom symptom)
{
    Arena *arena = look->scratch;
    symptom.count = look->counts[status];
    if (symptom.count == 0 || !alert_wants(look->survey->config, symptom.when))
        return;
    const char *name = record_status_names[shown_status(status)];
    symptom.topic = "records";
    symptom.summary =
        arena_printf(arena, "%s %s", counted(arena, symptom.count, "record"), symptom.summary);
    symptom.causes = causes_of(look, status);
    symptom.command =
        command(look, "records", arena_printf(arena, " --status %s --by-error", name));
    survey_note(look->survey, &look->subject, symptom);
}

/* Has a seq of 0 when there is none. */
static Record
oldest(const Look *look, RecordStatus status)
{
    Records found = { 0 };
    if (look->counts[status] > 0)
        found = ledger_records(look->ledger, look->scratch,
                               (RecordQuery){ BY_STATUS, status, .limit = 1 });
    return found.count ? found.items[0] : (Record){ 0 };
}

static void
note_waiting(const Look *look)
{
    const AlertConfig *config = look->survey->config;
    note_records(look, RECORD_WAITING,
                 (Symptom){ WHEN_STALLED, .summary = "waiting for a look-up",
                            .patience = config->stalled_after,
                            .mark = oldest(look, RECORD_WAITING).seq });

    int64_t count = look->counts[RECORD_AWAIT] + look->counts[RECORD_QUEUE];
    if (count == 0)
        return;
    Arena *arena = look->scratch;
    Record first = oldest(look, look->counts[RECORD_AWAIT] ? RECORD_AWAIT : RECORD_QUEUE);
    const char *records = counted(arena, count, "record");
    Symptom symptom = { WHEN_STALLED,
                        "backlog",
                        arena_printf(arena, "%s waiting, and none has gone for over %s", records,
                                     rough_duration(arena, config->stalled_after)),
                        count,
                        .command = command(look, "status", ""),
                        .patience = config->stalled_after,
                        .mark = ledger_tally(look->ledger)->last_record - count };
    survey_note(look->survey, &look->subject, symptom);

    /* An old record that has changed, or is retried, is only passing through. */
    Micros age = clock_wall() - first.created_at;
    if (age > config->lag_after)
        survey_note(look->survey, &look->subject,
                    (Symptom){ WHEN_LAG, "backlog",
                               arena_printf(arena, "%s waiting, the oldest read %s ago", records,
                                            rough_duration(arena, age)),
                               count, .command = symptom.command, .patience = config->lag_after });
}

/* A window is behind by what has passed since the run that should have moved it on. */
static void
note_window(const Look *look, Micros read_until)
{
    Survey *survey = look->survey;
    Micros now = clock_wall();
    if (!read_until || now - read_until <= survey->config->lag_after)
        return;
    g_autoptr(Definition) flow = catalog_get(survey->ops, look->key, NULL);
    const FlowConfig *config = flow ? flow->config : NULL;
    if (!config || !config->source->window)
        return;
    Micros ran_at = read_until + config->source->window->delay;
    Micros due =
        config->cron ? cron_next(config->cron, ran_at, config->zone) : ran_at + config->interval;
    if (now - due > survey->config->lag_after)
        survey_note(survey, &look->subject,
                    (Symptom){ WHEN_LAG, "window",
                               arena_printf(look->scratch, "its source has been read up to %s ago",
                                            rough_duration(look->scratch, now - read_until)),
                               .command = command(look, "status", "") });
}

static bool
look_at_ledger(Look *look, GError **error)
{
    Ops *ops = look->survey->ops;
    bool paused = false;
    g_autoptr(Ledger) ledger = look->ledger =
        ledger_open(ops->store, look->key.tenant, look->key.name, LEDGER_READ, error);
    if (!ledger || !flow_is_paused(ops, look->key.tenant, look->key.name, &paused, error))
        return false;
    ledger_begin(ledger);
    look->counts = ledger_tally(ledger)->by_status;
    note_records(look, RECORD_ERROR, (Symptom){ WHEN_ERROR, .summary = "failed" });
    note_records(look, RECORD_UNKNOWN,
                 (Symptom){ WHEN_UNKNOWN, .summary = "may or may not have arrived" });
    note_records(look, RECORD_CHANGED,
                 (Symptom){ WHEN_CHANGED, .summary = "changed after delivery" });
    if (paused)
        return ledger_commit(ledger, error);

    const char *failure =
        value_as_text(value_get(flow_last_run(ledger, look->scratch), "problem")).data;
    if (failure)
        survey_note_failure(look->survey, &look->subject, "the last run failed", failure,
                            command(look, "logs", ""));
    note_waiting(look);
    Micros read_until = plan_read_until(ledger);
    if (!ledger_commit(ledger, error))
        return false;
    note_window(look, read_until);
    return true;
}

void
survey_flow(Survey *survey, DocumentKey key)
{
    g_autoptr(Arena) scratch = arena_new();
    const char *scope = arena_printf(survey->arena, "flow %s/%s", key.tenant, key.name);
    Look look = {
        survey, key, { "flow", key.name, key.tenant, .scope = scope }, .scratch = scratch
    };
    g_autoptr(GError) error = NULL;
    survey_note_look(survey, scope, look_at_ledger(&look, &error));
    if (error)
        survey_note_failure(survey, &look.subject, "its records cannot be read",
                            survey_cause_of(survey, error), command(&look, "status", ""));
}
