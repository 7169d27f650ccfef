/* The operations that look at a flow's records, jobs and log, and act on them. */

#include "base/log.h"
#include "ops/definitions.h"
#include "ops/operation.h"
#include "ops/records.h"
#include "ops/store_copy.h"

#define FLOW_ROUTE "/tenants/{tenant}/flows/{flow}"
#define FLOW_PARAMETER                                                                             \
    {                                                                                              \
        "flow", "FLOW", "The flow's name.", IS_NEEDED                                              \
    }
#define RECORDS_PARAMETER                                                                          \
    {                                                                                              \
        "id", "ID", "A record's ID, number or _id.", IS_ARGUMENT | IS_REPEATED                     \
    }
#define SEARCH_PARAMETER                                                                           \
    {                                                                                              \
        "search", "TEXT", "Only those that hold this text."                                        \
    }
#define SELECTION_PARAMETERS                                                                       \
    { "status", "NAME[,NAME…]", "Only those with such a status." }, SEARCH_PARAMETER,              \
        { "find", "ID", "Only those with this very ID or number; quick." },                        \
    {                                                                                              \
        "cause", "KEY", "Only those with this cause, from --by-error --json."                      \
    }
#define LISTING_PARAMETERS                                                                         \
    { "by-error", NULL, "Count them by cause." }, { "newest", NULL, "The latest first." },         \
        PAGING_PARAMETERS
#define ROW_PARAMETERS                                                                             \
    { "status", "NAME", "Only those with this status." }, SEARCH_PARAMETER, LISTING_PARAMETERS

static const char *
flow_of(const Call *call)
{
    return call_text(call, "flow");
}

static Selection
selection_of(const Call *call)
{
    return listing_of(call).selection;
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
trigger(const Call *call, GError **error)
{
    return ops_trigger(call->ops, flow_of(call), call->report, error);
}

static bool
list_flows(const Call *call, GError **error)
{
    return ops_status(call->ops, &flow_kind.type, flow_of(call), call->report, error);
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

static bool
copy_store(const Call *call, GError **error)
{
    return ops_store_copy(call->ops, call_text(call, "from"), call_text(call, "to"), call->report,
                          error);
}

const Operation flow_operations[] = {
    { "flow list", "GET /tenants/{tenant}/flows", ROLE_VIEWER, "Show how each flow stands.", NULL,
      list_flows },
    { "flow show", "GET " FLOW_ROUTE, ROLE_VIEWER, "Show how one flow stands.",
      PARAMETERS(FLOW_PARAMETER), list_flows },
    { "trigger", "POST " FLOW_ROUTE "/trigger", ROLE_OPERATOR,
      "Have the server run a flow now, and do not wait for it.", PARAMETERS(FLOW_PARAMETER),
      trigger },
    { "pause", "POST " FLOW_ROUTE "/pause", ROLE_OPERATOR, "Stop a flow's schedule.",
      PARAMETERS(FLOW_PARAMETER), pause_flow },
    { "resume", "POST " FLOW_ROUTE "/resume", ROLE_OPERATOR, "Restart a flow's schedule.",
      PARAMETERS(FLOW_PARAMETER), resume_flow },
    { "records", "GET " FLOW_ROUTE "/records", ROLE_VIEWER,
      "List a flow's records, or tell the whole story of those named.",
      PARAMETERS(FLOW_PARAMETER, RECORDS_PARAMETER, SELECTION_PARAMETERS, LISTING_PARAMETERS),
      records },
    { "jobs", "GET " FLOW_ROUTE "/jobs", ROLE_VIEWER,
      "List a flow's requests, or show those named in full.",
      PARAMETERS(
          FLOW_PARAMETER, { "id", "JOB", "A job's _id.", IS_ARGUMENT | IS_REPEATED },
          { "kind", "source|target", "Only those that read, or those that write.", IS_CHOICE },
          ROW_PARAMETERS),
      jobs },
    { "logs", "GET " FLOW_ROUTE "/logs", ROLE_VIEWER, "List a flow's log.",
      PARAMETERS(FLOW_PARAMETER, ROW_PARAMETERS), logs },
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
    { "store copy", NULL, 0, "Copy a store that is not in use into another, and verify it.",
      PARAMETERS({ "from", "FROM", "A folder, or a mongodb:// URL.", IS_NEEDED },
                 { "to", "TO", "The same, of an empty store.", IS_NEEDED }),
      copy_store },
    { 0 },
};
