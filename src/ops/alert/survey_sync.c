/* What is wrong with a sync: by its status on the master and, for the reasons of dead letters, by
 * the instance's own database. A tenant's alert learns only of that tenant's instances, and none of
 * the words of a failure, which may name the operator's servers. */
#include "ops/alert/survey.h"
#include "ops/catalog.h"
#include "ops/sync_parts.h"

typedef struct {
    Report report;
    Builder rows;
} Rows;

static bool
keep_row(Report *report, const Column *columns G_GNUC_UNUSED, Value row)
{
    Builder *rows = &((Rows *)report)->rows;
    builder_add(rows, value_copy(rows->arena, row));
    return true;
}

static const char *
text_in(Value row, const char *key)
{
    return value_as_text(value_get(row, key)).data;
}

static Micros
duration_in(Value row, const char *key)
{
    const char *seconds = text_in(row, key);
    return seconds ? (Micros)(g_ascii_strtod(seconds, NULL) * SECOND) : NEVER;
}

static Subject
parked_subject(Survey *survey, const char *sync, const InstanceConfig *instance)
{
    return (Subject){ "sync", sync, instance->tenant, instance->id,
                      arena_printf(survey->arena, "parked %s/%s", sync, instance->id) };
}

static void
note_parked(Survey *survey, const Subject *subject, ParkedCounts counts, Causes causes)
{
    Arena *arena = survey->arena;
    const char *command =
        arena_printf(arena, "tenon sync parked %s --instance %s", subject->name, subject->instance);
    survey_note_look(survey, subject->scope, true);
    if (counts.dead > 0)
        survey_note(survey, subject,
                    (Symptom){ WHEN_DEAD_LETTER, "dead",
                               arena_printf(arena, "%s refused by the tenant's database",
                                            counted(arena, counts.dead, "row")),
                               counts.dead, .causes = causes, .command = command });
    if (counts.held > 0)
        survey_note(survey, subject,
                    (Symptom){ WHEN_DEAD_LETTER, "held",
                               arena_printf(arena, "%s waiting for approval",
                                            counted(arena, counts.held, "deletion")),
                               counts.held, .command = command });
}

/* Dead letters are listed first. */
static bool
count_reason(void *user, const ParkedRow *row)
{
    g_autofree char *example = row->table ? g_strjoin(" ", row->table, row->key, NULL) : NULL;
    return g_str_equal(row->status, "dead") && causes_add(user, row->reason ?: "", example);
}

bool
survey_parked(Survey *survey, const char *sync, const InstanceConfig *instance, Postgres *tenant,
              GError **error)
{
    ParkedCounts counts;
    Causes causes = { survey->arena };
    if (!parked_count(tenant, sync, &counts, error)
        || (counts.dead
            && !parked_list(tenant, (ParkedFilter){ sync }, count_reason, &causes, error)))
        return false;
    Subject subject = parked_subject(survey, sync, instance);
    note_parked(survey, &subject, counts, causes);
    return true;
}

static bool
visit_parked(const SyncTarget *target, const InstanceConfig *instance, Postgres *tenant,
             void *survey, GError **error)
{
    return survey_parked(survey, target->config->name, instance, tenant, error);
}

/* The counts on the master are as old as the publisher's last word, and the instance's database may
 * be out of this process's reach. */
static void
look_at_parked(Survey *survey, const SyncTarget *target, Value row, bool is_publishing)
{
    ParkedCounts counts = { .dead = value_get_integer(row, "dead", 0),
                            .held = value_get_integer(row, "held", 0) };
    bool must_ask = counts.dead > 0 || !is_publishing;
    if (alert_wants(survey->config, WHEN_DEAD_LETTER) && must_ask
        && sync_target_each(target, visit_parked, survey, NULL))
        return;
    Subject subject = parked_subject(survey, target->config->name, target->only);
    note_parked(survey, &subject, counts, (Causes){ 0 });
}

static void
look_at_instance(Survey *survey, const Subject *subject, Value row, bool is_publishing,
                 const char *command)
{
    Arena *arena = survey->arena;
    const AlertConfig *config = survey->config;
    const char *failure = text_in(row, "error");
    if (failure)
        survey_note_failure(survey, subject, "its changes cannot be applied",
                            alert_sees_all(survey->alert) ? failure : NULL, command);

    int64_t events = value_get_integer(row, "lag_events", 0);
    Micros lag = events > 0 ? duration_in(row, "lag_seconds") : 0;
    const char *changes = counted(arena, events, "change");
    if (lag > config->lag_after)
        survey_note(survey, subject,
                    (Symptom){ WHEN_LAG, "changes",
                               arena_printf(arena, "%s behind", rough_duration(arena, lag)), events,
                               .command = command });
    bool is_silent = !is_publishing || duration_in(row, "heard_seconds") > config->stalled_after;
    if (lag > config->stalled_after && is_silent && !failure)
        survey_note(
            survey, subject,
            (Symptom){
                WHEN_STALLED, "changes",
                arena_printf(arena, "%s waiting for %s", changes, rough_duration(arena, lag)),
                events,
                is_publishing ? "its receiver is not heard from" : "no publisher is running",
                .command = command });
}

void
survey_sync(Survey *survey, DocumentKey key)
{
    Arena *arena = survey->arena;
    const char *tenant_id = NULL;
    g_autoptr(Definition) sync = catalog_get(survey->ops, key, NULL);
    g_auto(SyncTarget) target = { 0 };
    if (!sync || !alert_tenant_id(survey->ops->store, arena, survey->alert, &tenant_id, NULL)
        || !sync_target_open(survey->ops, sync, NULL, &target, NULL)) {
        survey->is_whole = false;
        return;
    }
    g_autoptr(GHashTable) instances = g_hash_table_new(g_str_hash, g_str_equal);
    for (size_t i = 0; i < target.config->instances.count; i++) {
        const InstanceConfig *instance = config_instance(target.config, i);
        if (tenant_id && !g_str_equal(instance->tenant, tenant_id))
            continue;
        g_hash_table_insert(instances, (char *)instance->id, (void *)instance);
        survey_note_look(survey, parked_subject(survey, sync->name, instance).scope, false);
    }
    if (tenant_id && g_hash_table_size(instances) == 0)
        return;

    Subject whole = { "sync", sync->name, .scope = arena_printf(arena, "sync %s", sync->name) };
    const char *command = arena_printf(arena, "tenon status %s", sync->name);
    Rows status = { { keep_row }, { target.scope.arena } };
    g_autoptr(GError) error = NULL;
    survey_note_look(survey, whole.scope, sync_status(survey->ops, sync, &status.report, &error));
    Value rows = builder_list(&status.rows);
    const char *failure = error ? survey_cause_of(survey, error) : text_in(rows.items[0], "error");
    if (error || failure)
        survey_note_failure(survey, &whole, "its changes cannot be published",
                            tenant_id ? NULL : failure, command);

    for (size_t i = 1; i < rows.size; i++) {
        bool is_publishing = g_str_equal(text_in(rows.items[0], "publisher"), "running");
        target.only = g_hash_table_lookup(instances, text_in(rows.items[i], "instance"));
        if (!target.only)
            continue;
        Subject subject = { "sync", sync->name, target.only->tenant, target.only->id, whole.scope };
        look_at_instance(survey, &subject, rows.items[i], is_publishing, command);
        look_at_parked(survey, &target, rows.items[i], is_publishing);
    }
}
