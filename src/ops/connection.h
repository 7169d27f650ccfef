#pragma once

#include "flow/config.h"
#include "flow/connector.h"
#include "ops/kind.h"

extern const Kind connection_kind;

/* For using a connection outside a flow. It has no HTTP loop yet, and lives in the definition. */
bool connection_context(Ops *ops, const Definition *connection, ConnectorContext *context,
                        GError **error);

bool flow_uses_connection(const FlowConfig *flow, const char *name);
