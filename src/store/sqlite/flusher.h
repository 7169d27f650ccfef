/* Syncs a database's write-ahead log while its connection goes on working.
 *
 * Under `synchronous = NORMAL` a commit is written to the log and not synced; FULL differs only in
 * that one sync. SQLite holds no lock on the log, so another descriptor for it does no harm. */
#pragma once

#include "base/error.h"

typedef struct Flusher Flusher;

/* The connection must stay open for as long as the flusher, or the log might be replaced. */
Flusher *flusher_new(const char *log_path, GError **error);
void flusher_free(Flusher *flusher);

void flusher_begin(Flusher *flusher);

/* Waits until what was written before flusher_begin() is on the disk. Returns an errno, or 0. */
int flusher_end(Flusher *flusher);
