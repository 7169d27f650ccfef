/* The steps by which a tenant joins its sync and leaves it. A publisher may be running, here or in
 * another process; it starts anew when the roster changes. */
#include "base/fault.h"
#include "ops/catalog.h"
#include "ops/service.h"
#include "ops/sync_parts.h"
#include "ops/tenant_job.h"
#include "sync/master/standing.h"
#include "sync/tenant/receiver.h"
#include "tenant/redis_user.h"
#include "tenant/roster.h"

/* For a running publisher to take up a change of the roster. */
#define PUBLISHER_PATIENCE (30 * SECOND)
/* For a receiver beside that publisher to speak up, before one is started here. */
#define RECEIVER_PATIENCE (2 * SECOND)
/* A publisher lets go of its lock for a moment as it starts anew. */
#define RESTART_PATIENCE SECOND

static bool
set_roster(TenantJob *job, const char *database_url, GError **error)
{
    if (!roster_set(job->ops.store, job->tenant.sync, &job->tenant, database_url, error))
        return false;
    FAULT_POINT("tenant.roster-changed");
    if (job->ops.service)
        service_refresh(job->ops.service);
    return true;
}

static bool
wait_for_publisher(const TenantJob *job, Micros since, GError **error)
{
    if (clock_monotonic() - since < PUBLISHER_PATIENCE)
        return job_rest(job, error);
    error_set(error, ERROR_UNAVAILABLE,
              "a publisher of the sync \"%s\" is running, and has not taken up the change",
              job->tenant.sync);
    return error_hint(error, "it must use this store: restart it, and run the same command");
}

/* Waits until this connection holds the publisher's lock or, unless `needs_lock`, until the running
 * publisher has let the tenant go. */
static bool
await_release(TenantJob *job, Postgres *master, bool needs_lock, bool *is_locked, GError **error)
{
    const char *sync = job->tenant.sync;
    const char *sql = arena_printf(job->arena, "SELECT FROM %s WHERE id = $1",
                                   master_names(job->arena, sync).instances);
    for (Micros since = clock_monotonic();;) {
        g_autoptr(Arena) arena = arena_new();
        if (!catalog_try_lock(master, "publish", sync, is_locked, error))
            return false;
        const PGresult *listed =
            *is_locked || needs_lock
                ? NULL
                : postgres_query(master, arena, sql, PARAMS(param_string(job->tenant.name)), NULL);
        if (*is_locked || (listed && PQntuples(listed) == 0))
            return true;
        if (!wait_for_publisher(job, since, error))
            return false;
    }
}

/* What the next publisher would do as it starts. */
static bool
drop_journal(TenantJob *job, Postgres *master, bool keeps_journal, GError **error)
{
    MasterNames names = master_names(job->arena, job->tenant.sync);
    const char *sql = arena_printf(job->arena,
                                   "WITH gone AS (DELETE FROM %s WHERE id = $1)"
                                   " DELETE FROM %s WHERE tenant = $2",
                                   names.instances, names.journal);
    Params params =
        PARAMS(param_string(job->tenant.name), param_string(keeps_journal ? NULL : job->tenant.id));
    if (postgres_query(master, job->arena, sql, params, error))
        return true;
    /* No publisher has ever run. */
    if (g_str_equal(postgres_state(master), "42P01"))
        g_clear_error(error);
    return !*error;
}

static bool
is_last_member(TenantJob *job, bool *is_last, GError **error)
{
    TenantRecord *tenants = NULL;
    size_t count = 0;
    if (!tenants_read(job->ops.store, job->arena, &tenants, &count, error))
        return false;
    *is_last = true;
    for (const TenantRecord *other = tenants; other < tenants + count; other++)
        *is_last &= g_str_equal(other->name, job->tenant.name) || other->state == TENANT_REMOVED
                    || g_strcmp0(other->sync, job->tenant.sync) != 0;
    return true;
}

static bool
delete_keys(TenantJob *job, const char *prefix, bool with_owner, GError **error)
{
    if (!job->template->redis)
        return true;
    g_autoptr(RedisPool) redis = job_redis(job, error);
    Text owner = text_of(arena_printf(job->arena, "%stenon:sync", prefix ?: ""));
    return redis && redis_keys_delete(redis, &job->tenant, prefix, "sync", error)
           && redis_keys_delete(redis, &job->tenant, prefix, "sync:*", error)
           && (!with_owner || redis_pool_call(redis, job->arena, WORDS(TEXT("DEL"), owner), error));
}

/* Takes a sync that tenon wrote off the master, where its outbox would grow with no one to read it.
 */
static bool
retire(TenantJob *job, Postgres *master, GError **error)
{
    const char *sync = job->tenant.sync;
    MasterNames names = master_names(job->arena, sync);
    if (!store_delete(job->ops.store, (DocumentKey){ "", sync_kind.type.key, sync }, error))
        return false;
    FAULT_POINT("tenant.sync-deleted");
    job->result = arena_printf(job->arena, "the sync %s had no other tenant, and is removed", sync);
    return await_release(job, master, true, &(bool){ false }, error)
           && capture_remove(master, &names, error)
           && delete_keys(job, sync_generated_prefix(job->arena, sync), true, error);
}

bool
step_free_outbox(TenantJob *job, GError **error)
{
    const TenantRecord *tenant = &job->tenant;
    const Definition *sync = NULL;
    bool is_last = false, is_locked = false, is_shared = false;
    if (!tenant->sync)
        return true;
    g_autoptr(Postgres) master = job_master(job, error);
    if (!master || !sync_find_applied(job, tenant->sync, &sync, error)
        || !is_last_member(job, &is_last, error))
        return false;
    if (!sync || (is_last && sync_is_generated(sync) && tenant->state != TENANT_SUSPENDING))
        return !is_last || retire(job, master, error);

    const SyncConfig *config = sync->config;
    for (size_t i = 0; i < config->instances.count; i++)
        is_shared |= g_str_equal(config_instance(config, i)->tenant, tenant->id);
    job->result = "nothing is kept for it";
    return await_release(job, master, false, &is_locked, error)
           && (!is_locked || drop_journal(job, master, is_shared, error))
           && (is_shared || delete_keys(job, config->prefix, false, error));
}

bool
step_leave_sync(TenantJob *job, GError **error)
{
    if (!job->tenant.sync)
        return true;
    job->result = arena_printf(job->arena, "left %s", job->tenant.sync);
    return set_roster(job, NULL, error);
}

/* Sets *is_loaded when a publisher and a receiver that were running have done the work. */
static bool
await_others(TenantJob *job, const SyncTarget *target, bool *is_loaded, ParkedCounts *parked,
             GError **error)
{
    g_autoptr(Postgres) master = sync_target_master(target, error);
    Capture capture;
    if (!master || !capture_identify(master, job->arena, target->config, &capture, error))
        return false;
    SyncConfig alone = *target->config;
    alone.instances = (Items){ (void *)target->only, .count = 1 };
    Micros gone_at = 0;
    for (Micros since = clock_monotonic(), unknown_at = since; capture.installed;) {
        g_autoptr(Arena) arena = arena_new();
        Standing all;
        if (!standing_read(master, arena, &alone, &all, error))
            return false;
        const InstanceStanding *own = all.instances;
        *is_loaded = all.publishing && own->loaded && !own->busy && own->silence != NEVER;
        *parked = own->parked;
        unknown_at = own->known ? unknown_at : clock_monotonic();
        gone_at = all.publishing ? clock_monotonic() + RESTART_PATIENCE : gone_at;
        if (*is_loaded || clock_monotonic() >= gone_at || all.error || own->error
            || clock_monotonic() - unknown_at > RECEIVER_PATIENCE)
            break;
        if (!wait_for_publisher(job, since, error))
            return false;
    }
    return true;
}

static bool
take_over_books(TenantJob *job, const SyncTarget *target, GError **error)
{
    g_autoptr(Postgres) database =
        tenant_connect(job->credentials.database_url, job->ops.stop, error);
    InstanceConfig instance = { .tenant = job->tenant.id, .id = job->tenant.name };
    bool is_taken = database
                    && books_ask_for_load(database, target->config, &instance,
                                          (Reload){ .adopt = true }, error);
    job->tenant.changes_sync = !is_taken;
    return is_taken && job_save(job, error);
}

static bool
change_sync(TenantJob *job, GError **error)
{
    TenantRecord *tenant = &job->tenant;
    if (g_strcmp0(tenant->sync, job->sync.name) == 0)
        return true;
    if (!step_leave_sync(job, error) || !step_free_outbox(job, error))
        return false;
    tenant->changes_sync |= tenant->sync != NULL;
    tenant->sync = job->sync.name;
    return job_save(job, error);
}

static bool
enlist(TenantJob *job, GError **error)
{
    g_auto(SyncTarget) target = { 0 };
    return sync_apply_plan(job, error)
           && (!job->tenant.changes_sync
               || (sync_target_find(&job->ops, job->tenant.sync, NULL, &target, error)
                   && take_over_books(job, &target, error)))
           && set_roster(job, job->credentials.database_url, error);
}

bool
step_join_sync(TenantJob *job, GError **error)
{
    const TenantRecord *tenant = &job->tenant;
    if (!change_sync(job, error) || !tenant->sync)
        return !*error;
    g_auto(SyncTarget) target = { 0 };
    Report *quiet = report_nowhere();
    ParkedCounts parked = { 0 };
    bool is_loaded = false;
    quiet->attention = false;
    if (!enlist(job, error)
        || !sync_target_find(&job->ops, tenant->sync, tenant->name, &target, error)
        || !await_others(job, &target, &is_loaded, &parked, error)
        || (!is_loaded && !sync_catch_up(&target, quiet, error)))
        return false;
    bool has_parked = is_loaded ? parked_any(parked) : quiet->attention;
    job->report->attention |= has_parked;
    job->result = arena_printf(job->arena, "loaded by %s%s", tenant->sync,
                               has_parked ? ", but `tenon sync parked` shows rows that wait" : "");
    return true;
}
