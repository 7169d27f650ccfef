/* Applies changes inside the caller's transaction, and parks those that cannot be applied. */
#pragma once

#include "sync/tenant/attempt.h"

typedef struct {
    Postgres *tenant;
    Arena *arena;
    const Binding *binding;
    Stage stage; /* that the transaction leads to */
    /* Without it, no savepoints are taken: a row that is refused fails the call and sets
     * `refused`, and the caller rolls back and tries again with it. */
    bool cautious;
    bool has_parked;

    bool refused;
    bool parked_changed;
    bool needs_load;
} Apply;

bool apply_changes(Apply *apply, const GPtrArray *changes, GError **error);

/* For the files that apply.c calls on. */

/* Tries the changes, which are all images or all deletes, in ever smaller sets until each has its
 * verdict. */
bool apply_sift(Apply *apply, const GPtrArray *changes, GError **error);

/* The changes with this verdict. */
GPtrArray *changes_with(Arena *arena, const GPtrArray *changes, Verdict verdict);

/* Gives rows the new keys that they have on the master, where the tenant allows it. */
bool rename_rows(Apply *apply, const GPtrArray *images, const GPtrArray *deletes, GError **error);

/* Makes the deletes wait whose rows are referred to by rows that are yet to change. A cascade would
 * take those along, with all that hangs from them. */
bool guard_deletes(Apply *apply, const GPtrArray *deletes, GError **error);

/* Applies images that are refused only for unique values which they, or rows that are waiting to
 * be deleted, are about to give up. */
bool untangle(Apply *apply, const GPtrArray *images, const GPtrArray *deletes, GError **error);
