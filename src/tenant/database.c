#include "tenant/database.h"

#include "base/fault.h"

enum { LONGEST_STEM = 40, SUFFIX_BYTES = 4 };

const char *
database_name_new(Arena *arena, const char *tenant)
{
    GString *name = sql_buffer(arena, "tenant_");
    for (; *tenant && name->len < LONGEST_STEM; tenant++) {
        if (g_ascii_isalnum(*tenant))
            g_string_append_c(name, g_ascii_tolower(*tenant));
    }
    return arena_printf(arena, "%s_%s", name->str, random_hex(arena, SUFFIX_BYTES));
}

Postgres *
database_server_connect(const char *url, const TenantRecord *tenant, const Cancel *cancel,
                        GError **error)
{
    g_autoptr(Arena) arena = arena_new();
    g_autoptr(Postgres) server = postgres_connect(url, cancel, error);
    bool is_ready =
        server && postgres_script(server, arena, "SET lock_timeout = '1min'", error)
        && postgres_query(server, arena, "SELECT pg_advisory_lock(hashtext('tenon'), hashtext($1))",
                          PARAMS(param_string(tenant->database)), error);
    if (!is_ready)
        g_prefix_error(error, "the server for tenants' databases: ");
    return is_ready ? g_steal_pointer(&server) : NULL;
}

typedef struct {
    bool has_role, has_database;
} Existing;

static bool
find_existing(Postgres *server, Arena *arena, const TenantRecord *tenant, Existing *existing,
              GError **error)
{
    const PGresult *row = postgres_query(server, arena,
                                         "SELECT EXISTS (SELECT FROM pg_roles WHERE rolname = $1),"
                                         " EXISTS (SELECT FROM pg_database WHERE datname = $1)",
                                         PARAMS(param_string(tenant->database)), error);
    if (row)
        *existing = (Existing){ result_bool(row, 0, 0), result_bool(row, 0, 1) };
    return row != NULL;
}

/* In `format`, %1$s is the name. */
static bool
run(Postgres *server, Arena *arena, const TenantRecord *tenant, const char *format, GError **error)
{
    GString *sql = sql_buffer(arena, format);
    g_string_replace(sql, "%1$s", sql_name(arena, tenant->database), 0);
    if (postgres_script(server, arena, sql->str, error))
        return true;
    return g_str_equal(postgres_state(server), "42501")
           && error_hint(error, "the role in the template's \"databases\" needs CREATEDB and "
                                "CREATEROLE");
}

static bool
refuse_missing(const TenantRecord *tenant, GError **error)
{
    error_set(error, ERROR_FAILED, "the tenant's database %s is not on the template's server",
              tenant->database);
    return error_hint(error, "restore it there, or point \"databases\" at the server that has it");
}

bool
database_provide(Postgres *server, const TenantRecord *tenant, const char *password, GError **error)
{
    g_autoptr(Arena) arena = arena_new();
    Existing existing;
    if (!find_existing(server, arena, tenant, &existing, error))
        return false;
    if (tenant->has_database && !existing.has_database)
        return refuse_missing(tenant, error);
    /* Only a member of a role may give it a database. */
    if (!existing.has_role
        && !run(server, arena, tenant, "CREATE ROLE %1$s; GRANT %1$s TO CURRENT_USER", error))
        return false;
    FAULT_POINT("tenant.role-made");
    /* Shut until the right that everyone has to a new database is taken away. */
    if (!existing.has_database
        && !run(server, arena, tenant,
                "CREATE DATABASE %1$s OWNER %1$s TEMPLATE template0 ENCODING 'UTF8'"
                " ALLOW_CONNECTIONS false",
                error))
        return false;
    FAULT_POINT("tenant.database-made");
    const char *verifier = postgres_password_verifier(server, arena, password, error);
    return verifier
           && run(server, arena, tenant,
                  arena_printf(arena,
                               "REVOKE ALL ON DATABASE %%1$s FROM PUBLIC;"
                               "ALTER DATABASE %%1$s ALLOW_CONNECTIONS true;"
                               "ALTER ROLE %%1$s LOGIN PASSWORD %s",
                               sql_literal(arena, verifier)),
                  error);
}

bool
database_revoke(Postgres *server, const TenantRecord *tenant, GError **error)
{
    g_autoptr(Arena) arena = arena_new();
    Existing existing;
    if (!find_existing(server, arena, tenant, &existing, error))
        return false;
    /* On another server than the tenant's, its credentials would stay good. */
    if (!existing.has_role)
        return !tenant->has_database || refuse_missing(tenant, error);
    return run(server, arena, tenant, "ALTER ROLE %1$s NOLOGIN PASSWORD NULL", error)
           && postgres_query(
               server, arena,
               "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE usename = $1",
               PARAMS(param_string(tenant->database)), error);
}

bool
database_drop(Postgres *server, const TenantRecord *tenant, GError **error)
{
    g_autoptr(Arena) arena = arena_new();
    if (!run(server, arena, tenant, "DROP DATABASE IF EXISTS %1$s WITH (FORCE)", error))
        return false;
    FAULT_POINT("tenant.database-dropped");
    return run(server, arena, tenant, "DROP ROLE IF EXISTS %1$s", error);
}

static Value
parse_url(Arena *arena, const char *url, bool by_variable)
{
    Builder settings = { arena };
    PQconninfoOption *options = PQconninfoParse(url, NULL);
    for (const PQconninfoOption *option = options; option && option->keyword; option++) {
        const char *key = arena_strdup(arena, by_variable ? option->envvar : option->keyword);
        if (key && option->val)
            builder_put(&settings, text_of(key), value_string(arena_strdup(arena, option->val)));
    }
    PQconninfoFree(options);
    return builder_object(&settings);
}

Value
database_url_settings(Arena *arena, const char *url)
{
    return parse_url(arena, url, false);
}

Value
database_url_variables(Arena *arena, const char *url)
{
    return parse_url(arena, url, true);
}

const char *
database_url(Arena *arena, const char *server_url, const TenantRecord *tenant, const char *password)
{
    static const char *const kept[] = {
        "host",   "port",        "hostaddr",        "sslmode",
        "sslcrl", "sslrootcert", "channel_binding", "target_session_attrs"
    };
    Value settings = database_url_settings(arena, server_url);
    const char *host = stored_text(settings, "host"), *port = stored_text(settings, "port");
    /* A socket, a list of hosts or an IPv6 address goes in the query. */
    bool is_plain = host && !strpbrk(host, "/,:@{");
    GString *url = sql_buffer(arena, "postgresql://"), *query = sql_buffer(arena, "");
    g_string_append_printf(url, "%s:%s@%s%s%s/%s", tenant->database, password, is_plain ? host : "",
                           is_plain && port ? ":" : "", is_plain && port ? port : "",
                           tenant->database);
    for (size_t i = is_plain ? 2 : 0; i < G_N_ELEMENTS(kept); i++) {
        const char *value = stored_text(settings, kept[i]);
        if (!value)
            continue;
        sql_list(query, "&", "%s=", kept[i]);
        g_string_append_uri_escaped(query, value, NULL, false);
    }
    return query->len ? arena_printf(arena, "%s?%s", url->str, query->str) : url->str;
}
