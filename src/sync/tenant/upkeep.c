#include "sync/tenant/upkeep.h"

#include "base/log.h"

/* A request that read a row before it changed may put it in the cache just after its key was
 * deleted. So each key is deleted once more, this much later. */
#define AGAIN (2 * SECOND)

enum { PAGE = 5000 };

Upkeep
upkeep_new(const Crew *crew, size_t instance, const char *who)
{
    const SyncConfig *config = crew->setup.config;
    const char *url = crew->setup.cache_urls[instance];
    Upkeep upkeep = { crew, who, url ? redis_pool_new(url, crew->cancel) : NULL, .due = NEVER };
    bool invalidates = false;
    for (size_t i = 0; i < config->tables.count; i++) {
        invalidates |= config_table(config, i)->upkeep.invalidate.count > 0;
        upkeep.is_wanted |= invalidates || config_table(config, i)->upkeep.tree;
    }
    if (invalidates && !url)
        log_warning("sync \"%s\": %s has no \"cache\", so its application goes on with what it has "
                    "cached, such as a deleted user's rights, until it is restarted",
                    config->name, who);
    return upkeep;
}

void
upkeep_clear(Upkeep *upkeep)
{
    g_clear_pointer(&upkeep->cache, redis_pool_free);
    g_free(upkeep->trouble.message);
}

void
upkeep_alert(Upkeep *upkeep)
{
    if (upkeep->is_wanted)
        upkeep->due = upkeep->trouble.retry_at;
}

static bool
delete_keys(const Upkeep *upkeep, Arena *arena, const PGresult *notes, GError **error)
{
    Text *command = arena_array(arena, Text, PQntuples(notes) + 1);
    size_t count = 0;
    command[count++] = TEXT("DEL");
    for (int i = 0; i < PQntuples(notes); i++) {
        if (!result_bool(notes, i, 1))
            command[count++] = result_text(notes, i, 0);
        else if (!redis_pool_delete_matching(upkeep->cache, result_text(notes, i, 0), error))
            return false;
    }
    return count == 1 || redis_pool_call(upkeep->cache, arena, (Words){ command, count }, error);
}

/* Only the receiver that holds the lock writes notes, so none changes in between. */
static bool
tend_cache(Upkeep *upkeep, Postgres *tenant, Arena *arena, Param relations, GError **error)
{
    const PGresult *notes = postgres_query(
        tenant, arena,
        "SELECT key, is_pattern, ctid FROM " UPKEEP_TABLE " WHERE relation = ANY ($1) AND key <> ''"
        " AND (again IS NULL OR again <= now()) ORDER BY again NULLS FIRST LIMIT $2",
        PARAMS(relations, param_integer(arena, PAGE)), error);
    if (!notes || PQntuples(notes) == 0)
        return notes != NULL;
    if (upkeep->cache && !delete_keys(upkeep, arena, notes, error))
        return error_prefix(error, "the cache: ");
    SqlArray *places = sql_array_new(arena, OF_TEXT);
    for (int i = 0; i < PQntuples(notes); i++)
        sql_array_add(places, result_text(notes, i, 2));
    upkeep->is_behind = PQntuples(notes) == PAGE;
    upkeep->due = clock_monotonic() + (upkeep->is_behind ? 0 : AGAIN + AGAIN / 10);
    return postgres_query(
        tenant, arena,
        "WITH done AS (DELETE FROM " UPKEEP_TABLE " WHERE ctid = ANY ($1::text[]::tid[])"
        "  AND (again IS NOT NULL OR NOT $3))"
        " UPDATE " UPKEEP_TABLE " SET again = now() + $2::float8 * interval '1 us'"
        " WHERE ctid = ANY ($1::text[]::tid[]) AND again IS NULL AND $3",
        PARAMS(param_array(places), param_integer(arena, AGAIN), param_bool(upkeep->cache)), error);
}

/* A row whose parent is missing counts as a root. */
static const char *
paths_sql(Arena *arena, const BoundTable *table, const TreeConfig *tree)
{
    const PathsConfig *paths = tree->paths;
    GString *columns = sql_buffer(arena, "");
    for (const char *const *name = (const char *[]){ paths->node, paths->path, paths->root, NULL };
         *name; name++)
        sql_list(columns, ", ", "%s", sql_name(arena, *name));
    return arena_printf(
        arena,
        "WITH RECURSIVE tree (node, path, root) AS (SELECT %2$s, '/' || %2$s, %2$s FROM %1$s c"
        "   WHERE NOT EXISTS (SELECT FROM %1$s p WHERE p.%2$s = c.%3$s)"
        "  UNION ALL SELECT c.%2$s, tree.path || '/' || c.%2$s, tree.root"
        "   FROM tree JOIN %1$s c ON c.%3$s = tree.node),"
        " wanted (%5$s) AS (SELECT node, path%6$s FROM tree),"
        " gone AS (DELETE FROM %4$s WHERE ctid IN"
        "  (SELECT k.ctid FROM %4$s k LEFT JOIN wanted w USING (%5$s) WHERE w IS NULL))"
        " INSERT INTO %4$s (%5$s) TABLE wanted EXCEPT SELECT %5$s FROM %4$s;",
        table->catalog.name, table->columns[0].name, sql_name(arena, tree->parent),
        sql_table_name(arena, paths->table), columns->str, paths->root ? ", root" : "");
}

static const char *
leaves_sql(Arena *arena, const BoundTable *table, const TreeConfig *tree)
{
    return arena_printf(
        arena,
        "UPDATE %1$s t SET %4$s = l.is_leaf FROM (SELECT p.%2$s AS node,"
        "  count(c.%2$s) = 0 AS is_leaf FROM %1$s p LEFT JOIN %1$s c ON c.%3$s = p.%2$s"
        "  GROUP BY 1) l WHERE t.%2$s = l.node AND t.%4$s IS DISTINCT FROM l.is_leaf;",
        table->catalog.name, table->columns[0].name, sql_name(arena, tree->parent),
        sql_name(arena, tree->leaf));
}

/* The whole tree is compared, and only what differs is written. */
static bool
tend_tree(Postgres *tenant, Arena *arena, const BoundTable *table, GError **error)
{
    const TreeConfig *tree = table->config->upkeep.tree;
    const char *note = arena_printf(arena, "FROM " UPKEEP_TABLE " WHERE relation = %s AND key = ''",
                                    sql_literal(arena, table->config->as));
    const PGresult *noted =
        postgres_script(tenant, arena, arena_printf(arena, "SELECT %s", note), error);
    if (!noted || PQntuples(noted) == 0)
        return noted != NULL;
    const char *sql = arena_printf(arena, "SET LOCAL enable_nestloop = off; %s%sDELETE %s",
                                   tree->paths ? paths_sql(arena, table, tree) : "",
                                   tree->leaf ? leaves_sql(arena, table, tree) : "", note);
    return postgres_script(tenant, arena, sql, error)
           || error_prefix(error, "the tree of %s: ", table->catalog.name);
}

static bool
tend(Upkeep *upkeep, Postgres *tenant, const Binding *binding, GError **error)
{
    g_autoptr(Arena) arena = arena_new();
    const SyncConfig *config = upkeep->crew->setup.config;
    SqlArray *relations = sql_array_new(arena, OF_TEXT);
    for (size_t i = 0; i < config->tables.count; i++)
        sql_array_add(relations, text_of(config_table(config, i)->as));
    /* Neither's failure keeps the other from its turn. */
    for (size_t i = 0; binding && !*error && i < binding->shape.count; i++) {
        if (binding->tables[i].config->upkeep.tree)
            tend_tree(tenant, arena, &binding->tables[i], error);
    }
    if (tend_cache(upkeep, tenant, arena, param_array(relations), *error ? NULL : error))
        return !*error;
    /* Nothing has been written yet. */
    if (!binding && g_str_equal(postgres_state(tenant), "42P01"))
        g_clear_error(error);
    return !*error;
}

void
upkeep_tend(Upkeep *upkeep, Postgres *tenant, const Binding *binding)
{
    if (clock_monotonic() < upkeep->due)
        return;
    g_autoptr(GError) error = NULL;
    upkeep->due = NEVER;
    upkeep->is_behind = false;
    if (tend(upkeep, tenant, binding, &error)) {
        trouble_end(&upkeep->trouble, upkeep->crew, upkeep->who);
        return;
    }
    trouble_note(&upkeep->trouble, upkeep->crew, upkeep->who, error);
    upkeep->due = upkeep->trouble.retry_at;
    upkeep->is_behind = true;
}
