/* Documents that the store holds encrypted: users' secrets, and tokens obtained at run time.
 *
 * The key is TENON_SECRET_KEY, or else the file secrets.key in the store's folder, which is made
 * when it is first needed. Safe between threads and processes. */
#pragma once

#include "defs/definition.h"
#include "store/store.h"

#define SECRET_KIND "secret"

/* `plain` has a NUL after it, or is no text when there is no such document. A document that does
 * not open with this key is ERROR_INVALID. */
bool sealed_get(Store *store, Arena *arena, DocumentKey key, Text *plain, GError **error);
bool sealed_open(Store *store, Arena *arena, const Document *document, Text *plain, GError **error);

/* Encrypts `plain` for a caller that stores it elsewhere. sealed_open() wants the same `place`. */
bool sealed_make(Store *store, Arena *arena, DocumentKey place, Text plain, Text *sealed,
                 GError **error);

/* Durably replaces the document, keeping no earlier version. */
bool sealed_put(Store *store, DocumentKey key, Text plain, GError **error);

/* Gives a store that is to be a copy the original's key file. Never replaces one. */
bool secrets_carry_key(Store *from, Store *to, GError **error);

static inline DocumentKey
secret_key(const char *tenant, const char *name)
{
    return (DocumentKey){ tenant, SECRET_KIND, name };
}

/* Whose secrets a definition reads. One that belongs to no tenant is the operator's own. */
static inline const char *
secret_tenant(const Definition *definition)
{
    return definition->tenant ? definition->tenant : DEFAULT_TENANT;
}

/* Refuses a key other than the one that the store's secrets have. With `replace` false, a secret
 * that exists is ERROR_CONFLICT. */
bool secret_put(Store *store, const char *tenant, const char *name, Text value, bool replace,
                GError **error);
