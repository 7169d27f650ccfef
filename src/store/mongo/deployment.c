#include "store/mongo/deployment.h"

static const PoolLimits applier_limits = { .workers = 8, .per_tenant = 4, .per_remote = 8 };

#define FOR_MONGO(name) mongo_##name,
const Backend mongo_backend = { STORE_FUNCTIONS(FOR_MONGO) };

Store *
mongo_store_new(const char *url)
{
    Store *store = g_new0(Store, 1);
    store->base =
        (StoreBase){ &mongo_backend, g_build_filename(g_get_user_data_dir(), "tenon", NULL) };
    store->client = client_new(url);
    store->leases = leases_new(store);
    store->appliers = pool_new("store", applier_limits);
    return store;
}

void
mongo_store_free(Store *store)
{
    pool_free(store->appliers);
    leases_free(store->leases);
    client_free(store->client);
    g_free(store->base.folder);
    g_free(store);
}

bool
format_check(const Store *store, Text document, GError **error)
{
    int64_t format = get_integer(document, "format");
    if (format <= MONGO_FORMAT)
        return true;
    client_fail(store->client, error, ERROR_FAILED,
                "its format is version %d, and this tenon reads up to %d", (int)format,
                MONGO_FORMAT);
    return error_hint(error, "use the newer tenon that wrote it");
}

static bool
stamp(Store *store, GError **error)
{
    Place documents = control_place(store, "tenon_documents");
    g_autoptr(bson_t) index =
        BCON_NEW("createIndexes", BCON_UTF8(documents.name), "indexes", "[", "{", "name", "kind",
                 "key", "{", "_id.kind", BCON_INT32(1), "_id.tenant", BCON_INT32(1), "}", "}", "]");
    return client_write(documents, index, DURABLE, NULL, error)
           && client_update(control_place(store, "tenon_store"),
                            BCON_NEW("q", "{", "_id", "store", "}", "u", "{", "$setOnInsert", "{",
                                     "format", BCON_INT32(MONGO_FORMAT), "}", "}", "upsert",
                                     BCON_BOOL(true)),
                            DURABLE, NULL, error);
}

bool
deployment_check(Store *store, Purpose purpose, GError **error)
{
    if (store->is_stamped)
        return true;
    g_autoptr(Arena) arena = arena_new();
    Text mark;
    if (!client_get(control_place(store, "tenon_store"), arena, BCON_NEW("_id", "store"), NULL,
                    &mark, error)
        || !format_check(store, mark, error)
        || (!mark.data && purpose == TO_WRITE && !stamp(store, error)))
        return false;
    if (mark.data)
        store->is_stamped = true;
    return true;
}

bson_t *
filter_by_key(DocumentKey key)
{
    return BCON_NEW("_id", "{", "tenant", BCON_UTF8(key.tenant), "kind", BCON_UTF8(key.kind),
                    "name", BCON_UTF8(key.name), "}");
}

DocumentKey
key_of_document(Text document)
{
    Text id = get_bytes(document, "_id");
    return (DocumentKey){ get_bytes(id, "tenant").data ?: "", get_bytes(id, "kind").data ?: "",
                          get_bytes(id, "name").data ?: "" };
}

bool
deployment_add_flow(Store *store, const char *tenant, const char *flow, GError **error)
{
    g_autoptr(bson_t) key = filter_by_key((DocumentKey){ tenant, "flow", flow });
    return client_update(
        control_place(store, "tenon_ledgers"),
        BCON_NEW("q", BCON_DOCUMENT(key), "u", BCON_DOCUMENT(key), "upsert", BCON_BOOL(true)),
        DURABLE, NULL, error);
}

bool
mongo_store_flows(Store *store, Arena *arena, DocumentKey **flows, size_t *count, GError **error)
{
    Found found;
    if (!deployment_check(store, TO_READ, error)
        || !client_find(control_place(store, "tenon_ledgers"), arena, bson_new(),
                        BCON_NEW("sort", "{", "_id", BCON_INT32(1), "}"), &found, error))
        return false;
    *count = found.count;
    *flows = arena_array(arena, DocumentKey, found.count);
    for (size_t i = 0; i < found.count; i++)
        (*flows)[i] = key_of_document(found.items[i]);
    return true;
}

bool
mongo_store_backup(Store *store G_GNUC_UNUSED, const char *folder G_GNUC_UNUSED, GError **error)
{
    error_set(error, ERROR_INVALID, "a MongoDB store is backed up with MongoDB's own tools");
    return error_hint(error, "while nothing runs, `tenon store copy` copies it into a folder");
}
