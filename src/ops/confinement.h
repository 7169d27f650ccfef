/* What a definition that a tenant's user wrote may reach. It reads no environment variable, no file
 * outside the tenant's folder, and no private address that has not been allowed. */
#pragma once

#include "net/fence.h"
#include "ops/ops.h"

/* The folder of a tenant's files, and of the definitions that come through the API. It need not
 * exist. For NULL, the default tenant's. */
const char *tenant_files(const Ops *ops, Arena *arena, const char *tenant);

/* The fence around a confined definition, which lives in its arena; or NULL for another. */
bool ops_fence(const Ops *ops, const Definition *definition, const Fence **fence, GError **error);

/* Confines a flow that takes a connection or a variable from a confined definition, since either
 * can say where it reads and writes. For the caller's own copy of the flow. */
bool confine_by_parts(Ops *ops, Definition *flow, GError **error);

/* The private networks that confined definitions may reach: the caller's tenant's, or every
 * tenant's. */
bool ops_network_allow(Ops *ops, const char *network, Report *report, GError **error);
bool ops_network_revoke(Ops *ops, const char *network, Report *report, GError **error);
bool ops_network_list(Ops *ops, Report *report, GError **error);
