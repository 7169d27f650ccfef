/* What a user asks about a flow's records, jobs and log, and does to its records. */
#pragma once

#include "ops/operation.h"
#include "ops/selection.h"

typedef struct {
    Selection selection;
    bool by_error;     /* a row for each cause, and not for each match */
    int64_t limit;     /* 0 for all */
    const char *after; /* an earlier page's report->next, or NULL */
    bool shows_tail; /* of jobs and log entries that nothing selects, the limit keeps the latest */
} Listing;

/* What a call's parameters, of those that it has, ask for. */
Listing listing_of(const Call *call);

/* A record that is named by its ID comes with its story. */
bool ops_records(Ops *ops, const char *flow, const Listing *listing, Report *report,
                 GError **error);

/* `kind` is "source", "target" or NULL. */
bool ops_jobs(Ops *ops, const char *flow, const char *kind, const Listing *listing, Report *report,
              GError **error);
bool ops_logs(Ops *ops, const char *flow, const Listing *listing, Report *report, GError **error);

/* Lists the log of a ledger that is inside a transaction, passing over the entries for which `view`
 * gives nothing. Its rows have an "_id". */
typedef Value (*LogView)(const Ops *ops, Ledger *ledger, Arena *arena, const LogEntry *entry);
bool list_log_as(Ops *ops, Ledger *ledger, const Listing *listing, const Column *columns,
                 LogView view, Report *report, GError **error);

/* What was read for a record, and each request that carried it with what came back. */
Value record_story(Ledger *ledger, Arena *arena, const Record *record);

/* Each changes all that it selects, or nothing. The next run does the sending. */
bool ops_retry(Ops *ops, const char *flow, Selection selection, bool resend, Report *report,
               GError **error);
bool ops_skip(Ops *ops, const char *flow, Selection selection, Report *report, GError **error);

/* `job` is a target job's _id, or NULL. */
bool ops_resolve(Ops *ops, const char *flow, Selection selection, const char *job, bool delivered,
                 Report *report, GError **error);

/* Each may be NULL. `by`, `sum` and `time` are expressions on a record. */
typedef struct {
    const char *by, *sum, *time;
    const char *from, *to;
    const char *against, *against_by, *against_sum, *against_time;
} Reconciliation;

bool ops_reconcile(Ops *ops, const char *flow, const Reconciliation *asked, Report *report,
                   GError **error);
