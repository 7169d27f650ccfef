/* What a database says about its tables. All results are in the arena. */
#pragma once

#include "connectors/sql/session.h"

/* `name` is "table" or "schema.table". No columns are known yet. */
Table table_named(const Dialect *dialect, Arena *arena, const char *name);

bool table_describe(Session *session, Arena *arena, Table *table, GError **error);

/* The column of that name, or else the only one that differs from it in letter case; or NULL. */
const SqlColumn *table_column(const Table *table, const char *name);

bool table_columns(const Table *table, Arena *arena, Texts names, Columns *columns, GError **error);

bool columns_contain(Columns columns, const SqlColumn *column);

typedef struct {
    Columns primary; /* empty if there is none */
    Columns *all;
    size_t count;
} UniqueKeys;

bool table_unique_keys(Session *session, Arena *arena, const Table *table, UniqueKeys *keys,
                       GError **error);

/* The named columns or, if there are no names, the primary key. */
bool table_key(const Table *table, Arena *arena, Texts names, Columns primary, Columns *key,
               GError **error);
