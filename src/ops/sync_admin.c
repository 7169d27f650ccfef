/* What an operator does to a sync: repair, parked rows, removal. */
#include "base/log.h"
#include "ops/catalog.h"
#include "ops/sync_parts.h"

static bool
ask_for_load(const SyncTarget *target, const InstanceConfig *instance, Postgres *tenant,
             void *reload, GError **error)
{
    return books_ask_for_load(tenant, target->config, instance, *(const Reload *)reload, error);
}

static bool
reselect_columns(const SyncTarget *target, GError **error)
{
    g_autoptr(Postgres) master = sync_target_master(target, error);
    Capture capture;
    return master && capture_identify(master, target->scope.arena, target->config, &capture, error)
           && capture_reselect(master, &capture, error);
}

bool
ops_sync_repair(Ops *ops, const char *name, const char *instance, Reload reload, Report *report,
                GError **error)
{
    g_auto(SyncTarget) target = { 0 };
    if (reload.adopt && !instance)
        return fail(error, ERROR_INVALID,
                    "--adopt takes over one database: name it with --instance");
    return sync_target_find(ops, name, instance, &target, error)
           && (!reload.columns || instance || reselect_columns(&target, error))
           && sync_target_each(&target, ask_for_load, &reload, error)
           && sync_catch_up(&target, report, error);
}

static const Column parked_columns[] = {
    { "INSTANCE", "instance" },
    { "TABLE", "table" },
    { "KEY", "key" },
    { "ACTION", "action" },
    { "STATUS", "status" },
    { "TRIES", "tries" },
    { "TRIED", "tried_at", SHOW_TIME },
    { "REASON", "reason" },
    { 0 },
};

typedef struct {
    ParkedFilter filter;
    ParkedAction action;
    Report *report;
    const SyncConfig *config;
    const InstanceConfig *instance;
} ParkedCall;

static bool
report_parked(void *user, const ParkedRow *row)
{
    g_autoptr(Arena) arena = arena_new();
    const ParkedCall *call = user;
    return report_row(call->report, parked_columns,
                      value_object_of(arena, INSTANCE_MEMBERS(call->config, call->instance),
                                      MEMBER("table", value_string(row->table)),
                                      MEMBER("key", value_string(row->key)),
                                      MEMBER("action", value_string(row->action)),
                                      MEMBER("status", value_string(row->status)),
                                      MEMBER("tries", value_integer(arena, row->tries)),
                                      MEMBER("tried_at", value_seconds(arena, row->since)),
                                      MEMBER("event_id", value_string(row->event_id)),
                                      MEMBER("reason", value_string(row->reason))));
}

/* Lists the rows if there is a report, and otherwise acts on them. */
static bool
visit_parked(const SyncTarget *target, const InstanceConfig *instance, Postgres *tenant, void *user,
             GError **error)
{
    g_autoptr(Arena) arena = arena_new();
    ParkedCall *call = user;
    Books books;
    size_t count = 0;
    call->config = target->config;
    call->instance = instance;
    call->filter.sync = target->config->name;
    if (!books_read(tenant, arena, target->config, instance, &books, error))
        return false;
    if (!books.exists)
        return true;
    if (call->report)
        return parked_list(tenant, call->filter, report_parked, call, error);
    if (!parked_act(tenant, call->filter, call->action, &count, error))
        return false;
    if (count > 0)
        log_info("instance \"%s\": %zu rows %s", instance->id, count,
                 call->action == PARKED_DISCARD ? "discarded" : "released");
    return true;
}

static bool
check_table(const SyncTarget *target, const char *table, GError **error)
{
    if (!table || config_find_table(target->config, table))
        return true;
    error_set(error, ERROR_NOT_FOUND, "sync \"%s\" has no table \"%s\"", target->config->name,
              table);
    error_suggest(error, table, target->config->tables.names);
    return false;
}

bool
ops_sync_parked(Ops *ops, const char *name, const char *instance, ParkedFilter filter,
                Report *report, GError **error)
{
    g_auto(SyncTarget) target = { 0 };
    return sync_target_find(ops, name, instance, &target, error)
           && check_table(&target, filter.table, error)
           && sync_target_each(&target, visit_parked, &(ParkedCall){ filter, .report = report },
                               error);
}

bool
ops_sync_retry(Ops *ops, const char *name, const char *instance, ParkedFilter filter,
               ParkedAction action, Report *report, GError **error)
{
    g_auto(SyncTarget) target = { 0 };
    return sync_target_find(ops, name, instance, &target, error)
           && check_table(&target, filter.table, error)
           && sync_target_each(&target, visit_parked, &(ParkedCall){ filter, action }, error)
           && sync_catch_up(&target, report, error);
}

/* Keys that another sync has claimed are left alone. */
static bool
erase_channel(Channel *channel, const char *owner, GError **error)
{
    g_autoptr(GError) refusal = NULL;
    if (channel->claim(channel, owner, false, &refusal))
        return channel->erase(channel, error);
    if (error_is(refusal, ERROR_CONFLICT))
        return true;
    g_propagate_error(error, g_steal_pointer(&refusal));
    return error_prefix(error, "the triggers are off, but the streams remain: ");
}

static bool
erase_channels(const SyncTarget *target, const Capture *capture, GError **error)
{
    g_autoptr(Channels) channels = sync_target_channels(target, error);
    const char *owner = capture_owner(target->scope.arena, capture, target->config);
    for (size_t i = 0; channels && target->config->redis && i < channels->count; i++) {
        if (!erase_channel(channels->items[i], owner, error))
            return false;
    }
    return channels != NULL;
}

static const Column removed_columns[] = { { "SYNC", "name" }, { "RESULT", "result" }, { 0 } };

bool
ops_sync_remove(Ops *ops, const char *name, Report *report, GError **error)
{
    g_auto(SyncTarget) target = { 0 };
    if (!sync_target_find(ops, name, NULL, &target, error))
        return false;
    Arena *arena = target.scope.arena;
    g_autoptr(Postgres) master = sync_target_master(&target, error);
    Capture capture;
    bool locked = false;
    if (!master || !catalog_try_lock(master, "publish", target.config->name, &locked, error))
        return false;
    if (!locked) {
        error_set(error, ERROR_CONFLICT, "a publisher of sync \"%s\" is running",
                  target.config->name);
        return error_hint(error,
                          "Stop it and its spares first, or it would put the triggers back.");
    }
    if (!capture_identify(master, arena, target.config, &capture, error)
        || !capture_remove(master, &capture.names, error)
        || !erase_channels(&target, &capture, error)
        || !store_delete(ops->store, catalog_key(target.definition), error))
        return false;
    report_row(report, removed_columns,
               value_object_of(arena, SYNC_MEMBERS(target.config),
                               MEMBER("result", value_string("removed"))));
    return true;
}
