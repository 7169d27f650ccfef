/* Builds statements that join a tenant's table, `t`, with a set of changes, `v`. The changes'
 * values go in as arrays, so a statement's text does not grow with the set. */
#pragma once

#include "sync/tenant/change.h"

typedef struct {
    Arena *arena;
    Param *params;
    size_t count;
} Statement;

/* Changes to one table that give the same columns. */
typedef struct {
    const BoundTable *table;
    Change **items;
    size_t count;
} Rows;

static inline Rows
rows_of(const BoundTable *table, const GPtrArray *changes)
{
    return (Rows){ table, (Change **)changes->pdata, changes->len };
}

/* Whether the tenant has the column and the rows give it. */
bool rows_give(Rows rows, size_t column);

/* Returns its placeholder. */
const char *statement_add(Statement *statement, Param param);

/* SQL for `v`: n, the row's place from 0, and c0, c1… for the given ones of `width` columns. */
const char *statement_rows(Statement *statement, Rows rows, size_t width);

/* The same with every column, and the master's ID as `source` where the table keeps it. */
const char *statement_images(Statement *statement, Rows rows);

PGresult *statement_run(const Statement *statement, Postgres *tenant, const char *sql,
                        GError **error);

/* The condition that joins `t` and `v`. */
const char *sql_same_key(Arena *arena, const BoundTable *table);

/* The row's key as key_join() would spell it. */
const char *sql_key_text(Arena *arena, const BoundTable *table, const char *alias);

/* The condition that `t` and `v` differ in a column. */
const char *sql_column_differs(Arena *arena, const BoundTable *table, size_t column);

/* The names of the columns in which `t` and `v` differ, or ''. */
const char *sql_differences(Arena *arena, Rows rows);
