/* What a sync's definition says. */
#pragma once

#include "sync/preset.h"
#include "sync/upkeep_config.h"

typedef enum { IDS_MAP, IDS_KEEP } IdPolicy;

typedef struct {
    Value set;
} DeletePolicy;

typedef struct {
    const char *name;
    Value tenant;
    /* What `tenant` says. With neither, every tenant gets the rows. */
    const char *tenant_column, *via;
    Texts key, columns, exclude, match;
    Value refs, rename;
    const char *where, *as;
    IdPolicy ids;
    const DeletePolicy *on_delete;
    UpkeepConfig upkeep;
    /* Of the options that the master acts on. */
    uint64_t digest;
} TableConfig;

typedef struct {
    const char *tenant, *id;
    const Expr *database, *redis, *cache;
} InstanceConfig;

typedef struct {
    const char *name, *prefix;
    const Expr *master, *redis, *cache;
    const Preset *preset;
    Items tables, instances;
    Micros retention;
} SyncConfig;

const OptionTable *sync_options(void);

static inline const TableConfig *
config_table(const SyncConfig *config, size_t index)
{
    return (const TableConfig *)config->tables.items + index;
}

static inline const InstanceConfig *
config_instance(const SyncConfig *config, size_t index)
{
    return (const InstanceConfig *)config->instances.items + index;
}

/* NULL when the sync has no such table. */
const TableConfig *config_find_table(const SyncConfig *config, const char *name);

bool texts_contain(Texts texts, const char *text);
