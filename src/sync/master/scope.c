#include "sync/master/scope.h"

const char *
scope_from(Arena *arena, const SourceTable *table)
{
    return arena_printf(arena, "%s t%d", table->catalog.alone, table->depth);
}

static const char *
cell(Arena *arena, const SourceTable *table, size_t index)
{
    return arena_printf(arena, "t%d.%s", table->depth,
                        sql_name(arena, table->columns[index].catalog->name));
}

const char *
scope_columns(Arena *arena, const SourceTable *table, size_t count)
{
    GString *list = sql_buffer(arena, "");
    for (size_t i = 0; i < count; i++)
        sql_list(list, ", ", "%s", cell(arena, table, i));
    return list->str;
}

/* On lines of its own, in case it ends in a comment. */
static const char *
limit(Arena *arena, const SourceTable *table)
{
    return table->config->where ? arena_printf(arena, "(\n%s\n)", table->config->where) : "true";
}

const char *
scope_home(Arena *arena, const SourceTable *table)
{
    const char *home = "'" EVERY_TENANT "'";
    if (table->via)
        home = arena_printf(arena, "(SELECT %s FROM %s WHERE %s = %s)",
                            scope_home(arena, table->via), scope_from(arena, table->via),
                            cell(arena, table->via, 0), cell(arena, table, table->owner));
    else if (table->owner != NOWHERE)
        home = arena_printf(arena, "nullif(%s::text, %s)", cell(arena, table, table->owner), home);
    return arena_printf(arena, "CASE WHEN %s THEN %s END", limit(arena, table), home);
}

const char *
scope_condition(Arena *arena, const SourceTable *table, const char *tenant)
{
    if (table->owner == NOWHERE)
        return limit(arena, table);
    const char *owner = cell(arena, table, table->owner), *id = sql_literal(arena, tenant);
    if (table->via)
        return arena_printf(arena, "%s AND %s IN (SELECT %s FROM %s WHERE %s)", limit(arena, table),
                            owner, cell(arena, table->via, 0), scope_from(arena, table->via),
                            scope_condition(arena, table->via, tenant));
    /* The first test can use an index. The second is the one that live changes get, and is
     * stricter for a type such as citext. */
    bool is_integer = type_is_integer(table->columns[table->owner].catalog->bare_type);
    return arena_printf(arena, "%s AND %s = %s AND %s", limit(arena, table), owner, id,
                        is_integer ? "true" : arena_printf(arena, "%s::text = %s", owner, id));
}

const char *
scope_among(Arena *arena, const SourceTable *table, size_t first, size_t count)
{
    GString *cells = sql_buffer(arena, ""), *given = sql_buffer(arena, "");
    for (size_t i = 0; i < count; i++) {
        sql_list(cells, ", ", "%s", cell(arena, table, first + i));
        sql_list(given, ", ", "unnest($%zu)::%s", i + 1,
                 table->columns[first + i].catalog->bare_type);
    }
    return arena_printf(arena, "(%s) IN (SELECT %s)", cells->str, given->str);
}

static bool
blame_definition(const Postgres *master, const SourceTable *table, GError **error)
{
    bool is_mistake = postgres_refused_data(master)
                      || (g_str_has_prefix(postgres_state(master), "42")
                          && !g_str_equal(postgres_state(master), "42501"));
    if (is_mistake && error)
        (*error)->code = ERROR_INVALID;
    return error_prefix(error, "table \"%s\": ", table->config->name);
}

static bool
check_tenant_ids(Postgres *master, Arena *arena, const SourceTable *table, Param tenants,
                 GError **error)
{
    const CatalogColumn *column = table->columns[table->owner].catalog;
    const char *sql = arena_printf(arena,
                                   "SELECT id, id::%1$s::text FROM unnest($1) id"
                                   " WHERE id::%1$s::text <> id",
                                   column->bare_type);
    const PGresult *misspelt = postgres_query(master, arena, sql, PARAMS(tenants), error);
    if (!misspelt) {
        g_prefix_error(error, "an instance's tenant does not fit \"%s\": ", column->name);
        return blame_definition(master, table, error);
    }
    return PQntuples(misspelt) == 0
           || fail(error, ERROR_INVALID, "the master spells the tenant %s as %s",
                   result_string(misspelt, 0, 0), result_string(misspelt, 0, 1));
}

/* A row is judged when it changes, so nothing else may change the verdict. PostgreSQL asks the same
 * of an index's condition. */
static bool
check_where(Postgres *master, Arena *arena, const SourceTable *table, GError **error)
{
    const char *create =
        arena_printf(arena, "CREATE TEMPORARY TABLE tenon_where (LIKE %s)", table->catalog.name);
    const char *index = arena_printf(arena, "CREATE INDEX ON pg_temp.tenon_where ((1)) WHERE %s",
                                     limit(arena, table));
    if (!postgres_script(master, arena, create, error))
        return error_prefix(error, "cannot check \"where\": ");
    if (postgres_query(master, arena, index, NO_PARAMS, error))
        return postgres_script(master, arena, "DROP TABLE pg_temp.tenon_where", error);
    if (!g_strv_contains((const char *[]){ "42P17", "0A000", NULL }, postgres_state(master)))
        return blame_definition(master, table, error);
    g_clear_error(error);
    error_set(error, ERROR_INVALID, "\"where\" of \"%s\" depends on more than the row",
              table->config->name);
    return error_hint(error, "No change would be sent when the time, a setting or another table "
                             "decides otherwise. Use the row's columns and immutable functions.");
}

/* Refuses tables whose rows can come or go with no trigger on them firing. */
static bool
check_storage(Postgres *master, Arena *arena, const Source *source, GError **error)
{
    const PGresult *found = postgres_query(
        master, arena,
        "SELECT c.oid::regclass, inhparent::regclass, relpersistence = 'u' FROM pg_class c"
        " LEFT JOIN pg_inherits ON inhrelid = c.oid WHERE relpersistence = 'u'"
        "  AND (c.oid = ANY ($1::oid[]) OR pg_partition_root(c.oid) = ANY ($1))"
        " OR inhparent = ANY ($1) AND NOT relispartition AND c.oid <> ALL ($1) LIMIT 1",
        PARAMS(param_string(arena_printf(arena, "{%s}", source_oids(arena, source)))), error);
    if (!found || PQntuples(found) == 0)
        return found != NULL;
    if (result_bool(found, 0, 2)) {
        error_set(error, ERROR_INVALID, "table %s is unlogged, so a crash would empty it unseen",
                  result_string(found, 0, 0));
        return error_hint(error, "Run ALTER TABLE %s SET LOGGED.", result_string(found, 0, 0));
    }
    error_set(error, ERROR_INVALID, "table %s inherits from %s, and its rows would not be sent",
              result_string(found, 0, 0), result_string(found, 0, 1));
    return error_hint(error, "List it under \"tables\" too.");
}

bool
scope_check(Postgres *master, const Source *source, const SyncConfig *config, GError **error)
{
    g_autoptr(Arena) arena = arena_new();
    SqlArray *tenants = sql_array_new(arena, OF_TEXT);
    for (size_t i = 0; i < config->instances.count; i++)
        sql_array_add(tenants, text_of(config_instance(config, i)->tenant));
    for (size_t i = 0; i < source->count; i++) {
        const SourceTable *table = &source->tables[i];
        const char *sql = arena_printf(arena, "SELECT %s, %s FROM %s LIMIT 0",
                                       scope_columns(arena, table, table->width),
                                       scope_home(arena, table), scope_from(arena, table));
        if (!postgres_query(master, arena, sql, NO_PARAMS, error))
            return blame_definition(master, table, error);
        if (table->config->where && !check_where(master, arena, table, error))
            return false;
        if (table->config->tenant_column
            && !check_tenant_ids(master, arena, table, param_array(tenants), error))
            return false;
    }
    return check_storage(master, arena, source, error);
}

bool
scope_check_keys(Postgres *master, const Source *source, GError **error)
{
    g_autoptr(Arena) arena = arena_new();
    for (size_t i = 0; i < source->count; i++) {
        const SourceTable *table = &source->tables[i];
        if (table->config->key.count == 0)
            continue;
        const char *key = scope_columns(arena, table, table->key_count);
        const char *sql = arena_printf(
            arena, "SELECT ROW(%1$s) FROM %2$s GROUP BY %1$s HAVING count(*) > 1 LIMIT 1", key,
            scope_from(arena, table));
        const PGresult *repeated = postgres_query(master, arena, sql, NO_PARAMS, error);
        if (!repeated)
            return false;
        if (PQntuples(repeated) > 0)
            return fail(error, ERROR_INVALID, "several rows of %s have the key %s",
                        table->catalog.name, result_string(repeated, 0, 0));
    }
    return true;
}
