/* What PostgreSQL's catalog says about one table, on either side. */
#pragma once

#include "net/postgres.h"

typedef struct {
    const char *name;
    int number;
    const char *type;      /* with its length or precision, and with domains seen through */
    const char *bare_type; /* without them: a cast to it neither cuts nor rounds */
    char category;         /* pg_type.typcategory */
    int64_t enum_type;     /* that it or its elements have, or 0 */
    bool not_null, generated, always_identity;
    bool unique;          /* part of a unique or exclusion index */
    int key_position;     /* in the primary key, from 1; otherwise 0 */
    const char *next_id;  /* SQL for its default, or NULL */
    const char *sequence; /* that the default draws from, or NULL */
} CatalogColumn;

/* One pair of columns in a foreign key. */
typedef struct {
    int64_t constraint, parent;
    const char *column, *parent_column;
    bool strict;         /* validated and not deferrable */
    bool acts_on_update; /* CASCADE, SET NULL or SET DEFAULT */
} CatalogLink;

typedef struct {
    int64_t oid;
    int64_t file;      /* which TRUNCATE and rewrites change */
    const char *name;  /* quoted, with its schema */
    const char *alone; /* the same for reading: a plain table without those that inherit from it */
    bool partitioned;
    bool row_security; /* policies apply to this role */
    bool strict_key;   /* it has a primary key, which is not deferrable */
    CatalogColumn *columns;
    size_t column_count;
    CatalogLink *links; /* those of one constraint together */
    size_t link_count;
} CatalogTable;

/* `name` is "table" or "schema.table", unquoted. */
bool catalog_read(Postgres *postgres, Arena *arena, const char *name, CatalogTable *table,
                  GError **error);

/* NULL when there is none. */
const CatalogColumn *catalog_column(const CatalogTable *table, const char *name);

/* The same, but a missing column is ERROR_INVALID with a hint. */
const CatalogColumn *catalog_need_column(const CatalogTable *table, const char *name,
                                         GError **error);

bool type_is_integer(const char *bare_type);

/* Takes a lock that lasts as long as the connection. */
bool catalog_try_lock(Postgres *postgres, const char *role, const char *sync, bool *taken,
                      GError **error);

/* Runs `script`, which makes tenon's own tables, in a transaction that has made their schema. */
bool catalog_create(Postgres *postgres, const char *script, GError **error);
