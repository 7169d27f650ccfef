/* A roster holds the tenants that have joined a sync. It is apart from the sync's definition, so
 * that applying that again drops none of them, and encrypted, since it holds their URLs. */
#pragma once

#include "sync/config.h"
#include "tenant/record.h"

/* Adds the tenant or, with no `database_url`, takes it off. Safe between processes. */
bool roster_set(Store *store, const char *sync, const TenantRecord *tenant,
                const char *database_url, GError **error);

/* When it last changed, or 0. A failure leaves *stamp alone. */
bool roster_stamp(Store *store, const char *sync, Micros *stamp, GError **error);

/* `config` with the roster's tenants after its own instances, each named as its tenant is. */
const SyncConfig *roster_join(Store *store, Arena *arena, const SyncConfig *config, GError **error);
