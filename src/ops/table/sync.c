#include "ops/sync.h"
#include "ops/definitions.h"
#include "ops/operation.h"

static const char *
sync_of(const Call *call)
{
    return call_text(call, "sync");
}

static const char *
instance_of(const Call *call)
{
    return call_text(call, "instance");
}

static ParkedFilter
filter_of(const Call *call)
{
    return (ParkedFilter){ .table = call_text(call, "table"), .key = call_text(call, "key") };
}

static bool
show(const Call *call, GError **error)
{
    return ops_status(call->ops, &sync_kind.type, sync_of(call), call->report, error);
}

static bool
publish(const Call *call, GError **error)
{
    return ops_sync_publish(call->ops, sync_of(call), call->report, error);
}

static bool
receive(const Call *call, GError **error)
{
    return ops_sync_receive(call->ops, sync_of(call), instance_of(call), call->report, error);
}

static bool
verify(const Call *call, GError **error)
{
    return ops_sync_verify(call->ops, sync_of(call), instance_of(call), call->report, error);
}

static bool
repair(const Call *call, GError **error)
{
    Reload reload = { call_switch(call, "adopt"), call_switch(call, "columns") };
    return ((!reload.adopt && !reload.columns)
            || ops_require(call->ops, ROLE_ADMIN, "adopt a database or choose columns", error))
           && ops_sync_repair(call->ops, sync_of(call), instance_of(call), reload, call->report,
                              error);
}

static bool
parked(const Call *call, GError **error)
{
    return ops_sync_parked(call->ops, sync_of(call), instance_of(call), filter_of(call),
                           call->report, error);
}

static bool
retry(const Call *call, GError **error)
{
    if (call_switch(call, "approve") && call_switch(call, "discard"))
        return fail(error, ERROR_INVALID, "give --approve or --discard, not both");
    ParkedAction action = call_switch(call, "approve")   ? PARKED_APPROVE
                          : call_switch(call, "discard") ? PARKED_DISCARD
                                                         : PARKED_RETRY;
    return ops_sync_retry(call->ops, sync_of(call), instance_of(call), filter_of(call), action,
                          call->report, error);
}

static bool
remove_sync(const Call *call, GError **error)
{
    return ops_sync_remove(call->ops, sync_of(call), call->report, error);
}

#define SYNC_PARAMETER                                                                             \
    {                                                                                              \
        "sync", "FILE|NAME", "An applied sync or, with no server, its file.", IS_NEEDED            \
    }
#define INSTANCE_PARAMETER                                                                         \
    {                                                                                              \
        "instance", "ID", "Only this instance."                                                    \
    }
#define FILTER_PARAMETERS                                                                          \
    INSTANCE_PARAMETER, { "table", "TABLE", "Only rows of this table." },                          \
    {                                                                                              \
        "key", "KEY", "Only the row with this key on the master."                                  \
    }

const Operation sync_operations[] = {
    { "sync list", "GET /syncs", ROLE_VIEWER, "Show how each sync stands.", NULL, show },
    { "sync show", "GET /syncs/{sync}", ROLE_VIEWER, "Show how one sync stands.",
      PARAMETERS(SYNC_PARAMETER), show },
    { "sync publish", NULL, 0, "Run a sync's publisher alone, until stopped.",
      PARAMETERS(SYNC_PARAMETER), publish },
    { "sync receive", NULL, 0, "Run one instance's receiver alone, until stopped.",
      PARAMETERS(SYNC_PARAMETER, { "instance", "ID", "The instance to receive for." }), receive },
    { "sync verify", "POST /syncs/{sync}/verify", ROLE_OPERATOR,
      "Name the rows that differ from the master's.",
      PARAMETERS(SYNC_PARAMETER, INSTANCE_PARAMETER), verify, IS_LONG | CHANGES_NOTHING },
    { "sync repair", "POST /syncs/{sync}/repair", ROLE_OPERATOR,
      "Load instances again, writing the rows that differ.",
      PARAMETERS(
          SYNC_PARAMETER, INSTANCE_PARAMETER,
          { "adopt", NULL, "Take over a database that is stamped for another master or instance." },
          { "columns", NULL,
            "Choose columns afresh: take in new ones, and let go of dropped ones." }),
      repair, IS_LONG },
    { "sync parked", "GET /syncs/{sync}/parked", ROLE_VIEWER,
      "Show the rows that wait or were refused, and why.",
      PARAMETERS(SYNC_PARAMETER, FILTER_PARAMETERS), parked },
    { "sync retry", "POST /syncs/{sync}/retry", ROLE_OPERATOR, "Try parked rows again now.",
      PARAMETERS(SYNC_PARAMETER, FILTER_PARAMETERS,
                 { "approve", NULL, "Also release the deletes that a load holds for approval." },
                 { "discard", NULL, "Drop dead letters in place of trying them." }),
      retry, IS_LONG },
    { "sync remove", "DELETE /syncs/{sync}", ROLE_ADMIN,
      "Take a sync's triggers and tables off the master.", PARAMETERS(SYNC_PARAMETER),
      remove_sync },
    { 0 },
};
