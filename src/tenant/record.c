#include "tenant/record.h"

const char *const tenant_state_names[] = { "provisioning", "active",   "suspending", "suspended",
                                           "resuming",     "removing", "removed",    NULL };

DocumentKey
tenant_key(const char *name)
{
    return (DocumentKey){ name, TENANT_KIND, name };
}

bool
tenant_decode(Arena *arena, const Document *document, TenantRecord *tenant, GError **error)
{
    Value body;
    if (!stored_decode(arena, document, &body, error))
        return false;
    *tenant = (TenantRecord){
        .name = arena_strdup(arena, document->key.name),
        .id = stored_text(body, "id"),
        .template = stored_text(body, "template"),
        .version = document->version,
        .step = stored_text(body, "step"),
        .error = stored_text(body, "error"),
        .database = stored_text(body, "database"),
        .has_database = value_get(body, "has_database").truth,
        .is_set_up = value_get(body, "is_set_up").truth,
        .plugins = value_get(body, "plugins"),
        .sync = stored_text(body, "sync"),
        .changes_sync = value_get(body, "changes_sync").truth,
        .definitions = value_get(body, "definitions"),
        .paused = value_get(body, "paused"),
        .port = value_get_integer(body, "port", 0),
        .runs_app = value_get(body, "runs_app").truth,
    };
    for (TenantState state = 0; tenant_state_names[state]; state++) {
        if (g_strcmp0(stored_text(body, "state"), tenant_state_names[state]) == 0)
            tenant->state = state;
    }
    return true;
}

bool
tenant_read(Store *store, Arena *arena, const char *name, TenantRecord *tenant, GError **error)
{
    Document document;
    return store_get(store, arena, tenant_key(name), LATEST_VERSION, &document, error)
           && tenant_decode(arena, &document, tenant, error);
}

bool
tenants_read(Store *store, Arena *arena, TenantRecord **tenants, size_t *count, GError **error)
{
    Document *documents = NULL;
    if (!store_list(store, arena, tenant_key(NULL), &documents, count, error))
        return false;
    *tenants = arena_array(arena, TenantRecord, *count);
    for (size_t i = 0; i < *count; i++) {
        if (!tenant_decode(arena, &documents[i], &(*tenants)[i], error))
            return false;
    }
    return true;
}

bool
tenant_save(Store *store, TenantRecord *tenant, GError **error)
{
    g_autoptr(Arena) arena = arena_new();
    Value body = value_object_of(
        arena, MEMBER("id", value_string(tenant->id)),
        MEMBER("template", value_string(tenant->template)),
        MEMBER("state", value_string(tenant_state_names[tenant->state])),
        MEMBER("step", value_string(tenant->step)), MEMBER("error", value_string(tenant->error)),
        MEMBER("database", value_string(tenant->database)),
        MEMBER("has_database", value_bool(tenant->has_database)),
        MEMBER("is_set_up", value_bool(tenant->is_set_up)), MEMBER("plugins", tenant->plugins),
        MEMBER("sync", value_string(tenant->sync)),
        MEMBER("changes_sync", value_bool(tenant->changes_sync)),
        MEMBER("definitions", tenant->definitions), MEMBER("paused", tenant->paused),
        MEMBER("port", value_integer(arena, tenant->port)),
        MEMBER("runs_app", value_bool(tenant->runs_app)));
    if (!store_put(store, tenant_key(tenant->name), tenant->version, stored_encode(arena, body),
                   DROP_HISTORY, error))
        return false;
    tenant->version++;
    return true;
}

static DocumentKey
credentials_key(const char *name)
{
    return (DocumentKey){ name, "credentials", name };
}

bool
tenant_credentials_read(Store *store, Arena *arena, const char *name,
                        TenantCredentials *credentials, GError **error)
{
    Value body;
    int64_t version = 0;
    if (!stored_unseal(store, arena, credentials_key(name), &body, &version, error))
        return false;
    *credentials = (TenantCredentials){ version,
                                        stored_text(body, "database_password"),
                                        stored_text(body, "database_url"),
                                        stored_text(body, "redis_password"),
                                        stored_text(body, "redis_url"),
                                        stored_text(body, "key") };
    return true;
}

bool
tenant_credentials_save(Store *store, const char *name, TenantCredentials *credentials,
                        GError **error)
{
    g_autoptr(Arena) arena = arena_new();
    Value body = value_object_of(
        arena, MEMBER("database_password", value_string(credentials->database_password)),
        MEMBER("database_url", value_string(credentials->database_url)),
        MEMBER("redis_password", value_string(credentials->redis_password)),
        MEMBER("redis_url", value_string(credentials->redis_url)),
        MEMBER("key", value_string(credentials->key)));
    if (!stored_seal(store, credentials_key(name), credentials->version, body, error))
        return false;
    credentials->version++;
    return true;
}
