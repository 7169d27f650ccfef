/* The operations that look at a flow's records, jobs and log, and act on them. */

#include "base/log.h"
#include "ops/operation.h"
#include "ops/records.h"

#define FLOW_ROUTE "/tenants/{tenant}/flows/{flow}"
#define FLOW_PARAMETER                                                                             \
    {                                                                                              \
        "flow", "FLOW", "The flow's name.", IS_NEEDED                                              \
    }
#define RECORDS_PARAMETER                                                                          \
    {                                                                                              \
        "id", "ID", "A record's ID, number or _id.", IS_ARGUMENT | IS_REPEATED                     \
    }
#define SELECTION_PARAMETERS                                                                       \
    { "status", "NAME", "Only those with this status." },                                          \
    {                                                                                              \
        "search", "TEXT", "Only those that hold this text."                                        \
    }
#define LISTING_PARAMETERS                                                                         \
    SELECTION_PARAMETERS, { "by-error", NULL, "Count them by cause." }, PAGING_PARAMETERS

static const char *
flow_of(const Call *call)
{
    return call_text(call, "flow");
}

static Selection
selection_of(const Call *call)
{
    return (Selection){ call_texts(call, "id"), call_text(call, "status"),
                        call_text(call, "search") };
}

static Listing
listing_of(const Call *call)
{
    return (Listing){ selection_of(call), call_switch(call, "by-error"),
                      call_number(call, "limit", call->page_size) };
}

static bool
records(const Call *call, GError **error)
{
    Listing listing = listing_of(call);
    return ops_records(call->ops, flow_of(call), &listing, call->report, error);
}

static bool
jobs(const Call *call, GError **error)
{
    Listing listing = listing_of(call);
    return ops_jobs(call->ops, flow_of(call), call_text(call, "kind"), &listing, call->report,
                    error);
}

static bool
logs(const Call *call, GError **error)
{
    Listing listing = listing_of(call);
    return ops_logs(call->ops, flow_of(call), &listing, call->report, error);
}

static bool
retry(const Call *call, GError **error)
{
    return ops_retry(call->ops, flow_of(call), selection_of(call), call_switch(call, "resend"),
                     call->report, error);
}

static bool
skip(const Call *call, GError **error)
{
    return ops_skip(call->ops, flow_of(call), selection_of(call), call->report, error);
}

static bool
resolve(const Call *call, GError **error)
{
    return ops_resolve(call->ops, flow_of(call), selection_of(call), call_text(call, "job"),
                       g_str_equal(call_text(call, "as"), "delivered"), call->report, error);
}

static bool
reconcile(const Call *call, GError **error)
{
    Reconciliation asked = { call_text(call, "by"),          call_text(call, "sum"),
                             call_text(call, "time"),        call_text(call, "from"),
                             call_text(call, "to"),          call_text(call, "against"),
                             call_text(call, "against-by"),  call_text(call, "against-sum"),
                             call_text(call, "against-time") };
    return ops_reconcile(call->ops, flow_of(call), &asked, call->report, error);
}

static bool
pause_flow(const Call *call, GError **error)
{
    return ops_pause(call->ops, flow_of(call), true, call->report, error);
}

static bool
resume_flow(const Call *call, GError **error)
{
    return ops_pause(call->ops, flow_of(call), false, call->report, error);
}

static bool
backup(const Call *call, GError **error)
{
    const char *folder = call_text(call, "folder");
    if (!store_backup(call->ops->store, folder, error))
        return false;
    log_info("%s is a copy of the store, without the secrets' key: keep that apart", folder);
    return true;
}

const Operation flow_operations[] = {
    { "pause", "POST " FLOW_ROUTE "/pause", ROLE_OPERATOR, "Stop a flow's schedule.",
      PARAMETERS(FLOW_PARAMETER), pause_flow },
    { "resume", "POST " FLOW_ROUTE "/resume", ROLE_OPERATOR, "Restart a flow's schedule.",
      PARAMETERS(FLOW_PARAMETER), resume_flow },
    { "records", "GET " FLOW_ROUTE "/records", ROLE_VIEWER,
      "List a flow's records, or tell the whole story of those named.",
      PARAMETERS(FLOW_PARAMETER, RECORDS_PARAMETER, LISTING_PARAMETERS), records },
    { "jobs", "GET " FLOW_ROUTE "/jobs", ROLE_VIEWER,
      "List a flow's requests, or show those named in full.",
      PARAMETERS(
          FLOW_PARAMETER, { "id", "JOB", "A job's _id.", IS_ARGUMENT | IS_REPEATED },
          { "kind", "source|target", "Only those that read, or those that write.", IS_CHOICE },
          LISTING_PARAMETERS),
      jobs },
    { "logs", "GET " FLOW_ROUTE "/logs", ROLE_VIEWER, "List a flow's log.",
      PARAMETERS(FLOW_PARAMETER, LISTING_PARAMETERS), logs },
    { "retry", "POST " FLOW_ROUTE "/retry", ROLE_OPERATOR,
      "Have the next run map and send records again.",
      PARAMETERS(FLOW_PARAMETER, RECORDS_PARAMETER, SELECTION_PARAMETERS,
                 { "resend", NULL, "Also those that were delivered." }),
      retry },
    { "skip", "POST " FLOW_ROUTE "/skip", ROLE_OPERATOR, "Set records aside as UN_HANDLE.",
      PARAMETERS(FLOW_PARAMETER, RECORDS_PARAMETER, SELECTION_PARAMETERS), skip },
    { "resolve", "POST " FLOW_ROUTE "/resolve", ROLE_OPERATOR,
      "Say what became of UNKNOWN records.",
      PARAMETERS(FLOW_PARAMETER, RECORDS_PARAMETER,
                 { "as", "delivered|not-delivered", "Those not delivered are sent again.",
                   IS_REQUIRED | IS_CHOICE },
                 { "job", "JOB", "All that this target job left UNKNOWN." }, SELECTION_PARAMETERS),
      resolve },
    { "reconcile", "POST " FLOW_ROUTE "/reconcile", ROLE_VIEWER,
      "Count and add up records, by status or beside another flow.",
      PARAMETERS(FLOW_PARAMETER, { "by", "FIELD", "What to group them by." },
                 { "sum", "FIELD", "What to add up, exactly." },
                 { "from", "TIME", "Only from this time on." },
                 { "to", "TIME", "Only before this time." },
                 { "time", "FIELD", "A record's time. Default: when it was first read." },
                 { "against", "FLOW", "Compare with this flow's records." },
                 { "against-by", "FIELD", "Its --by, where that differs." },
                 { "against-sum", "FIELD", "Its --sum, where that differs." },
                 { "against-time", "FIELD", "Its --time, where that differs." }),
      reconcile, IS_LONG | CHANGES_NOTHING },
    { "store backup", NULL, 0, "Copy the store into a new folder, while it is in use.",
      PARAMETERS({ "folder", "DIR", "The new folder.", IS_NEEDED }), backup },
    { 0 },
};
