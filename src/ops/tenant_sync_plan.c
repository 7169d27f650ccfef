/* Chooses the sync that a tenant joins, and writes its definition where the operator has none.
 *
 * Every instance of a sync has all of its tables. So tenants whose plugins bring more tables than
 * the base sync has join another, which is named after those tables. */
#include "data/json.h"
#include "defs/settings.h"
#include "ops/catalog.h"
#include "ops/definitions.h"
#include "ops/sync.h"
#include "ops/tenant_job.h"
#include "tenant/database.h"
#include "tenant/directory/schema.h"
#include "tenant/redis_user.h"

#include <inttypes.h>

#define MARK "# tenon writes this sync for the template "

/* With the digest, a name then fits the 40 bytes that a sync's may have. */
enum { LONGEST_STEM = 33 };

bool
sync_is_generated(const Definition *sync)
{
    return g_str_has_prefix(sync->source.data, MARK);
}

const char *
sync_generated_prefix(Arena *arena, const char *name)
{
    return g_str_equal(name, DIRECTORY_PLUGIN) ? NULL : arena_printf(arena, "%s:", name);
}

bool
sync_find_applied(TenantJob *job, const char *name, const Definition **sync, GError **error)
{
    Definition *found =
        catalog_get(&job->ops, (DocumentKey){ "", sync_kind.type.key, name }, error);
    *sync = found ? arena_adopt(job->arena, found, (GDestroyNotify)definition_free) : NULL;
    if (error_is(*error, ERROR_NOT_FOUND))
        g_clear_error(error);
    return !*error;
}

static const char *
heading(const TenantJob *job)
{
    return arena_printf(job->arena, MARK "%s. Remove this line to keep your edits.\n",
                        job->template->name);
}

/* Where a URL leads, whoever it logs in as. NULL on failure. */
static const char *
place_of(TenantJob *job, const Expr *url, bool is_redis, GError **error)
{
    const char *text = job_url(job, url, error);
    if (!text || is_redis)
        return text ? redis_user_url(job->arena, text, &job->tenant, "") : NULL;
    Value settings = database_url_settings(job->arena, text);
    return arena_printf(job->arena, "%s %s %s", stored_text(settings, "host") ?: "",
                        stored_text(settings, "port") ?: "5432",
                        stored_text(settings, "dbname") ?: "");
}

static bool
check_same_server(TenantJob *job, const Definition *sync, const Expr *own, const Expr *theirs,
                  const char *key, GError **error)
{
    bool is_redis = g_str_equal(key, "redis");
    if (!own || !theirs)
        return true;
    const char *here = place_of(job, own, is_redis, error);
    const char *there = here ? place_of(job, theirs, is_redis, error) : NULL;
    if (!there || g_str_equal(here, there))
        return there != NULL;
    error_set(error, ERROR_INVALID, "the sync \"%s\" has another \"%s\" than the template %s",
              sync->name, key, job->template->name);
    return error_hint(error, "make them agree, or give the template a \"sync\" of its own");
}

static bool
check_joinable(TenantJob *job, const Definition *sync, GError **error)
{
    const SyncConfig *config = sync->config;
    for (size_t i = 0; i < config->instances.count; i++) {
        if (g_str_equal(config_instance(config, i)->id, job->tenant.name))
            return fail(error, ERROR_INVALID,
                        "the sync \"%s\" has an instance named \"%s\" already", sync->name,
                        job->tenant.name);
    }
    return check_same_server(job, sync, job->template->master, config->master, "master", error)
           && check_same_server(job, sync, job->template->redis, config->redis, "redis", error);
}

static int
compare_strings(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

/* Adds the plugins' tables to those of `base`, and names the result. The directory's never change,
 * and so need no digest. */
static const char *
add_tables(TenantJob *job, const Definition *base, Value *tree)
{
    Arena *arena = job->arena;
    GString *name = sql_buffer(arena, base ? base->name : job->template->sync ?: "");
    Value tables = value_get(*tree, "tables"), more = VALUE_NONE;
    bool has_any = base != NULL;
    for (guint i = 0; i < job->plugins->len; i++) {
        const Definition *plugin = job->plugins->pdata[i];
        Value own = plugin_of(plugin)->tables;
        if (own.size == 0 || (base && plugin_is_built_in(plugin)))
            continue;
        has_any = true;
        tables = settings_override(arena, tables, own);
        if (plugin_is_built_in(plugin))
            sql_list(name, "-", "%s", plugin->name);
        else
            more = value_with(arena, more, text_of(plugin->name), own);
    }
    const char **extra = names_in(arena, more, 0);
    qsort(extra, more.size, sizeof *extra, compare_strings);
    for (; *extra; extra++)
        sql_list(name, "-", "%s", *extra);
    while (more.size > 0 && name->len > LONGEST_STEM)
        g_string_truncate(name, g_utf8_prev_char(name->str + name->len) - name->str);
    if (more.size > 0)
        g_string_append_printf(name, "-%06" PRIx64, value_digest(more) & 0xffffff);
    *tree = value_with(arena, *tree, TEXT("tables"), tables);
    return has_any ? name->str : NULL;
}

bool
plan_sync(TenantJob *job, GError **error)
{
    Arena *arena = job->arena;
    const char *base_name = job->template->sync
                                ?: plugins_find(job->plugins, DIRECTORY_PLUGIN) ? DIRECTORY_PLUGIN
                                                                                : NULL;
    const Definition *base = NULL, *applied = NULL;
    if (base_name && !sync_find_applied(job, base_name, &base, error))
        return false;
    base = base && !sync_is_generated(base) ? base : NULL;
    Value template = job->definition->tree;
    Value tree = base ? value_with(arena, base->tree, TEXT("instances"), VALUE_NONE)
                      : value_object_of(arena, MEMBER("sync", value_null()),
                                        MEMBER("master", value_get(template, "master")),
                                        MEMBER("redis", value_get(template, "redis")));
    const char *name = add_tables(job, base, &tree);
    if (!name && job->template->sync) {
        error_set(error, ERROR_NOT_FOUND, "the template's sync \"%s\" has not been applied",
                  base_name);
        return error_hint(error, "apply it, or give the template a plugin that brings tables");
    }
    if (!name || (base && !check_joinable(job, base, error))
        || !sync_find_applied(job, name, &applied, error))
        return !*error;
    if (applied && !g_str_has_prefix(applied->source.data, heading(job))) {
        job->sync = (SyncPlan){ name, ((const SyncConfig *)applied->config)->prefix };
        return check_joinable(job, applied, error);
    }
    const char *prefix = sync_generated_prefix(arena, name);
    tree = value_with(arena, tree, TEXT("sync"), value_string(name));
    tree = value_with(arena, tree, TEXT("prefix"), prefix ? value_string(prefix) : VALUE_NONE);
    job->sync =
        (SyncPlan){ name, prefix, tree, !base && plugins_find(job->plugins, DIRECTORY_PLUGIN) };
    return true;
}

bool
sync_apply_plan(TenantJob *job, GError **error)
{
    Value tree = job->sync.tree, tables = value_get(tree, "tables");
    if (!tree.kind)
        return true;
    g_autoptr(Postgres) master = job->sync.has_directory ? job_master(job, error) : NULL;
    if (job->sync.has_directory
        && !(master && directory_fit_sync(master, job->arena, &tables, error)))
        return false;
    GString *source = sql_buffer(job->arena, heading(job));
    json_write_pretty(source, value_with(job->arena, tree, TEXT("tables"), tables));
    g_string_append_c(source, '\n');
    Origin origin = { arena_printf(job->arena, "(sync %s)", job->sync.name),
                      job->definition->folder, 1, .presets = job->ops.vendors };
    g_autoptr(GPtrArray) parsed =
        definitions_parse(definition_types(), origin, text_of_buffer(source), error);
    return parsed && ops_apply(&job->ops, parsed, (ApplyOptions){ 0 }, NULL, error);
}
