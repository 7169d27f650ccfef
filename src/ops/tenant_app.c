/* The steps that act on a tenant's application. */
#include "base/log.h"
#include "ops/tenant_job.h"
#include "tenant/app/process.h"
#include "tenant/app/supervisor.h"

#include <inttypes.h>
#include <signal.h>

#define CLAIM_PATIENCE (30 * SECOND)
#define LONGEST_SETUP (30 * MINUTE)
/* Beyond the application's own time-outs: for a supervisor to notice, and for its turn to come. */
#define SLACK (30 * SECOND)

enum { MOST_FAILED_STARTS = 3, LINES_QUOTED = 5 };

bool
job_claim(TenantJob *job, GError **error)
{
    TenantRecord *tenant = &job->tenant;
    const AppConfig *app = job->template->app;
    bool needs_port = app && !tenant->port;
    if (tenant->version > 0 && !needs_port)
        return job_save(job, error);
    g_autoptr(Lease) lease =
        job_lease(job, (DocumentKey){ "", "tenants", "claims" }, CLAIM_PATIENCE, error);
    TenantRecord *others = NULL;
    size_t count = 0;
    if (!lease || !tenants_read(job->ops.store, job->arena, &others, &count, error))
        return false;
    for (size_t i = 0; tenant->version == 0 && i < count; i++) {
        if (g_str_equal(others[i].id, tenant->id))
            return fail(error, ERROR_INVALID, "the ID %s is tenant %s's", tenant->id,
                        others[i].name);
    }
    if (needs_port && !(tenant->port = app_free_port(app->first_port, others, count)))
        return fail(error, ERROR_FAILED, "no port from %" PRId64 " is free", app->first_port);
    return job_save(job, error);
}

static bool
describe(Ops *ops, Arena *arena, const TenantRecord *tenant, const Definition *template,
         const GPtrArray *plugins, const char *home, Launch *launch, GError **error)
{
    Definition *reader = arena_array(arena, Definition, 1);
    *reader = (Definition){ arena, template->type, template->name, tenant->name };
    if (!plugins) {
        GPtrArray *own = plugins_choose(ops, names_in(arena, tenant->plugins, 0),
                                        (PluginChoice){ tenant->plugins }, error);
        if (!own)
            return false;
        plugins = arena_adopt(arena, own, (GDestroyNotify)g_ptr_array_unref);
    }
    return launch_describe(ops->store, arena, tenant, template, plugins,
                           ops_host(ops, reader, NULL),
                           home ?: app_home(ops->store, arena, tenant->name), launch, error);
}

bool
job_launch(TenantJob *job, const char *home, Launch *launch, GError **error)
{
    return describe(&job->ops, job->arena, &job->tenant, job->definition, job->plugins, home,
                    launch, error);
}

bool
tenant_describe_app(void *ops, Arena *arena, const TenantRecord *tenant, Launch *launch,
                    GError **error)
{
    Definition *template = template_get(ops, tenant->template, error);
    if (!template)
        return false;
    arena_adopt(arena, template, (GDestroyNotify)definition_free);
    const AppConfig *app = ((const Template *)template->config)->app;
    /* The launch outlives the record that the supervisor has read. */
    TenantRecord own = *tenant;
    own.name = arena_strdup(arena, tenant->name);
    own.id = arena_strdup(arena, tenant->id);
    return !app || !app->supervise
           || describe(ops, arena, &own, template, NULL, NULL, launch, error);
}

static bool
quote_log(const TenantJob *job, const Launch *launch, GError **error)
{
    const TenantCredentials *credentials = &job->credentials;
    redactor_add(redactor_global(), text_of(credentials->database_password), "(password)");
    redactor_add(redactor_global(), text_of(credentials->redis_password), "(password)");
    Text tail = log_tail(job->arena, launch->log, LINES_QUOTED);
    return error_hint(error, "mend that, and run the same command; %s %s%s", launch->log,
                      tail.size ? "ends:\n" : "is empty", tail.data);
}

bool
step_set_up_app(TenantJob *job, GError **error)
{
    const AppConfig *app = job->template->app;
    Launch launch;
    if (!app || !app->setup || job->tenant.is_set_up)
        return true;
    pid_t group =
        job_launch(job, NULL, &launch, error) ? process_start(&launch, launch.setup, error) : 0;
    if (!group)
        return false;
    int status = 0;
    for (Micros deadline = clock_monotonic() + LONGEST_SETUP; !process_has_ended(group, &status);) {
        if (!job_rest(job, NULL) || clock_monotonic() >= deadline)
            process_signal(group, SIGKILL);
    }
    if (status != 0) {
        error_set(error, cancel_fired(job->ops.stop) ? ERROR_CANCELLED : ERROR_FAILED,
                  "%s ended with status %d", launch.setup[0], status);
        return quote_log(job, &launch, error);
    }
    job->result = "done";
    job->tenant.is_set_up = true;
    return job_save(job, error);
}

/* Starts a supervisor of its own in *own when no other runs. */
static bool
await_health(TenantJob *job, const Launch *launch, Supervisor **own, GError **error)
{
    const TenantRecord *tenant = &job->tenant;
    Micros deadline =
        clock_monotonic() + launch->app->stop_timeout + launch->app->start_timeout + SLACK;
    for (Micros look_at = 0;;) {
        g_autoptr(Arena) arena = arena_new();
        AppStanding standing;
        if (!*own && clock_monotonic() >= look_at) {
            look_at = clock_monotonic() + SECOND;
            if (!supervisor_is_running(job->ops.store))
                *own = supervisor_start((SupervisorSetup){ job->ops.store, tenant->name,
                                                           tenant_describe_app, &job->ops });
        }
        if (!app_standing_read(job->ops.store, arena, tenant->name, &standing, error))
            return false;
        bool is_current = standing.seen >= tenant->version;
        if (is_current && standing.state == APP_HEALTHY)
            return true;
        bool was_slow = standing.last_exit && !g_str_has_prefix(standing.last_exit, "ended");
        if ((is_current && standing.failures >= (was_slow ? 1 : MOST_FAILED_STARTS))
            || clock_monotonic() >= deadline) {
            error_set(error, ERROR_FAILED, "the application %s",
                      is_current && standing.last_exit ? standing.last_exit
                                                       : "did not start in time");
            return quote_log(job, launch, error);
        }
        if (!job_rest(job, error))
            return false;
    }
}

bool
step_start_app(TenantJob *job, GError **error)
{
    const AppConfig *app = job->template->app;
    TenantRecord *tenant = &job->tenant;
    Launch launch;
    tenant->runs_app = app != NULL;
    if ((app && !job_launch(job, NULL, &launch, error)) || !job_save(job, error))
        return false;
    if (!app || !app->supervise)
        return true;
    g_autoptr(Supervisor) own = NULL;
    if (!await_health(job, &launch, &own, error))
        return false;
    job->result = arena_printf(job->arena, "healthy on port %" PRId64 "%s", tenant->port,
                               own ? ", and stopped until `tenon serve` runs it" : "");
    return true;
}

/* The record says already that it is not to run. Its lease is free once it has stopped. */
bool
step_stop_app(TenantJob *job, GError **error)
{
    const AppConfig *app = job->template->app;
    if (!job->tenant.port)
        return true;
    g_autoptr(Lease) lease =
        job_lease(job, app_key(job->tenant.name), (app ? app->stop_timeout : 0) + SLACK, error);
    job->result = "stopped";
    return lease != NULL;
}
