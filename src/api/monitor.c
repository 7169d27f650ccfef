#include "api/monitor.h"

#include "api/failure.h"
#include "api/series.h"
#include "api/server_parts.h"
#include "base/lock.h"
#include "base/thread.h"
#include "ops/catalog.h"
#include "ops/definitions.h"
#include "ops/flow.h"
#include "ops/service.h"

#include <poll.h>
#include <sys/eventfd.h>

/* With many definitions, sampling slows down to this part of one core: 1/200 while nobody looks,
 * and 1/20 while someone does. */
enum { IDLE_SHARE = 200, WATCHED_SHARE = 20 };

static const Micros usual_interval = 5 * SECOND;
static const Micros watched_interval = SECOND;

/* How long a reader waits for a sample that it has asked for. */
static const Micros reader_patience = 250 * MILLISECOND;

typedef struct {
    const char *owner; /* the tenant of its definition, or "" */
    Value row;
} Observation;

typedef struct {
    Series series;
    char *owner, *name;
} Subject;

typedef struct {
    Report report;
    const Kind *kind;
    Ops ops;
    pthread_t thread;
    Arena *next_arena; /* the sample being taken */
    GArray *next;
    const char *owner;

    pthread_mutex_t lock; /* for the rest */
    pthread_cond_t sampled;
    Arena *arena;
    GArray *observations;
    GHashTable *subjects;        /* by owner, name and instance */
    Micros since, until;         /* the first sample and the latest, on the wall clock */
    Micros began_at, changed_at; /* the latest sample, and the latest change that it was told of */
    Micros cost;
} Sampler;

struct Monitor {
    GPtrArray *samplers;
};

static bool
take_row(Report *report, const Column *columns G_GNUC_UNUSED, Value row)
{
    Sampler *sampler = (Sampler *)report;
    Arena *arena = sampler->next_arena;
    row = value_with(arena, value_copy(arena, row), TEXT("sampled_at"),
                     value_seconds(arena, clock_wall()));
    g_array_append_vals(sampler->next, &(Observation){ sampler->owner, row }, 1);
    return true;
}

/* Its first row tells why it cannot be read, or why it does not run. */
static void
observe(Sampler *sampler, const Document *document)
{
    Arena *arena = sampler->next_arena;
    DocumentKey key = document->key;
    guint first = sampler->next->len;
    sampler->owner = arena_strdup(arena, key.tenant);
    sampler->ops.tenant = *key.tenant ? sampler->owner : NULL;
    g_autoptr(GError) error = NULL;
    g_autoptr(Definition) definition = catalog_decode(&sampler->ops, document, &error);
    if (definition)
        sampler->kind->status(&sampler->ops, definition, &sampler->report, &error);

    g_autofree char *problem = error ? NULL : service_problem(sampler->ops.service, key);
    if (problem)
        error_set(&error, ERROR_FAILED, "%s", problem);
    if (!error)
        return;
    if (sampler->next->len == first)
        take_row(&sampler->report, NULL,
                 value_object_of(arena, MEMBER("kind", value_string(key.kind)),
                                 MEMBER("name", value_string(key.name)),
                                 MEMBER("tenant", value_string(sampler->ops.tenant))));
    Value *row = &g_array_index(sampler->next, Observation, first).row;
    *row = value_with(arena, *row, TEXT("error"), value_get(failure_view(arena, error), "message"));
}

static double
number_at(Value row, const char *key)
{
    Value number = value_get(row, key);
    return number.kind == VALUE_NUMBER ? g_ascii_strtod(number.text, NULL) : 0;
}

/* False for a row that has no counts. */
static bool
measure(Value row, Sample *sample)
{
    Value counts = value_get(row, "counts");
    double applied = number_at(row, "applied_events");
    sample->measures[MEASURE_READ] =
        counts.kind ? number_at(row, "records") : applied + number_at(row, "lag_events");
    sample->measures[MEASURE_DELIVERED] =
        number_at(counts, "FINISHED") + number_at(counts, "REPEAT") + applied;
    sample->measures[MEASURE_ERRORS] =
        number_at(row, "attention") + number_at(row, "dead") + number_at(row, "held");
    sample->measures[MEASURE_LAG] = number_at(row, "lag_seconds");
    return counts.kind || value_get(row, "instance").kind;
}

static void
subject_free(void *data)
{
    Subject *subject = data;
    series_clear(&subject->series);
    g_free(subject->owner);
    g_free(subject->name);
    g_free(subject);
}

static void
add_to_series(Sampler *sampler, const Observation *seen, Micros previous)
{
    Sample sample = { sampler->until };
    if (!measure(seen->row, &sample))
        return;
    const char *name = value_get(seen->row, "name").text;
    g_autofree char *key = g_strjoin(" ", seen->owner, name,
                                     value_as_text(value_get(seen->row, "instance")).data, NULL);
    Subject *subject = g_hash_table_lookup(sampler->subjects, key);
    if (!subject) {
        subject = g_new(Subject, 1);
        /* A flow that has come since the last sample has done all that it shows since then. */
        bool is_new =
            sampler->kind == &flow_kind && value_get_integer(seen->row, "version", 0) == 1;
        *subject = (Subject){ { .last.at = is_new ? previous : 0 },
                              g_strdup(seen->owner),
                              g_strdup(name) };
        g_hash_table_insert(sampler->subjects, g_steal_pointer(&key), subject);
    }
    series_add(&subject->series, sample);
}

static gboolean
is_long_gone(void *key G_GNUC_UNUSED, void *subject, void *unused G_GNUC_UNUSED)
{
    return ((Subject *)subject)->series.last.at < clock_wall() - DAY;
}

static Micros
thread_time(void)
{
    struct timespec used;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
    return used.tv_sec * SECOND + used.tv_nsec / 1000;
}

/* While the store cannot be read, the last sample stands, and shows its age. */
static void
take_sample(Sampler *sampler)
{
    Micros began_at = clock_monotonic();
    Micros used = thread_time();
    g_autoptr(Arena) scratch = arena_new();
    Document *documents = NULL;
    size_t count = 0;
    if (!store_list(sampler->ops.store, scratch, (DocumentKey){ .kind = sampler->kind->type.key },
                    &documents, &count, NULL))
        return;
    sampler->next_arena = arena_new();
    sampler->next = arena_adopt(sampler->next_arena, g_array_new(false, false, sizeof(Observation)),
                                (GDestroyNotify)g_array_unref);
    for (size_t i = 0; i < count && !cancel_fired(sampler->ops.stop); i++)
        observe(sampler, &documents[i]);

    LOCKED(&sampler->lock);
    arena_unref(sampler->arena);
    sampler->arena = sampler->next_arena;
    sampler->observations = sampler->next;
    Micros previous = sampler->until;
    sampler->until = clock_wall();
    sampler->since = previous ? sampler->since : sampler->until;
    for (guint i = 0; i < sampler->observations->len; i++)
        add_to_series(sampler, &g_array_index(sampler->observations, Observation, i), previous);
    g_hash_table_foreach_remove(sampler->subjects, is_long_gone, NULL);
    sampler->began_at = began_at;
    sampler->cost = thread_time() - used;
    pthread_cond_broadcast(&sampler->sampled);
}

static void
drop_message(LogSink *sink G_GNUC_UNUSED, LogLevel level G_GNUC_UNUSED,
             const char *message G_GNUC_UNUSED, const char *hint G_GNUC_UNUSED)
{
}

static void *
keep_sampling(void *argument)
{
    Sampler *sampler = argument;
    /* A warning that suits `tenon status` would fill the log. */
    log_set_thread_sink(&(LogSink){ drop_message });
    while (!cancel_fired(sampler->ops.stop)) {
        eventfd_t wakes = 0;
        eventfd_read(sampler->ops.wake_fd, &wakes);
        take_sample(sampler);
        Micros rest = MAX(usual_interval, sampler->cost * IDLE_SHARE);
        wait_for_fd(sampler->ops.wake_fd, POLLIN, clock_monotonic() + rest, sampler->ops.stop,
                    NULL);
    }
    log_set_thread_sink(NULL);
    return NULL;
}

static void
sampler_free(void *data)
{
    Sampler *sampler = data;
    pthread_join(sampler->thread, NULL);
    ops_leave_thread(&sampler->ops);
    arena_unref(sampler->arena);
    g_hash_table_unref(sampler->subjects);
    g_free(sampler);
}

Monitor *
monitor_start(Ops *ops)
{
    Monitor *monitor = g_new(Monitor, 1);
    monitor->samplers = g_ptr_array_new_with_free_func(sampler_free);
    for (const Kind *const *kind = kinds; *kind; kind++) {
        if (!(*kind)->status)
            continue;
        Sampler *sampler = g_new(Sampler, 1);
        *sampler = (Sampler){ { take_row },
                              *kind,
                              ops_for_thread(ops),
                              .lock = PTHREAD_MUTEX_INITIALIZER,
                              .sampled = PTHREAD_COND_INITIALIZER,
                              .subjects = g_hash_table_new_full(g_str_hash, g_str_equal, g_free,
                                                                subject_free) };
        sampler->thread = thread_start("monitor", keep_sampling, sampler);
        g_ptr_array_add(monitor->samplers, sampler);
    }
    return monitor;
}

void
monitor_stop(Monitor *monitor)
{
    g_ptr_array_unref(monitor->samplers);
    g_free(monitor);
}

void
monitor_refresh(Monitor *monitor)
{
    for (guint i = 0; i < monitor->samplers->len; i++) {
        Sampler *sampler = monitor->samplers->pdata[i];
        LOCKED(&sampler->lock);
        sampler->changed_at = clock_monotonic();
    }
}

/* Has a stale sample renewed, and waits a little for that. Hold the lock. */
static void
freshen(Sampler *sampler)
{
    Micros now = clock_monotonic();
    Micros age = now - sampler->began_at;
    bool is_stale = age > watched_interval || sampler->changed_at > sampler->began_at;
    if (!is_stale || age < sampler->cost * WATCHED_SHARE)
        return;
    ops_notify(&sampler->ops);
    while (sampler->began_at < now
           && thread_wait_until(&sampler->sampled, &sampler->lock, now + reader_patience))
        continue;
}

static bool
is_wanted(const char *owner, const char *tenant, bool with_shared)
{
    return !tenant || (*owner ? g_str_equal(owner, tenant) : with_shared);
}

Value
monitor_rows(Monitor *monitor, Arena *arena, const char *tenant, bool with_shared)
{
    Builder rows = { arena };
    for (guint i = 0; i < monitor->samplers->len; i++) {
        Sampler *sampler = monitor->samplers->pdata[i];
        LOCKED(&sampler->lock);
        freshen(sampler);
        for (guint j = 0; sampler->observations && j < sampler->observations->len; j++) {
            const Observation *seen = &g_array_index(sampler->observations, Observation, j);
            if (is_wanted(seen->owner, tenant, with_shared))
                builder_add(&rows, value_copy(arena, seen->row));
        }
    }
    return builder_list(&rows);
}

static const char *
tenant_shown(const Ops *ops)
{
    return ops->all_tenants ? NULL : ops_tenant(ops);
}

static bool
overview(const Call *call, GError **error G_GNUC_UNUSED)
{
    Invocation *self = invocation_of(call);
    Value rows = monitor_rows(self->server->monitor, self->arena, tenant_shown(call->ops),
                              !ops_is_limited(call->ops));
    for (size_t i = 0; i < rows.size; i++) {
        Sample sample;
        measure(rows.items[i], &sample);
        call->report->attention |=
            sample.measures[MEASURE_ERRORS] > 0
            || !value_is_absent(value_get(rows.items[i], "error"))
            || value_get(value_get(rows.items[i], "last_run"), "problem").kind;
        report_row(call->report, NULL, rows.items[i]);
    }
    return true;
}

static Value
series_of(Sampler *sampler, const Call *call)
{
    const char *name = call_text(call, "name");
    g_autoptr(GPtrArray) chosen = g_ptr_array_new();
    LOCKED(&sampler->lock);
    freshen(sampler);
    GHashTableIter subjects;
    Subject *subject = NULL;
    for (g_hash_table_iter_init(&subjects, sampler->subjects);
         g_hash_table_iter_next(&subjects, NULL, (void **)&subject);) {
        if (is_wanted(subject->owner, tenant_shown(call->ops), !ops_is_limited(call->ops))
            && (!name || g_str_equal(name, subject->name)))
            g_ptr_array_add(chosen, &subject->series);
    }
    Span span = g_strcmp0(call_text(call, "span"), "24h") == 0 ? SPAN_DAY : SPAN_HOUR;
    return series_view(invocation_of(call)->arena, chosen, span, sampler->since, sampler->until);
}

static bool
series(const Call *call, GError **error G_GNUC_UNUSED)
{
    const char *kind = call_text(call, "kind");
    const GPtrArray *samplers = invocation_of(call)->server->monitor->samplers;
    for (guint i = 0; i < samplers->len; i++) {
        Sampler *sampler = samplers->pdata[i];
        if (g_str_equal(sampler->kind->type.key, kind ? kind : flow_kind.type.key))
            report_row(call->report, NULL, series_of(sampler, call));
    }
    return true;
}

const Operation monitor_operations[] = {
    { "overview", "GET /tenants/{tenant}/overview", ROLE_VIEWER,
      "Give the rows of status from the latest sample, which waits for no database.", NULL,
      overview },
    { "series", "GET /tenants/{tenant}/series", ROLE_VIEWER,
      "Give throughput, errors and lag over time, since the server started.",
      PARAMETERS({ "kind", "flow|sync", "Of which. Default: flow.", IS_CHOICE },
                 { "name", "NAME", "Only of this one. Default: of all together." },
                 { "span", "1h|24h", "How far back. Default: 1h.", IS_CHOICE }),
      series },
    { 0 },
};
