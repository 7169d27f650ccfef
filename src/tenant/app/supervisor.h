/* Runs the applications that the tenants' records ask for, on a thread of its own. A lease for each
 * keeps processes that share a store from running one twice. */
#pragma once

#include "tenant/app/app.h"

typedef struct {
    Store *store;
    const char *only; /* a tenant, or NULL for all */
    /* Leaves `launch->app` NULL when the template has no application for tenon to run. */
    bool (*describe)(void *user, Arena *arena, const TenantRecord *tenant, Launch *launch,
                     GError **error);
    void *user;
} SupervisorSetup;

typedef struct Supervisor Supervisor;

Supervisor *supervisor_start(SupervisorSetup setup);

/* Stops the applications, and frees it. */
void supervisor_stop(Supervisor *supervisor);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Supervisor, supervisor_stop)

/* Whether some process supervises all tenants of this store. */
bool supervisor_is_running(Store *store);
