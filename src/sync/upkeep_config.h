/* What an application does beside a write of its own, and so a sync must do beside one of its.
 * All names are the tenant's. */
#pragma once

#include "defs/options.h"

typedef struct {
    const char *table, *node, *path, *root;
} PathsConfig;

typedef struct {
    const char *parent, *leaf;
    const PathsConfig *paths;
} TreeConfig;

typedef struct {
    const TreeConfig *tree;
    Value dependants; /* table → column */
    Texts invalidate; /* keys of the cache, with {{ column }} in them */
} UpkeepConfig;

/* More keys for a sync's table. */
extern const OptionTable upkeep_options;

/* Texts and columns' names by turns, starting and ending with a text. Free it with g_strfreev(). */
char **cache_key_parts(const char *key);
