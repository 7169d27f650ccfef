#include "ops/alert/alert.h"

#include "ops/alert/channel.h"
#include "ops/alert/digest.h"
#include "ops/alert/keeper.h"
#include "ops/catalog.h"
#include "ops/definitions.h"

static const Column alert_columns[] = {
    { "ALERT", "name" },
    { "TENANT", "tenant" },
    { "TO", "to" },
    { "OPEN", "open" },
    { "LAST SENT", "sent_at", SHOW_TIME },
    { "ERROR", "error", SHOW_WRAPPED },
    { 0 },
};

static const Column problem_columns[] = {
    { "ALERT", "alert" },
    { "WHEN", "when" },
    { "SINCE", "since", SHOW_TIME },
    { "ABOUT", "about" },
    { "PROBLEM", "summary", SHOW_WRAPPED },
    { 0 },
};

static const Column test_columns[] = {
    { "ALERT", "name" }, { "TENANT", "tenant" }, { "TO", "to" }, { "RESULT", "result" }, { 0 }
};

static bool
report_alert(Ops *ops, const Definition *alert, Report *report, GError **error)
{
    g_autoptr(Arena) arena = arena_new();
    const AlertConfig *config = alert->config;
    Book book;
    if (!keeper_peek(ops->store, arena, alert, &book, error))
        return false;
    Builder when = { arena };
    for (size_t i = 0; i < config->when.count; i++)
        builder_add(&when, value_string(config->when.items[i]));
    report->attention |= book.failure != NULL;
    report_row(report, alert_columns,
               value_object_of(arena, DEFINITION_MEMBERS(alert),
                               MEMBER("to", value_string(config->to)),
                               MEMBER("when", builder_list(&when)),
                               MEMBER("all_tenants", value_bool(alert_sees_all(alert))),
                               MEMBER("open", value_integer(arena, book_open_problems(&book).size)),
                               MEMBER("sent_at", book.sent_at ? value_seconds(arena, book.sent_at)
                                                              : value_null()),
                               MEMBER("unsent", value_bool(book.outbox.kind)),
                               MEMBER("error", value_string(book.failure))));
    return true;
}

static bool
report_problems(Ops *ops, const Definition *alert, Report *report, GError **error)
{
    g_autoptr(Arena) arena = arena_new();
    Book book;
    if (!keeper_peek(ops->store, arena, alert, &book, error))
        return false;
    Value open = book_open_problems(&book);
    for (size_t i = 0; i < open.size; i++) {
        Value row = value_with(arena, open.items[i], TEXT("alert"), value_string(alert->name));
        report->attention = true;
        report_row(report, problem_columns,
                   value_with(arena, row, TEXT("about"), value_string(digest_subject(arena, row))));
    }
    return true;
}

static bool
send_test(Ops *ops, const Definition *alert, Report *report, GError **error)
{
    g_autoptr(Arena) arena = arena_new();
    Value message = digest_message(arena, alert, value_list(NULL, 0), clock_wall());
    if (!channel_send(&(Dispatch){ ops, alert, .keeps_nothing = !alert->version }, message, error))
        return error_prefix(error, "alert \"%s\": ", alert->name);
    report_row(report, test_columns,
               value_object_of(arena, DEFINITION_MEMBERS(alert),
                               MEMBER("to", value_string(((const AlertConfig *)alert->config)->to)),
                               MEMBER("result", value_string("sent"))));
    return true;
}

/* A login that is limited to the tenant `default` must not learn of the others from its alert. */
static bool
may_use(const Ops *ops, const Definition *alert)
{
    return !ops_is_limited(ops) || !alert_sees_all(alert);
}

typedef bool (*AlertVisit)(Ops *ops, const Definition *alert, Report *report, GError **error);

/* Takes `found`, which is NULL after a failure. */
static bool
each_alert(Ops *ops, GPtrArray *found, AlertVisit visit, Report *report, GError **error)
{
    g_autoptr(GPtrArray) alerts = found;
    for (guint i = 0; alerts && i < alerts->len; i++) {
        if (may_use(ops, alerts->pdata[i]) && !visit(ops, alerts->pdata[i], report, error))
            return false;
    }
    return alerts != NULL;
}

bool
ops_alert_list(Ops *ops, Report *report, GError **error)
{
    return each_alert(ops, catalog_list(ops, &alert_kind.type, NULL, error), report_alert, report,
                      error);
}

bool
ops_alert_problems(Ops *ops, const char *name, Report *report, GError **error)
{
    return each_alert(ops, catalog_list(ops, &alert_kind.type, name, error), report_problems,
                      report, error);
}

bool
ops_alert_test(Ops *ops, const char *target, Report *report, GError **error)
{
    return catalog_prefer_file(ops, target, error)
           && each_alert(ops, ops_find(ops, target, &alert_kind.type, error), send_test, report,
                         error);
}

static bool
try_channel(Ops *ops, const Definition *alert, GError **error)
{
    return channel_check(&(Dispatch){ ops, alert }, error);
}

static Work *
start(Ops *ops, const Definition *alert, const RunOptions *options, GError **error G_GNUC_UNUSED)
{
    return watch_start(ops, alert, (Beat){ options->follow });
}

/* Only one that cannot send is worth a line among the flows and syncs. */
static bool
status(Ops *ops, const Definition *alert, Report *report, GError **error)
{
    g_autoptr(Arena) arena = arena_new();
    Book book;
    return keeper_peek(ops->store, arena, alert, &book, error)
           && (!book.failure || !may_use(ops, alert) || report_alert(ops, alert, report, error));
}

const Kind alert_kind = {
    .type = { ALERT_KIND, alert_options, .per_tenant = true },
    .connect = try_channel,
    .start = start,
    .status = status,
};
