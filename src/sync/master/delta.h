/* A delta is the net effect of a chunk of the outbox on one key.
 *
 * The outbox's order is the order of change, except within a transaction: a row that a trigger or
 * a WITH clause writes again is logged before the first write. When each old image is the previous
 * new one, the last is right whatever happened. Otherwise the delta is in doubt, and the row is
 * read again. So is one that the same transaction touched in an earlier chunk. */
#pragma once

#include "sync/master/departures.h"

typedef struct {
    Text key;
    const Text *sample;   /* some image, for the key's cells */
    const Text *first;    /* before the chunk; NULL when there was no row */
    const Text *last;     /* after it */
    const Text *passing;  /* see Event */
    const Text *previous; /* likewise */
    Homes *owners;        /* the tenant or `via` cell of each old image */
    uint64_t xid;
    Micros time;
    Text user;
    bool doubted;
    bool shifted; /* its home may have changed */
    bool final;   /* `last` and `home` were read under the window's snapshot */
    Text home;
    Homes *old_homes;
} Delta;

typedef struct {
    const SourceTable *table;
    GHashTable *by_key;
    GPtrArray *list; /* in order of first change */
} Deltas;

Deltas deltas_new(Arena *arena, const SourceTable *table);

/* One row of the outbox. Its images are taken apart in place. */
typedef struct {
    const Layout *layout;
    char *old, *new;
    int64_t id;
    uint64_t xid;
    Micros time;
    Text user;
} Logged;

/* What earlier chunks of the window touched, as a Bloom filter: a false alarm costs one read. */
typedef struct {
    uint64_t *bits; /* NULL while it is empty */
    bool everything, has_any_xid;
} Touched;

void deltas_add(Arena *arena, Deltas *deltas, const Touched *touched, const Logged *logged);

/* Adds a row that has not changed itself, but whose parent came, went or moved. */
Delta *deltas_add_follower(Arena *arena, Deltas *deltas, const Text *image);

void touched_add(Touched *touched, const SourceTable *table, const Delta *delta);

/* Whether tenants have the row as it is already. */
bool delta_is_void(const SourceTable *table, const Delta *delta);
