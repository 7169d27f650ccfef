/* A copy of a tenant's ID map, for catching up with a backlog. The map is read whole, once looking
 * keys up has cost as much as that would. Its owner holds the receiver's lock, and frees it after
 * any rollback. Every function accepts NULL, which knows nothing. */
#pragma once

#include "sync/tenant/binding.h"

IdCache *id_cache_new(size_t table_count);
void id_cache_free(IdCache *cache);

/* Before about `keys` look-ups. */
bool id_cache_prepare(IdCache *cache, Postgres *tenant, const Binding *binding, size_t keys,
                      GError **error);

/* False when the database must be asked. Otherwise *local is the local ID, or no text. */
bool id_cache_find(const IdCache *cache, Arena *arena, const BoundTable *table, Text key,
                   Text *local);

/* With no text for `local`, the key has left the map. */
void id_cache_set(IdCache *cache, const BoundTable *table, Text key, Text local);
