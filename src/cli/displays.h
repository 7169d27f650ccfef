/* The few commands whose rows read better as something other than a table. */
#pragma once

#include "ops/operation.h"

typedef struct {
    Report report;
    bool names_tenants;
    bool has_printed;
} Display;

/* False when the call has none of its own. */
bool display_for(const Call *call, Display *display);
