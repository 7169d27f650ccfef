#include "store/mongo/home.h"

#include <inttypes.h>

Home
home_of(Store *store, Arena *arena, const char *tenant, const char *flow)
{
    Home home = { store, arena_strdup(arena, tenant), arena_strdup(arena, flow) };
    home.journal = (Place){ store->client, home.tenant, "tenon_flows" };
    for (Table table = 0; table < TABLES; table++)
        home.tables[table] = (Place){ store->client, home.tenant,
                                      arena_printf(arena, "%s%s", flow, table_suffixes[table]) };
    return home;
}

bool
home_check(const Home *home, GError **error)
{
    static const char *const reserved[] = { "admin", "config", "local" };
    for (size_t i = 0; i < G_N_ELEMENTS(reserved); i++) {
        if (g_ascii_strcasecmp(home->tenant, reserved[i]) == 0) {
            error_set(error, ERROR_INVALID,
                      "a tenant's database has its name, and MongoDB keeps \"%s\" for itself",
                      home->tenant);
            return error_hint(error, "give the tenant another name");
        }
    }
    return true;
}

static void
add_index(bson_t *indexes, const char *name, const char *field, bool is_rare)
{
    g_autoptr(bson_t) index = BCON_NEW("name", BCON_UTF8(name), "key", "{", field, BCON_INT32(1),
                                       "_id", BCON_INT32(1), "}");
    if (is_rare)
        BCON_APPEND(index, "partialFilterExpression", "{", field, "{", "$gte", "", "}", "}");
    BSON_APPEND_DOCUMENT(indexes, INDEX_KEY(bson_count_keys(indexes)), index);
}

/* None is unique, so that a collection can be sharded by `_id`. */
static bool
create_indexes(const Home *home, Table table, GError **error)
{
    g_autoptr(bson_t) indexes =
        BCON_NEW("0", "{", "name", "status", "key", "{", "status", BCON_INT32(1),
                 "tenon.state.status", BCON_INT32(1), "_id", BCON_INT32(1), "}", "}");
    if (table == IN_ADATA) {
        add_index(indexes, "id", "id", false);
        add_index(indexes, "number", "number", false);
        add_index(indexes, "group", "tenon.state.group", true);
        add_index(indexes, "waits_for", "tenon.state.waits_for", true);
    }
    g_autoptr(bson_t) command = BCON_NEW("createIndexes", BCON_UTF8(home->tables[table].name),
                                         "indexes", BCON_ARRAY(indexes));
    return client_write(home->tables[table], command, DURABLE, NULL, error);
}

bool
home_prepare(const Home *home, GError **error)
{
    if (!deployment_check(home->store, TO_WRITE, error)
        || !deployment_add_flow(home->store, home->tenant, home->flow, error))
        return false;
    for (Table table = IN_ADATA; table <= IN_LOG; table++) {
        if (!create_indexes(home, table, error))
            return false;
    }
    return client_update(home->journal,
                         BCON_NEW("q", "{", "_id", BCON_UTF8(home->flow), "}", "u", "{",
                                  "$setOnInsert", "{", "format", BCON_INT32(MONGO_FORMAT), "commit",
                                  BCON_INT64(0), "}", "}", "upsert", BCON_BOOL(true)),
                         DURABLE, NULL, error);
}

bool
home_sweep(const Home *home, Marks erased, GError **error)
{
    for (Table table = 0; table < TABLES; table++) {
        bson_t *filter = bson_new();
        put_span(filter, erased, table, 0, LAST_SEQ);
        if (!client_delete(home->tables[table], filter, DURABLE, error))
            return false;
    }
    return true;
}

void
put_id(bson_t *document, const char *key, Marks marks, Table table, Seq seq)
{
    bson_oid_t id;
    object_id_of(marks, table, seq, id.bytes);
    bson_append_oid(document, key, -1, &id);
}

void
put_span(bson_t *filter, Marks marks, Table table, Seq after, Seq last)
{
    bson_t span;
    BSON_APPEND_DOCUMENT_BEGIN(filter, "_id", &span);
    put_id(&span, "$gt", marks, table, CLAMP(after, 0, LAST_SEQ));
    put_id(&span, "$lte", marks, table, last);
    bson_append_document_end(filter, &span);
}

Row
row_of_document(Table table, Text document)
{
    uint64_t tail = 0;
    bson_iter_t id;
    if (field_find(&id, document, "_id") && BSON_ITER_HOLDS_OID(&id))
        memcpy(&tail, bson_iter_oid(&id)->bytes + OBJECT_ID_SIZE - sizeof tail, sizeof tail);
    Text own = get_bytes(document, "tenon");
    return (Row){ table,
                  (Seq)(GUINT64_FROM_BE(tail) & LAST_SEQ),
                  get_integer(own, "commit"),
                  { { document, get_bytes(own, "body") }, { document, get_bytes(own, "state") } } };
}

const char *
entry_id(const Home *home, Arena *arena, int64_t commit, int64_t token)
{
    return token ? arena_printf(arena, "%s/%016" PRIx64 "/%016" PRIx64, home->flow, commit, token)
                 : arena_printf(arena, "%s/%016" PRIx64, home->flow, commit);
}
