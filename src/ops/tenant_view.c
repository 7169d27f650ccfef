/* Shows tenants, and changes nothing. */
#include "ops/catalog.h"
#include "ops/tenant_job.h"
#include "tenant/app/process.h"
#include "tenant/app/supervisor.h"

static const Column tenant_columns[] = {
    { "TENANT", "name" },       { "ID", "id" },           { "STATE", "state" },
    { "TEMPLATE", "template" }, { "PLUGINS", "plugins" }, { "APP", "app.state" },
    { "PORT", "app.port" },     { "ERROR", "error" },     { 0 },
};

typedef struct {
    Store *store;
    Arena *arena;
    Value latest; /* plugin → its version */
    bool has_asked, is_supervised;
} Viewer;

static bool
viewer_open(Viewer *viewer, GError **error)
{
    Document *plugins = NULL;
    size_t count = 0;
    Builder latest = { viewer->arena };
    if (!store_list(viewer->store, viewer->arena, (DocumentKey){ "", plugin_kind.type.key },
                    &plugins, &count, error))
        return false;
    for (size_t i = 0; i < count; i++)
        builder_put(&latest, text_of(plugins[i].key.name),
                    value_integer(viewer->arena, plugins[i].version));
    viewer->latest = builder_object(&latest);
    return true;
}

static bool
view_app(Viewer *viewer, const TenantRecord *tenant, Value *app, GError **error)
{
    Arena *arena = viewer->arena;
    AppStanding standing;
    if (!app_standing_read(viewer->store, arena, tenant->name, &standing, error))
        return false;
    /* A supervisor that was killed took its applications along, and could not say so. */
    if (standing.state != APP_STOPPED && !viewer->has_asked) {
        viewer->is_supervised = supervisor_is_running(viewer->store);
        viewer->has_asked = true;
    }
    AppState state = viewer->is_supervised ? standing.state : APP_STOPPED;
    bool runs = state != APP_STOPPED && standing.pid > 0;
    *app = value_object_of(
        arena, MEMBER("state", value_string(app_state_names[state])),
        MEMBER("port", value_integer(arena, tenant->port)),
        MEMBER("pid", runs ? value_integer(arena, standing.pid) : value_null()),
        MEMBER("restarts", value_integer(arena, standing.restarts)),
        MEMBER("since", standing.since ? value_seconds(arena, standing.since) : value_null()),
        MEMBER("last_exit", value_string(standing.last_exit)));
    return true;
}

static bool
report_tenant(Viewer *viewer, const TenantRecord *tenant, const Column *columns, Report *report,
              GError **error)
{
    Arena *arena = viewer->arena;
    Builder plugins = { arena }, outdated = { arena };
    Value app = value_null();
    if (tenant->port && !view_app(viewer, tenant, &app, error))
        return false;
    for (size_t i = 0; i < tenant->plugins.size; i++) {
        const char *name = tenant->plugins.members[i].key;
        builder_add(&plugins, value_string(name));
        if (value_get_integer(tenant->plugins, name, 0)
            < value_get_integer(viewer->latest, name, 0))
            builder_add(&outdated, value_string(name));
    }
    report_row(report, columns,
               value_object_of(arena, MEMBER("name", value_string(tenant->name)),
                               MEMBER("id", value_string(tenant->id)),
                               MEMBER("template", value_string(tenant->template)),
                               MEMBER("state", value_string(tenant_state_names[tenant->state])),
                               MEMBER("step", value_string(tenant->step)),
                               MEMBER("error", value_string(tenant->error)),
                               MEMBER("database", value_string(tenant->database)),
                               MEMBER("sync", value_string(tenant->sync)),
                               MEMBER("plugins", builder_list(&plugins)),
                               MEMBER("outdated", builder_list(&outdated)), MEMBER("app", app)));
    return true;
}

static bool
has_definitions(const Document *document)
{
    for (const Kind *const *kind = kinds; *kind; kind++) {
        if (g_str_equal((*kind)->type.key, document->key.kind))
            return *document->key.tenant;
    }
    return false;
}

/* Those that were added, and those that merely have definitions. */
static bool
report_tenants(Ops *ops, const char *only, const Column *columns, size_t *shown, Report *report,
               GError **error)
{
    g_autoptr(Arena) arena = arena_new();
    Viewer viewer = { ops->store, arena };
    Document *all = NULL;
    size_t count = 0;
    if (!viewer_open(&viewer, error)
        || !store_list(ops->store, arena, (DocumentKey){ only }, &all, &count, error))
        return false;
    for (size_t i = 0; i < count;) {
        const char *name = all[i].key.tenant;
        TenantRecord tenant = { 0 };
        bool is_used = false;
        for (; i < count && g_str_equal(all[i].key.tenant, name); i++) {
            is_used |= has_definitions(&all[i]);
            if (g_str_equal(all[i].key.kind, TENANT_KIND)
                && !tenant_decode(arena, &all[i], &tenant, error))
                return false;
        }
        if (tenant.version > 0 && !report_tenant(&viewer, &tenant, columns, report, error))
            return false;
        if (tenant.version == 0 && is_used)
            report_row(report, columns,
                       value_object_of(arena, MEMBER("name", value_string(name)),
                                       MEMBER("state", value_string("flows only"))));
        *shown += tenant.version > 0 || is_used;
    }
    return true;
}

bool
ops_tenant_list(Ops *ops, Report *report, GError **error)
{
    return report_tenants(ops, ops_is_limited(ops) ? ops->caller->tenant : NULL, tenant_columns,
                          &(size_t){ 0 }, report, error);
}

bool
ops_tenant_show(Ops *ops, Report *report, GError **error)
{
    g_autoptr(Arena) arena = arena_new();
    size_t shown = 0;
    return report_tenants(ops, ops_tenant(ops), NULL, &shown, report, error)
           && (shown > 0
               || tenant_need(ops->store, arena, ops_tenant(ops), &(TenantRecord){ 0 }, error));
}

bool
ops_tenant_log(Ops *ops, size_t lines, Report *report, GError **error)
{
    static const Column columns[] = { { "", "line", SHOW_VERBATIM }, { 0 } };
    g_autoptr(Arena) arena = arena_new();
    TenantRecord tenant;
    if (!tenant_need(ops->store, arena, ops_tenant(ops), &tenant, error))
        return false;
    Text tail = log_tail(arena, app_log(ops->store, arena, tenant.name), lines);
    g_auto(GStrv) split = g_strsplit(tail.data, "\n", -1);
    for (char **line = split; *line; line++)
        report_row(report, columns, value_object_of(arena, MEMBER("line", value_string(*line))));
    return true;
}
