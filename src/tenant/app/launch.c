#include "tenant/app/launch.h"

#include "defs/settings.h"
#include "tenant/database.h"
#include "tenant/plugin.h"

#include <netinet/in.h>
#include <unistd.h>

static const char *
in_store(Store *store, Arena *arena, const char *path)
{
    g_autofree char *folder = g_canonicalize_filename(store_folder(store), NULL);
    return arena_printf(arena, "%s%s", folder, path);
}

const char *
app_home(Store *store, Arena *arena, const char *tenant)
{
    return in_store(store, arena, arena_printf(arena, "/apps/%s", tenant));
}

const char *
app_log(Store *store, Arena *arena, const char *tenant)
{
    return arena_printf(arena, "%s.log", app_home(store, arena, tenant));
}

static bool
is_unused(int64_t port)
{
    struct sockaddr_in address = { AF_INET, htons((uint16_t)port), { htonl(INADDR_LOOPBACK) } };
    int probe = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    bool is_bound = bind(probe, (struct sockaddr *)&address, sizeof address) == 0;
    close(probe);
    return is_bound;
}

int64_t
app_free_port(int64_t first, const TenantRecord *tenants, size_t count)
{
    g_autoptr(GHashTable) taken = g_hash_table_new(g_int64_hash, g_int64_equal);
    for (size_t i = 0; i < count; i++)
        g_hash_table_add(taken, (void *)&tenants[i].port);
    for (int64_t port = first; port <= UINT16_MAX; port++) {
        if (!g_hash_table_contains(taken, &port) && is_unused(port))
            return port;
    }
    return 0;
}

static Value
with_credentials(Arena *arena, Value names, const TenantCredentials *credentials)
{
    Value settings = database_url_settings(arena, credentials->database_url);
    Value database = value_object_of(
        arena, MEMBER("url", value_string(credentials->database_url)),
        MEMBER("host", value_get(settings, "host")),
        MEMBER("port", value_string(stored_text(settings, "port") ?: "5432")),
        MEMBER("name", value_get(settings, "dbname")), MEMBER("user", value_get(settings, "user")),
        MEMBER("password", value_get(settings, "password")));
    Value redis = credentials->redis_url
                      ? value_object_of(arena, MEMBER("url", value_string(credentials->redis_url)))
                      : VALUE_NONE;
    return settings_override(arena, names,
                             value_object_of(arena, MEMBER("database", database),
                                             MEMBER("redis", redis),
                                             MEMBER("key", value_string(credentials->key))));
}

static bool
add_variables(const Expr *variables, const Scope *scope, Value *env, GError **error)
{
    Value values = VALUE_NONE;
    if (variables && !expr_eval(variables, scope, &values, error))
        return false;
    for (size_t i = 0; i < values.size; i++) {
        const Member *variable = &values.members[i];
        Text text = value_as_text(variable->value);
        if (!text.data || strlen(text.data) != text.size)
            return fail(error, ERROR_INVALID, "%s is not text", variable->key);
        *env = value_with(scope->arena, *env, member_key(variable), value_text(text));
    }
    return true;
}

static bool
describe_environment(const TenantRecord *tenant, const TenantCredentials *credentials,
                     const GPtrArray *plugins, const Scope *scope, Launch *launch, GError **error)
{
    Arena *arena = scope->arena;
    GString *names = sql_buffer(arena, "");
    for (guint i = 0; i < plugins->len; i++)
        sql_list(names, ",", "%s", plugin_of(plugins->pdata[i])->name);
    launch->env = value_object_of(
        arena, MEMBER("TENANT_NAME", value_string(tenant->name)),
        MEMBER("TENANT_ID", value_string(tenant->id)), MEMBER("PLUGINS", value_string(names->str)),
        MEMBER("PORT", value_text(value_as_text(value_integer(arena, tenant->port)))),
        MEMBER("DATABASE_URL", value_string(credentials->database_url)),
        MEMBER("REDIS_URL",
               credentials->redis_url ? value_string(credentials->redis_url) : VALUE_NONE));
    for (guint i = 0; i < plugins->len; i++) {
        const Plugin *plugin = plugin_of(plugins->pdata[i]);
        if (!add_variables(plugin->env, scope, &launch->env, error))
            return error_prefix(error, "\"env\" of plugin \"%s\": ", plugin->name);
    }
    return add_variables(launch->app->env, scope, &launch->env, error)
           || error_prefix(error, "\"env\" of the app: ");
}

static bool
describe_words(const Expr *command, const Scope *scope, const char ***words, GError **error)
{
    Value list;
    if (!command)
        return true;
    if (!expr_eval(command, scope, &list, error)) {
        g_prefix_error(error, "the app's command: ");
        return error_hint(error, "it may use {{ port }}, {{ home }} and {{ tenant }}; credentials "
                                 "belong in \"env\", since every user sees a command line");
    }
    *words = arena_array(scope->arena, const char *, list.size + 1);
    for (size_t i = 0; i < list.size; i++)
        (*words)[i] = value_as_text(list.items[i]).data ?: "";
    return true;
}

static uint64_t
digest_of(Arena *arena, const Launch *launch, const TenantRecord *tenant)
{
    Builder parts = { arena };
    for (const char **word = launch->command; *word; word++)
        builder_add(&parts, value_string(*word));
    builder_add(&parts, launch->env);
    builder_add(&parts, tenant->plugins);
    builder_add(&parts, value_string(launch->folder));
    builder_add(&parts, value_bool(launch->app->isolate));
    return value_digest(builder_list(&parts));
}

bool
launch_describe(Store *store, Arena *arena, const TenantRecord *tenant, const Definition *template,
                const GPtrArray *plugins, const ExprHost *host, const char *home, Launch *launch,
                GError **error)
{
    g_autofree char *file = g_path_get_basename(template->file);
    *launch = (Launch){ ((const Template *)template->config)->app,
                        .folder = template->folder,
                        .home = home,
                        .log = app_log(store, arena, tenant->name),
                        .store = in_store(store, arena, ""),
                        .template_file = arena_printf(arena, "%s/%s", template->folder, file) };
    TenantCredentials credentials;
    if (!tenant_credentials_read(store, arena, tenant->name, &credentials, error))
        return false;
    if (!credentials.database_url)
        return fail(error, ERROR_FAILED, "tenant %s has no credentials while it is %s",
                    tenant->name, tenant_state_names[tenant->state]);

    Value names = value_object_of(
        arena, MEMBER("port", value_integer(arena, tenant->port)),
        MEMBER("home", value_string(home)),
        MEMBER("tenant", value_object_of(arena, MEMBER("name", value_string(tenant->name)),
                                         MEMBER("id", value_string(tenant->id)))));
    Scope visible = { arena, &(ExprHost){ .user = host->user, .environment = host->environment },
                      .names = names };
    Scope private = { arena, host, .names = with_credentials(arena, names, &credentials) };
    Text health = { 0 };
    if (!describe_words(launch->app->command, &visible, &launch->command, error)
        || !describe_words(launch->app->setup, &visible, &launch->setup, error)
        || !describe_environment(tenant, &credentials, plugins, &private, launch, error))
        return false;
    if (launch->app->health && !expr_eval_text(launch->app->health, &visible, &health, error))
        return error_prefix(error, "\"health\" of the app: ");
    launch->health = health.data;
    launch->digest = digest_of(arena, launch, tenant);
    return true;
}
