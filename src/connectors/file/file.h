/* Files of JSON, JSON Lines, CSV, XML or xlsx, as a source and as a target. */
#pragma once

#include "flow/connector.h"

extern const Connector file_connector;
