/* SQL that says whose a row of the master is. Each table goes by an alias of its own. */
#pragma once

#include "sync/master/source.h"

/* The table and its alias, for FROM. */
const char *scope_from(Arena *arena, const SourceTable *table);

/* The first `count` cells of an image, for SELECT. */
const char *scope_columns(Arena *arena, const SourceTable *table, size_t count);

/* The row's home: its tenant as text, EVERY_TENANT, or NULL when it goes to nobody. */
const char *scope_home(Arena *arena, const SourceTable *table);

/* A condition that holds for the tenant's rows. */
const char *scope_condition(Arena *arena, const SourceTable *table, const char *tenant);

/* A condition that holds where `count` cells, from `first` on, are among those in the array
 * parameters $1, $2 and so on. */
const char *scope_among(Arena *arena, const SourceTable *table, size_t first, size_t count);

/* Has the master check each table, `where`, `via` and tenant ID. */
bool scope_check(Postgres *master, const Source *source, const SyncConfig *config, GError **error);

/* Fails if a `key` from the definition does not tell the table's rows apart. */
bool scope_check_keys(Postgres *master, const Source *source, GError **error);
