#include "tenant/template.h"

#include "tenant/plugin.h"

enum { HIGHEST_PORT = 65535, LONGEST_SYNC_STEM = 20 };

static bool
check_command(OptionReader *reader, Value node, const char *key, GError **error)
{
    Value command = value_get(node, key);
    bool is_words = command.kind == VALUE_LIST && command.size > 0;
    for (size_t i = 0; is_words && i < command.size; i++)
        is_words = value_as_text(command.items[i]).data != NULL;
    return is_words || !command.kind
           || option_fail(reader, command, error,
                          "\"%s\" must be a list of words, as in [node, server.js]", key);
}

static bool
check_app(OptionReader *reader, Value node, void *config G_GNUC_UNUSED, GError **error)
{
    return check_command(reader, node, "command", error)
           && check_command(reader, node, "setup", error)
           && environment_check(reader, value_get(node, "env"), error);
}

static bool
check_template(OptionReader *reader, Value node, void *config, GError **error)
{
    const Template *template = config;
    return !template->sync || strlen(template->sync) <= LONGEST_SYNC_STEM
           || option_fail(reader, value_get(node, "sync"), error,
                          "a template's \"sync\" is at most %d bytes long", LONGEST_SYNC_STEM);
}

static const Option app_rows[] = {
    { OPTION("command", OPT_TEMPLATE, AppConfig, command), .required = true,
      .help = "The program and its arguments. It runs in the template's folder." },
    { OPTION("setup", OPT_TEMPLATE, AppConfig, setup),
      .help = "A command that runs once before the migrations, such as the program's installer." },
    { OPTION("health", OPT_TEMPLATE, AppConfig, health),
      .help = "A URL that answers 2xx when it is ready. Left out, it is healthy while it runs." },
    { OPTION("env", OPT_TEMPLATE, AppConfig, env), .help = "More variables for its environment." },
    { OPTION("first_port", OPT_INTEGER, AppConfig, first_port), .fallback = "7500", .min = 1,
      .max = HIGHEST_PORT, .help = "Each tenant gets the first free port from here." },
    { OPTION("start_timeout", OPT_DURATION, AppConfig, start_timeout), .fallback = "1m",
      .min = SECOND, .help = "How long it may go without being healthy, before it is restarted." },
    { OPTION("stop_timeout", OPT_DURATION, AppConfig, stop_timeout), .fallback = "10s",
      .help = "How long it has between SIGTERM and SIGKILL." },
    { OPTION("isolate", OPT_BOOL, AppConfig, isolate), .fallback = "true",
      .help = "Whether it runs in namespaces that hide the store and all other processes." },
    { OPTION("supervise", OPT_BOOL, AppConfig, supervise), .fallback = "true",
      .help = "Whether tenon runs it. Turn this off when it runs elsewhere." },
    { OPTION("image", OPT_TEXT, AppConfig, image), .help = "Its image, for a Compose service." },
    { 0 },
};

static const OptionTable app_options = { app_rows, sizeof(AppConfig), .check = check_app };

static const Option rows[] = {
    { OPTION("template", OPT_NAME, Template, name), .required = true,
      .help = "The template's name." },
    { OPTION("description", OPT_TEXT, Template, description),
      .help = "What it is for, in a line." },
    { OPTION("plugins", OPT_TEXTS, Template, plugins),
      .help = "The plugins that each new tenant gets." },
    { OPTION("master", OPT_TEMPLATE, Template, master), .required = true, .secret = true,
      .help = "The URL of the master's PostgreSQL database." },
    { OPTION("redis", OPT_TEMPLATE, Template, redis), .secret = true,
      .help = "The URL of the Redis that carries changes, as a user who may make users." },
    { OPTION("databases", OPT_TEMPLATE, Template, databases), .required = true, .secret = true,
      .help = "The URL of the server on which each tenant's role and database are made." },
    { OPTION("sync", OPT_NAME, Template, sync),
      .help = "The sync that its tenants join. Left out, `directory`." },
    { OPTION("app", OPT_GROUP, Template, app), .table = &app_options,
      .help = "The sub-application's own process." },
    { 0 },
};

const OptionTable *
template_options(void)
{
    static const OptionTable table = { rows, sizeof(Template), .check = check_template };
    return &table;
}
