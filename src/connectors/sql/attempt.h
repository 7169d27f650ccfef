/* Writes some rows with a few statements, all of them or none. */
#pragma once

#include "connectors/sql/row.h"

/* Gives the rows their verdicts or obstacles, which are in `kept`. On failure it has given no
 * verdict, the caller must roll back, and `blame` says whether the rows are at fault. */
bool attempt_write(const Layout *layout, Arena *kept, Rows rows, SqlBlame *blame, GError **error);
