/* The tenant's side of a load, apart from its rows: noting which keys it brings, and deleting the
 * synced rows that it does not. All of this runs in the caller's transaction. */
#pragma once

#include "sync/tenant/binding.h"

/* `about` is the first entry's description of the load. Gives the stage that the load is in. */
bool sweep_begin(Postgres *tenant, const Binding *binding, Value about, Stage *stage,
                 GError **error);

/* `keys` are COPY rows of entity and key. */
bool sweep_note(Postgres *tenant, Text keys, GError **error);

/* Parks a delete for each row that was not seen, to be applied a page at a time. Sets *complete to
 * false, and deletes nothing, unless the tenant has seen as many rows as the master `counts`. */
bool sweep_end(Postgres *tenant, const Binding *binding, Value counts, bool *complete,
               GError **error);
