/* Plugins and templates, as kinds of definitions. */
#pragma once

#include "ops/kind.h"

extern const Kind plugin_kind;
extern const Kind template_kind;

/* The caller frees what these two give. `version` may be LATEST_VERSION. */
Definition *template_get(Ops *ops, const char *name, GError **error);
Definition *plugin_get(Ops *ops, const char *name, int64_t version, GError **error);

typedef struct {
    Value pinned;       /* name → version, for those that are not to be the latest */
    const char *folder; /* in which one that is not applied is sought, as NAME/plugin.yaml */
} PluginChoice;

/* plugins_resolve() among the applied ones. One that came from the folder has the version 0. */
GPtrArray *plugins_choose(Ops *ops, const char *const *names, PluginChoice choice, GError **error);

/* The folder of plugins beside a template. */
const char *plugins_folder(Arena *arena, const Definition *template);

/* Checks the plugin's migrations and tables, and reads its flows for the caller's tenant. `all`
 * holds it, after those that it requires. Returns an array that frees them, or NULL. */
GPtrArray *plugin_load(Ops *ops, const Definition *plugin, const GPtrArray *all, GError **error);

bool ops_plugin_list(Ops *ops, Report *report, GError **error);
bool ops_template_list(Ops *ops, Report *report, GError **error);
