#include "sync/tenant/sweep.h"

#include "data/json.h"
#include "sync/tenant/attempt.h"

/* Deleting over half of a table with this many synced rows needs approval. */
#define LARGE_TABLE "1000"

static bool
raise_floor(Postgres *tenant, Arena *arena, const BoundTable *table, int64_t floor, GError **error)
{
    const char *sequence = table->shape->mapped ? table->columns[0].target->sequence : NULL;
    return !sequence || floor <= table->floor
           || postgres_query(tenant, arena,
                             "SELECT setval($1, $2)"
                             " WHERE coalesce(pg_sequence_last_value($1), 0) < $2",
                             PARAMS(param_string(sequence), param_integer(arena, floor)), error);
}

static bool
differs(Value before, Value now, const char *key)
{
    Text old = value_as_text(value_get(before, key));
    return old.data && !text_equal(old, value_as_text(value_get(now, key)));
}

/* Rows that the map does not know would be written a second time. */
static bool
check_unmapped(Postgres *tenant, Arena *arena, const BoundTable *table, GError **error)
{
    if (!table->source_id || table->config->match.count > 0)
        return true;
    const char *sql = arena_printf(
        arena,
        "SELECT FROM %s WHERE \"" SOURCE_ID "\" IS NOT NULL"
        " AND NOT EXISTS (SELECT FROM " ID_MAP_TABLE " WHERE \"entityType\" = $1)"
        " AND NOT EXISTS (SELECT FROM " RETIRED_TABLE " WHERE \"entityType\" = $1) LIMIT 1",
        table->catalog.alone);
    const PGresult *found =
        postgres_query(tenant, arena, sql, PARAMS(param_string(table->shape->name)), error);
    if (!found || PQntuples(found) == 0)
        return found != NULL;
    error_set(error, ERROR_INVALID,
              "rows of the tenant's %s have a \"" SOURCE_ID "\" that " ID_MAP_TABLE " lacks",
              table->catalog.name);
    return error_hint(error,
                      "If they came from this master, run INSERT INTO " ID_MAP_TABLE " SELECT %s, "
                      "\"" SOURCE_ID "\", %s FROM %s WHERE \"" SOURCE_ID "\" IS NOT NULL. "
                      "Otherwise rename or empty that column.",
                      sql_literal(arena, table->shape->name), table->columns[0].name,
                      table->catalog.name);
}

/* The maps follow a table that has a new name in the definition. What they still hold under that
 * name is of some other table that once had it. */
static bool
inherit_maps(Postgres *tenant, Arena *arena, const BoundTable *table, GError **error)
{
    const char *const maps[] = { ID_MAP_TABLE, KEY_MAP_TABLE, RETIRED_TABLE };
    bool is_renamed = !g_str_equal(table->former.key, table->shape->name);
    for (size_t i = 0; is_renamed && i < G_N_ELEMENTS(maps); i++) {
        const char *sql = arena_printf(
            arena,
            "DELETE FROM %1$s WHERE \"entityType\" = %2$s;"
            "UPDATE %1$s SET \"entityType\" = %2$s WHERE \"entityType\" = %3$s",
            maps[i], sql_literal(arena, table->shape->name), sql_literal(arena, table->former.key));
        if (!postgres_script(tenant, arena, sql, error))
            return false;
    }
    return true;
}

/* After TRUNCATE … RESTART IDENTITY, the tenant's own rows may have taken mapped IDs. */
static bool
forget_taken_ids(Postgres *tenant, Arena *arena, const BoundTable *table, GError **error)
{
    const char *sql =
        arena_printf(arena,
                     "DELETE FROM " ID_MAP_TABLE " m USING %s t WHERE m.\"entityType\" = $1"
                     " AND t.%s = m.\"localId\" AND t.\"" SOURCE_ID
                     "\"::text IS DISTINCT FROM m.\"sourceId\"::text",
                     table->catalog.alone, table->columns[0].name);
    return postgres_query(tenant, arena, sql, PARAMS(param_string(table->shape->name)), error);
}

/* A map that was made for other keys, or for another table, would lead to the wrong rows. */
static bool
check_map(Postgres *tenant, Arena *arena, const BoundTable *table, Value now, GError **error)
{
    if (!table->former.key)
        return check_unmapped(tenant, arena, table, error);
    if (!inherit_maps(tenant, arena, table, error))
        return false;
    Value before = table->former.value;
    Params entity = PARAMS(param_string(table->shape->name));
    if (differs(before, now, "key")) {
        const PGresult *mapped =
            postgres_query(tenant, arena,
                           "SELECT FROM " ID_MAP_TABLE " WHERE \"entityType\" = $1 UNION ALL"
                           " SELECT FROM " KEY_MAP_TABLE " WHERE \"entityType\" = $1 LIMIT 1",
                           entity, error);
        if (mapped && PQntuples(mapped) > 0) {
            error_set(error, ERROR_INVALID,
                      "the key or the \"ids\" of \"%s\" changed after it was loaded",
                      table->shape->name);
            return error_hint(error, "Change it back, or delete the table's synced rows and their "
                                     "entries in " ID_MAP_TABLE " and " KEY_MAP_TABLE ".");
        }
        return mapped != NULL;
    }
    if (!table->source_id)
        return true;
    if (!differs(before, now, "table"))
        return !differs(before, now, "file") || forget_taken_ids(tenant, arena, table, error);
    const char *sql = arena_printf(
        arena,
        "WITH retired AS (DELETE FROM " RETIRED_TABLE " WHERE \"entityType\" = $1)"
        " DELETE FROM " ID_MAP_TABLE " m WHERE \"entityType\" = $1 AND NOT EXISTS (SELECT FROM %s t"
        " WHERE t.%s = m.\"localId\" AND t.\"" SOURCE_ID "\"::text = m.\"sourceId\"::text)",
        table->catalog.alone, table->columns[0].name);
    return postgres_query(tenant, arena, sql, entity, error);
}

bool
sweep_begin(Postgres *tenant, const Binding *binding, Value about, Stage *stage, GError **error)
{
    g_autoptr(Arena) arena = arena_new();
    Value now;
    if (!json_read(arena, text_of(binding->written), &now, error))
        return false;
    SqlArray *claimed = sql_array_new(arena, OF_TEXT);
    for (size_t i = 0; i < binding->shape.count; i++) {
        const BoundTable *table = &binding->tables[i];
        const char *name = table->shape->name;
        sql_array_add(claimed, text_of(name));
        sql_array_add(claimed, text_of(table->config->as));
        if (!raise_floor(tenant, arena, table,
                         value_get_integer(value_get(about, "floors"), name, 0), error)
            || !check_map(tenant, arena, table, value_get(now, name), error))
            return false;
    }
    /* What is parked is older than the load, which will park it again if need be. */
    const PGresult *mapped = postgres_query(
        tenant, arena,
        "WITH books AS (UPDATE " POSITION_TABLE
        "  SET master = $3, shape = $4, written = $5, tables = $6 WHERE sync = $1),"
        " parked AS (DELETE FROM " PARKED_TABLE
        "  WHERE sync = $1 AND status <> 'done' AND \"entityType\" IS NOT NULL),"
        " seen AS (DELETE FROM " SEEN_TABLE " WHERE \"entityType\" = ANY ($2))"
        " SELECT EXISTS (SELECT FROM " ID_MAP_TABLE " WHERE \"entityType\" = ANY ($2))"
        "  OR EXISTS (SELECT FROM " KEY_MAP_TABLE " WHERE \"entityType\" = ANY ($2))",
        PARAMS(param_string(binding->sync), binding_entities(arena, binding),
               (Param){ value_as_text(value_get(about, "master")) },
               (Param){ json_text(arena, value_get(about, "shape")) },
               param_string(binding->written), param_array(claimed)),
        error);
    *stage = mapped && result_bool(mapped, 0, 0) ? STAGE_LOADING : STAGE_FIRST_LOAD;
    return mapped != NULL;
}

bool
sweep_note(Postgres *tenant, Text keys, GError **error)
{
    g_autoptr(Arena) arena = arena_new();
    return postgres_copy_in(tenant, arena, "COPY " SEEN_TABLE " FROM STDIN", keys, error);
}

/* The table of seen keys is unlogged, and so a crash of the server empties it. */
static bool
check_counts(Postgres *tenant, Arena *arena, const Binding *binding, Value counts, bool *complete,
             GError **error)
{
    const PGresult *seen = postgres_query(
        tenant, arena,
        "SELECT name, coalesce(count, 0) FROM unnest($1) name LEFT JOIN (SELECT \"entityType\" AS name,"
        " count(*) FROM " SEEN_TABLE " GROUP BY 1) s USING (name)",
        PARAMS(binding_entities(arena, binding)), error);
    *complete = true;
    for (int i = 0; seen && i < PQntuples(seen); i++)
        *complete &=
            value_get_integer(counts, result_string(seen, i, 0), -1) == result_integer(seen, i, 1);
    return seen != NULL;
}

static bool
park_unseen(Postgres *tenant, Arena *arena, const Binding *binding, const BoundTable *table,
            GError **error)
{
    const char *sql = arena_printf(
        arena,
        "WITH unseen AS (SELECT key, local FROM %1$s m WHERE NOT EXISTS (SELECT FROM " SEEN_TABLE
        "   WHERE \"entityType\" = $2 AND \"sourceKey\" = m.key)),"
        " verdict AS (SELECT gone, total, total >= " LARGE_TABLE " AND gone * 2 > total AS held"
        "  FROM (SELECT count(*) FROM unseen) g (gone), (SELECT count(*) FROM %1$s m) t (total))"
        " INSERT INTO " PARKED_TABLE
        " (sync, \"eventId\", \"entityType\", \"sourceId\", \"sourceKey\","
        "  \"localKey\", action, status, error_msg, due)"
        " SELECT $1, 'load_' || gen_random_uuid(), $2, %2$s, key, local, 'delete',"
        "  CASE WHEN held THEN 'held' ELSE 'waiting' END,"
        "  CASE WHEN held THEN format('a load would delete %%s of %%s rows: approve it with"
        " `tenon sync retry --approve`', gone, total) ELSE 'the master no longer has it' END,"
        "  CASE WHEN NOT held THEN now() END FROM unseen, verdict",
        identities_sql(arena, table), table->shape->mapped ? "key::bigint" : "NULL");
    return postgres_query(tenant, arena, sql,
                          PARAMS(param_string(binding->sync), param_string(table->shape->name)),
                          error);
}

bool
sweep_end(Postgres *tenant, const Binding *binding, Value counts, bool *complete, GError **error)
{
    g_autoptr(Arena) arena = arena_new();
    /* Neither table has statistics yet, and a nested loop over both would never end. */
    if (!postgres_script(tenant, arena, "SET LOCAL enable_nestloop = off", error)
        || !check_counts(tenant, arena, binding, counts, complete, error))
        return false;
    for (size_t i = binding->shape.count; *complete && i-- > 0;) {
        if (!park_unseen(tenant, arena, binding, &binding->tables[i], error))
            return false;
    }
    return postgres_query(tenant, arena,
                          "DELETE FROM " SEEN_TABLE " WHERE \"entityType\" = ANY ($1)",
                          PARAMS(binding_entities(arena, binding)), error);
}
