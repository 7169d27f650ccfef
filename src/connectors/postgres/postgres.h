/* PostgreSQL, as a source and as a target. */
#pragma once

#include "connectors/sql/sql.h"

extern const Connector postgres_connector;
extern const Dialect postgres_dialect;
