/* Writes committed entries of the journal into the collections, in the background.
 *
 * Each document carries the last commit that changed it, and takes only a later one. So any number
 * of processes may apply the same entries, in part, twice or late, with the same result. */
#pragma once

#include "store/mongo/home.h"

typedef struct Applier Applier;

/* `home` must outlive it. */
Applier *applier_new(const Home *home, Marks marks);

/* What is not applied stays in the journal, for the next writer. Accepts NULL. */
void applier_free(Applier *applier);

/* Takes the entry. The first is the oldest that is not applied, and none may be left out. */
void applier_add(Applier *applier, int64_t commit, GString *entry);

typedef enum { UNTIL_IT_HAS_ROOM, UNTIL_IT_IS_DONE } Wait;

/* Gives the commit up to which all is applied. */
bool applier_wait(Applier *applier, Wait wait, int64_t *applied, GError **error);
