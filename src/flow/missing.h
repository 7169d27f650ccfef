/* on_missing: acts on the records that a complete read did not find. */
#pragma once

#include "flow/context.h"
#include "flow/seq_set.h"

/* With `suspects`, only those records are in question; with NULL, all. Returns whether any record
 * was changed. */
bool missing_settle(FlowContext *context, SeqSet *seen, SeqSet *suspects);
