/* The steps that act on a tenant's definitions. A flow is paused, never deleted, so that its
 * records stay in reach and it goes on from where it was. */
#include "base/fault.h"
#include "data/json.h"
#include "ops/catalog.h"
#include "ops/definitions.h"
#include "ops/flow.h"
#include "ops/tenant_job.h"

/* For a run that is under way to wind down. */
#define RUN_PATIENCE MINUTE

static Text
label_of(Arena *arena, DocumentKey key)
{
    return text_of(arena_printf(arena, "%s %s", key.kind, key.name));
}

static bool
take_definition(TenantJob *job, const char *plugin, const Definition *definition, GError **error)
{
    DocumentKey key = catalog_key(definition);
    Text label = label_of(job->arena, key);
    Value owner = value_find(job->owners, label);
    Document own = { 0 };
    if (!owner.kind && !store_get(job->ops.store, job->arena, key, LATEST_VERSION, &own, error))
        return false;
    if (own.version > 0 || owner.kind == VALUE_TEXT)
        return fail(error, ERROR_INVALID, "plugin \"%s\" brings the %s \"%s\", which %s%s has too",
                    plugin, key.kind, key.name, own.version ? "the tenant" : "the plugin ",
                    own.version ? "" : owner.text);
    job->owners = value_with(job->arena, job->owners, label, value_string(plugin));
    g_ptr_array_add(job->definitions, (Definition *)definition);
    return true;
}

bool
plan_flows(TenantJob *job, GError **error)
{
    Arena *arena = job->arena;
    Value before = job->owners = job->tenant.definitions;
    job->definitions = arena_adopt(arena, g_ptr_array_new(), (GDestroyNotify)g_ptr_array_unref);
    for (size_t i = 0; i < before.size; i++) {
        const char *plugin = value_as_text(before.members[i].value).data;
        if (plugin && (!plugins_find(job->plugins, plugin) || plugins_find(job->fresh, plugin)))
            job->owners =
                value_with(arena, job->owners, member_key(&before.members[i]), value_null());
    }
    for (guint i = 0; i < job->fresh->len; i++) {
        const Definition *plugin = job->fresh->pdata[i];
        GPtrArray *brought = plugin_load(&job->ops, plugin, job->plugins, error);
        if (!brought)
            return false;
        arena_adopt(arena, brought, (GDestroyNotify)g_ptr_array_unref);
        for (guint d = 0; d < brought->len; d++) {
            if (!take_definition(job, plugin->name, brought->pdata[d], error))
                return false;
        }
    }
    return ops_apply(&job->ops, job->definitions, (ApplyOptions){ .dry_run = true }, NULL, error);
}

/* One that a user paused is left to that user. */
static bool
set_paused(TenantJob *job, const char *flow, bool must_rest, GError **error)
{
    TenantRecord *tenant = &job->tenant;
    bool is_ours = value_get(tenant->paused, flow).kind != VALUE_MISSING, is_paused = false;
    if (!flow_is_paused(&job->ops, tenant->name, flow, &is_paused, error))
        return false;
    if (must_rest ? is_paused : !is_ours)
        return true;
    if (!must_rest && !ops_pause(&job->ops, flow, false, report_nowhere(), error))
        return false;
    tenant->paused = value_with(job->arena, tenant->paused, text_of(flow),
                                must_rest ? value_bool(true) : VALUE_NONE);
    return job_save(job, error)
           && (!must_rest || ops_pause(&job->ops, flow, true, report_nowhere(), error));
}

static bool
settle_flows(TenantJob *job, bool pauses_all, GError **error)
{
    Document *flows = NULL;
    size_t count = 0, resting = 0;
    if (!store_list(job->ops.store, job->arena,
                    (DocumentKey){ job->tenant.name, flow_kind.type.key }, &flows, &count, error))
        return false;
    for (size_t i = 0; i < count; i++) {
        Value owner = value_find(job->tenant.definitions, label_of(job->arena, flows[i].key));
        bool must_rest = pauses_all || owner.kind == VALUE_NULL;
        resting += must_rest;
        if (!set_paused(job, flows[i].key.name, must_rest, error))
            return false;
    }
    if (count > 0)
        job->result = arena_printf(job->arena, resting ? "%zu applied, %zu paused" : "%zu applied",
                                   count, resting);
    return true;
}

/* They also make the tenant one of --all-tenants while it has no flow. */
static bool
apply_settings(TenantJob *job, GError **error)
{
    Arena *arena = job->arena;
    const char *source = arena_printf(
        arena, "settings: tenant\nvars: %s\n",
        json_text(arena,
                  value_object_of(arena, MEMBER("tenant_name", value_string(job->tenant.name)),
                                  MEMBER("tenant_id", value_string(job->tenant.id))))
            .data);
    Document applied;
    if (!store_get(job->ops.store, arena,
                   (DocumentKey){ job->tenant.name, settings_kind.type.key, "tenant" },
                   LATEST_VERSION, &applied, error))
        return false;
    if (applied.version > 0)
        return true;
    g_autoptr(GPtrArray) settings = definitions_parse(
        definition_types(), (Origin){ "(tenant)", "/", 1, .presets = job->ops.vendors },
        text_of(source), error);
    if (settings)
        ((Definition *)settings->pdata[0])->tenant = job->tenant.name;
    return settings && ops_apply(&job->ops, settings, (ApplyOptions){ 0 }, NULL, error);
}

bool
step_apply_flows(TenantJob *job, GError **error)
{
    job->tenant.definitions = job->owners;
    if (!apply_settings(job, error) || (job->owners.size > 0 && !job_save(job, error))
        || !ops_apply(&job->ops, job->definitions, (ApplyOptions){ 0 }, NULL, error))
        return false;
    FAULT_POINT("tenant.flows-applied");
    return settle_flows(job, false, error);
}

bool
step_pause_flows(TenantJob *job, GError **error)
{
    return settle_flows(job, true, error);
}

bool
job_erase_documents(TenantJob *job, GError **error)
{
    Micros deadline = clock_monotonic() + RUN_PATIENCE;
    while (!store_drop_tenant(job->ops.store, job->tenant.name, TENANT_KIND, error)) {
        if (!error_is(*error, ERROR_CONFLICT) || clock_monotonic() >= deadline)
            return false;
        g_clear_error(error);
        if (!job_rest(job, error))
            return false;
    }
    return true;
}
