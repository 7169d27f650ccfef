/* Decides which rows an incremental read may pass over.
 *
 * The highest value that was read is no safe place to go on from: a transaction that is still open
 * may commit a lower one. So a bookmark holds three things.
 *
 *   settled  No row below it can still appear.
 *   pending  A value that was the highest at some time. It settles once `overlap` has passed, for
 *            applications that choose a value before they begin, and the transactions that were
 *            open then have all ended.
 *   seen     The highest value at the last read, and a digest of the rows from `settled` up to it.
 *
 * A read starts above `seen` if that digest still holds, and otherwise at `settled`. */
#pragma once

#include "connectors/sql/query.h"

/* Called before a read. Gives its lower bound, and the bookmark that holds once it is complete. */
bool progress_plan(const Query *query, const SqlSourceConfig *config, Arena *arena, Value since,
                   Value *bound, Value *bookmark, GError **error);

/* Adds the condition that a row is within a bound, which may be missing. */
void progress_add_bound(Statement *statement, const Query *query, Value bound);
