#include "sync/tenant/upkeep.h"

#define TRIGGER_STEM "tenon_upkeep_"

static const char create_table[] =
    "CREATE TABLE IF NOT EXISTS " UPKEEP_TABLE
    " (relation text COLLATE \"C\", key text COLLATE \"C\","
    " is_pattern bool NOT NULL, again timestamptz, PRIMARY KEY (relation, key));";

static bool
need_column(Postgres *tenant, Arena *arena, const char *table, const char *column, GError **error)
{
    CatalogTable catalog;
    return !column
           || (catalog_read(tenant, arena, table, &catalog, error)
               && catalog_need_column(&catalog, column, error));
}

static bool
check_names(Postgres *tenant, Arena *arena, const BoundTable *table, GError **error)
{
    const UpkeepConfig *upkeep = &table->config->upkeep;
    const TreeConfig *tree = upkeep->tree;
    const PathsConfig *paths = tree ? tree->paths : NULL;
    if ((tree || upkeep->dependants.size > 0) && table->shape->key_count != 1)
        return fail(error, ERROR_INVALID, "\"tree\" and \"dependants\" need a key of one column");
    for (size_t i = 0; i < upkeep->dependants.size; i++) {
        const Member *dependant = &upkeep->dependants.members[i];
        if (!need_column(tenant, arena, dependant->key, dependant->value.text, error))
            return false;
    }
    return (!tree
            || (catalog_need_column(&table->catalog, tree->parent, error)
                && (!tree->leaf || catalog_need_column(&table->catalog, tree->leaf, error))))
           && (!paths
               || (need_column(tenant, arena, paths->table, paths->node, error)
                   && need_column(tenant, arena, paths->table, paths->path, error)
                   && need_column(tenant, arena, paths->table, paths->root, error)));
}

/* Appends what each row `r` is to note, as (key, is_pattern). */
static bool
list_notes(Arena *arena, const BoundTable *table, GString *notes, GError **error)
{
    const UpkeepConfig *upkeep = &table->config->upkeep;
    if (upkeep->tree)
        g_string_append(notes, "('', false)");
    for (size_t k = 0; k < upkeep->invalidate.count; k++) {
        g_auto(GStrv) parts = cache_key_parts(upkeep->invalidate.items[k]);
        GString *key = sql_buffer(arena, "");
        for (size_t i = 0; parts[i]; i++) {
            if (i % 2 == 1 && !catalog_need_column(&table->catalog, parts[i], error))
                return false;
            sql_list(key, " || ", i % 2 ? "r.%s::text" : "%s",
                     (i % 2 ? sql_name : sql_literal)(arena, parts[i]));
        }
        sql_list(notes, ", ", "(%s, %s)", key->str,
                 parts[0] && strchr(parts[0], '*') ? "true" : "false");
    }
    return true;
}

/* "" for a table that needs no trigger; NULL on failure. */
static const char *
function_body(Arena *arena, const BoundTable *table, GError **error)
{
    static const char *const sides[][2] = { { "DELETE", "new_rows" }, { "INSERT", "old_rows" } };
    GString *notes = sql_buffer(arena, ""), *body = sql_buffer(arena, "");
    if (!list_notes(arena, table, notes, error))
        return NULL;
    for (size_t i = 0; notes->len > 0 && i < G_N_ELEMENTS(sides); i++)
        g_string_append_printf(
            body,
            "IF TG_OP <> '%s' THEN INSERT INTO " UPKEEP_TABLE " SELECT DISTINCT %s, n.* FROM %s r,"
            " LATERAL (VALUES %s) n (key) WHERE n.key IS NOT NULL"
            " ON CONFLICT (relation, key) DO UPDATE SET again = NULL; END IF; ",
            sides[i][0], sql_literal(arena, table->config->as), sides[i][1], notes->str);
    Value dependants = table->config->upkeep.dependants;
    for (size_t i = 0; i < dependants.size; i++)
        g_string_append_printf(
            body,
            "IF TG_OP = 'DELETE' THEN DELETE FROM %s WHERE %s IN (SELECT %s FROM old_rows); END IF; ",
            sql_table_name(arena, dependants.members[i].key),
            sql_name(arena, dependants.members[i].value.text), table->columns[0].name);
    return body->str;
}

static void
append_triggers(Arena *arena, GString *script, const BoundTable *table, const char *function,
                const char *body)
{
    static const char *const events[][2] = { { "insert", "NEW TABLE new_rows" },
                                             { "update", "OLD TABLE old_rows NEW TABLE new_rows" },
                                             { "delete", "OLD TABLE old_rows" } };
    g_string_append_printf(
        script, "%sCREATE OR REPLACE FUNCTION tenon.%s() RETURNS trigger LANGUAGE plpgsql AS %s;",
        create_table, function,
        sql_literal(arena, arena_printf(arena, "BEGIN %sRETURN NULL; END", body)));
    for (size_t i = 0; i < G_N_ELEMENTS(events); i++)
        g_string_append_printf(
            script,
            "CREATE TRIGGER " TRIGGER_STEM "%1$s AFTER %1$s ON %2$s REFERENCING %3$s"
            " FOR EACH STATEMENT WHEN (current_setting('tenon.receiver', true) = 'on')"
            " EXECUTE FUNCTION tenon.%4$s();",
            events[i][0], table->catalog.name, events[i][1], function);
    /* For the rows that are there already. */
    if (table->config->upkeep.tree)
        g_string_append_printf(
            script, "INSERT INTO " UPKEEP_TABLE " VALUES (%s, '', false) ON CONFLICT DO NOTHING;",
            sql_literal(arena, table->config->as));
}

/* A function is named after all that it stands for, so its name tells whether it is current. */
static bool
plan_table(Arena *arena, const BoundTable *table, const PGresult *placed, GString *script,
           GError **error)
{
    const char *body = function_body(arena, table, error);
    if (!body)
        return false;
    const char *meaning = arena_printf(arena, "%s %s", table->catalog.name, body);
    g_autofree char *digest = g_compute_checksum_for_string(G_CHECKSUM_MD5, meaning, -1);
    const char *function = arena_printf(arena, "upkeep_%s", digest);
    for (int row = 0; row < PQntuples(placed); row++) {
        if (result_integer(placed, row, 0) != table->catalog.oid)
            continue;
        if (g_str_equal(result_string(placed, row, 1), function) && result_bool(placed, row, 2))
            return true;
        g_string_append_printf(script, "DROP FUNCTION tenon.%s CASCADE;",
                               sql_name(arena, result_string(placed, row, 1)));
    }
    if (*body)
        append_triggers(arena, script, table, function, body);
    return true;
}

bool
upkeep_bind(Postgres *tenant, const Binding *binding, bool may_alter, GError **error)
{
    g_autoptr(Arena) arena = arena_new();
    GString *script = sql_buffer(arena, "");
    const PGresult *placed =
        postgres_script(tenant, arena,
                        "SELECT tgrelid, proname, count(*) FILTER (WHERE tgenabled <> 'D') = 3"
                        " FROM pg_trigger JOIN pg_proc p ON p.oid = tgfoid"
                        " WHERE starts_with(tgname, '" TRIGGER_STEM "') GROUP BY 1, 2",
                        error);
    for (size_t i = 0; placed && i < binding->shape.count; i++) {
        const BoundTable *table = &binding->tables[i];
        if (!check_names(tenant, arena, table, error)
            || !plan_table(arena, table, placed, script, error))
            return error_prefix(error, "for \"%s\", in the tenant's database, ",
                                table->shape->name);
    }
    if (script->len > 0)
        g_string_truncate(script, script->len - 1);
    return placed && (!may_alter || script->len == 0 || catalog_create(tenant, script->str, error));
}
