#include "base/log.h"
#include "ops/sync_parts.h"
#include "sync/tenant/receiver.h"
#include "tenant/roster.h"

void
sync_target_clear(SyncTarget *target)
{
    arena_unref(target->scope.arena);
    g_clear_pointer(&target->found, g_ptr_array_unref);
}

static bool
choose_instance(SyncTarget *target, const char *id, GError **error)
{
    const SyncConfig *config = target->config;
    const char **ids = arena_array(target->scope.arena, const char *, config->instances.count + 1);
    for (size_t i = 0; i < config->instances.count; i++) {
        ids[i] = config_instance(config, i)->id;
        if (g_str_equal(ids[i], id))
            target->only = config_instance(config, i);
    }
    if (target->only)
        return true;
    error_set(error, ERROR_NOT_FOUND, "sync \"%s\" has no instance \"%s\"", config->name, id);
    error_suggest(error, id, ids);
    return false;
}

bool
sync_target_open(Ops *ops, const Definition *definition, const char *instance, SyncTarget *target,
                 GError **error)
{
    *target =
        (SyncTarget){ ops, definition, .scope = { arena_new(), ops_host(ops, definition, NULL) } };
    target->config = roster_join(ops->store, target->scope.arena, definition->config, error);
    return target->config && (!instance || choose_instance(target, instance, error));
}

bool
sync_target_find(Ops *ops, const char *name, const char *instance, SyncTarget *target,
                 GError **error)
{
    g_autoptr(GPtrArray) found = ops_find(ops, name, &sync_kind.type, error);
    if (!found)
        return false;
    if (found->len != 1)
        return fail(error, ERROR_INVALID, "%s holds %u syncs, and this command takes one", name,
                    found->len);
    bool is_open = sync_target_open(ops, found->pdata[0], instance, target, error);
    target->found = g_steal_pointer(&found);
    return is_open;
}

bool
sync_target_url(const SyncTarget *target, const Expr *expr, const char **url, GError **error)
{
    Text text = { 0 };
    bool known = !expr || expr_eval_text(expr, &target->scope, &text, error);
    *url = text.data;
    return known;
}

bool
sync_target_redis_urls(const SyncTarget *target, bool all, const char *const **urls, GError **error)
{
    const SyncConfig *config = target->config;
    const char **found = arena_array(target->scope.arena, const char *, config->instances.count);
    g_autoptr(GHashTable) by_tenant = g_hash_table_new(g_str_hash, g_str_equal);
    *urls = found;
    for (size_t i = 0; config->redis && i < config->instances.count; i++) {
        const InstanceConfig *instance = config_instance(config, i);
        if (!all && instance != target->only)
            continue;
        if (!sync_target_url(target, instance->redis ? instance->redis : config->redis, &found[i],
                             error))
            return false;
        const char *sibling = g_hash_table_lookup(by_tenant, instance->tenant);
        if (sibling && !g_str_equal(sibling, found[i]))
            return fail(error, ERROR_INVALID,
                        "the instances of tenant %s share a stream, and need the same \"redis\"",
                        instance->tenant);
        g_hash_table_insert(by_tenant, (char *)instance->tenant, (char *)found[i]);
    }
    return true;
}

Channels *
sync_target_channels(const SyncTarget *target, GError **error)
{
    const char *const *urls = NULL;
    return sync_target_redis_urls(target, true, &urls, error)
               ? channels_new(target->config, urls, target->ops->stop)
               : NULL;
}

Postgres *
sync_target_master(const SyncTarget *target, GError **error)
{
    const char *url = NULL;
    Postgres *master = sync_target_url(target, target->config->master, &url, error)
                           ? master_connect(url, target->ops->stop, error)
                           : NULL;
    if (!master)
        g_prefix_error(error, "the master: ");
    return master;
}

void
keep_first_failure(GError **first, GError *failure)
{
    if (!*first) {
        *first = failure;
        return;
    }
    log_failure(LEVEL_ERROR, failure);
    g_error_free(failure);
}

bool
sync_target_each(const SyncTarget *target, InstanceVisit visit, void *user, GError **error)
{
    GError *first = NULL;
    for (size_t i = 0; i < target->config->instances.count; i++) {
        const InstanceConfig *instance = config_instance(target->config, i);
        const char *url = NULL;
        GError *failure = NULL;
        if ((target->only && target->only != instance) || error_is(first, ERROR_CANCELLED))
            continue;
        g_autoptr(Postgres) tenant = sync_target_url(target, instance->database, &url, &failure)
                                         ? tenant_connect(url, target->ops->stop, &failure)
                                         : NULL;
        if (tenant && visit(target, instance, tenant, user, &failure))
            continue;
        g_prefix_error(&failure, "instance \"%s\": ", instance->id);
        keep_first_failure(&first, failure);
    }
    if (first)
        g_propagate_error(error, first);
    return !first;
}
