/* A document's latest version is one MongoDB document, replaced by a compare-and-set on its token.
 * Before that, a version that is to be kept is copied to the history, under the `lineage` that its
 * successor inherits. So no half-done change is ever seen. */

#include "store/mongo/deployment.h"

enum { LARGEST_BODY = 15 << 20 };

static Place
latest_place(const Store *store)
{
    return control_place(store, "tenon_documents");
}

static Place
history_place(const Store *store)
{
    return control_place(store, "tenon_history");
}

static Document
document_of(Arena *arena, DocumentKey key, Text stored)
{
    return (Document){ key, get_integer(stored, "version"),
                       text_copy(arena, get_bytes(stored, "body")),
                       get_integer(stored, "saved_at") };
}

static bool
read_latest(Store *store, Arena *arena, DocumentKey key, Purpose purpose, Text *latest,
            GError **error)
{
    return deployment_check(store, purpose, error)
           && client_get(latest_place(store), arena, filter_by_key(key), NULL, latest, error);
}

static bson_t *
filter_by_version(int64_t lineage, int64_t version)
{
    return BCON_NEW("_id", "{", "lineage", BCON_INT64(lineage), "version", BCON_INT64(version),
                    "}");
}

bool
mongo_store_get(Store *store, Arena *arena, DocumentKey key, int64_t version, Document *document,
                GError **error)
{
    *document = (Document){ key };
    Text stored;
    if (!read_latest(store, arena, key, TO_READ, &stored, error))
        return false;
    if (!stored.data)
        return true;
    key = key_of_document(stored);
    if (version != LATEST_VERSION && version != get_integer(stored, "version")
        && !client_get(history_place(store), arena,
                       filter_by_version(get_integer(stored, "lineage"), version), NULL, &stored,
                       error))
        return false;
    if (stored.data)
        *document = document_of(arena, key, stored);
    return true;
}

bool
mongo_store_list(Store *store, Arena *arena, DocumentKey key, Document **documents, size_t *count,
                 GError **error)
{
    *count = 0;
    if (!deployment_check(store, TO_READ, error))
        return false;
    bson_t *filter = bson_new();
    put_string(filter, "_id.tenant", text_of(key.tenant));
    put_string(filter, "_id.kind", text_of(key.kind));
    put_string(filter, "_id.name", text_of(key.name));
    Found found;
    if (!client_find(latest_place(store), arena, filter,
                     BCON_NEW("sort", "{", "_id", BCON_INT32(1), "}"), &found, error))
        return false;
    *count = found.count;
    *documents = arena_array(arena, Document, found.count);
    for (size_t i = 0; i < found.count; i++)
        (*documents)[i] = document_of(arena, key_of_document(found.items[i]), found.items[i]);
    return true;
}

static bson_t *
fields_of(const Document *document)
{
    bson_t *fields = BCON_NEW("version", BCON_INT64(document->version), "saved_at",
                              BCON_INT64(document->saved_at));
    put_binary(fields, "body", document->body);
    return fields;
}

static bool
archive(Store *store, Arena *arena, Text latest, int64_t lineage, GError **error)
{
    Document document = document_of(arena, (DocumentKey){ 0 }, latest);
    g_autoptr(bson_t) filter = filter_by_version(lineage, document.version);
    g_autoptr(bson_t) fields = fields_of(&document);
    return client_update(
        history_place(store),
        BCON_NEW("q", BCON_DOCUMENT(filter), "u", BCON_DOCUMENT(fields), "upsert", BCON_BOOL(true)),
        DURABLE, NULL, error);
}

static bool
drop_history(Store *store, Text latest, GError **error)
{
    int64_t lineage = get_integer(latest, "lineage");
    return lineage == 0
           || client_delete(history_place(store),
                            BCON_NEW("_id", "{", "$gte", "{", "lineage", BCON_INT64(lineage), "}",
                                     "$lt", "{", "lineage", BCON_INT64(lineage), "version",
                                     BCON_INT64(INT64_MAX), "}", "}"),
                            DURABLE, error);
}

static bool
refuse(const Store *store, DocumentKey key, GError **error)
{
    return client_fail(store->client, error, ERROR_CONFLICT, "%s \"%s\" was changed meanwhile",
                       key.kind, key.name);
}

bool
mongo_store_save(Store *store, const Document *document, int64_t previous, History history,
                 GError **error)
{
    DocumentKey key = document->key;
    if (document->body.size > LARGEST_BODY)
        return client_fail(store->client, error, ERROR_INVALID, "%s \"%s\" is larger than 15 MB",
                           key.kind, key.name);
    g_autoptr(Arena) arena = arena_new();
    Text latest;
    if (!read_latest(store, arena, key, TO_WRITE, &latest, error))
        return false;
    if (get_integer(latest, "version") != previous)
        return refuse(store, key, error);

    /* The first token of an unbroken history names it. */
    int64_t token = random_token();
    int64_t replaced = get_integer(latest, "token");
    int64_t lineage = history == KEEP_HISTORY ? get_integer(latest, "lineage") ?: replaced : 0;
    if (lineage && !archive(store, arena, latest, lineage, error))
        return false;

    /* The new token matches too, for a request that is repeated. */
    g_autoptr(bson_t) filter = filter_by_key(key);
    BCON_APPEND(filter, "token", "{", "$in", "[", BCON_INT64(replaced), BCON_INT64(token), "]",
                "}");
    g_autoptr(bson_t) fields = fields_of(document);
    put_nonzero(fields, "token", token);
    put_nonzero(fields, "lineage", lineage);
    int64_t matched = 0;
    return client_update(latest_place(store),
                         BCON_NEW("q", BCON_DOCUMENT(filter), "u", BCON_DOCUMENT(fields), "upsert",
                                  BCON_BOOL(previous == 0)),
                         DURABLE, &matched, error)
           && (matched == 1 || refuse(store, key, error))
           && (history == KEEP_HISTORY || drop_history(store, latest, error));
}

bool
mongo_store_delete(Store *store, DocumentKey key, GError **error)
{
    g_autoptr(Arena) arena = arena_new();
    Text latest;
    return read_latest(store, arena, key, TO_READ, &latest, error)
           && client_delete(latest_place(store), filter_by_key(key), DURABLE, error)
           && drop_history(store, latest, error);
}
