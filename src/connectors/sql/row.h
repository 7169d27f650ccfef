/* A record on its way into a table. */
#pragma once

#include "connectors/sql/layout.h"

/* The arrays go by the table's columns. */
typedef struct {
    Verdict *verdict; /* VERDICT_UNKNOWN until its fate is decided */
    Text *cells;
    char *given;         /* 1 for each column that the record names */
    const Text **sought; /* for a reference that is not null, the key to look up */
    Value *values;       /* as the record has them */
    uint64_t key_digest;
    size_t bytes;
    const char *obstacle; /* why it must wait for other rows, or NULL */
    bool lacks_key;       /* because a reference in its key was not found */
} Row;

typedef struct {
    Row **items;
    size_t count;
} Rows;

/* A row for each record. Those that do not fit the table are rejected. */
Rows rows_of_write(const Layout *layout, Arena *arena, Write *write);

static inline size_t
column_index(const Layout *layout, const SqlColumn *column)
{
    return (size_t)(column - layout->table.columns);
}

static inline void
row_reject(Row *row, const char *reason)
{
    *row->verdict = (Verdict){ VERDICT_REJECTED, .message = reason };
}
