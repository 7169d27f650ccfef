/* What the store knows of a tenant that `tenon tenant add` made.
 *
 * Whatever is about to be made outside the store is named here first, so that an operation which is
 * cut short finds it again. */
#pragma once

#include "base/random.h"
#include "tenant/stored.h"

#define TENANT_KIND "tenant"

typedef enum {
    TENANT_PROVISIONING,
    TENANT_ACTIVE,
    TENANT_SUSPENDING,
    TENANT_SUSPENDED,
    TENANT_RESUMING,
    TENANT_REMOVING,
    TENANT_REMOVED,
} TenantState;

/* By TenantState; ends in NULL. */
extern const char *const tenant_state_names[];

typedef struct {
    const char *name, *id, *template;
    int64_t version; /* of the document; 0 when there is no such tenant */
    TenantState state;
    const char *step, *error; /* where and why the last operation failed, or NULL */

    const char *database; /* also the name of its role and of its Redis user */
    bool has_database, is_set_up;
    Value plugins; /* name → version, each after its requirements */

    const char *sync;  /* that it is a member of, or is joining; or NULL */
    bool changes_sync; /* its database may still be stamped for an earlier one */
    Value definitions; /* "flow orders" → the plugin that brought it, or null once it is dropped */
    Value paused;      /* the names of the flows that are paused for the tenant's sake → true */

    int64_t port; /* 0 without an application */
    bool runs_app;
} TenantRecord;

static inline bool
tenant_is_shut_out(const TenantRecord *tenant)
{
    return tenant->state > TENANT_ACTIVE && tenant->state != TENANT_RESUMING;
}

DocumentKey tenant_key(const char *name);

bool tenant_decode(Arena *arena, const Document *document, TenantRecord *tenant, GError **error);
bool tenant_read(Store *store, Arena *arena, const char *name, TenantRecord *tenant,
                 GError **error);

/* In order of name. */
bool tenants_read(Store *store, Arena *arena, TenantRecord **tenants, size_t *count,
                  GError **error);

/* Compares and sets, and moves `version` on. */
bool tenant_save(Store *store, TenantRecord *tenant, GError **error);

/* Kept encrypted. Each is NULL until it is made, and all but `key` once it is revoked. */
typedef struct {
    int64_t version;
    const char *database_password, *database_url;
    const char *redis_password, *redis_url;
    const char *key; /* for the application to sign and encrypt with */
} TenantCredentials;

bool tenant_credentials_read(Store *store, Arena *arena, const char *name,
                             TenantCredentials *credentials, GError **error);
bool tenant_credentials_save(Store *store, const char *name, TenantCredentials *credentials,
                             GError **error);
