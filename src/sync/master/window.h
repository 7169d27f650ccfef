/* A window is all that one snapshot sees in the outbox. It is moved to the journal in chunks, each
 * of which deletes its rows and adds their events in one transaction. A late commit is simply in a
 * later window, and an open transaction holds nothing up. */
#pragma once

#include "sync/master/journal.h"

typedef struct Window Window;

Window *window_new(Arena *arena, Postgres *writer, Capture *capture, Journal *journal);

typedef enum {
    WINDOW_FAILED,
    WINDOW_LOCKED,   /* a table is being altered or truncated: try again */
    WINDOW_OUTDATED, /* the fingerprint has changed, and capture must be started anew */
    WINDOW_OPEN,
} WindowStart;

/* Whether a window would find rows. */
bool window_peek(Window *window, Postgres *reader, bool *found, GError **error);

/* Begins a transaction on `reader`, which the caller ends once the window is complete. */
WindowStart window_open(Window *window, Postgres *reader, GError **error);

/* Moves one chunk, and adds its rows to *moved. */
bool window_advance(Window *window, Postgres *reader, size_t *moved, GError **error);

bool window_is_open(const Window *window);
