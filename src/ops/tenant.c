/* The steps that each change of a tenant takes, and when it may be made. */
#include "base/log.h"
#include "ops/tenant_job.h"
#include "tenant/database.h"

/* From here on the tenant has its new plugins, with which its application is started. */
static bool
step_adopt_plugins(TenantJob *job, GError **error)
{
    Builder versions = { job->arena };
    for (guint i = 0; i < job->plugins->len; i++) {
        const Definition *plugin = job->plugins->pdata[i];
        builder_put(&versions, text_of(plugin->name), value_integer(job->arena, plugin->version));
    }
    job->tenant.plugins = builder_object(&versions);
    return step_start_app(job, error);
}

static const JobStep starting_steps[] = {
    { "database", step_provide_database },
    { "redis", step_provide_redis },
    { "setup", step_set_up_app },
    { "migrations", step_migrate },
    { "sync", step_join_sync },
    { "flows", step_apply_flows },
    { "app", step_adopt_plugins },
    { 0 },
};

#define STOPPING_STEPS                                                                             \
    { "flows", step_pause_flows }, { "sync", step_leave_sync }, { "app", step_stop_app },          \
        { "credentials", step_revoke },                                                            \
    {                                                                                              \
        "outbox", step_free_outbox                                                                 \
    }

static const JobStep stopping_steps[] = { STOPPING_STEPS, { 0 } };
static const JobStep purging_steps[] = { STOPPING_STEPS, { "purge", step_purge }, { 0 } };

static bool
refuse_state(const TenantJob *job, GError **error)
{
    static const char *const ways_on[] = {
        [TENANT_PROVISIONING] = "finish it with the same `tenon tenant add`",
        [TENANT_SUSPENDING] = "`tenon tenant resume` makes it active",
        [TENANT_SUSPENDED] = "`tenon tenant resume` makes it active",
        [TENANT_RESUMING] = "finish that with `tenon tenant resume`",
        [TENANT_REMOVING] = "finish that with `tenon tenant remove`",
        [TENANT_REMOVED] = "`tenon tenant add` brings it back, with its database",
    };
    const TenantRecord *tenant = &job->tenant;
    error_set(error, ERROR_CONFLICT, "tenant %s is %s", tenant->name,
              tenant_state_names[tenant->state]);
    return error_hint(error, "%s", ways_on[tenant->state]);
}

static bool
check_order(TenantOrder order, GError **error)
{
    if (!name_is_valid(order.name) || !name_is_valid(order.id))
        return fail(error, ERROR_INVALID,
                    "a tenant's name and its ID are up to 60 bytes of letters, digits, - and _");
    return !g_str_equal(order.name, DEFAULT_TENANT)
           || fail(error, ERROR_INVALID,
                   "the tenant \"" DEFAULT_TENANT "\" holds the operator's own secrets: choose "
                   "another name");
}

/* An order for a tenant that exists must be the one that made it. */
static bool
check_repeat(const TenantJob *job, TenantOrder order, GError **error)
{
    const TenantRecord *tenant = &job->tenant;
    if (!g_str_equal(tenant->id, order.id) || !g_str_equal(tenant->template, order.template)) {
        error_set(error, ERROR_INVALID, "tenant %s exists, with the ID %s and the template %s",
                  tenant->name, tenant->id, tenant->template);
        return error_hint(error, "give those, or first `tenon tenant remove %s --purge`",
                          tenant->name);
    }
    for (char *const *name = order.plugins; tenant->state == TENANT_ACTIVE && *name; name++) {
        if (value_get(tenant->plugins, *name).kind)
            continue;
        error_set(error, ERROR_INVALID, "tenant %s exists, without the plugin %s", tenant->name,
                  *name);
        return error_hint(error, "`tenon plugin enable %s --tenant %s` adds it", *name,
                          tenant->name);
    }
    return tenant->state == TENANT_PROVISIONING || tenant->state == TENANT_ACTIVE
           || tenant->state == TENANT_REMOVED || refuse_state(job, error);
}

static bool
start_as_it_is(TenantJob *job, TenantState during, Report *report, GError **error)
{
    Value plugins = job->tenant.plugins;
    return job_plan(job, names_in(job->arena, plugins, 0), plugins, error)
           && job_run(job, job->tenant.state == TENANT_ACTIVE ? TENANT_ACTIVE : during,
                      starting_steps, TENANT_ACTIVE, report, error);
}

bool
ops_tenant_add(Ops *ops, TenantOrder order, Report *report, GError **error)
{
    g_auto(TenantJob) job = { 0 };
    TenantRecord *tenant = &job.tenant;
    if (!check_order(order, error) || !job_open(&job, ops, order.name, TO_ADD, error)
        || (tenant->version > 0 && !check_repeat(&job, order, error))
        || !job_use_template(&job, order.template, error))
        return false;
    if (tenant->state == TENANT_ACTIVE)
        return start_as_it_is(&job, TENANT_ACTIVE, report, error);

    tenant->id = order.id;
    tenant->template = order.template;
    tenant->database = tenant->database ?: database_name_new(job.arena, order.name);
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    if (job.template->plugins.items)
        g_strv_builder_addv(builder, (const char **)job.template->plugins.items);
    g_strv_builder_addv(builder, (const char **)order.plugins);
    g_auto(GStrv) names = g_strv_builder_end(builder);
    return job_plan(&job, (const char *const *)names, VALUE_NONE, error)
           && job_run(&job, TENANT_PROVISIONING, starting_steps, TENANT_ACTIVE, report, error);
}

static bool
open_settled(TenantJob *job, Ops *ops, GError **error)
{
    if (!job_open(job, ops, ops_tenant(ops), TO_CHANGE, error))
        return false;
    TenantState state = job->tenant.state;
    return (state >= TENANT_ACTIVE && state <= TENANT_RESUMING) || refuse_state(job, error);
}

bool
ops_tenant_suspend(Ops *ops, Report *report, GError **error)
{
    g_auto(TenantJob) job = { 0 };
    if (!open_settled(&job, ops, error))
        return false;
    job.tenant.runs_app = false;
    return job_run(&job, TENANT_SUSPENDING, stopping_steps, TENANT_SUSPENDED, report, error);
}

bool
ops_tenant_resume(Ops *ops, Report *report, GError **error)
{
    g_auto(TenantJob) job = { 0 };
    return open_settled(&job, ops, error) && start_as_it_is(&job, TENANT_RESUMING, report, error);
}

bool
ops_tenant_remove(Ops *ops, bool purge, const char *confirmation, Report *report, GError **error)
{
    g_auto(TenantJob) job = { 0 };
    const char *name = ops_tenant(ops);
    if (!job_open(&job, ops, name, TO_CHANGE, error))
        return false;
    if (purge && g_strcmp0(confirmation, name) != 0) {
        error_set(error, ERROR_INVALID,
                  "--purge deletes the database %s, and the flows' records, for good",
                  job.tenant.database);
        return error_hint(error, "add --confirm %s; `tenon tenant export` saves a copy first",
                          name);
    }
    job.tenant.runs_app = false;
    if (!purge)
        return job_run(&job, TENANT_REMOVING, stopping_steps, TENANT_REMOVED, report, error);
    return job_run(&job, TENANT_REMOVING, purging_steps, TENANT_REMOVING, report, error)
           && store_delete(ops->store, tenant_key(name), error);
}

static bool
plan_without(TenantJob *job, const char *plugin, GError **error)
{
    Value others = value_with(job->arena, job->tenant.plugins, text_of(plugin), VALUE_NONE);
    for (size_t i = 0; i < others.size; i++) {
        const char *name = others.members[i].key;
        g_autoptr(Definition) other =
            plugin_get(&job->ops, name, value_get_integer(others, name, 0), error);
        if (!other)
            return false;
        Texts requirements = plugin_of(other)->requirements;
        if (requirements.items && g_strv_contains(requirements.items, plugin))
            return fail(error, ERROR_INVALID, "tenant %s: plugin \"%s\" requires \"%s\"",
                        job->tenant.name, name, plugin);
    }
    return job_plan(job, names_in(job->arena, others, 0), others, error);
}

static bool
change_plugin(Ops *ops, const char *name, const char *plugin, PluginChange change, Report *report,
              GError **error)
{
    g_auto(TenantJob) job = { 0 };
    if (!job_open(&job, ops, name, TO_CHANGE, error))
        return false;
    if (job.tenant.state != TENANT_ACTIVE)
        return refuse_state(&job, error);
    Value pinned = job.tenant.plugins;
    const char **names = names_in(job.arena, pinned, 1);
    names[pinned.size] = plugin;
    if (change == PLUGIN_UPGRADE && !value_get(pinned, plugin).kind)
        return fail(error, ERROR_INVALID, "tenant %s does not have the plugin %s", name, plugin);
    if (change == PLUGIN_UPGRADE)
        pinned = value_with(job.arena, pinned, text_of(plugin), VALUE_NONE);
    return (change == PLUGIN_DISABLE
                ? plan_without(&job, plugin, error)
                : job_plan(&job, names, pinned, error) || error_prefix(error, "tenant %s: ", name))
           && job_run(&job, TENANT_ACTIVE, starting_steps, TENANT_ACTIVE, report, error);
}

bool
ops_plugin_change(Ops *ops, const char *plugin, PluginChange change, Report *report, GError **error)
{
    g_autoptr(Definition) known =
        change == PLUGIN_ENABLE ? NULL : plugin_get(ops, plugin, LATEST_VERSION, error);
    if (!known && change != PLUGIN_ENABLE)
        return false;
    if (!ops->all_tenants)
        return change_plugin(ops, ops_tenant(ops), plugin, change, report, error);

    g_autoptr(Arena) arena = arena_new();
    TenantRecord *tenants = NULL;
    size_t count = 0;
    if (!tenants_read(ops->store, arena, &tenants, &count, error))
        return false;
    for (const TenantRecord *tenant = tenants; tenant < tenants + count; tenant++) {
        GError *failure = NULL;
        bool has_it = value_get(tenant->plugins, plugin).kind != VALUE_MISSING;
        if (tenant->state >= TENANT_REMOVING || error_is(*error, ERROR_CANCELLED)
            || !(has_it || change == PLUGIN_ENABLE || tenant->error))
            continue;
        if (tenant->state != TENANT_ACTIVE) {
            log_warning("tenant %s is %s, and was left as it is", tenant->name,
                        tenant_state_names[tenant->state]);
            report->attention = true;
        } else if ((has_it || change != PLUGIN_UPGRADE)
                   && !change_plugin(ops, tenant->name, plugin, change, report, &failure)) {
            log_unless_first(error, failure);
        }
    }
    return !*error;
}
