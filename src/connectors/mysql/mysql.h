/* MySQL and MariaDB, as a source and as a target. */
#pragma once

#include "connectors/sql/sql.h"

extern const Connector mysql_connector;
extern const Dialect mysql_dialect;
