/* Turns entries into transactions on the tenant's database.
 *
 * Invariant: rows, maps, parked rows and the position commit together, and the entry is
 * acknowledged afterwards. After a crash in between it no longer follows the position. */
#pragma once

#include "sync/channel/channel.h"
#include "sync/tenant/parked.h"

typedef struct {
    const SyncConfig *config;
    const InstanceConfig *instance;
    Postgres *database; /* while a step has it */
    Arena *books_arena;
    Books books;
    Binding *binding; /* NULL before the first load, and while the tenant's tables do not fit */
    ParkedOutlook outlook;
    bool counts_are_stale;
    size_t events; /* applied since the receiver last looked */
    size_t commits;
    bool defers; /* applications' events are being left in the stream */
} Tenant;

/* Reads the books again. */
bool intake_refresh(Tenant *tenant, GError **error);

/* Binds the stored shape, unless the binding is current or there is no shape yet. */
bool intake_bind(Tenant *tenant, GError **error);

/* Appends the IDs of the entries that it has dealt with to `done`. After a failure those include
 * all of the publisher's, which will be sent again. */
bool intake_entries(Tenant *tenant, Entries entries, GArray *done, GError **error);

/* Tries a page of the parked rows that are due. */
bool intake_due(Tenant *tenant, GError **error);

/* Whenever another receiver may have written, and to free the memory. */
void intake_forget_ids(Tenant *tenant);

bool intake_takes_events(const Tenant *tenant);
