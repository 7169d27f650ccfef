/* A binding is the master's shape laid over one tenant's catalog. */
#pragma once

#include "sync/shape.h"
#include "sync/tenant/books.h"

#define SOURCE_ID "sourceId"

typedef struct {
    const CatalogColumn *target; /* NULL when the tenant lacks it, or generates it */
    const char *name;            /* quoted */
    const char *exact_type;      /* holds what the tenant's type could round; NULL if nothing */
    bool constrained;            /* it has a foreign key here */
} BoundColumn;

typedef struct BoundTable BoundTable;

/* A foreign key in the tenant, from one synced table to another. */
typedef struct {
    const BoundTable *child;
    const char *join; /* between the aliases `c` and `t` */
    GPtrArray
        *followed; /* the parent's BoundColumns, past its key, whose updates reach the child */
    bool rekeys;   /* and change the child's key */
    GPtrArray *rekeying; /* those of the parent's key whose updates change the child's key */
} Referrer;

struct BoundTable {
    const ShapeTable *shape;
    const TableConfig *config;
    size_t index;
    CatalogTable catalog;
    BoundColumn *columns;
    const CatalogColumn *source_id; /* NULL unless IDs are mapped */
    Member former; /* its name and its part of the books' `written` at the last load, if any */
    GPtrArray *referrers;
    bool retires;  /* the local key of a deleted row is kept, in case the row returns */
    int64_t floor; /* the highest ID drawn from its sequence */
};

typedef struct IdCache IdCache;

typedef struct {
    Arena *arena;
    const char *sync;
    Shape shape;
    BoundTable *tables;
    const char *written; /* for Books */
    const char *check_sql, *fingerprint;
    IdCache *ids; /* or NULL */
} Binding;

/* `written` is the books'. A column that was written before and is now missing is an error, where
 * one that was never there is passed over. With `may_alter`, it adds the sourceId columns. */
Binding *binding_new(Postgres *tenant, const SyncConfig *config, Value shape, const char *written,
                     bool may_alter, GError **error);
void binding_free(Binding *binding);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Binding, binding_free)

/* Whether the tenant's tables are as they were. Also brings the floors up to date. */
bool binding_check(Binding *binding, Postgres *tenant, bool *current, GError **error);

/* Logs the columns that are passed over. */
void binding_warn(const Binding *binding, const char *instance);

/* The names of its tables, as an array. */
Param binding_entities(Arena *arena, const Binding *binding);
