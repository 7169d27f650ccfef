/* The shape is what both sides must agree on: tables, columns, keys and references. The publisher
 * reads it from the master's catalog and sends it with each load, so a receiver needs no access to
 * the master. */
#pragma once

#include "base/error.h"
#include "data/value.h"

enum { NOWHERE = -1 };

typedef struct {
    const char *name;
    const char *origin; /* its name when it was first sent, which outlives a rename */
    const char *type;
    int parent; /* the table that it refers to, or NOWHERE */
} ShapeColumn;

typedef struct {
    const char *name;
    ShapeColumn *columns; /* the key's come first */
    size_t column_count, key_count;
    bool mapped; /* its key is one integer, which tenants replace with a local ID */
    int group;   /* shared by tables that refer to each other in a cycle */
} ShapeTable;

typedef struct {
    ShapeTable *tables; /* parents first, with each group together */
    size_t count;
} Shape;

Value shape_to_value(Arena *arena, const Shape *shape);

/* The shape points into `value`. */
bool shape_from_value(Arena *arena, Value value, Shape *shape, GError **error);

/* Each gives a position, or NOWHERE. */
int shape_find_table(const Shape *shape, const char *name);
int shape_find_column(const ShapeTable *table, const char *name);

/* Whether tenants spell the table's single key with local IDs: its own, or those that it refers to.
 * False for NOWHERE. */
bool shape_has_local_key(const Shape *shape, int table);

/* A key as one text: a single cell as it is, several joined by commas, with a backslash before
 * each comma and backslash in them. No text when a cell is NULL. */
Text key_join(Arena *arena, const Text *cells, size_t count);
void key_split(Arena *arena, Text key, Text *cells, size_t count);

/* A table from Text keys, which the arena owns. */
GHashTable *key_table_new(Arena *arena);

/* An array of pointers, which the arena owns. */
GPtrArray *list_new(Arena *arena);
