/* Finds local IDs for new rows: by adopting the tenant's own rows, or by drawing them. */
#include "sync/tenant/attempt.h"
#include "sync/tenant/statement.h"

#include <inttypes.h>

/* NocoBase's layout, which fits a JavaScript number: seconds since this time, five bits for the
 * worker, and sixteen for a counter. The books keep the last one without its worker. */
#define SNOWFLAKE_EPOCH "1605024000"
#define SNOWFLAKE_WORKER "31"

/* A sequence that is behind the table's own rows is drawn from until it is past them. */
enum { MOST_DRAWS = 24, LARGEST_DRAW = 1 << 18 };

static const char *
draw_sql(Arena *arena, const Attempt *attempt, const BoundTable *table)
{
    const BoundColumn *id = &table->columns[0];
    const char *drawn =
        id->target->next_id
            ? arena_printf(arena,
                           "drawn AS MATERIALIZED (SELECT %s AS id FROM generate_series(1, $1))",
                           id->target->next_id)
            : arena_printf(arena,
                           "last AS (UPDATE " POSITION_TABLE
                           " SET snowflake = $1::int + greatest(snowflake,"
                           "  (extract(epoch FROM now())::bigint - " SNOWFLAKE_EPOCH ") << 16)"
                           "  WHERE sync = %s RETURNING snowflake),"
                           " drawn AS (SELECT ((n >> 16) << 21) | (" SNOWFLAKE_WORKER
                           " << 16) | (n & 65535) AS id"
                           "  FROM last, generate_series(snowflake - $1 + 1, snowflake) n)",
                           sql_literal(arena, attempt->binding->sync));
    const char *unused =
        attempt->careful
            ? arena_printf(arena, " WHERE NOT EXISTS (SELECT FROM %s t WHERE t.%s = drawn.id)",
                           table->catalog.alone, id->name)
            : "";
    return arena_printf(arena, "WITH %s SELECT id FROM drawn%s", drawn, unused);
}

static GPtrArray *
without_local(const Attempt *attempt, const BoundTable *table)
{
    const GPtrArray *changes = attempt->parts[table->index].changes;
    GPtrArray *found = list_new(attempt->arena);
    for (size_t i = 0; i < changes->len; i++) {
        if (!((Change *)changes->pdata[i])->identity->local.data)
            g_ptr_array_add(found, changes->pdata[i]);
    }
    return found;
}

static bool
draw(Attempt *attempt, BoundTable *table, GError **error)
{
    Arena *arena = attempt->arena;
    const GPtrArray *changes = without_local(attempt, table);
    size_t given = 0, spare = 0;
    for (int round = 0; given < changes->len; round++) {
        if (round == MOST_DRAWS)
            return fail(error, ERROR_FAILED, "the default of %s.%s gives only IDs that are taken",
                        table->catalog.name, table->columns[0].name);
        const PGresult *ids =
            postgres_query(attempt->tenant, arena, draw_sql(arena, attempt, table),
                           PARAMS(param_integer(arena, changes->len - given + spare)), error);
        if (!ids)
            return false;
        for (int i = 0; i < PQntuples(ids) && given < changes->len; i++) {
            ((Change *)changes->pdata[given++])->identity->local = result_text(ids, i, 0);
            if (table->columns[0].target->sequence)
                table->floor = MAX(table->floor, result_integer(ids, i, 0));
        }
        spare = MIN(spare * 4 + 1, LARGEST_DRAW);
    }
    return true;
}

bool
local_ids_draw(Attempt *attempt, GError **error)
{
    for (size_t i = 0; i < attempt->binding->shape.count; i++) {
        BoundTable *table = &attempt->binding->tables[i];
        if (table->shape->mapped && !draw(attempt, table, error))
            return false;
    }
    return true;
}

/* A copied key must match too, since the row cannot be given another. */
static const char *
match_condition(Arena *arena, Rows rows)
{
    const BoundTable *table = rows.table;
    GString *sql = sql_buffer(arena, table->shape->mapped ? "" : sql_same_key(arena, table));
    for (size_t i = 0; i < table->config->match.count; i++) {
        int column = shape_find_column(table->shape, table->config->match.items[i]);
        const char *name = table->columns[column].name;
        if (!rows_give(rows, column))
            return "false";
        /* Two rows with no parent have the same one. Two with no e-mail address do not. */
        bool is_optional =
            table->shape->columns[column].parent != NOWHERE && table->config->match.count > 1;
        sql_list(sql, " AND ", "t.%s %s v.c%d", name, is_optional ? "IS NOT DISTINCT FROM" : "=",
                 column);
    }
    return sql->str;
}

/* `taken` holds the local keys that this attempt has adopted so far. */
static bool
adopt(Attempt *attempt, Rows rows, SqlArray *taken, GError **error)
{
    Arena *arena = attempt->arena;
    const BoundTable *table = rows.table;
    Statement statement = { arena };
    const char *given = statement_images(&statement, rows);
    const char *sql = arena_printf(
        arena,
        "SELECT DISTINCT ON (2) v.n, %1$s AS local FROM %2$s JOIN %3$s t ON %4$s"
        "  WHERE NOT EXISTS (SELECT FROM %5$s m WHERE m.local = %1$s) AND NOT %1$s = ANY (%6$s)"
        "  AND NOT EXISTS (SELECT FROM " RETIRED_TABLE " r WHERE r.\"entityType\" = %7$s"
        "    AND r.\"localKey\" = %1$s) ORDER BY 2, 1",
        sql_key_text(arena, table, "t"), given, table->catalog.alone, match_condition(arena, rows),
        identities_sql(arena, table), statement_add(&statement, param_array(taken)),
        sql_literal(arena, table->shape->name));
    const PGresult *found = statement_run(&statement, attempt->tenant, sql, error);
    for (int i = 0; found && i < PQntuples(found); i++) {
        Identity *identity = rows.items[result_integer(found, i, 0)]->identity;
        if (identity->local.data)
            return attempt_refuse(attempt, error, "several rows of %s match it",
                                  table->catalog.name);
        identity->local = result_text(found, i, 1);
        identity->exists = true;
        sql_array_add(taken, identity->local);
    }
    return found != NULL;
}

static bool
can_match(const Change *change)
{
    const BoundTable *table = change->table;
    for (size_t i = 0; i < table->config->match.count; i++) {
        int column = shape_find_column(table->shape, table->config->match.items[i]);
        if (change->parents[column] && !change->values[column].data)
            return false;
    }
    return true;
}

/* A tree that is matched by parent and name is adopted a level at a time. */
static bool
adopt_table(Attempt *attempt, const BoundTable *table, GError **error)
{
    SqlArray *taken = sql_array_new(attempt->arena, OF_TEXT);
    for (size_t before = SIZE_MAX; before != taken->count;) {
        before = taken->count;
        const GPtrArray *changes = without_local(attempt, table);
        GPtrArray *whole = list_new(attempt->arena);
        for (size_t i = 0; i < changes->len; i++) {
            Change *change = changes->pdata[i];
            identities_localise(attempt, change);
            if (!can_match(change))
                continue;
            if (!change->partial)
                g_ptr_array_add(whole, change);
            else if (!adopt(attempt, (Rows){ table, &change, 1 }, taken, error))
                return false;
        }
        if (whole->len > 0 && !adopt(attempt, rows_of(table, whole), taken, error))
            return false;
    }
    return true;
}

bool
adoption_match(Attempt *attempt, GError **error)
{
    for (size_t i = 0; i < attempt->binding->shape.count; i++) {
        const BoundTable *table = &attempt->binding->tables[i];
        if (table->config->match.count > 0 && !adopt_table(attempt, table, error))
            return false;
    }
    return true;
}
