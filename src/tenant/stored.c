#include "tenant/stored.h"

#include "data/json.h"
#include "defs/secrets.h"

enum { FORMAT = 1 };

bool
stored_decode(Arena *arena, const Document *document, Value *object, GError **error)
{
    const DocumentKey *key = &document->key;
    *object = VALUE_NONE;
    if (!document->version)
        return true;
    if (!json_read(arena, document->body, object, error))
        return error_prefix(error, "the stored %s \"%s\": ", key->kind, key->name);
    return value_get_integer(*object, "format", 0) == FORMAT
           || fail(error, ERROR_FAILED, "%s \"%s\" was saved by a newer tenon", key->kind,
                   key->name);
}

Text
stored_encode(Arena *arena, Value object)
{
    return json_text(arena,
                     value_with(arena, object, TEXT("format"), value_integer(arena, FORMAT)));
}

bool
stored_unseal(Store *store, Arena *arena, DocumentKey key, Value *object, int64_t *version,
              GError **error)
{
    Document document;
    Text plain = { 0 };
    if (!store_get(store, arena, key, LATEST_VERSION, &document, error)
        || (document.version && !sealed_open(store, arena, &document, &plain, error)))
        return false;
    document.body = plain;
    *version = document.version;
    return stored_decode(arena, &document, object, error);
}

bool
stored_seal(Store *store, DocumentKey key, int64_t previous, Value object, GError **error)
{
    g_autoptr(Arena) arena = arena_new();
    Text sealed;
    return sealed_make(store, arena, key, stored_encode(arena, object), &sealed, error)
           && store_put(store, key, previous, sealed, DROP_HISTORY, error);
}
