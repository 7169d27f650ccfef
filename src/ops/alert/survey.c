#include "ops/alert/survey.h"

#include "ops/catalog.h"
#include "ops/selection.h"

#include <inttypes.h>

enum { MOST_COUNTED = 2000, MOST_CAUSES = 20, CAUSE_CHARACTERS = 300, EXAMPLE_CHARACTERS = 80 };

typedef struct {
    const char *pattern, *text, *example;
    int64_t count;
} Tallied;

bool
causes_add(Causes *causes, const char *text, const char *example)
{
    Arena *arena = causes->arena;
    if (!causes->all)
        causes->all = arena_adopt(arena, g_ptr_array_new(), (GDestroyNotify)g_ptr_array_unref);
    g_autofree char *pattern = cause_of("", text);
    Tallied *found = NULL;
    for (guint i = 0; i < causes->all->len && !found; i++) {
        if (g_str_equal(((Tallied *)causes->all->pdata[i])->pattern, pattern))
            found = causes->all->pdata[i];
    }
    if (!found && causes->all->len < MOST_CAUSES) {
        found = arena_array(arena, Tallied, 1);
        *found =
            (Tallied){ arena_strdup(arena, pattern),
                       text_excerpt(arena, text_of(text), CAUSE_CHARACTERS),
                       example ? text_excerpt(arena, text_of(example), EXAMPLE_CHARACTERS) : NULL };
        g_ptr_array_add(causes->all, found);
    }
    if (found)
        found->count++;
    return ++causes->counted < MOST_COUNTED;
}

static int
compare_counts(gconstpointer a, gconstpointer b)
{
    return (int)((*(Tallied *const *)b)->count - (*(Tallied *const *)a)->count);
}

/* The commonest first. */
static Value
causes_value(const Causes *causes)
{
    Arena *arena = causes->arena;
    Builder list = { arena };
    if (causes->all)
        g_ptr_array_sort(causes->all, compare_counts);
    for (guint i = 0; causes->all && i < causes->all->len; i++) {
        const Tallied *cause = causes->all->pdata[i];
        builder_add(&list, value_object_of(arena, MEMBER("text", value_string(cause->text)),
                                           MEMBER("count", value_integer(arena, cause->count)),
                                           MEMBER("example", value_string(cause->example))));
    }
    return builder_list(&list);
}

Survey
survey_new(Ops *ops, const Definition *alert)
{
    return (Survey){ ops,
                     alert,
                     alert->config,
                     arena_new(),
                     g_ptr_array_new(),
                     g_hash_table_new(g_str_hash, g_str_equal) };
}

void
survey_clear(Survey *survey)
{
    g_ptr_array_unref(survey->findings);
    g_hash_table_unref(survey->scopes);
    arena_unref(survey->arena);
}

void
survey_note(Survey *survey, const Subject *subject, Symptom symptom)
{
    if (!alert_wants(survey->config, symptom.when))
        return;
    Arena *arena = symptom.causes.arena = survey->arena;
    if (symptom.cause)
        causes_add(&symptom.causes, symptom.cause, NULL);
    const char *when = condition_names[symptom.when];
    Finding *finding = arena_array(arena, Finding, 1);
    *finding = (Finding){
        arena_printf(arena, "%s %s %s %s", subject->scope, subject->instance ?: "", when,
                     symptom.topic),
        subject->scope,
        value_copy(arena, value_object_of(arena, MEMBER("when", value_string(when)),
                                          MEMBER("kind", value_string(subject->kind)),
                                          MEMBER("name", value_string(subject->name)),
                                          MEMBER("tenant", value_string(subject->tenant)),
                                          MEMBER("instance", value_string(subject->instance)),
                                          MEMBER("summary", value_string(symptom.summary)),
                                          MEMBER("count", value_integer(arena, symptom.count)),
                                          MEMBER("causes", causes_value(&symptom.causes)),
                                          MEMBER("command", value_string(symptom.command)))),
        symptom.patience,
        symptom.mark,
    };
    g_ptr_array_add(survey->findings, finding);
}

void
survey_note_failure(Survey *survey, const Subject *subject, const char *summary, const char *cause,
                    const char *command)
{
    Symptom symptom = { WHEN_ERROR, "failure", summary, .cause = cause, .command = command };
    survey_note(survey, subject, symptom);
    symptom.when = WHEN_STALLED;
    symptom.patience = survey->config->stalled_after;
    symptom.summary = arena_printf(survey->arena, "it has been failing for over %s",
                                   rough_duration(survey->arena, symptom.patience));
    survey_note(survey, subject, symptom);
}

const char *
survey_cause_of(Survey *survey, GError *error)
{
    redact_error(redactor_global(), error);
    return alert_sees_all(survey->alert) ? error->message : NULL;
}

void
survey_note_look(Survey *survey, const char *scope, bool has_succeeded)
{
    g_hash_table_insert(survey->scopes, (char *)scope, GINT_TO_POINTER(has_succeeded));
}

bool
survey_covers(const Survey *survey, const char *scope)
{
    void *has_succeeded = NULL;
    return g_hash_table_lookup_extended(survey->scopes, scope, NULL, &has_succeeded)
               ? has_succeeded != NULL
               : survey->is_whole;
}

static void
look_at(Survey *survey, DocumentKey key)
{
    if (!alert_covers(survey->alert, key))
        return;
    if (g_str_equal(key.kind, flow_kind.type.key))
        survey_flow(survey, key);
    else if (g_str_equal(key.kind, sync_kind.type.key))
        survey_sync(survey, key);
}

static bool
survey_applied(Survey *survey, const Kind *kind, const char *tenant, GError **error)
{
    g_autoptr(Arena) arena = arena_new();
    Document *documents = NULL;
    size_t count = 0;
    if (!store_list(survey->ops->store, arena, (DocumentKey){ tenant, kind->type.key }, &documents,
                    &count, error))
        return false;
    for (size_t i = 0; i < count && !cancel_fired(survey->ops->stop); i++)
        look_at(survey, documents[i].key);
    return true;
}

bool
survey_take(Survey *survey, const GPtrArray *definitions, GError **error)
{
    survey->is_whole = !definitions;
    for (guint i = 0; definitions && i < definitions->len; i++)
        look_at(survey, catalog_key(definitions->pdata[i]));
    const char *tenant = alert_sees_all(survey->alert) ? NULL : survey->alert->tenant;
    return (definitions
            || (survey_applied(survey, &flow_kind, tenant, error)
                && survey_applied(survey, &sync_kind, "", error)))
           && (!cancel_fired(survey->ops->stop) || fail(error, ERROR_CANCELLED, "stopped"));
}

const char *
counted(Arena *arena, int64_t count, const char *noun)
{
    return arena_printf(arena, "%" PRId64 " %s%s", count, noun, count == 1 ? "" : "s");
}

const char *
rough_duration(Arena *arena, Micros duration)
{
    Micros unit = duration >= 2 * HOUR ? HOUR : duration >= 2 * MINUTE ? MINUTE : SECOND;
    return arena_printf(arena, "%" PRId64 " %s", duration / unit,
                        unit == HOUR     ? "h"
                        : unit == MINUTE ? "min"
                                         : "s");
}
