/* The commands that look at a flow's records, jobs and log, and act on them. */

#include "cli/command.h"

#include "base/log.h"
#include "ops/records.h"

enum { ROWS_IN_A_TABLE = 50 };

#define SELECTION_FLAGS                                                                            \
    { "status", "NAME", "Only those with this status." },                                          \
    {                                                                                              \
        "search", "TEXT", "Only those that hold this text."                                        \
    }
#define LISTING_FLAGS                                                                              \
    SELECTION_FLAGS, { "by-error", NULL, "Count them by cause." },                                 \
    {                                                                                              \
        "limit", "N", "The most rows to show; 0 for all. Default: 50 in a table, all with --json." \
    }

static Selection
selection_of(const Call *call)
{
    return (Selection){ call->arguments + 1, call_flag(call, "status"), call_flag(call, "search") };
}

static bool
read_listing(const Call *call, Listing *listing, GError **error)
{
    const char *limit = call_flag(call, "limit");
    *listing = (Listing){ selection_of(call), call_flag(call, "by-error"),
                          call->json ? 0 : ROWS_IN_A_TABLE };
    return !limit || g_ascii_string_to_signed(limit, 10, 0, INT64_MAX, &listing->limit, NULL)
           || fail(error, ERROR_INVALID, "--limit takes a whole number, not \"%s\"", limit);
}

static bool
records(const Call *call, GError **error)
{
    Listing listing;
    return read_listing(call, &listing, error)
           && ops_records(call->ops, call->arguments[0], &listing, call->report, error);
}

static bool
jobs(const Call *call, GError **error)
{
    Listing listing;
    return read_listing(call, &listing, error)
           && ops_jobs(call->ops, call->arguments[0], call_flag(call, "kind"), &listing,
                       call->report, error);
}

static bool
logs(const Call *call, GError **error)
{
    Listing listing;
    return read_listing(call, &listing, error)
           && ops_logs(call->ops, call->arguments[0], &listing, call->report, error);
}

static bool
retry(const Call *call, GError **error)
{
    return ops_retry(call->ops, call->arguments[0], selection_of(call), call_flag(call, "resend"),
                     call->report, error);
}

static bool
skip(const Call *call, GError **error)
{
    return ops_skip(call->ops, call->arguments[0], selection_of(call), call->report, error);
}

static bool
resolve(const Call *call, GError **error)
{
    const char *as = call_flag(call, "as");
    if (!as || !g_strv_contains((const char *[]){ "delivered", "not-delivered", NULL }, as))
        return fail(error, ERROR_INVALID, "resolve needs --as delivered or --as not-delivered");
    return ops_resolve(call->ops, call->arguments[0], selection_of(call), call_flag(call, "job"),
                       g_str_equal(as, "delivered"), call->report, error);
}

static bool
reconcile(const Call *call, GError **error)
{
    Reconciliation asked = { call_flag(call, "by"),          call_flag(call, "sum"),
                             call_flag(call, "time"),        call_flag(call, "from"),
                             call_flag(call, "to"),          call_flag(call, "against"),
                             call_flag(call, "against-by"),  call_flag(call, "against-sum"),
                             call_flag(call, "against-time") };
    return ops_reconcile(call->ops, call->arguments[0], &asked, call->report, error);
}

static bool
pause_flow(const Call *call, GError **error)
{
    return ops_pause(call->ops, call->arguments[0], true, call->report, error);
}

static bool
resume_flow(const Call *call, GError **error)
{
    return ops_pause(call->ops, call->arguments[0], false, call->report, error);
}

static bool
backup(const Call *call, GError **error)
{
    if (!store_backup(call->ops->store, call->arguments[0], error))
        return false;
    log_info("%s is a copy of the store, without the secrets' key: keep that apart",
             call->arguments[0]);
    return true;
}

const Command flow_commands[] = {
    { "pause", "FLOW", 1, 1, "Stop a flow's schedule.", NULL, pause_flow },
    { "resume", "FLOW", 1, 1, "Restart a flow's schedule.", NULL, resume_flow },
    { "records", "FLOW [ID…]", 1, ANY_NUMBER,
      "List a flow's records, or tell the whole story of those named.",
      (const Flag[]){ LISTING_FLAGS, { 0 } }, records },
    { "jobs", "FLOW [JOB…]", 1, ANY_NUMBER, "List a flow's requests, or show those named in full.",
      (const Flag[]){ { "kind", "source|target", "Only those that read, or those that write." },
                      LISTING_FLAGS,
                      { 0 } },
      jobs },
    { "logs", "FLOW", 1, 1, "List a flow's log.", (const Flag[]){ LISTING_FLAGS, { 0 } }, logs },
    { "retry", "FLOW [ID…]", 1, ANY_NUMBER, "Have the next run map and send records again.",
      (const Flag[]){
          SELECTION_FLAGS, { "resend", NULL, "Also those that were delivered." }, { 0 } },
      retry },
    { "skip", "FLOW [ID…]", 1, ANY_NUMBER, "Set records aside as UN_HANDLE.",
      (const Flag[]){ SELECTION_FLAGS, { 0 } }, skip },
    { "resolve", "FLOW [ID…]", 1, ANY_NUMBER, "Say what became of UNKNOWN records.",
      (const Flag[]){ { "as", "VERDICT", "delivered, or not-delivered to send them again." },
                      { "job", "JOB", "All that this target job left UNKNOWN." },
                      SELECTION_FLAGS,
                      { 0 } },
      resolve },
    { "reconcile", "FLOW", 1, 1, "Count and add up records, by status or beside another flow.",
      (const Flag[]){ { "by", "FIELD", "What to group them by." },
                      { "sum", "FIELD", "What to add up, exactly." },
                      { "from", "TIME", "Only from this time on." },
                      { "to", "TIME", "Only before this time." },
                      { "time", "FIELD", "A record's time. Default: when it was first read." },
                      { "against", "FLOW", "Compare with this flow's records." },
                      { "against-by", "FIELD", "Its --by, where that differs." },
                      { "against-sum", "FIELD", "Its --sum, where that differs." },
                      { "against-time", "FIELD", "Its --time, where that differs." },
                      { 0 } },
      reconcile },
    { "store backup", "DIR", 1, 1, "Copy the store into a new folder, while it is in use.", NULL,
      backup },
    { 0 },
};
