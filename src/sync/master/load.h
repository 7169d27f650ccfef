/* A load reads all of one tenant's rows from one snapshot of the master, parents first. */
#pragma once

#include "sync/master/event.h"

typedef struct Load Load;

/* Takes over `master`, which is in a transaction that has locked the tables and has its snapshot.
 */
Load *load_new(Postgres *master, const Source *source, const char *tenant);
void load_free(Load *load);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Load, load_free)

/* Gives the next entry's events, which last until the next call. Gives no text when the master has
 * not sent a whole entry by `deadline`, and after the last. */
bool load_next(Load *load, Micros deadline, Text *events, GError **error);

bool load_is_complete(const Load *load);

/* Table → the rows that were read. */
Value load_counts(Arena *arena, const Load *load);
