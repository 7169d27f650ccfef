/* What differs between SQL databases. Reading and writing are written once, on top of this. */
#pragma once

#include "base/cancel.h"
#include "net/sql_rows.h"

typedef struct Dialect Dialect;
typedef struct Session Session;
typedef struct Statement Statement;

typedef struct {
    const char *name;   /* as the user wrote it */
    const char *quoted; /* for a statement */
    SqlColumn *columns;
    size_t width;
} Table;

/* Some columns of a table. */
typedef struct {
    const SqlColumn **items;
    size_t count;
} Columns;

/* Values for some columns of a table, of which the first `key_count` find the row. */
typedef struct {
    const Table *table;
    Columns columns;
    size_t key_count;
    size_t count;
    const Text **rows;
} Grid;

typedef enum {
    TRANSACTIONS_LISTED,
    TRANSACTIONS_NOT_NOW, /* ask again later */
    TRANSACTIONS_HIDDEN,  /* on a replica, or for want of a right */
} Listing;

struct Dialect {
    const char *const *schemes; /* of its URLs; ends in NULL */
    char quote;
    bool numbers_params;      /* $1, where others have ? */
    bool compares_rows;       /* whether (a, b) >= (x, y) uses an index */
    bool has_infinities;      /* and NaN, among its numbers and times */
    size_t most_params;       /* of a statement, where each cell of a grid is one; otherwise 0 */
    size_t most_joined_bytes; /* a larger row is updated by a statement of its own; or 0 */
    const char *begin;

    /* Sets the session's `link`, also if it then fails, and whatever else of it applies. */
    bool (*connect)(Session *session, const char *url, GError **error);
    void (*close)(void *link);
    bool (*command)(void *link, const char *sql, GError **error);
    bool (*run)(void *link, Arena *arena, const SqlRequest *request, SqlRows *rows, GError **error);
    SqlBlame (*blame)(void *link);

    /* For a source. */

    /* The expression by which a column of `q` is read. */
    void (*spell_read)(Statement *statement, const SqlColumn *column);
    /* An expression whose value is a number that these columns of `q` all affect. */
    void (*spell_hash)(Statement *statement, Columns columns);
    /* Others' open transactions, each under a name that it keeps, in the first column. */
    bool (*list_transactions)(Session *session, Arena *arena, Listing *listing, SqlRows *names,
                              GError **error);
    const char *to_see_transactions; /* advice */

    /* For a target. */

    /* Adds what a result's description lacks to the table's columns. */
    bool (*describe)(Session *session, Arena *arena, Table *table, GError **error);
    /* Selects the index, whether it is the primary key, and the column, for each column of each
     * unique index, in order. */
    void (*spell_unique_keys)(Statement *statement, const Table *table);
    /* Selects a row's place in the grid, from 1, and `wanted`, for the rows that it matches. */
    void (*spell_find)(Statement *statement, const Grid *grid, Columns wanted);
    void (*spell_insert)(Statement *statement, const Grid *grid);
    void (*spell_update)(Statement *statement, const Grid *grid);
    void (*spell_delete)(Statement *statement, const Grid *grid);
};
