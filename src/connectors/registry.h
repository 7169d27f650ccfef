#pragma once

#include "flow/connector.h"

/* Every connector that a flow may name. Ends in NULL. */
extern const Connector *const connectors[];
