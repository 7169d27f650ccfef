/* The `http` connector. */
#pragma once

#include "defs/connection.h"
#include "flow/connector.h"

extern const Connector http_connector;
extern const SourceConnector http_source;
extern const TargetConnector http_target;

/* Reaches the server of the connection that `context` gives for its name, logs in if it does that,
 * and makes its `check` request if it has one. */
bool http_try_connection(const ConnectionConfig *connection, const ConnectorContext *context,
                         GError **error);
