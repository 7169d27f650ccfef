#pragma once

#include "flow/connector.h"
#include "ops/kind.h"

extern const Kind connection_kind;

/* For using a connection outside a flow. It has no HTTP loop yet, and lives in the definition. */
ConnectorContext connection_context(Ops *ops, const Definition *connection);
