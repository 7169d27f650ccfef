/* The commands for syncs. */

#include "cli/command.h"

#include "ops/sync.h"

static const char *
instance_of(const Call *call)
{
    return call_flag(call, "instance");
}

static ParkedFilter
filter_of(const Call *call)
{
    return (ParkedFilter){ .table = call_flag(call, "table"), .key = call_flag(call, "key") };
}

static bool
publish(const Call *call, GError **error)
{
    return ops_sync_publish(call->ops, call->arguments[0], call->report, error);
}

static bool
receive(const Call *call, GError **error)
{
    return ops_sync_receive(call->ops, call->arguments[0], instance_of(call), call->report, error);
}

static bool
verify(const Call *call, GError **error)
{
    return ops_sync_verify(call->ops, call->arguments[0], instance_of(call), call->report, error);
}

static bool
repair(const Call *call, GError **error)
{
    Reload reload = { call_flag(call, "adopt") != NULL, call_flag(call, "columns") != NULL };
    return ops_sync_repair(call->ops, call->arguments[0], instance_of(call), reload, call->report,
                           error);
}

static bool
parked(const Call *call, GError **error)
{
    return ops_sync_parked(call->ops, call->arguments[0], instance_of(call), filter_of(call),
                           call->report, error);
}

static bool
retry(const Call *call, GError **error)
{
    if (call_flag(call, "approve") && call_flag(call, "discard"))
        return fail(error, ERROR_INVALID, "give --approve or --discard, not both");
    ParkedAction action = call_flag(call, "approve")   ? PARKED_APPROVE
                          : call_flag(call, "discard") ? PARKED_DISCARD
                                                       : PARKED_RETRY;
    return ops_sync_retry(call->ops, call->arguments[0], instance_of(call), filter_of(call), action,
                          call->report, error);
}

static bool
remove_sync(const Call *call, GError **error)
{
    return ops_sync_remove(call->ops, call->arguments[0], call->report, error);
}

#define INSTANCE_FLAG                                                                              \
    {                                                                                              \
        "instance", "ID", "Only this instance."                                                    \
    }
#define FILTER_FLAGS                                                                               \
    INSTANCE_FLAG, { "table", "TABLE", "Only rows of this table." },                               \
    {                                                                                              \
        "key", "KEY", "Only the row with this key on the master."                                  \
    }

const Command sync_commands[] = {
    { "sync publish", "FILE|NAME", 1, 1, "Run a sync's publisher alone, until stopped.", NULL,
      publish },
    { "sync receive", "FILE|NAME", 1, 1, "Run one instance's receiver alone, until stopped.",
      (const Flag[]){ { "instance", "ID", "The instance to receive for." }, { 0 } }, receive },
    { "sync verify", "FILE|NAME", 1, 1, "Name the rows that differ from the master's.",
      (const Flag[]){ INSTANCE_FLAG, { 0 } }, verify },
    { "sync repair", "FILE|NAME", 1, 1, "Load instances again, writing the rows that differ.",
      (const Flag[]){
          INSTANCE_FLAG,
          { "adopt", NULL, "Take over a database that is stamped for another master or instance." },
          { "columns", NULL,
            "Choose columns afresh: take in new ones, and let go of dropped ones." },
          { 0 } },
      repair },
    { "sync parked", "FILE|NAME", 1, 1, "Show the rows that wait or were refused, and why.",
      (const Flag[]){ FILTER_FLAGS, { 0 } }, parked },
    { "sync retry", "FILE|NAME", 1, 1, "Try parked rows again now.",
      (const Flag[]){
          FILTER_FLAGS,
          { "approve", NULL, "Also release the deletes that a load holds for approval." },
          { "discard", NULL, "Drop dead letters in place of trying them." },
          { 0 } },
      retry },
    { "sync remove", "FILE|NAME", 1, 1, "Take a sync's triggers and tables off the master.", NULL,
      remove_sync },
    { 0 },
};
