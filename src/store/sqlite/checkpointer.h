/* Copies a connection's write-ahead log into its database, in place of SQLite's own checkpoints.
 *
 * The log starts again only once all of it has been copied, which a busy writer never lets another
 * thread achieve. So a thread copies nearly all of it, and the writer the little that is left. */
#pragma once

#include <sqlite3.h>

typedef struct Checkpointer Checkpointer;

Checkpointer *checkpointer_new(sqlite3 *writer);

/* Before the connection closes. */
void checkpointer_free(Checkpointer *checkpointer);
