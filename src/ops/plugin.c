#include "ops/plugin.h"

#include "defs/settings.h"
#include "ops/catalog.h"
#include "sync/config.h"
#include "tenant/database.h"
#include "tenant/migrations.h"
#include "tenant/redis_user.h"
#include "tenant/template.h"

static Definition *
get_shared(Ops *ops, const Kind *kind, const char *name, int64_t version, GError **error)
{
    g_autoptr(GError) failure = NULL;
    Definition *definition = catalog_get_version(ops, (DocumentKey){ "", kind->type.key, name },
                                                 version, VALUE_NONE, &failure);
    if (error_is(failure, ERROR_NOT_FOUND)) {
        error_set(error, ERROR_NOT_FOUND, "no %s named \"%s\" has been applied", kind->type.key,
                  name);
        error_set_hint(error, "`tenon apply FILE` adds one, and `tenon %s list` shows them",
                       kind->type.key);
    } else if (failure) {
        g_propagate_error(error, g_steal_pointer(&failure));
    }
    return definition;
}

Definition *
template_get(Ops *ops, const char *name, GError **error)
{
    return get_shared(ops, &template_kind, name, LATEST_VERSION, error);
}

Definition *
plugin_get(Ops *ops, const char *name, int64_t version, GError **error)
{
    return g_str_equal(name, DIRECTORY_PLUGIN)
               ? plugin_directory(&plugin_kind.type)
               : get_shared(ops, &plugin_kind, name, version, error);
}

const char *
plugins_folder(Arena *arena, const Definition *template)
{
    return arena_printf(arena, "%s/plugins", template->folder);
}

static Definition *
read_from_file(Ops *ops, const char *path, const char *name, GError **error)
{
    g_autoptr(GPtrArray) read = definitions_load(definition_types(), ops->vendors, path, error);
    for (guint i = 0; read && i < read->len; i++) {
        const Definition *definition = read->pdata[i];
        if (kind_of(definition) == &plugin_kind && g_str_equal(definition->name, name))
            return g_ptr_array_steal_index(read, i);
    }
    if (read)
        error_set(error, ERROR_INVALID, "%s holds no plugin named \"%s\"", path, name);
    return NULL;
}

typedef struct {
    Ops *ops;
    PluginChoice choice;
} Chooser;

static Definition *
find_plugin(void *user, const char *name, GError **error)
{
    const Chooser *chooser = user;
    const PluginChoice *choice = &chooser->choice;
    int64_t version = value_get_integer(choice->pinned, name, LATEST_VERSION);
    Definition *plugin = plugin_get(chooser->ops, name, version, error);
    if (plugin || !error_is(*error, ERROR_NOT_FOUND) || !choice->folder || !name_is_valid(name))
        return plugin;
    g_autofree char *path = g_build_filename(choice->folder, name, "plugin.yaml", NULL);
    if (!g_file_test(path, G_FILE_TEST_EXISTS))
        return NULL;
    g_clear_error(error);
    return read_from_file(chooser->ops, path, name, error);
}

GPtrArray *
plugins_choose(Ops *ops, const char *const *names, PluginChoice choice, GError **error)
{
    return plugins_resolve(names, find_plugin, &(Chooser){ ops, choice }, error);
}

/* As the tables of one sync, since they may refer to those of the plugins before. */
static bool
check_tables(Arena *arena, const Definition *plugin, const GPtrArray *all, GError **error)
{
    Value own = plugin_of(plugin)->tables, tables = VALUE_NONE;
    OptionReader reader = { { arena }, plugin->file, plugin->folder };
    for (guint i = 0; all->pdata[i] != plugin; i++) {
        const Plugin *other = plugin_of(all->pdata[i]);
        for (size_t t = 0; t < own.size; t++) {
            if (value_get(other->tables, own.members[t].key).kind)
                return option_fail(&reader, own.members[t].value, error,
                                   "the plugins \"%s\" and \"%s\" both sync the table \"%s\"",
                                   plugin->name, other->name, own.members[t].key);
        }
        tables = settings_override(arena, tables, other->tables);
    }
    tables = settings_override(arena, tables, own);
    Value sync = value_object_of(arena, MEMBER("sync", value_string("plugin")),
                                 MEMBER("master", value_string("")), MEMBER("tables", tables));
    return own.size == 0 || options_read(&reader, sync_options(), "sync", sync, error);
}

GPtrArray *
plugin_load(Ops *ops, const Definition *plugin, const GPtrArray *all, GError **error)
{
    g_autoptr(Arena) arena = arena_new();
    g_autoptr(GArray) migrations = g_array_new(false, false, sizeof(Migration));
    if (!migrations_read(arena, plugin, ON_TENANT, migrations, error)
        || !migrations_read(arena, plugin, ON_MASTER, migrations, error)
        || !check_tables(arena, plugin, all, error))
        return NULL;
    Texts files = plugin_of(plugin)->flows;
    char **paths = arena_array(arena, char *, files.count + 1);
    for (size_t i = 0; i < files.count; i++)
        paths[i] = (char *)plugin_path(arena, plugin, files.items[i]);
    g_autoptr(GPtrArray) definitions = catalog_read_files(ops, paths, error);
    for (guint i = 0; definitions && i < definitions->len; i++) {
        const Definition *definition = definitions->pdata[i];
        if (!definition->type->per_tenant) {
            error_set(error, ERROR_INVALID, "%s: a plugin cannot bring a %s, which is no tenant's",
                      definition->file, definition->type->key);
            return NULL;
        }
    }
    return g_steal_pointer(&definitions);
}

/* One who asks through the API has sent a definition alone, without the files beside it. */
static bool
check_plugins(Ops *ops, const char *const *names, const char *folder, GError **error)
{
    g_autoptr(GPtrArray) plugins =
        plugins_choose(ops, names, (PluginChoice){ .folder = ops->caller ? NULL : folder }, error);
    for (guint i = 0; plugins && !ops->caller && i < plugins->len; i++) {
        g_autoptr(GPtrArray) definitions = plugin_load(ops, plugins->pdata[i], plugins, error);
        if (!definitions)
            return false;
    }
    return plugins != NULL;
}

static bool
check_plugin(Ops *ops, const Definition *plugin, GError **error)
{
    g_autofree char *siblings = g_path_get_dirname(plugin->folder);
    return check_plugins(ops, (const char *[]){ plugin->name, NULL }, siblings, error);
}

static bool
check_template(Ops *ops, const Definition *template, GError **error)
{
    g_autoptr(Arena) arena = arena_new();
    return check_plugins(ops, ((const Template *)template->config)->plugins.items,
                         plugins_folder(arena, template), error);
}

static bool
try_postgres(const Ops *ops, const Scope *scope, const Expr *url, bool must_create, GError **error)
{
    Text text;
    g_autoptr(Postgres) server = expr_eval_text(url, scope, &text, error)
                                     ? postgres_connect(text.data, ops->stop, error)
                                     : NULL;
    const PGresult *may_create =
        server ? postgres_script(server, scope->arena,
                                 "SELECT rolsuper OR rolcreatedb AND rolcreaterole FROM pg_roles"
                                 " WHERE rolname = current_user",
                                 error)
               : NULL;
    return may_create
           && (!must_create || result_bool(may_create, 0, 0)
               || fail(error, ERROR_FAILED, "its role needs CREATEDB and CREATEROLE"));
}

static bool
try_servers(Ops *ops, const Definition *definition, GError **error)
{
    g_autoptr(Arena) arena = arena_new();
    const Template *template = definition->config;
    Scope scope = { arena, ops_host(ops, definition, NULL) };
    if (!try_postgres(ops, &scope, template->master, false, error))
        return error_prefix(error, "\"master\": ");
    if (!try_postgres(ops, &scope, template->databases, true, error))
        return error_prefix(error, "\"databases\": ");
    if (!template->redis)
        return true;
    Text url;
    g_autoptr(RedisPool) redis = expr_eval_text(template->redis, &scope, &url, error)
                                     ? redis_pool_new(url.data, ops->stop)
                                     : NULL;
    return (redis && redis_pool_call(redis, arena, WORDS(TEXT("ACL"), TEXT("USERS")), error))
           || error_prefix(error, "\"redis\": ");
}

const Kind plugin_kind = { .type = { "plugin", plugin_options }, .check = check_plugin };

const Kind template_kind = {
    .type = { "template", template_options },
    .check = check_template,
    .connect = try_servers,
};
