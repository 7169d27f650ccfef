/* Parked rows: one full image or delete for each key that could not be applied, kept in the
 * tenant's syncIdempotent table. Their status is one of:
 *
 *   waiting   for a parent to land, or for children to change
 *   retrying  refused by the tenant once or twice
 *   dead      refused three times, and still tried every minute; or an entry that made no sense
 *   held      one of so many deletes from a load that a person must approve them
 *   done      not parked: the mark that an application's own event has been dealt with */
#pragma once

#include "sync/tenant/apply.h"

/* Replaces what is parked for these changes' keys with those of them that were not applied. */
bool parked_store(Apply *apply, const GPtrArray *changes, GError **error);

/* Makes the rows due that were waiting for what has now been applied. */
bool parked_release(Apply *apply, const GPtrArray *images, const GPtrArray *deletes,
                    GError **error);

/* Adds to `waiting` and `known` the parked rows that they wait for. */
bool parked_pull_parents(Apply *apply, GPtrArray *waiting, ChangeSet *known, GError **error);

/* Reads a page of the rows whose time has come. */
bool parked_due(Apply *apply, GPtrArray *changes, GError **error);

/* For an application's own event: NULL if its ID is known. Otherwise the change, laid over what is
 * parked for its key, since it may leave columns out. */
bool parked_admit(Apply *apply, Change **change, GError **error);

/* Makes a dead letter of something that is no change at all. `payload` may be none. */
bool parked_reject(Postgres *tenant, const char *sync, const char *id, Text payload,
                   const char *reason, GError **error);

typedef struct {
    bool any;
    Micros due; /* monotonic; NEVER when nothing is */
    bool retrying;
} ParkedOutlook;

bool parked_look_ahead(Postgres *tenant, const char *sync, Stage stage, ParkedOutlook *outlook,
                       GError **error);
