/* Looks at a sync without changing it: `check --connect`, `status` and `sync verify`. */
#include "base/log.h"
#include "ops/sync_parts.h"
#include "sync/master/scope.h"
#include "sync/master/standing.h"
#include "sync/tenant/binding.h"
#include "sync/verify.h"

#include <inttypes.h>

static bool
check_instance(const SyncTarget *target, const InstanceConfig *instance, Postgres *tenant,
               void *user, GError **error)
{
    g_autoptr(Arena) arena = arena_new();
    const Capture *capture = user;
    Books books;
    if (!books_read(tenant, arena, target->config, instance, &books, error)
        || !books_check_master(&books, capture->identity, error))
        return false;
    g_autoptr(Binding) binding =
        binding_new(tenant, target->config, shape_to_value(arena, &capture->source.shape),
                    books.written, false, error);
    if (binding)
        binding_warn(binding, instance->id);
    return binding != NULL;
}

bool
sync_connect(Ops *ops, const Definition *definition, GError **error)
{
    g_auto(SyncTarget) target = { 0 };
    if (!sync_target_open(ops, definition, NULL, &target, error))
        return false;
    Arena *arena = target.scope.arena;
    g_autoptr(Postgres) master = sync_target_master(&target, error);
    Capture capture;
    if (!master || !capture_inspect(master, arena, target.config, &capture, error)
        || !scope_check_keys(master, &capture.source, error))
        return false;
    source_warn(&capture.source);
    g_autoptr(Channels) channels = sync_target_channels(&target, error);
    const char *owner = capture_owner(arena, &capture, target.config);
    for (size_t i = 0; channels && target.config->redis && i < channels->count; i++) {
        if (!channels->items[i]->claim(channels->items[i], owner, false, error))
            return false;
    }
    return channels && sync_target_each(&target, check_instance, &capture, error);
}

static const Column sync_columns[] = {
    { "SYNC", "name" },
    { "PUBLISHER", "publisher" },
    { "OUTBOX", "outbox_events" },
    { "OLDEST", "outbox_seconds", SHOW_DURATION },
    { "JOURNAL", "journal_events" },
    { "BYTES", "master_bytes" },
    { "ERROR", "error" },
    { 0 },
};

static const Column instance_columns[] = {
    { "SYNC", "name" },
    { "INSTANCE", "instance" },
    { "TENANT", "tenant" },
    { "STATE", "state" },
    { "LAG", "lag_events" },
    { "BEHIND", "lag_seconds", SHOW_DURATION },
    { "HEARD", "heard_seconds", SHOW_DURATION },
    { "WAITING", "waiting" },
    { "DEAD", "dead" },
    { "HELD", "held" },
    { "ERROR", "error" },
    { 0 },
};

static const char *
state_of(const InstanceStanding *instance)
{
    if (instance->error)
        return "failing";
    if (!instance->loaded)
        return "needs load";
    if (parked_any(instance->parked))
        return "needs attention";
    return instance->applied < instance->head ? "behind" : "current";
}

static void
report_instance(const SyncConfig *config, size_t index, const Standing *all, Report *report)
{
    g_autoptr(Arena) arena = arena_new();
    const InstanceStanding *standing = &all->instances[index];
    Value heard =
        standing->silence == NEVER ? value_null() : value_seconds(arena, standing->silence);
    /* Whose the outbox's rows are is not known until a publisher has routed them. */
    int64_t unrouted = all->publishing ? 0 : all->outbox_rows;
    const char *state = state_of(standing);
    report->attention |= standing->error || parked_any(standing->parked);
    report_row(
        report, instance_columns,
        value_object_of(
            arena, INSTANCE_MEMBERS(config, config_instance(config, index)),
            MEMBER("state",
                   value_string(unrouted && g_str_equal(state, "current") ? "behind" : state)),
            MEMBER("lag_events",
                   value_integer(arena, MAX(standing->head - standing->applied, 0) + unrouted)),
            MEMBER("lag_seconds",
                   value_seconds(arena, MAX(standing->lag, unrouted ? all->outbox_age : 0))),
            MEMBER("applied_events", value_integer(arena, standing->applied)),
            MEMBER("needs_load", value_bool(!standing->loaded)), MEMBER("heard_seconds", heard),
            PARKED_MEMBERS(arena, standing->parked),
            MEMBER("error", value_string(standing->error))));
}

bool
sync_status(Ops *ops, const Definition *definition, Report *report, GError **error)
{
    g_auto(SyncTarget) target = { 0 };
    if (!sync_target_open(ops, definition, NULL, &target, error))
        return false;
    Arena *arena = target.scope.arena;
    g_autoptr(Postgres) master = sync_target_master(&target, error);
    Capture capture;
    Standing standing = { 0 };
    if (!master || !capture_identify(master, arena, target.config, &capture, error)
        || (capture.installed && !standing_read(master, arena, target.config, &standing, error)))
        return false;
    const char *publisher = !capture.installed    ? "not set up"
                            : standing.publishing ? "running"
                                                  : "stopped";
    report->attention |= standing.error != NULL;
    report_row(report, sync_columns,
               value_object_of(
                   arena, SYNC_MEMBERS(target.config), MEMBER("publisher", value_string(publisher)),
                   MEMBER("outbox_events", value_integer(arena, standing.outbox_rows)),
                   MEMBER("outbox_seconds", value_seconds(arena, standing.outbox_age)),
                   MEMBER("journal_events", value_integer(arena, standing.journal_events)),
                   MEMBER("master_bytes", value_integer(arena, standing.bytes)),
                   MEMBER("error", value_string(standing.error))));
    for (size_t i = 0; capture.installed && i < target.config->instances.count; i++)
        report_instance(target.config, i, &standing, report);
    return true;
}

static const Column difference_columns[] = {
    { "INSTANCE", "instance" },
    { "TABLE", "table" },
    { "KEY", "key" },
    { "LOCAL KEY", "local_key" },
    { "PROBLEM", "problem" },
    { "COLUMNS", "columns" },
    { 0 },
};

typedef struct {
    Verification verification;
    Report *report;
} ReportedVerification;

static void
report_difference(void *user, const Difference *difference)
{
    g_autoptr(Arena) arena = arena_new();
    const ReportedVerification *self = user;
    self->report->attention = true;
    report_row(self->report, difference_columns,
               value_object_of(
                   arena, INSTANCE_MEMBERS(self->verification.config, self->verification.instance),
                   MEMBER("table", value_string(difference->table)),
                   MEMBER("key", value_text(difference->key)),
                   MEMBER("local_key", value_text(difference->local)),
                   MEMBER("problem", value_string(difference->problem)),
                   MEMBER("columns", value_string(difference->detail))));
}

static bool
verify_one(const SyncTarget *target, const InstanceConfig *instance, Postgres *tenant, void *report,
           GError **error)
{
    ReportedVerification self = {
        { target->config, instance, target->ops->stop, report_difference, &self }, report
    };
    Postgres *master = sync_target_master(target, error);
    if (!master || !verify_instance(&self.verification, master, tenant, error))
        return false;
    log_info("instance \"%s\": %" PRId64 " rows compared, %" PRId64 " differ", instance->id,
             self.verification.rows, self.verification.differences);
    return true;
}

bool
ops_sync_verify(Ops *ops, const char *name, const char *instance, Report *report, GError **error)
{
    g_auto(SyncTarget) target = { 0 };
    return sync_target_find(ops, name, instance, &target, error)
           && sync_target_each(&target, verify_one, report, error);
}
