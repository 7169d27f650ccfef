#include "ops/alert/alert.h"
#include "ops/operation.h"

static bool
list(const Call *call, GError **error)
{
    return ops_alert_list(call->ops, call->report, error);
}

static bool
problems(const Call *call, GError **error)
{
    return ops_alert_problems(call->ops, call_text(call, "alert"), call->report, error);
}

static bool
test(const Call *call, GError **error)
{
    return ops_alert_test(call->ops, call_text(call, "alert"), call->report, error);
}

const Operation alert_operations[] = {
    { "alert list", "GET /tenants/{tenant}/alerts", ROLE_VIEWER,
      "Show the alerts, and whether their messages arrive.", NULL, list },
    { "alert problems", "GET /tenants/{tenant}/problems", ROLE_VIEWER,
      "Show the problems that the alerts have open.",
      PARAMETERS({ "alert", "NAME", "Only this alert's.", IS_ARGUMENT }), problems },
    { "alert test", "POST /tenants/{tenant}/alerts/{alert}/test", ROLE_OPERATOR,
      "Send a test message.",
      PARAMETERS({ "alert", "FILE|NAME", "The alert.", IS_NEEDED | IS_FILE | OR_NAME }), test },
    { 0 },
};
