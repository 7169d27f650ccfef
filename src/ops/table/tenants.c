#include "ops/operation.h"
#include "ops/plugin.h"
#include "ops/tenant.h"

enum { LOG_LINES = 100 };

static bool
add(const Call *call, GError **error)
{
    TenantOrder order = { call_text(call, "name"), call_text(call, "id"),
                          call_text(call, "template"), call_texts(call, "plugin") };
    return ops_tenant_add(call->ops, order, call->report, error);
}

static bool
list(const Call *call, GError **error)
{
    return ops_tenant_list(call->ops, call->report, error);
}

static bool
show(const Call *call, GError **error)
{
    return ops_tenant_show(call->ops, call->report, error);
}

static bool
suspend(const Call *call, GError **error)
{
    return ops_tenant_suspend(call->ops, call->report, error);
}

static bool
resume(const Call *call, GError **error)
{
    return ops_tenant_resume(call->ops, call->report, error);
}

static bool
remove_tenant(const Call *call, GError **error)
{
    return ops_tenant_remove(call->ops, call_switch(call, "purge"), call_text(call, "confirm"),
                             call->report, error);
}

static bool
export_tenant(const Call *call, GError **error)
{
    return ops_tenant_export(call->ops, call_text(call, "folder"), call->report, error);
}

static bool
show_log(const Call *call, GError **error)
{
    return ops_tenant_log(call->ops, (size_t)call_number(call, "lines", LOG_LINES), call->report,
                          error);
}

static bool
unit(const Call *call, GError **error)
{
    const char *folder = call_text(call, "into");
    if (folder && call->ops->caller)
        return fail(error, ERROR_INVALID, "\"into\" writes files, and is not for a remote caller");
    bool is_compose = g_strcmp0(call_text(call, "format"), "compose") == 0;
    return ops_tenant_unit(call->ops, is_compose ? UNITS_COMPOSE : UNITS_SYSTEMD, folder,
                           call->report, error);
}

static bool
list_plugins(const Call *call, GError **error)
{
    return ops_plugin_list(call->ops, call->report, error);
}

static bool
list_templates(const Call *call, GError **error)
{
    return ops_template_list(call->ops, call->report, error);
}

static bool
change_plugin(const Call *call, GError **error)
{
    const char *name = call->operation->name;
    PluginChange change = g_str_has_suffix(name, "enable")    ? PLUGIN_ENABLE
                          : g_str_has_suffix(name, "upgrade") ? PLUGIN_UPGRADE
                                                              : PLUGIN_DISABLE;
    return ops_plugin_change(call->ops, call_text(call, "plugin"), change, call->report, error);
}

#define TENANT                                                                                     \
    {                                                                                              \
        "tenant", "NAME", "The tenant's name.", IS_NEEDED                                          \
    }
#define PLUGIN PARAMETERS({ "plugin", "PLUGIN", "The plugin's name.", IS_NEEDED })
#define OPERATORS_TASK (IS_LONG | NOT_FOR_TENANTS)

const Operation tenant_operations[] = {
    { "tenant add", "POST /tenants", ROLE_ADMIN,
      "Make a tenant's database, load it and start its application.",
      PARAMETERS({ "name", "NAME", "The tenant's name.", IS_NEEDED },
                 { "id", "N", "Its ID, as the master's rows hold it.", IS_REQUIRED },
                 { "template", "TEMPLATE", "The applied template to make it from.", IS_REQUIRED },
                 { "plugin", "PLUGIN", "One more plugin, beside the template's.", IS_REPEATED }),
      add, IS_LONG },
    { "tenant list", "GET /tenants", ROLE_VIEWER, "Show all tenants.", NULL, list,
      FOR_EVERY_LOGIN },
    { "tenant show", "GET /tenants/{tenant}", ROLE_VIEWER,
      "Show a tenant's database, plugins and application.", PARAMETERS(TENANT), show },
    { "tenant log", "GET /tenants/{tenant}/log", ROLE_ADMIN,
      "Print the end of its application's log.",
      PARAMETERS(TENANT, { "lines", "N", "How many lines. Default: 100.", IS_NUMBER }), show_log,
      NOT_FOR_TENANTS },
    { "tenant unit", "GET /tenants/{tenant}/unit", ROLE_ADMIN,
      "Print the services that run its application and receiver elsewhere.",
      PARAMETERS(TENANT, { "format", "systemd|compose", "Default: systemd.", IS_CHOICE },
                 { "into", "DIR", "Write them there, with their credentials." }),
      unit, NOT_FOR_TENANTS },
    { "tenant suspend", "POST /tenants/{tenant}/suspend", ROLE_ADMIN,
      "Stop a tenant's application, flows and sync, and shut it out.", PARAMETERS(TENANT), suspend,
      OPERATORS_TASK },
    { "tenant resume", "POST /tenants/{tenant}/resume", ROLE_ADMIN,
      "Bring a suspended tenant up to date, and start it.", PARAMETERS(TENANT), resume,
      OPERATORS_TASK },
    { "tenant export", NULL, 0, "Write a tenant's database, definitions and records to a folder.",
      PARAMETERS(TENANT, { "folder", "DIR", "A new folder.", IS_NEEDED }), export_tenant },
    { "tenant remove", "DELETE /tenants/{tenant}", ROLE_ADMIN,
      "Stop a tenant's work and revoke its credentials; its data stays.",
      PARAMETERS(TENANT, { "purge", NULL, "Also delete its database, definitions and records." },
                 { "confirm", "NAME", "The tenant's name again, for --purge." }),
      remove_tenant, OPERATORS_TASK },
    { "plugin list", "GET /plugins", ROLE_VIEWER, "Show the plugins.", NULL, list_plugins },
    { "plugin enable", "POST /tenants/{tenant}/plugins/{plugin}/enable", ROLE_ADMIN,
      "Give a tenant, or all, a plugin and those that it requires.", PLUGIN, change_plugin,
      OPERATORS_TASK },
    { "plugin upgrade", "POST /tenants/{tenant}/plugins/{plugin}/upgrade", ROLE_ADMIN,
      "Move a tenant, or all, to a plugin's latest version.", PLUGIN, change_plugin,
      OPERATORS_TASK },
    { "plugin disable", "POST /tenants/{tenant}/plugins/{plugin}/disable", ROLE_ADMIN,
      "Take a plugin from a tenant, or all; its data stays.", PLUGIN, change_plugin,
      OPERATORS_TASK },
    { "template list", "GET /templates", ROLE_VIEWER, "Show the templates.", NULL, list_templates },
    { 0 },
};
