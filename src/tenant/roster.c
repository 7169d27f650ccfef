#include "tenant/roster.h"

static DocumentKey
roster_key(const char *sync)
{
    return (DocumentKey){ "", "roster", sync };
}

static bool
try_set(Store *store, const char *sync, const TenantRecord *tenant, const char *database_url,
        GError **error)
{
    g_autoptr(Arena) arena = arena_new();
    Value roster;
    int64_t version = 0;
    if (!stored_unseal(store, arena, roster_key(sync), &roster, &version, error))
        return false;
    Value tenants = value_get(roster, "tenants");
    /* A new version restarts the sync. */
    if (g_strcmp0(stored_text(value_get(tenants, tenant->name), "database"), database_url) == 0)
        return true;
    Value entry = database_url ? value_object_of(arena, MEMBER("id", value_string(tenant->id)),
                                                 MEMBER("database", value_string(database_url)))
                               : VALUE_NONE;
    tenants = value_with(arena, tenants, text_of(tenant->name), entry);
    return stored_seal(store, roster_key(sync), version,
                       value_object_of(arena, MEMBER("tenants", tenants)), error);
}

bool
roster_set(Store *store, const char *sync, const TenantRecord *tenant, const char *database_url,
           GError **error)
{
    for (;;) {
        g_autoptr(GError) failure = NULL;
        if (try_set(store, sync, tenant, database_url, &failure))
            return true;
        if (!error_is(failure, ERROR_CONFLICT)) {
            g_propagate_error(error, g_steal_pointer(&failure));
            return false;
        }
    }
}

bool
roster_stamp(Store *store, const char *sync, Micros *stamp, GError **error)
{
    g_autoptr(Arena) arena = arena_new();
    Document document;
    if (!store_get(store, arena, roster_key(sync), LATEST_VERSION, &document, error))
        return false;
    *stamp = document.saved_at;
    return true;
}

const SyncConfig *
roster_join(Store *store, Arena *arena, const SyncConfig *config, GError **error)
{
    Value roster;
    if (!stored_unseal(store, arena, roster_key(config->name), &roster, &(int64_t){ 0 }, error))
        return NULL;
    Value tenants = value_get(roster, "tenants");
    size_t own = config->instances.count;
    InstanceConfig *instances = arena_array(arena, InstanceConfig, own + tenants.size);
    for (size_t i = 0; i < own; i++) {
        instances[i] = *config_instance(config, i);
        /* As in the definition that `tenon tenant unit` writes. */
        tenants = value_with(arena, tenants, text_of(instances[i].id), VALUE_NONE);
    }
    Compiler compiler = { arena };
    for (size_t i = 0; i < tenants.size; i++) {
        const Member *tenant = &tenants.members[i];
        /* The URL is percent-encoded, so nothing in it reads as a placeholder. */
        const Expr *url = template_compile(&compiler, value_get(tenant->value, "database"), error);
        if (!url)
            return NULL;
        instances[own + i] = (InstanceConfig){ .tenant = stored_text(tenant->value, "id"),
                                               .id = tenant->key,
                                               .database = url };
    }
    SyncConfig *joined = (SyncConfig *)arena_copy(arena, config, sizeof *config);
    joined->instances = (Items){ instances, .count = own + tenants.size };
    return joined;
}
