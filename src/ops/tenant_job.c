#include "ops/tenant_job.h"

#include "base/fault.h"
#include "base/log.h"
#include "ops/definitions.h"

#define REST (25 * MILLISECOND)
/* `tenon serve` holds a tenant for a moment when it mends its Redis user. */
#define BUSY_PATIENCE (2 * SECOND)

static const Column step_columns[] = {
    { "TENANT", "tenant" }, { "STEP", "step" }, { "RESULT", "result" }, { 0 }
};

bool
tenant_need(Store *store, Arena *arena, const char *name, TenantRecord *tenant, GError **error)
{
    if (!tenant_read(store, arena, name, tenant, error))
        return false;
    if (tenant->version > 0)
        return true;
    error_set(error, ERROR_NOT_FOUND, "no tenant named \"%s\" has been added", name);
    return error_hint(error, g_str_equal(name, DEFAULT_TENANT) ? "name one with --tenant"
                                                               : "`tenon tenant list` shows them");
}

bool
job_rest(const TenantJob *job, GError **error)
{
    wait_for_fd(-1, 0, clock_monotonic() + REST, job->ops.stop, NULL);
    return !cancel_fired(job->ops.stop) || fail(error, ERROR_CANCELLED, "stopped");
}

Lease *
job_lease(const TenantJob *job, DocumentKey key, Micros patience, GError **error)
{
    for (Micros deadline = clock_monotonic() + patience;;) {
        Lease *lease = store_lease(job->ops.store, key, error);
        if (lease || !error_is(*error, ERROR_CONFLICT) || clock_monotonic() >= deadline)
            return lease;
        g_clear_error(error);
        if (!job_rest(job, error))
            return NULL;
    }
}

bool
job_use_template(TenantJob *job, const char *name, GError **error)
{
    Definition *definition = template_get(&job->ops, name, error);
    if (!definition)
        return false;
    job->definition = arena_adopt(job->arena, definition, (GDestroyNotify)definition_free);
    job->template = definition->config;
    job->scope = (Scope){ job->arena, ops_host(&job->ops, definition, NULL) };
    return true;
}

bool
job_open(TenantJob *job, Ops *ops, const char *name, JobPurpose purpose, GError **error)
{
    *job = (TenantJob){ ops_for_thread(ops), arena_new() };
    job->ops.tenant = name;
    job->ops.all_tenants = false;
    job->ops.progress = ops->progress;
    /* A plugin's files are on this machine, whoever asks. */
    job->ops.caller = NULL;
    job->ops.uploads = NULL;
    Store *store = ops->store;
    if (purpose != TO_ADD && !tenant_need(store, job->arena, name, &job->tenant, error))
        return false;
    if (purpose != TO_READ
        && !(job->lease = job_lease(job, tenant_key(name), BUSY_PATIENCE, error)))
        return error_is(*error, ERROR_CONFLICT)
               && error_hint(error, "another command is changing this tenant: wait for it");
    if (purpose == TO_ADD)
        return tenant_read(store, job->arena, name, &job->tenant, error)
               && tenant_credentials_read(store, job->arena, name, &job->credentials, error);
    return (purpose == TO_READ
            || (tenant_need(store, job->arena, name, &job->tenant, error)
                && tenant_credentials_read(store, job->arena, name, &job->credentials, error)))
           && job_use_template(job, job->tenant.template, error);
}

void
job_close(TenantJob *job)
{
    if (!job->arena)
        return;
    g_clear_pointer(&job->lease, lease_release);
    arena_unref(job->arena);
    ops_leave_thread(&job->ops);
}

const char **
names_in(Arena *arena, Value object, size_t more)
{
    const char **names = arena_array(arena, const char *, object.size + more + 1);
    for (size_t i = 0; i < object.size; i++)
        names[i] = object.members[i].key;
    return names;
}

/* So that the version which a tenant has can be read again, whatever becomes of the file. */
static bool
apply_found_plugins(TenantJob *job, GError **error)
{
    g_autoptr(GPtrArray) found = g_ptr_array_new();
    for (guint i = 0; i < job->plugins->len; i++) {
        const Definition *plugin = job->plugins->pdata[i];
        if (plugin->version > 0)
            continue;
        log_info("applying the plugin %s", plugin->file);
        g_ptr_array_add(found, (Definition *)plugin);
    }
    return ops_apply(&job->ops, found, (ApplyOptions){ 0 }, NULL, error);
}

bool
job_plan(TenantJob *job, const char *const *names, Value pinned, GError **error)
{
    Arena *arena = job->arena;
    PluginChoice choice = { pinned, plugins_folder(arena, job->definition) };
    GPtrArray *plugins = plugins_choose(&job->ops, names, choice, error);
    if (!plugins)
        return false;
    job->plugins = arena_adopt(arena, plugins, (GDestroyNotify)g_ptr_array_unref);
    job->fresh = arena_adopt(arena, g_ptr_array_new(), (GDestroyNotify)g_ptr_array_unref);
    for (guint i = 0; i < plugins->len; i++) {
        if (!value_get(pinned, plugin_of(plugins->pdata[i])->name).kind)
            g_ptr_array_add(job->fresh, plugins->pdata[i]);
    }
    if (plugins_find(plugins, DIRECTORY_PLUGIN)
        && !g_regex_match_simple("^(0|[1-9][0-9]{0,18})\\z", job->tenant.id, 0, 0))
        return fail(error, ERROR_INVALID,
                    "with the directory, a tenant's ID is a whole number with no leading zero");
    return plan_flows(job, error) && plan_sync(job, error) && apply_found_plugins(job, error);
}

bool
job_save(TenantJob *job, GError **error)
{
    return tenant_save(job->ops.store, &job->tenant, error);
}

static bool
note_failure(TenantJob *job, const JobStep *step, GError **error)
{
    redact_error(redactor_global(), *error);
    job->tenant.step = step->name;
    job->tenant.error = arena_strdup(job->arena, (*error)->message);
    job_save(job, NULL);
    g_prefix_error(error, "tenant %s, step \"%s\": ", job->tenant.name, step->name);
    return !error_get_hint(*error)
           && error_hint(error, "the same command goes on from here, once that is mended");
}

static bool
run_step(TenantJob *job, const JobStep *step, GError **error)
{
    const char *name = job->tenant.name;
    Micros started = clock_monotonic();
    if (job->ops.progress)
        job->ops.progress(arena_printf(job->arena, "%s: %s", name, step->name));
    job->result = NULL;
    bool is_done = step->run(job, error);
    if (job->ops.progress)
        job->ops.progress(NULL);
    if (!is_done)
        return note_failure(job, step, error);
    FAULT_POINT("tenant.step-done");
    if (!job->ops.progress && job->result)
        log_info("%s: %s: %s", name, step->name, job->result);
    report_row(
        job->report, step_columns,
        value_object_of(job->arena, MEMBER("tenant", value_string(name)),
                        MEMBER("step", value_string(step->name)),
                        MEMBER("result", value_string(job->result ?: "none")),
                        MEMBER("seconds", value_seconds(job->arena, clock_monotonic() - started))));
    return true;
}

bool
job_run(TenantJob *job, TenantState during, const JobStep *steps, TenantState after, Report *report,
        GError **error)
{
    job->report = report;
    job->tenant.state = during;
    job->tenant.step = job->tenant.error = NULL;
    if (!job_claim(job, error))
        return false;
    FAULT_POINT("tenant.begun");
    for (const JobStep *step = steps; step->name; step++) {
        if (!run_step(job, step, error))
            return false;
    }
    job->tenant.state = after;
    return after == during || job_save(job, error);
}
