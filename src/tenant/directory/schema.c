#include "tenant/directory/schema.h"

#include "sync/catalog.h"

#define EMBED(name, file)                                                                          \
    __asm__(".pushsection .rodata\n.global " name "\n" name ": .incbin \"" file "\"\n"             \
            ".byte 0\n.popsection")

EMBED("directory_master_sql", "tenant/directory/master.sql");
EMBED("directory_tenant_sql", "tenant/directory/tenant.sql");
extern const char directory_master_sql[];

/* The comment on `users`, with the version of the layout. */
#define MARK "tenon directory 1"
/* Whoever holds it can take over the account on the master. */
#define RESET_TOKEN "resetToken"

static const char *const table_names[] = { "users", "organizations", "employees", "identities",
                                           "rolesUsers" };

bool
directory_prepare_master(Postgres *master, GError **error)
{
    g_autoptr(Arena) arena = arena_new();
    GString *tables = sql_buffer(arena, "");
    for (size_t i = 0; i < G_N_ELEMENTS(table_names); i++)
        sql_list(tables, ", ", "to_regclass('\"%s\"')", table_names[i]);
    const PGresult *found =
        postgres_script(master, arena,
                        arena_printf(arena,
                                     "BEGIN; SELECT pg_advisory_xact_lock(hashtext('" MARK "'), 0);"
                                     "SELECT num_nonnulls(%s)",
                                     tables->str),
                        error);
    return found
           && (result_integer(found, 0, 0) > 0
               || postgres_script(master, arena, directory_master_sql, error))
           && postgres_script(master, arena, "COMMIT", error);
}

bool
directory_check_own(Postgres *master, GError **error)
{
    g_autoptr(Arena) arena = arena_new();
    const PGresult *comment = postgres_script(
        master, arena, "SELECT obj_description(to_regclass('users'), 'pg_class')", error);
    if (!comment || g_strcmp0(result_string(comment, 0, 0), MARK) == 0)
        return comment != NULL;
    error_set(error, ERROR_INVALID, "the master's directory tables were not made by this tenon");
    return error_hint(error, "manage accounts and departments in the master's own application");
}

bool
directory_fit_sync(Postgres *master, Arena *arena, Value *tables, GError **error)
{
    CatalogTable users;
    if (!catalog_read(master, arena, "users", &users, error))
        return false;
    if (catalog_column(&users, RESET_TOKEN))
        *tables = value_with(arena, *tables, TEXT("users"),
                             value_with(arena, value_get(*tables, "users"), TEXT("exclude"),
                                        value_string(RESET_TOKEN)));
    return true;
}

/* A type of the master's own, such as an enum, becomes text. */
static bool
add_column(Postgres *tenant, Arena *arena, const CatalogTable *table, const CatalogColumn *column,
           GError **error)
{
    const PGresult *known = postgres_query(tenant, arena, "SELECT to_regtype($1) IS NOT NULL",
                                           PARAMS(param_string(column->type)), error);
    return known
           && postgres_script(tenant, arena,
                              arena_printf(arena, "ALTER TABLE %s ADD COLUMN %s %s", table->name,
                                           sql_name(arena, column->name),
                                           result_bool(known, 0, 0) ? column->type : "text"),
                              error);
}

bool
directory_fit_tenant(Postgres *master, Postgres *tenant, GError **error)
{
    g_autoptr(Arena) arena = arena_new();
    for (size_t t = 0; t < G_N_ELEMENTS(table_names); t++) {
        CatalogTable source, target;
        if (!catalog_read(master, arena, table_names[t], &source, error))
            return error_prefix(error, "on the master, ");
        if (!catalog_read(tenant, arena, table_names[t], &target, error))
            return false;
        for (size_t i = 0; i < source.column_count; i++) {
            const CatalogColumn *column = &source.columns[i];
            if (!catalog_column(&target, column->name) && !g_str_equal(column->name, RESET_TOKEN)
                && !add_column(tenant, arena, &target, column, error))
                return false;
        }
    }
    return true;
}
