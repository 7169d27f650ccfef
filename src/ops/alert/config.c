#include "ops/alert/config.h"

#include "tenant/record.h"

const char *const condition_names[] = { "error", "unknown", "changed", "dead_letter",
                                        "lag",   "stalled", NULL };

static bool
check_alert(OptionReader *reader, Value node, void *config, GError **error)
{
    Texts when = ((const AlertConfig *)config)->when;
    for (size_t i = 0; i < when.count; i++) {
        if (g_strv_contains(condition_names, when.items[i]))
            continue;
        option_fail(reader, value_get(node, "when"), error, "\"when\" cannot have \"%s\"",
                    when.items[i]);
        error_suggest(error, when.items[i], condition_names);
        return false;
    }
    return when.count > 0
           || option_fail(reader, value_get(node, "when"), error, "\"when\" names no condition");
}

static const Option alert_rows[] = {
    { OPTION(ALERT_KIND, OPT_NAME, AlertConfig, name), .required = true, .help = "Its name." },
    { OPTION("tenant", OPT_NAME, AlertConfig, tenant),
      .help = "The one tenant that it watches. Left out, an alert of `default` watches all." },
    { OPTION("to", OPT_NAME, AlertConfig, to), .required = true,
      .help = "The connection to tell: a webhook, a chat's bot or a mail server." },
    { OPTION("when", OPT_TEXTS, AlertConfig, when),
      .fallback = "[error, unknown, changed, dead_letter, lag, stalled]",
      .help = "The conditions to tell of." },
    { OPTION("only", OPT_TEXTS, AlertConfig, only),
      .help = "The flows and syncs to watch, by name. Left out, all." },
    { OPTION("every", OPT_DURATION, AlertConfig, every), .min = 10 * MILLISECOND, .fallback = "10s",
      .help = "How often it looks, and the least time between two messages." },
    { OPTION("remind", OPT_DURATION, AlertConfig, remind), .min = SECOND, .fallback = "24h",
      .help = "How soon a problem that lasts is told again." },
    { OPTION("lag_after", OPT_DURATION, AlertConfig, lag_after), .fallback = "15m",
      .help = "How far behind counts as `lag`." },
    { OPTION("stalled_after", OPT_DURATION, AlertConfig, stalled_after), .fallback = "10m",
      .help = "How long without progress counts as `stalled`." },
    { 0 },
};

const OptionTable *
alert_options(void)
{
    static const OptionTable table = { alert_rows, sizeof(AlertConfig), .check = check_alert };
    return &table;
}

bool
alert_sees_all(const Definition *alert)
{
    return g_str_equal(alert->tenant, DEFAULT_TENANT)
           && !((const AlertConfig *)alert->config)->tenant;
}

bool
alert_covers(const Definition *alert, DocumentKey key)
{
    const char *const *only = ((const AlertConfig *)alert->config)->only.items;
    return (!only || g_strv_contains(only, key.name))
           && (!*key.tenant || alert_sees_all(alert) || g_str_equal(key.tenant, alert->tenant));
}

bool
alert_tenant_id(Store *store, Arena *arena, const Definition *alert, const char **id,
                GError **error)
{
    *id = NULL;
    if (alert_sees_all(alert))
        return true;
    TenantRecord tenant;
    if (!tenant_read(store, arena, alert->tenant, &tenant, error))
        return false;
    *id = tenant.version ? tenant.id : alert->tenant;
    return true;
}
