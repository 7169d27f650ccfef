/* What `tenon serve` does for tenants. */
#include "base/log.h"
#include "ops/catalog.h"
#include "ops/tenant_job.h"
#include "sync/config.h"
#include "tenant/app/supervisor.h"

/* A Redis with no `aclfile` forgets its users when it restarts. */
#define USERS_INTERVAL (5 * SECOND)

struct TenantService {
    Ops ops;
    Supervisor *supervisor;
    Task *users;
};

static bool
restore_user(Ops *ops, const char *name, GError **error)
{
    g_auto(TenantJob) job = { 0 };
    const Definition *sync = NULL;
    if (!job_open(&job, ops, name, TO_CHANGE, error)
        || (job.tenant.sync && !sync_find_applied(&job, job.tenant.sync, &sync, error)))
        return false;
    if (job.tenant.state != TENANT_ACTIVE || !job.credentials.redis_url)
        return true;
    job.sync.prefix = sync ? ((const SyncConfig *)sync->config)->prefix : NULL;
    if (!step_provide_redis(&job, error))
        return false;
    log_info("tenant %s: Redis had lost its user, who is made again", name);
    return true;
}

/* The names of the users of the Redis of this tenant's template; NULL when they are not known. */
static GHashTable *
list_users(Ops *ops, Arena *arena, const TenantRecord *tenant)
{
    g_auto(TenantJob) job = { 0 };
    g_autoptr(GError) error = NULL;
    g_autoptr(RedisPool) redis =
        job_open(&job, ops, tenant->name, TO_READ, &error) && job.template->redis
            ? job_redis(&job, &error)
            : NULL;
    const redisReply *names =
        redis ? redis_pool_call(redis, arena, WORDS(TEXT("ACL"), TEXT("USERS")), &error) : NULL;
    if (!names)
        return NULL;
    GHashTable *users = g_hash_table_new(g_str_hash, g_str_equal);
    for (size_t i = 0; i < names->elements; i++)
        g_hash_table_add(users, names->element[i]->str);
    return arena_adopt(arena, users, (GDestroyNotify)g_hash_table_unref);
}

/* A Redis or a store that is down is the sync's and the service's to report. */
static Micros
keep_users(void *state)
{
    Ops *ops = state;
    g_autoptr(Arena) arena = arena_new();
    g_autoptr(GHashTable) by_template = g_hash_table_new(g_str_hash, g_str_equal);
    TenantRecord *tenants = NULL;
    size_t count = 0;
    if (!tenants_read(ops->store, arena, &tenants, &count, NULL))
        count = 0;
    for (size_t i = 0; i < count && !cancel_fired(ops->stop); i++) {
        const TenantRecord *tenant = &tenants[i];
        g_autoptr(GError) error = NULL;
        if (tenant->state != TENANT_ACTIVE)
            continue;
        if (!g_hash_table_contains(by_template, tenant->template))
            g_hash_table_insert(by_template, (char *)tenant->template,
                                list_users(ops, arena, tenant));
        GHashTable *users = g_hash_table_lookup(by_template, tenant->template);
        if (users && !g_hash_table_contains(users, tenant->database)
            && !restore_user(ops, tenant->name, &error))
            log_debug("tenant %s: %s", tenant->name, error->message);
    }
    return clock_monotonic() + USERS_INTERVAL;
}

TenantService *
tenant_service_start(Ops *ops)
{
    TenantService *service = g_new(TenantService, 1);
    service->ops = ops_for_thread(ops);
    service->supervisor =
        supervisor_start((SupervisorSetup){ ops->store, NULL, tenant_describe_app, &service->ops });
    service->users = pool_add(ops->sync_pool, keep_users, &service->ops, NULL, NULL);
    return service;
}

void
tenant_service_stop(TenantService *service)
{
    supervisor_stop(service->supervisor);
    task_remove(service->users);
    ops_leave_thread(&service->ops);
    g_free(service);
}
