/* What a source reads: a table or the user's query, as a relation `q` to select from. */
#pragma once

#include "connectors/sql/catalog.h"

typedef struct {
    Address address;
    const char *table;
    const Expr *query;
    Texts key;
    const char *incremental;
    Micros overlap;
    bool trusts_overlap; /* it was written, and so stands in for a list of open transactions */
    int64_t page;
} SqlSourceConfig;

typedef struct {
    Session *session;
    Statement *from; /* " FROM … AS q", with its parameters */
    Table shape;
    Columns all, key;
    const SqlColumn *incremental; /* or NULL */
} Query;

/* Makes parameters of the template's values, and asks the server for the columns. */
bool query_open(Query *query, Session *session, const SqlSourceConfig *config, Arena *arena,
                Value names, GError **error);

/* A statement that ends in the FROM clause. `list` has no parameters. */
Statement *query_select(const Query *query, Arena *arena, const char *list);

/* A column of `q`, in a form that sorts as it compares. */
const char *query_column(const Statement *statement, const SqlColumn *column);

/* Adds a comparison of a column with a value that cell_save() gave. */
void query_compare(Statement *statement, const SqlColumn *column, const char *relation,
                   Value saved);
