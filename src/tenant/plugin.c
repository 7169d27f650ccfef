#include "tenant/plugin.h"

#define BUILT_IN_FILE "(built in)"

static const char directory_source[] =
    "plugin: " DIRECTORY_PLUGIN "\n"
    "description: Accounts, roles, the organisation tree and its employees, from the master.\n"
    "tables:\n"
    "  users: { tenant: tenantId }\n"
    "  organizations: { tenant: tenantId, refs: { parentId: organizations } }\n"
    "  employees: { tenant: tenantId, refs: { userId: users } }\n"
    "  identities:\n"
    "    tenant: tenantId\n"
    "    refs: { employeeId: employees, departmentId: organizations, userId: users }\n"
    "  rolesUsers: { tenant: { via: userId }, refs: { userId: users } }\n";

Definition *
plugin_directory(const DefinitionType *type)
{
    g_autoptr(GPtrArray) parsed =
        definitions_parse((const DefinitionType *[]){ type, NULL },
                          (Origin){ BUILT_IN_FILE, "/", 1 }, text_of(directory_source), NULL);
    Definition *plugin = g_ptr_array_steal_index(parsed, 0);
    plugin->version = 1;
    return plugin;
}

const char *
plugin_path(Arena *arena, const Definition *plugin, const char *file)
{
    return arena_adopt(arena, g_canonicalize_filename(file, plugin->folder), g_free);
}

const Definition *
plugins_find(const GPtrArray *plugins, const char *name)
{
    for (guint i = 0; i < plugins->len; i++) {
        if (g_str_equal(((const Definition *)plugins->pdata[i])->name, name))
            return plugins->pdata[i];
    }
    return NULL;
}

typedef struct {
    PluginFinder find;
    void *user;
    GPtrArray *ordered;
    GPtrArray *path; /* the names that led here */
} Resolver;

static bool
refuse_cycle(Resolver *resolver, guint start, GError **error)
{
    g_autoptr(GString) cycle = g_string_new(NULL);
    for (guint i = start; i < resolver->path->len; i++)
        g_string_append_printf(cycle, "%s → ", (const char *)resolver->path->pdata[i]);
    return fail(error, ERROR_INVALID, "these plugins require each other in a cycle: %s%s",
                cycle->str, (const char *)resolver->path->pdata[start]);
}

static bool
include(Resolver *resolver, const char *name, GError **error)
{
    GPtrArray *path = resolver->path;
    guint start = 0;
    if (plugins_find(resolver->ordered, name))
        return true;
    if (g_ptr_array_find_with_equal_func(path, name, g_str_equal, &start))
        return refuse_cycle(resolver, start, error);
    g_autoptr(Definition) plugin = resolver->find(resolver->user, name, error);
    if (!plugin)
        return path->len > 0
               && error_prefix(error, "plugin \"%s\" requires \"%s\": ",
                               (const char *)path->pdata[path->len - 1], name);
    g_ptr_array_add(path, (char *)name);
    Texts requirements = plugin_of(plugin)->requirements;
    for (size_t i = 0; i < requirements.count; i++) {
        if (!include(resolver, requirements.items[i], error))
            return false;
    }
    g_ptr_array_remove_index(path, path->len - 1);
    g_ptr_array_add(resolver->ordered, g_steal_pointer(&plugin));
    return true;
}

static bool
refuse_conflicts(const GPtrArray *plugins, GError **error)
{
    for (guint i = 0; i < plugins->len; i++) {
        const Plugin *plugin = plugin_of(plugins->pdata[i]);
        for (size_t c = 0; c < plugin->conflicts.count; c++) {
            if (plugins_find(plugins, plugin->conflicts.items[c]))
                return fail(error, ERROR_INVALID, "plugin \"%s\" conflicts with plugin \"%s\"",
                            plugin->name, plugin->conflicts.items[c]);
        }
    }
    return true;
}

GPtrArray *
plugins_resolve(const char *const *names, PluginFinder find, void *user, GError **error)
{
    g_autoptr(GPtrArray) ordered = g_ptr_array_new_with_free_func((GDestroyNotify)definition_free);
    g_autoptr(GPtrArray) path = g_ptr_array_new();
    Resolver resolver = { find, user, ordered, path };
    for (; names && *names; names++) {
        if (!include(&resolver, *names, error))
            return NULL;
    }
    return refuse_conflicts(ordered, error) ? g_steal_pointer(&ordered) : NULL;
}

bool
environment_check(OptionReader *reader, Value env, GError **error)
{
    if (env.kind && env.kind != VALUE_OBJECT)
        return option_fail(reader, env, error, "\"env\" must look like { NAME: VALUE }");
    for (size_t i = 0; i < env.size; i++) {
        const Member *variable = &env.members[i];
        if (!g_regex_match_simple("^[A-Za-z_][A-Za-z0-9_]*\\z", variable->key, 0, 0))
            return option_fail(reader, variable->value, error,
                               "\"%s\" cannot be the name of an environment variable",
                               variable->key);
        if (!value_as_text(variable->value).data)
            return option_fail(reader, variable->value, error, "%s must be text, not %s",
                               variable->key, value_kind_name(variable->value));
    }
    return true;
}

static bool
check_distinct(OptionReader *reader, Value node, Texts files, GError **error)
{
    for (size_t i = 0; i < files.count; i++) {
        if (g_strv_contains(files.items + i + 1, files.items[i]))
            return option_fail(reader, node, error, "%s is listed twice", files.items[i]);
    }
    return true;
}

static bool
check(OptionReader *reader, Value node, void *config, GError **error)
{
    const Plugin *plugin = config;
    if (g_str_equal(plugin->name, DIRECTORY_PLUGIN) && !g_str_equal(reader->file, BUILT_IN_FILE))
        return option_fail(reader, node, error,
                           "the plugin \"" DIRECTORY_PLUGIN "\" is built in: choose another name");
    if (plugin->tables.kind && plugin->tables.kind != VALUE_OBJECT)
        return option_fail(reader, plugin->tables, error,
                           "\"tables\" must be a mapping, as in a sync");
    return check_distinct(reader, value_get(node, "migrations"), plugin->migrations, error)
           && check_distinct(reader, value_get(node, "master_migrations"),
                             plugin->master_migrations, error)
           && environment_check(reader, value_get(node, "env"), error);
}

static const Option rows[] = {
    { OPTION("plugin", OPT_NAME, Plugin, name), .required = true, .help = "The plugin's name." },
    { OPTION("description", OPT_TEXT, Plugin, description), .help = "What it is for, in a line." },
    { OPTION("requires", OPT_TEXTS, Plugin, requirements),
      .help = "Plugins that come with it, and whose migrations run first." },
    { OPTION("conflicts", OPT_TEXTS, Plugin, conflicts),
      .help = "Plugins that a tenant cannot have beside it." },
    { OPTION("migrations", OPT_TEXTS, Plugin, migrations),
      .help = "SQL files that run once each, in order, in the tenant's database." },
    { OPTION("master_migrations", OPT_TEXTS, Plugin, master_migrations),
      .help = "The same for the master, to make the tables that the plugin syncs." },
    { OPTION("tables", OPT_VALUE, Plugin, tables),
      .help = "The master's tables that the tenant receives, written as in a sync." },
    { OPTION("flows", OPT_TEXTS, Plugin, flows),
      .help = "Files of flows, connections and settings, which are applied to the tenant." },
    { OPTION("env", OPT_TEMPLATE, Plugin, env),
      .help = "Variables for the sub-application's environment." },
    { 0 },
};

const OptionTable *
plugin_options(void)
{
    static const OptionTable table = { rows, sizeof(Plugin), .check = check };
    return &table;
}
