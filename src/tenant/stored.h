/* The documents that tenants are kept in: JSON objects that carry their format's version. */
#pragma once

#include "store/store.h"

/* Gives a missing value for a document that does not exist. */
bool stored_decode(Arena *arena, const Document *document, Value *object, GError **error);
Text stored_encode(Arena *arena, Value object);

/* The same for encrypted ones. `version` is what stored_seal() wants as `previous`. */
bool stored_unseal(Store *store, Arena *arena, DocumentKey key, Value *object, int64_t *version,
                   GError **error);
bool stored_seal(Store *store, DocumentKey key, int64_t previous, Value object, GError **error);

/* NULL when it is missing or null. */
static inline const char *
stored_text(Value object, const char *key)
{
    return value_as_text(value_get(object, key)).data;
}
