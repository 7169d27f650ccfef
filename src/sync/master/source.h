/* The source is the definition resolved against the master's catalog. */
#pragma once

#include "sync/catalog.h"
#include "sync/config.h"
#include "sync/shape.h"

/* Stands for every tenant, where a row's home is named. No tenant's ID can be this. */
#define EVERY_TENANT "*"

typedef enum { SPELT_STRING, SPELT_NUMBER, SPELT_BOOL } Spelling;

typedef struct {
    const CatalogColumn *catalog;
    const char *origin;
    const char *former_parent; /* the table that it referred to when it was chosen, or NULL */
    Text label;                /* "name": as JSON */
    Spelling spelling;
    bool routes; /* a change to it may give the row another home */
} SourceColumn;

typedef struct SourceTable SourceTable;
struct SourceTable {
    const TableConfig *config;
    CatalogTable catalog;
    ShapeTable *shape;
    /* The cells of an image: the key, the other columns that are sent, then those that only
     * routing needs. */
    SourceColumn *columns;
    size_t key_count, sent_count, width;
    int owner;          /* the tenant column or the `via` column, or NOWHERE */
    SourceTable *via;   /* the table that it takes its tenant from, or NULL */
    bool via_is_strict; /* a foreign key keeps rows from existing without that parent */
    int depth;          /* steps of `via` */
    bool has_followers; /* some table's `via` is this one */
};

typedef struct {
    SourceTable *tables; /* in the shape's order, so each `via` comes before its followers */
    size_t count;
    Shape shape;
} Source;

/* `selection` is what source_selection() gave last time, or missing. A table whose options are
 * unchanged keeps those columns, so that one added to the master later is not sent unasked, and
 * their references, which so outlive a foreign key. */
bool source_read(Postgres *master, Arena *arena, const SyncConfig *config, Value selection,
                 Source *source, GError **error);

Value source_selection(Arena *arena, const Source *source);

/* The tables' OIDs in order, with commas between. */
const char *source_oids(Arena *arena, const Source *source);

/* Logs the columns that look like references and are not. */
void source_warn(const Source *source);

/* Between source.c and columns.c. */
bool columns_choose(Arena *arena, SourceTable *table, Value previous, GError **error);
Value columns_selection(Arena *arena, const Shape *shape, const SourceTable *table);
int columns_find(const SourceTable *table, const char *name);
