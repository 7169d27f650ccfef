/* A change says what one row is to become: an image, or nothing. It does not depend on what came
 * before, so a newer change to the same key simply replaces it. */
#pragma once

#include "sync/tenant/binding.h"

typedef enum { VERDICT_OPEN, VERDICT_APPLIED, VERDICT_WAITING, VERDICT_REFUSED } Verdict;

typedef struct Identity Identity;

typedef struct {
    BoundTable *table;
    Text key;
    const Text *cells; /* the master's values; NULL for a delete */
    Value event;       /* missing for a delete that a load found */
    Value passing;     /* values that the row held on its way, by column */
    Value previous;    /* the key that it had before, by column */
    const char *event_id;
    bool partial;  /* some cells are left out */
    bool external; /* an application put it in the stream */
    int tries;     /* before this one, and with this verdict: */
    Verdict earlier;

    Verdict verdict;
    const char *reason;
    bool collides; /* refused for a unique value */
    const BoundTable *awaited_table;
    Text awaited_key;
    Text local;    /* the key of its row in the tenant, if it has one */
    bool cascades; /* this delete reaches rows that the master still has */

    /* These last for one attempt. */
    Identity *identity;
    Identity **parents; /* by column */
    Text *values;       /* the cells with local keys in them */
} Change;

extern const char cell_left_out[];

static inline bool
cell_is_given(Text cell)
{
    return cell.data != cell_left_out;
}

/* Returns NULL, with the cause, for an event that makes no sense. */
Change *change_read(Arena *arena, const Binding *binding, Value event, bool external,
                    GError **error);

/* Changes with one for each key, in the order in which the keys first came. */
typedef struct {
    GPtrArray *list;
    GHashTable **by_table;
} ChangeSet;

ChangeSet change_set_new(Arena *arena, const Binding *binding);
void change_set_add(ChangeSet *set, Change *change);

/* How messages and `waitsFor` name a row. */
const char *row_name(Arena *arena, const BoundTable *table, Text key);
