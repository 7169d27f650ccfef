/* Where one flow's ledger lies in its tenant's database. */
#pragma once

#include "store/mongo/deployment.h"
#include "store/mongo/rows.h"

typedef struct {
    Store *store;
    const char *tenant, *flow;
    Place tables[TABLES];
    Place journal; /* the flow's head and its entries, beside those of the tenant's other flows */
} Home;

Home home_of(Store *store, Arena *arena, const char *tenant, const char *flow);

/* Refuses a tenant whose name MongoDB keeps for itself. */
bool home_check(const Home *home, GError **error);

/* Makes the collections, their indexes and an empty head, unless they are there. */
bool home_prepare(const Home *home, GError **error);

/* The rows of a flow that was reset have other ObjectIds than their successors, so removing them
 * can harm nothing, however late it happens. */
bool home_sweep(const Home *home, Marks erased, GError **error);

void put_id(bson_t *document, const char *key, Marks marks, Table table, Seq seq);

/* Adds that `_id` is after `after` and no later than `last`. */
void put_span(bson_t *filter, Marks marks, Table table, Seq after, Seq last);

#define LAST_SEQ (((Seq)1 << 40) - 1)

/* A document of a collection. Its parts point into it. */
Row row_of_document(Table table, Text document);

/* Entries sort by flow and commit. Without a token, this precedes those of that commit. */
const char *entry_id(const Home *home, Arena *arena, int64_t commit, int64_t token);
