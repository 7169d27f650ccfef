/* The router turns the chunks of one window into events in the tenants' journals: a row's image
 * goes to its home, and a delete to every other home that it may have had. */
#pragma once

#include "sync/master/delta.h"
#include "sync/master/journal.h"

typedef struct Router Router;

/* `reader` holds the window's snapshot, and `writer` is the journal's connection. */
Router *router_new(Postgres *reader, Postgres *writer, Capture *capture, Journal *journal);
void router_free(Router *router);

/* Rows must come in order of `via` depth, so that a parent's departure is known before any of its
 * followers is routed. Their text must last until router_flush(). */
void router_add(Router *router, const Logged *logged);

bool router_flush(Router *router, bool window_ends, GError **error);
