/* A tenant's life. Each change reports a row for each step, and after a failure or a kill the same
 * call finishes it. Those that take no name act on the caller's tenant. */
#pragma once

#include "ops/ops.h"
#include "tenant/app/units.h"

typedef struct {
    const char *name, *id, *template;
    char *const *plugins; /* beside the template's; ends in NULL */
} TenantOrder;

bool ops_tenant_add(Ops *ops, TenantOrder order, Report *report, GError **error);
bool ops_tenant_suspend(Ops *ops, Report *report, GError **error);
bool ops_tenant_resume(Ops *ops, Report *report, GError **error);

/* To `purge`, `confirmation` must be the tenant's name. */
bool ops_tenant_remove(Ops *ops, bool purge, const char *confirmation, Report *report,
                       GError **error);

typedef enum { PLUGIN_ENABLE, PLUGIN_UPGRADE, PLUGIN_DISABLE } PluginChange;

/* Of several tenants, one that fails keeps no other from its turn. */
bool ops_plugin_change(Ops *ops, const char *plugin, PluginChange change, Report *report,
                       GError **error);

bool ops_tenant_list(Ops *ops, Report *report, GError **error);
bool ops_tenant_show(Ops *ops, Report *report, GError **error);
bool ops_tenant_log(Ops *ops, size_t lines, Report *report, GError **error);

/* Reports the files that hold no credential; or, with a `folder`, writes all of them there. */
bool ops_tenant_unit(Ops *ops, UnitFormat format, const char *folder, Report *report,
                     GError **error);

/* Writes the tenant's database, definitions and flows' records into a new folder. */
bool ops_tenant_export(Ops *ops, const char *folder, Report *report, GError **error);

/* What `tenon serve` does for tenants: it runs their applications and keeps their Redis users. */
typedef struct TenantService TenantService;

TenantService *tenant_service_start(Ops *ops);
void tenant_service_stop(TenantService *service);
