/* The homes that parent rows have left during the window, by moving or by being deleted. Their
 * followers' old images name only the parent, so this is how their old homes are known.
 *
 * They are kept in memory for one chunk and on the master beyond it. */
#pragma once

#include "sync/master/capture.h"

/* A set of texts. */
typedef struct Homes {
    Text home;
    struct Homes *next;
} Homes;

/* Borrows `home`. No text is kept as the empty one, which is no tenant's. */
void homes_add(Arena *arena, Homes **homes, Text home);

typedef struct {
    Text key;
    Text home;   /* under the window's snapshot */
    Homes *left; /* NULL when it has not departed */
    bool exists;
} Parent;

typedef struct Departures Departures;

/* `writer` is in the transaction of the chunk whenever the functions below are called. */
Departures *departures_new(Postgres *writer, const Capture *capture);
void departures_free(Departures *departures);

bool departures_record(Departures *departures, const SourceTable *table, Text key,
                       const Homes *left, GError **error);

/* Fills in `left` for each of `parents`, which maps keys to Parents. */
bool departures_find(Departures *departures, Arena *arena, const SourceTable *table,
                     GHashTable *parents, GError **error);

bool departures_end_chunk(Departures *departures, bool window_ends, GError **error);
