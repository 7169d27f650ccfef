/* Builds SQL. Names go in quoted, and values only as parameters. */
#pragma once

#include "connectors/sql/dialect.h"

struct Statement {
    const Dialect *dialect;
    Arena *arena; /* owns it */
    GString *sql;
    GArray *params; /* of SqlParam */
    size_t most_bytes;
};

Statement *statement_new(const Dialect *dialect, Arena *arena);
Statement *statement_copy(const Statement *statement, Arena *arena);

void statement_append(Statement *statement, const char *format, ...) G_GNUC_PRINTF(2, 3);
void statement_bind(Statement *statement, Text value, SqlKind kind);

const char *statement_quote(const Statement *statement, const char *name);

/* Adds `before` and the quoted name of each column, with commas between them. */
void statement_add_names(Statement *statement, const char *before, Columns columns);

/* The table is `t` in a grid's statements. The grid is `v`, with the columns n, c0, c1 and so on.
 */

/* Adds that the keys of `t` and `v` are equal. */
void statement_add_match(Statement *statement, const Grid *grid);

/* Adds an assignment from `v` to each column that is no key, with `before` ahead of its name. */
void statement_add_assignments(Statement *statement, const char *before, const Grid *grid);
