#include "ops/access/audit.h"

#include "base/log.h"
#include "data/json.h"
#include "store/views.h"

/* No tenant can have this name. */
#define AUDIT_TENANT "@server"
#define AUDIT_FLOW "audit"

enum { ENTRY_FORMAT = 1, MOST_VALUES = 100, LONGEST_VALUE = 300 };

static const Micros kept_for = 400 * DAY;

static Value
shown(Arena *arena, const char *text)
{
    return value_string(
        text_excerpt(arena, redact(redactor_global(), arena, text_of(text)), LONGEST_VALUE));
}

static Value
parameters_view(Arena *arena, const Call *call)
{
    Builder given = { arena };
    FOR_EACH_PARAMETER (call->operation->parameters, parameter) {
        char *const *texts = call_texts(call, parameter->name);
        if (!*texts || parameter->traits & IS_SECRET)
            continue;
        Builder values = { arena };
        for (; *texts && values.count < MOST_VALUES; texts++)
            builder_add(&values, parameter->placeholder ? shown(arena, *texts) : value_bool(true));
        if (*texts)
            builder_add(&values, value_string("…"));
        Value list = builder_list(&values);
        builder_put(&given, text_of(parameter->name),
                    parameter->traits & IS_REPEATED ? list : list.items[0]);
    }
    return builder_object(&given);
}

static Value
entry_view(Arena *arena, const Call *call, AuditMoment moment, const GError *failure)
{
    const Ops *ops = call->ops;
    const char *outcome = moment == AUDIT_STARTED                   ? "started"
                          : !failure                                ? "done"
                          : failure->domain == caller_error_quark() ? "refused"
                                                                    : "failed";
    return value_object_of(
        arena, MEMBER("format", value_integer(arena, ENTRY_FORMAT)),
        MEMBER("user", shown(arena, ops_user(ops))),
        MEMBER("address", value_string(ops->caller ? ops->caller->address : "local")),
        MEMBER("operation", value_string(call->operation->name)),
        MEMBER("tenant", value_string(ops->all_tenants ? "*" : ops->tenant)),
        MEMBER("parameters", parameters_view(arena, call)),
        MEMBER("outcome", value_string(outcome)),
        MEMBER("problem", failure ? shown(arena, failure->message) : value_null()));
}

bool
audit_note(const Call *call, AuditMoment moment, const GError *failure, GError **error)
{
    Store *store = call->ops->store;
    /* Only this mode makes a ledger without taking its lease. */
    Ledger *made = ledger_open(store, AUDIT_TENANT, AUDIT_FLOW, LEDGER_RECEIVE, error);
    ledger_close(made);
    g_autoptr(Ledger) ledger =
        made ? ledger_open(store, AUDIT_TENANT, AUDIT_FLOW, LEDGER_EDIT, error) : NULL;
    if (ledger) {
        g_autoptr(Arena) arena = arena_new();
        ledger_begin(ledger);
        ledger_log(ledger, LOG_NOTICE, text_of(call->operation->name),
                   json_text(arena, entry_view(arena, call, moment, failure)));
        ledger_prune(ledger, (Retention){ .logs = clock_wall() - kept_for });
    }
    return (ledger && ledger_commit(ledger, error))
           || error_prefix(error, "cannot write the audit trail: ");
}

/* Until then the store has one user, and a command that needs no store is to make none. */
static bool
is_shared(Store *store)
{
    g_autoptr(Ledger) ledger = ledger_open(store, AUDIT_TENANT, AUDIT_FLOW, LEDGER_READ, NULL);
    if (!ledger)
        return false;
    ledger_begin(ledger);
    return ledger_last_log(ledger) > 0;
}

void
audit_note_local(const Call *call, const GError *failure)
{
    const char *name = call->operation->name;
    bool makes_login =
        !failure && (g_str_equal(name, "user add") || g_str_equal(name, "token create"));
    g_autoptr(GError) error = NULL;
    if (call_changes_things(call) && (makes_login || is_shared(call->ops->store))
        && !audit_note(call, AUDIT_ENDED, failure, &error))
        log_failure(LEVEL_WARNING, error);
}

static Value
audit_view(const Ops *ops, Ledger *ledger, Arena *arena, const LogEntry *entry)
{
    Value row = stored_json(arena, entry->content, VALUE_NONE);
    if (ops->tenant && !text_equal(value_as_text(value_get(row, "tenant")), text_of(ops->tenant)))
        return VALUE_NONE;
    row = value_with(arena, row, TEXT("format"), VALUE_NONE);
    row = value_with(arena, row, TEXT("at"), value_seconds(arena, entry->created_at));
    return value_with(arena, row, TEXT("_id"),
                      value_string(ledger_object_id(ledger, arena, IN_LOG, entry->seq)));
}

bool
ops_audit(Ops *ops, const Listing *listing, Report *report, GError **error)
{
    static const Column columns[] = {
        { "TIME", "at", SHOW_TIME },  { "USER", "user" },       { "FROM", "address" },
        { "OPERATION", "operation" }, { "TENANT", "tenant" },   { "OUTCOME", "outcome" },
        { "WITH", "parameters" },     { "PROBLEM", "problem" }, { 0 },
    };
    g_autoptr(Ledger) ledger =
        ledger_open(ops->store, AUDIT_TENANT, AUDIT_FLOW, LEDGER_READ, error);
    if (!ledger)
        return false;
    ledger_begin(ledger);
    return list_log_as(ops, ledger, listing, columns, audit_view, report, error)
           && ledger_commit(ledger, error);
}
