/* Makes one store the same as another, whatever their back ends, and proves it.
 *
 * Until that is proved the copy bears a mark, and no flow runs on it: one would send again what the
 * copy does not yet know to be delivered. The original's flows are held still by their leases. */
#pragma once

#include "store/store.h"

typedef struct {
    /* Called often. `flow` has no name while documents are copied. False stops the copy. */
    bool (*goes_on)(void *user, DocumentKey flow, int64_t records, int64_t total, GError **error);
    /* Called once the copy is known to be empty or unfinished, before anything is written. */
    bool (*prepare)(void *user, GError **error);
    void *user;
} CopyHooks;

typedef struct {
    int64_t documents, flows, records;
} CopyCounts;

/* `to` must be empty, an unfinished copy, or the same as `from` already. */
bool store_copy(Store *from, Store *to, CopyHooks hooks, CopyCounts *counts, GError **error);

/* Refuses a store that bears the mark. */
bool store_is_whole(Store *store, GError **error);
