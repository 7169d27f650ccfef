/* Runs a sync, whole or by halves. */
#include "sync/sync.h"
#include "base/log.h"
#include "ops/alert/alert.h"
#include "ops/catalog.h"
#include "ops/sync_parts.h"
#include "tenant/roster.h"

#define ROSTER_INTERVAL (100 * MILLISECOND)

typedef enum { PUBLISHES = 1, RECEIVES = 2 } Halves;

typedef struct {
    Work work;
    SyncTarget target;
    const char *instance;
    Halves halves;
    bool follow;
    Sync *sync;
    Micros roster, look_at;
    bool is_outdated;
    GError *failure; /* to start anew */
} SyncWork;

static const Column result_columns[] = {
    { "SYNC", "name" },     { "INSTANCE", "instance" }, { "TENANT", "tenant" },
    { "RESULT", "result" }, { "EVENTS", "events" },     { "WAITING", "waiting" },
    { "DEAD", "dead" },     { "HELD", "held" },         { 0 },
};

static void
show_progress(Work *work, GString *line)
{
    sync_progress(((SyncWork *)work)->sync, line);
}

static const char *
result_of(const Outcome *outcome)
{
    if (!outcome->decided)
        return "stopped";
    return outcome->failure              ? "failed"
           : parked_any(outcome->parked) ? "needs attention"
                                         : "caught up";
}

static void
report_outcomes(const SyncWork *self, Report *report, GError **first)
{
    const SyncConfig *config = self->target.config;
    bool has_parked = false;
    for (size_t i = 0; i < config->instances.count; i++) {
        g_autoptr(Arena) arena = arena_new();
        const InstanceConfig *instance = config_instance(config, i);
        const Outcome *outcome = sync_outcome(self->sync, i);
        GError *failure = NULL;
        if (self->target.only && self->target.only != instance)
            continue;
        has_parked |= parked_any(outcome->parked);
        report_row(report, result_columns,
                   value_object_of(arena, INSTANCE_MEMBERS(config, instance),
                                   MEMBER("result", value_string(result_of(outcome))),
                                   MEMBER("events", value_integer(arena, outcome->events)),
                                   PARKED_MEMBERS(arena, outcome->parked),
                                   MEMBER("error", value_string(outcome->failure))));
        if (outcome->failure)
            error_set(&failure, ERROR_FAILED, "sync \"%s\": instance \"%s\": %s", config->name,
                      instance->id, outcome->failure);
        else if (!outcome->decided && !*first)
            error_set(&failure, ERROR_CANCELLED, "sync \"%s\": stopped before it had caught up",
                      config->name);
        if (failure)
            keep_first_failure(first, failure);
    }
    if (has_parked)
        log_warning("some rows are parked: `tenon sync parked %s` says why", config->name);
    report->attention |= has_parked;
}

static void
free_work(SyncWork *self)
{
    g_clear_pointer(&self->sync, sync_free);
    sync_target_clear(&self->target);
    g_free(self);
}

static bool
finish_work(Work *work, Report *report, GError **error)
{
    SyncWork *self = (SyncWork *)work;
    GError *failure = self->failure;
    if (self->sync && sync_failure(self->sync))
        failure = g_error_copy(sync_failure(self->sync));
    if (failure)
        g_prefix_error(&failure, "sync \"%s\": ", self->target.definition->name);
    else if (!self->follow)
        report_outcomes(self, report, &failure);
    free_work(self);
    if (failure)
        g_propagate_error(error, failure);
    return !failure;
}

static void
notify(void *ops)
{
    ops_notify(ops);
}

static bool
find_cache(const SyncTarget *target, const InstanceConfig *instance, const char **url,
           GError **error)
{
    SyncTarget named = *target;
    named.scope.names =
        value_object_of(target->scope.arena, MEMBER("instance", value_string(instance->id)),
                        MEMBER("tenant", value_string(instance->tenant)));
    return sync_target_url(&named, instance->cache ?: target->config->cache, url, error);
}

static bool
find_urls(const SyncTarget *target, Halves halves, SyncSetup *setup, GError **error)
{
    const SyncConfig *config = target->config;
    const char **urls = arena_array(target->scope.arena, const char *, config->instances.count);
    const char **caches = arena_array(target->scope.arena, const char *, config->instances.count);
    setup->database_urls = urls;
    setup->cache_urls = caches;
    for (size_t i = 0; (halves & RECEIVES) && i < config->instances.count; i++) {
        const InstanceConfig *instance = config_instance(config, i);
        if ((!target->only || target->only == instance)
            && !(sync_target_url(target, instance->database, &urls[i], error)
                 && find_cache(target, instance, &caches[i], error)))
            return false;
    }
    if (!config->redis && halves != (PUBLISHES | RECEIVES)) {
        error_set(error, ERROR_INVALID, "publisher and receivers can run apart only through Redis");
        return error_hint(error, "Add \"redis\" to the definition, or use `tenon run --follow`.");
    }
    return sync_target_redis_urls(target, halves & PUBLISHES, &setup->redis_urls, error)
           && (!(halves & PUBLISHES)
               || sync_target_url(target, config->master, &setup->master_url, error));
}

static bool
begin(SyncWork *self, Ops *ops, const Definition *definition, GError **error)
{
    if (!roster_stamp(ops->store, definition->name, &self->roster, error)
        || !sync_target_open(ops, definition, self->instance, &self->target, error))
        return false;
    SyncSetup setup = { self->target.config, .follow = self->follow, .pool = ops->sync_pool,
                        .notify = notify, .user = ops };
    if (find_urls(&self->target, self->halves, &setup, error))
        self->sync = sync_start(&setup);
    return self->sync != NULL;
}

/* A publisher that goes on starts anew when a tenant joins or leaves. */
static bool
is_done(Work *work)
{
    SyncWork *self = (SyncWork *)work;
    Ops *ops = self->target.ops;
    const Definition *definition = self->target.definition;
    if (!self->sync)
        return true;
    Micros roster = self->roster;
    if (self->follow && (self->halves & PUBLISHES) && clock_monotonic() >= self->look_at) {
        self->look_at = clock_monotonic() + ROSTER_INTERVAL;
        roster_stamp(ops->store, definition->name, &roster, NULL);
    }
    self->is_outdated |= roster != self->roster;
    bool has_ended = sync_poll(self->sync, cancel_fired(ops->stop) || self->is_outdated);
    if (!has_ended || !self->is_outdated || cancel_fired(ops->stop))
        return has_ended;
    self->is_outdated = false;
    g_clear_pointer(&self->sync, sync_free);
    sync_target_clear(&self->target);
    self->target = (SyncTarget){ ops, definition };
    return !begin(self, ops, definition, &self->failure);
}

static Work *
start_work(Ops *ops, const Definition *definition, const InstanceConfig *only, Halves halves,
           bool follow, GError **error)
{
    SyncWork *self = g_new(SyncWork, 1);
    *self = (SyncWork){ { is_done, show_progress, finish_work },
                        .instance = only ? only->id : NULL,
                        .halves = halves,
                        .follow = follow };
    if (begin(self, ops, definition, error))
        return &self->work;
    free_work(self);
    return NULL;
}

static Work *
start(Ops *ops, const Definition *definition, const RunOptions *options, GError **error)
{
    if (!options->from && !options->to)
        return start_work(ops, definition, NULL, PUBLISHES | RECEIVES, options->follow, error);
    error_set(error, ERROR_INVALID, "--from and --to are for flows");
    return NULL;
}

static bool
run_halves(const SyncTarget *target, Halves halves, bool follow, Report *report, GError **error)
{
    Work *work = start_work(target->ops, target->definition, target->only, halves, follow, error);
    return work && ops_await(target->ops, &work, 1, report, error);
}

bool
sync_catch_up(const SyncTarget *target, Report *report, GError **error)
{
    return run_halves(target, PUBLISHES | RECEIVES, false, report, error);
}

bool
ops_sync_publish(Ops *ops, const char *name, Report *report, GError **error)
{
    g_auto(SyncTarget) target = { 0 };
    return sync_target_find(ops, name, NULL, &target, error)
           && run_halves(&target, PUBLISHES, true, report, error);
}

bool
ops_sync_receive(Ops *ops, const char *name, const char *instance, Report *report, GError **error)
{
    g_auto(SyncTarget) target = { 0 };
    if (!instance)
        return fail(error, ERROR_INVALID, "say which instance to receive for, with --instance ID");
    if (!sync_target_find(ops, name, instance, &target, error)
        || !catalog_prefer_file(ops, name, error))
        return false;
    Watchers *watchers =
        watchers_start(ops, (Beat){ true, .receiver = &target, catalog_is_file(name) });
    bool ok = run_halves(&target, RECEIVES, true, report, error);
    watchers_finish(watchers);
    return ok;
}

const Kind sync_kind = {
    .type = { "sync", sync_options },
    .connect = sync_connect,
    .start = start,
    .status = sync_status,
};
