/* Upkeep is what follows a write: a tree's paths and leaves, and keys to delete from a cache.
 *
 * Triggers that fire only for a receiver note it in a table, in the transaction that writes the
 * rows. A note goes once it has been acted on, so no crash or outage loses one. */
#pragma once

#include "net/redis_pool.h"
#include "sync/crew.h"
#include "sync/tenant/binding.h"

/* A row with the key '' stands for its table's tree. */
#define UPKEEP_TABLE "tenon.\"syncUpkeep\""

/* Checks the options against the tenant's catalog and, with `may_alter`, places the triggers. */
bool upkeep_bind(Postgres *tenant, const Binding *binding, bool may_alter, GError **error);

typedef struct {
    const Crew *crew;
    const char *who;
    RedisPool *cache; /* NULL when the instance has none */
    bool is_wanted;   /* by some table */
    Micros due;
    bool is_behind; /* some note has not been acted on even once */
    Trouble trouble;
} Upkeep;

Upkeep upkeep_new(const Crew *crew, size_t instance, const char *who);
void upkeep_clear(Upkeep *upkeep);

/* There may be new notes. */
void upkeep_alert(Upkeep *upkeep);

/* Acts on a page of the notes, if that is due. A failure is its own trouble, and holds up no row.
 * Trees wait for a `binding`, which may be NULL. */
void upkeep_tend(Upkeep *upkeep, Postgres *tenant, const Binding *binding);
