/* Has a server make a call, and passes on what it gives as if the call had run here. */
#pragma once

#include "ops/operation.h"

/* The token is TENON_TOKEN. A private authority's certificate may be named in TENON_CA_FILE.
 * `arena` holds the columns that the report is given. */
bool remote_call(const Call *call, const char *server, Arena *arena, GError **error);
