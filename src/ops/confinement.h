/* What a definition that a tenant's user wrote may reach. It reads no environment variable, no file
 * outside the tenant's folder, and no private address that has not been allowed. */
#pragma once

#include "ops/ops.h"

/* The folder of a tenant's files, and of the definitions that come through the API. It need not
 * exist. For NULL, the default tenant's. */
const char *tenant_files(const Ops *ops, Arena *arena, const char *tenant);
