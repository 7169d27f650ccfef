#include "ops/operation.h"

extern const Operation definition_operations[];
extern const Operation flow_operations[];
extern const Operation sync_operations[];
extern const Operation alert_operations[];
extern const Operation tenant_operations[];
extern const Operation directory_operations[];
extern const Operation secret_operations[];
extern const Operation access_operations[];

/* In the order in which --help lists them. */
// clang-format off
const Operation *const operation_tables[] = {
    definition_operations,
    flow_operations,
    sync_operations,
    alert_operations,
    tenant_operations,
    directory_operations,
    secret_operations,
    access_operations,
    NULL,
};
// clang-format on
