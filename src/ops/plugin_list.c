/* Lists the plugins and the templates, with how many tenants have each. */
#include "ops/catalog.h"
#include "ops/plugin.h"
#include "tenant/plugin.h"
#include "tenant/record.h"
#include "tenant/template.h"

static const Column plugin_columns[] = {
    { "PLUGIN", "name" },
    { "VERSION", "version" },
    { "REQUIRES", "requires" },
    { "TENANTS", "tenants" },
    { "OUTDATED", "outdated" },
    { "DESCRIPTION", "description", SHOW_WRAPPED },
    { 0 },
};

static const Column template_columns[] = {
    { "TEMPLATE", "name" },
    { "VERSION", "version" },
    { "PLUGINS", "plugins" },
    { "TENANTS", "tenants" },
    { "DESCRIPTION", "description", SHOW_WRAPPED },
    { 0 },
};

static Value
list_of(Arena *arena, Texts texts)
{
    Builder list = { arena };
    for (size_t i = 0; i < texts.count; i++)
        builder_add(&list, value_string(texts.items[i]));
    return builder_list(&list);
}

static Value
plugin_row(Arena *arena, const Definition *definition, const TenantRecord *tenants, size_t count)
{
    const Plugin *plugin = plugin_of(definition);
    int64_t holders = 0, outdated = 0;
    for (size_t i = 0; i < count; i++) {
        int64_t version = value_get_integer(tenants[i].plugins, plugin->name, 0);
        bool has_it = version > 0 && tenants[i].state != TENANT_REMOVED;
        holders += has_it;
        outdated += has_it && version < definition->version;
    }
    Builder tables = { arena };
    for (size_t i = 0; i < plugin->tables.size; i++)
        builder_add(&tables, value_string(plugin->tables.members[i].key));
    bool is_built_in = plugin_is_built_in(definition);
    return value_object_of(
        arena, MEMBER("name", value_string(plugin->name)),
        MEMBER("version", value_integer(arena, definition->version)),
        MEMBER("description", value_string(plugin->description)),
        MEMBER("built_in", value_bool(is_built_in)),
        MEMBER("requires", list_of(arena, plugin->requirements)),
        MEMBER("conflicts", list_of(arena, plugin->conflicts)),
        MEMBER("migrations", value_integer(arena, (int64_t)plugin->migrations.count + is_built_in)),
        MEMBER("flows", value_integer(arena, (int64_t)plugin->flows.count)),
        MEMBER("tables", builder_list(&tables)), MEMBER("tenants", value_integer(arena, holders)),
        MEMBER("outdated", value_integer(arena, outdated)));
}

static Value
template_row(Arena *arena, const Definition *definition, const TenantRecord *tenants, size_t count)
{
    const Template *template = definition->config;
    int64_t holders = 0;
    for (size_t i = 0; i < count; i++)
        holders +=
            g_str_equal(tenants[i].template, template->name) && tenants[i].state != TENANT_REMOVED;
    return value_object_of(arena, MEMBER("name", value_string(template->name)),
                           MEMBER("version", value_integer(arena, definition->version)),
                           MEMBER("description", value_string(template->description)),
                           MEMBER("plugins", list_of(arena, template->plugins)),
                           MEMBER("has_app", value_bool(template->app != NULL)),
                           MEMBER("tenants", value_integer(arena, holders)));
}

static bool
list_kind(Ops *ops, const Kind *kind, Report *report, GError **error)
{
    g_autoptr(Arena) arena = arena_new();
    g_autoptr(GPtrArray) all = catalog_list(ops, &kind->type, NULL, error);
    TenantRecord *tenants = NULL;
    size_t count = 0;
    if (!all || !tenants_read(ops->store, arena, &tenants, &count, error))
        return false;
    bool are_plugins = kind == &plugin_kind;
    if (are_plugins)
        g_ptr_array_insert(all, 0, plugin_directory(&kind->type));
    for (guint i = 0; i < all->len; i++)
        report_row(report, are_plugins ? plugin_columns : template_columns,
                   (are_plugins ? plugin_row : template_row)(arena, all->pdata[i], tenants, count));
    return true;
}

bool
ops_plugin_list(Ops *ops, Report *report, GError **error)
{
    return list_kind(ops, &plugin_kind, report, error);
}

bool
ops_template_list(Ops *ops, Report *report, GError **error)
{
    return list_kind(ops, &template_kind, report, error);
}
