/* Which of a flow's rows a user means, and a walk over them. */
#pragma once

#include "ops/flow.h"
#include "ops/seq_walk.h"

typedef struct {
    char *const *ids;   /* a record's ID, number or _id; ends in NULL; may be NULL */
    const char *status; /* of records, also several with commas between */
    const char *search;
    const char *find;   /* like one of `ids`, but it need not match */
    const char *cause;  /* as cause_of() gives it */
    bool only_troubled; /* passes over FINISHED records, which have no problem to tell */
    Heading heading;
} Selection;

static inline bool
selection_names(const Selection *selection)
{
    return selection->ids && *selection->ids;
}

/* What problems of one cause have in common. The caller frees it. */
char *cause_of(const char *status_name, const char *problem);

/* An applied flow of one tenant, with its ledger inside a transaction. */
typedef struct {
    const Definition *definition;
    const FlowConfig *config;
    Ledger *ledger;
} OpenFlow;

/* Calls `visit` for the flow `name` of the caller's tenant, or of each, and commits if it succeeds.
 */
typedef bool (*FlowVisitor)(const OpenFlow *flow, void *user, GError **error);
bool flows_each(Ops *ops, const char *name, LedgerMode mode, FlowVisitor visit, void *user,
                GError **error);

/* A status by name, in any case, or by number. ANY_STATUS for NULL. */
bool status_parse(const char *text, const char *const *names, int *status, GError **error);

/* Whether any text or number inside `value` holds `needle`, ignoring ASCII case. */
bool value_mentions(Value value, const char *needle);

/* Returns false to end the walk. The record lives in `arena`, until the visitor returns. */
typedef bool (*RecordVisitor)(Arena *arena, Record *record, void *user);

typedef enum { WITHOUT_CONTENT, WITH_CONTENT } Loading;

/* In the order in which they were read, or in that of `ids`. An ID that matches nothing is
 * ERROR_NOT_FOUND. */
bool records_each(Ledger *ledger, Selection selection, Loading loading, RecordVisitor visit,
                  void *user, GError **error);
