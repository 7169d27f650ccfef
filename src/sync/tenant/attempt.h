/* An attempt writes a set of changes with a few statements for each table. All of it succeeds, or
 * the caller rolls it back. */
#pragma once

#include "sync/tenant/statement.h"

typedef enum { ROW_UNKNOWN, ROW_MAPPED, ROW_RETIRED } RowState;

/* What the tenant knows of one of the master's keys. */
struct Identity {
    Text key, local;
    RowState state;
    bool exists;           /* its row is to be updated, not inserted */
    bool is_right;         /* and is as it should be already */
    bool reload_on_return; /* rows that referred to it hold a local ID that it will not get back */
    bool is_rekeyed;       /* its local key changes, as a reference in it has a new local ID */
    Change *change;        /* in this attempt, or NULL */
    struct Dependant *dependants;
    size_t walk; /* the search for cycles that first reached it */
};

typedef struct {
    GHashTable *identities;
    GPtrArray *changes;
} Part;

typedef struct {
    Postgres *tenant;
    Arena *arena;
    const Binding *binding;
    bool careful; /* assumes neither that mapped rows are there nor that drawn IDs are free */
    bool loading; /* most rows are as they should be already */
    Part *parts;  /* by table */
    bool needs_load;
    bool refused; /* it failed for a row's sake, though the server saw nothing wrong */
} Attempt;

#define attempt_refuse(attempt, error, ...)                                                        \
    ((attempt)->refused = true, fail(error, ERROR_FAILED, __VA_ARGS__))

/* Each of these is a step, in this order. */

/* Sorts the changes into parts, and looks up their keys and those that they refer to. */
bool identities_find(Attempt *attempt, const GPtrArray *changes, GError **error);

/* Gives new rows the tenant's own rows that `match` them. */
bool adoption_match(Attempt *attempt, GError **error);

/* Takes out the changes that refer to a row which the tenant will not have, as VERDICT_WAITING. */
void identities_hold_orphans(Attempt *attempt);

bool local_ids_draw(Attempt *attempt, GError **error);

/* Fills in a change's values, as far as local keys are known. */
void identities_localise(Attempt *attempt, Change *change);

/* Deletes the rows that are to be written again under another local key. */
bool cascade_rekey(Attempt *attempt, GError **error);

bool write_images(Attempt *attempt, GError **error);
bool write_deletes(Attempt *attempt, GError **error);

/* Brings the maps up to date. */
bool identities_record(Attempt *attempt, GError **error);

/* Comes before an update of `rows`, in case the tenant's foreign keys pass it on. */
bool cascade_prepare(Attempt *attempt, Rows rows, GError **error);

/* A condition that holds for the table's synced rows, under the alias `c`. */
const char *cascade_is_synced(Arena *arena, const BoundTable *table);

/* Logs the cycles among the rows of a tree that were written together. */
void cycles_report(const Attempt *attempt);

/* SQL for one entity's map, as (key, local) in text. */
const char *identities_sql(Arena *arena, const BoundTable *table);

/* Forgets retired keys that are older than `age` and that nothing refers to. */
bool identities_prune(Postgres *tenant, const Binding *binding, Micros age, GError **error);
