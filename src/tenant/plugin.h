/* A plugin brings migrations, synced tables, flows and settings to the tenants that have it. */
#pragma once

#include "defs/definition.h"

#define DIRECTORY_PLUGIN "directory"

typedef struct {
    const char *name, *description;
    Texts requirements, conflicts;
    Texts migrations, master_migrations, flows;
    Value tables;
    const Expr *env;
} Plugin;

const OptionTable *plugin_options(void);

/* The definition of the plugin that is built in. `type` is that of plugins. */
Definition *plugin_directory(const DefinitionType *type);

static inline const Plugin *
plugin_of(const Definition *definition)
{
    return definition->config;
}

static inline bool
plugin_is_built_in(const Definition *plugin)
{
    return g_str_equal(plugin->name, DIRECTORY_PLUGIN);
}

/* The absolute path of a file that the plugin names. */
const char *plugin_path(Arena *arena, const Definition *plugin, const char *file);

/* Gives a plugin for the caller to free, or NULL; with ERROR_NOT_FOUND if there is none. */
typedef Definition *(*PluginFinder)(void *user, const char *name, GError **error);

/* The plugins of these names and all that they require, each after its requirements. Refuses one
 * that is missing, a cycle and a conflict. Returns an array that frees them, or NULL. */
GPtrArray *plugins_resolve(const char *const *names, PluginFinder find, void *user, GError **error);

/* NULL when the array has none of that name. */
const Definition *plugins_find(const GPtrArray *plugins, const char *name);

/* Refuses an `env` that is not a mapping of variables' names to single values. */
bool environment_check(OptionReader *reader, Value env, GError **error);
