/* What the files of the tenant operations share. A job takes one tenant through a list of steps,
 * each of which looks at what is there and does only what is missing. */
#pragma once

#include "net/postgres.h"
#include "net/redis_pool.h"
#include "ops/plugin.h"
#include "ops/tenant.h"
#include "tenant/plugin.h"

/* The sync that carries the tables of a tenant's plugins. */
typedef struct {
    const char *name; /* NULL when they have none */
    const char *prefix;
    Value tree;         /* that tenon is to apply; missing when the applied one will do */
    bool has_directory; /* its tables are the built-in plugin's */
} SyncPlan;

typedef struct {
    Ops ops; /* for this tenant, with the operator's own rights */
    Arena *arena;
    Lease *lease;
    TenantRecord tenant;
    TenantCredentials credentials;
    const Definition *definition; /* of the template */
    const Template *template;
    Scope scope; /* for the template's URLs */

    /* From job_plan(). */
    const GPtrArray *plugins; /* that the tenant is to have */
    GPtrArray *fresh;         /* those whose files are read: new, or being upgraded */
    GPtrArray *definitions;   /* that they bring */
    Value owners;             /* what the record's `definitions` is to become */
    SyncPlan sync;

    Report *report;
    const char *result; /* of the step under way; NULL when it had nothing to do */
} TenantJob;

typedef enum { TO_READ, TO_CHANGE, TO_ADD } JobPurpose;

/* Reads the tenant and its template. But for TO_READ, it excludes other jobs on the tenant. For
 * TO_ADD the tenant need not exist, and the caller gives the template. */
bool job_open(TenantJob *job, Ops *ops, const char *name, JobPurpose purpose, GError **error);
bool job_use_template(TenantJob *job, const char *name, GError **error);

/* Accepts a job that is all zero. */
void job_close(TenantJob *job);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(TenantJob, job_close)

/* ERROR_NOT_FOUND when `tenon tenant add` has made no such tenant. */
bool tenant_need(Store *store, Arena *arena, const char *name, TenantRecord *tenant,
                 GError **error);

/* The keys of an object, such as the record's plugins, with room for `more`. Ends in NULL. */
const char **names_in(Arena *arena, Value object, size_t more);

/* Chooses the plugins and checks all that they bring, changing nothing outside the store. Those
 * that are not in `pinned` are fresh. */
bool job_plan(TenantJob *job, const char *const *names, Value pinned, GError **error);

typedef struct {
    const char *name;
    bool (*run)(TenantJob *job, GError **error);
} JobStep;

/* Saves the record in the state `during`, runs `steps`, which end in one with no name, and saves it
 * in the state `after`. A failure is noted in the record. */
bool job_run(TenantJob *job, TenantState during, const JobStep *steps, TenantState after,
             Report *report, GError **error);

bool job_save(TenantJob *job, GError **error);

/* For a loop that waits: gives ERROR_CANCELLED when the caller has had enough. */
bool job_rest(const TenantJob *job, GError **error);

/* Waits up to `patience` for a lease that another holds. */
Lease *job_lease(const TenantJob *job, DocumentKey key, Micros patience, GError **error);

/* NULL on failure. `url` is one of the template's. */
const char *job_url(const TenantJob *job, const Expr *url, GError **error);
Postgres *job_master(const TenantJob *job, GError **error);
RedisPool *job_redis(const TenantJob *job, GError **error);

/* tenant_servers.c */
bool step_provide_database(TenantJob *job, GError **error);
bool step_provide_redis(TenantJob *job, GError **error);
bool step_migrate(TenantJob *job, GError **error);
bool step_revoke(TenantJob *job, GError **error);
bool step_purge(TenantJob *job, GError **error);

/* tenant_sync_plan.c */
bool plan_sync(TenantJob *job, GError **error);
bool sync_apply_plan(TenantJob *job, GError **error);

/* *sync is NULL when none of that name is applied. It lives as long as the job. */
bool sync_find_applied(TenantJob *job, const char *name, const Definition **sync, GError **error);
bool sync_is_generated(const Definition *sync);

/* The `prefix` that a generated sync has, or NULL. */
const char *sync_generated_prefix(Arena *arena, const char *name);

/* tenant_sync.c */
bool step_join_sync(TenantJob *job, GError **error);
bool step_leave_sync(TenantJob *job, GError **error);
bool step_free_outbox(TenantJob *job, GError **error);

/* tenant_flows.c */
bool plan_flows(TenantJob *job, GError **error);
bool step_apply_flows(TenantJob *job, GError **error);
bool step_pause_flows(TenantJob *job, GError **error);

/* Deletes all that the store has of the tenant, but its record. */
bool job_erase_documents(TenantJob *job, GError **error);

/* tenant_app.c */
bool step_set_up_app(TenantJob *job, GError **error);
bool step_start_app(TenantJob *job, GError **error);
bool step_stop_app(TenantJob *job, GError **error);

/* Gives the tenant a port if its template has an application and it has none, and saves it. Also
 * refuses an ID that another tenant has. */
bool job_claim(TenantJob *job, GError **error);

/* For a job whose template has an application, with the plugins that the record names. */
bool job_launch(TenantJob *job, const char *home, Launch *launch, GError **error);

/* As SupervisorSetup wants it. */
bool tenant_describe_app(void *ops, Arena *arena, const TenantRecord *tenant, Launch *launch,
                         GError **error);
