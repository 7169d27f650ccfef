#include "store/backend.h"

bool
store_check_location(const char *location, GError **error)
{
    return !strstr(location, "://") || g_str_has_prefix(location, "mongodb://")
           || g_str_has_prefix(location, "mongodb+srv://")
           || fail(error, ERROR_INVALID, "a store is a folder or a mongodb:// URL");
}

Store *
store_new(const char *location)
{
    return strstr(location, "://") ? mongo_store_new(location) : sqlite_store_new(location);
}

const char *
store_folder(const Store *store)
{
    return ((const StoreBase *)store)->folder;
}

bool
store_put(Store *store, DocumentKey key, int64_t previous, Text body, History history,
          GError **error)
{
    return store_save(store, &(Document){ key, previous + 1, body, clock_wall() }, previous,
                      history, error);
}

static bool
erase_flow(Store *store, DocumentKey flow, GError **error)
{
    g_autoptr(Ledger) ledger = ledger_open(store, flow.tenant, flow.name, LEDGER_RUN, error);
    if (!ledger)
        return false;
    ledger_begin(ledger);
    ledger_erase(ledger);
    return ledger_commit(ledger, error);
}

bool
store_drop_tenant(Store *store, const char *tenant, const char *kept_kind, GError **error)
{
    g_autoptr(Arena) arena = arena_new();
    Document *documents = NULL;
    DocumentKey *flows = NULL;
    size_t count = 0;
    /* Definitions go first: one that outlived its ledger would send everything again. */
    bool ok = store_list(store, arena, (DocumentKey){ tenant }, &documents, &count, error);
    for (size_t i = 0; ok && i < count; i++)
        ok = g_str_equal(documents[i].key.kind, kept_kind)
             || store_delete(store, documents[i].key, error);
    ok = ok && store_flows(store, arena, &flows, &count, error);
    for (size_t i = 0; ok && i < count; i++)
        ok = !g_str_equal(flows[i].tenant, tenant) || erase_flow(store, flows[i], error);
    return ok;
}

void
lease_refuse(DocumentKey key, GError **error)
{
    error_set(error, ERROR_CONFLICT, "%s \"%s\" is in use by another run", key.kind, key.name);
}

/* The rest is the back end's. */

void
store_free(Store *store)
{
    if (store)
        backend_of(store)->store_free(store);
}

bool
store_get(Store *store, Arena *arena, DocumentKey key, int64_t version, Document *document,
          GError **error)
{
    return backend_of(store)->store_get(store, arena, key, version, document, error);
}

bool
store_list(Store *store, Arena *arena, DocumentKey key, Document **documents, size_t *count,
           GError **error)
{
    return backend_of(store)->store_list(store, arena, key, documents, count, error);
}

bool
store_save(Store *store, const Document *document, int64_t previous, History history,
           GError **error)
{
    return backend_of(store)->store_save(store, document, previous, history, error);
}

bool
store_delete(Store *store, DocumentKey key, GError **error)
{
    return backend_of(store)->store_delete(store, key, error);
}

Lease *
store_lease(Store *store, DocumentKey key, GError **error)
{
    return backend_of(store)->store_lease(store, key, error);
}

bool
store_flows(Store *store, Arena *arena, DocumentKey **flows, size_t *count, GError **error)
{
    return backend_of(store)->store_flows(store, arena, flows, count, error);
}

bool
store_backup(Store *store, const char *folder, GError **error)
{
    return backend_of(store)->store_backup(store, folder, error);
}

bool
lease_is_held(const Lease *lease)
{
    return backend_of(lease)->lease_is_held(lease);
}

void
lease_release(Lease *lease)
{
    if (lease)
        backend_of(lease)->lease_release(lease);
}
