/* Takes the credentials that were typed into a definition out of its text, so that it can be
 * stored. */
#pragma once

#include "defs/definition.h"
#include "store/store.h"

/* `source` is the definition's text with {{ secret.… }} in their place, and `unsaved` an object of
 * the secrets that the store still lacks. Changes nothing. A secret with the same value is used
 * again, and none is ever replaced, so that earlier versions keep their own. */
bool typed_secrets_find(Store *store, Arena *arena, const Definition *definition, Text *source,
                        Value *unsaved, GError **error);

/* ERROR_CONFLICT when another has taken one of the names meanwhile. */
bool typed_secrets_save(Store *store, const Definition *definition, Value unsaved, GError **error);

/* Refuses a definition that still holds one. */
bool typed_secrets_check_none(const Definition *definition, GError **error);
