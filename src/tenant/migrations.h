/* Runs plugins' SQL files, once each. A file and the note that it has run commit together. */
#pragma once

#include "net/postgres.h"
#include "tenant/plugin.h"

typedef struct {
    const char *plugin;
    const char *name; /* as the plugin lists it */
    const char *path; /* for messages */
    const char *sql;
} Migration;

typedef enum { ON_TENANT, ON_MASTER } Side;

/* Reads the plugin's files for that side, and appends them to an array of Migrations. */
bool migrations_read(Arena *arena, const Definition *plugin, Side side, GArray *migrations,
                     GError **error);

/* Runs those that have not run, and counts them. Runs none if one has changed since it ran. After
 * a failure the connection is of no more use. */
bool migrations_run(Postgres *database, const GArray *migrations, size_t *count, GError **error);
