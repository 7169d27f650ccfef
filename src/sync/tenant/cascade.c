/* Synced rows that change because another row does, and not by an event of their own.
 *
 * A foreign key to a natural key, such as a role's code, makes the tenant cascade as the master
 * did. But the tenant sees net changes in another order, so its cascade may end otherwise, and no
 * event need follow to say so. A load then puts it right. */
#include "sync/tenant/attempt.h"

const char *
cascade_is_synced(Arena *arena, const BoundTable *table)
{
    if (!table->shape->mapped)
        return arena_printf(arena, "%s IN (SELECT m.local FROM %s m)",
                            sql_key_text(arena, table, "c"), identities_sql(arena, table));
    return arena_printf(arena,
                        "EXISTS (SELECT FROM " ID_MAP_TABLE " m WHERE m.\"entityType\" = %s"
                        " AND m.\"sourceId\" = c.\"" SOURCE_ID
                        "\"::bigint AND m.\"localId\" = c.%s)",
                        sql_literal(arena, table->shape->name), table->columns[0].name);
}

/* A row that waits to be deleted is updated only to give up all its unique values. */
static const char *
followed_changes(Arena *arena, Rows rows, const Referrer *referrer)
{
    GString *sql = sql_buffer(arena, "");
    for (size_t i = 0; i < referrer->followed->len; i++) {
        size_t column = (const BoundColumn *)referrer->followed->pdata[i] - rows.table->columns;
        if (!rows.items[0]->cells)
            return "true";
        if (rows_give(rows, column))
            sql_list(sql, " OR ", "%s", sql_column_differs(arena, rows.table, column));
    }
    return sql->str;
}

/* Children whose key would change are deleted first, since the map could no longer find them. The
 * master sends each as a delete and a create. */
static bool
prepare_referrer(Attempt *attempt, Rows rows, const Referrer *referrer, GError **error)
{
    Arena *arena = attempt->arena;
    const BoundTable *table = rows.table, *child = referrer->child;
    const char *changes = followed_changes(arena, rows, referrer);
    if (!*changes)
        return true;
    Statement statement = { arena };
    const char *sql =
        arena_printf(arena, "%s FROM %s c%s %s t, %s WHERE %s AND (%s) AND %s AND %s%s",
                     referrer->rekeys ? "DELETE" : "SELECT", child->catalog.alone,
                     referrer->rekeys ? " USING" : ",", table->catalog.alone,
                     statement_rows(&statement, rows, table->shape->column_count),
                     sql_same_key(arena, table), changes, referrer->join,
                     cascade_is_synced(arena, child), referrer->rekeys ? "" : " LIMIT 1");
    PGresult *reached = statement_run(&statement, attempt->tenant, sql, error);
    bool are_yet_to_load =
        attempt->loading && !attempt->careful && child->shape->group != table->shape->group;
    attempt->needs_load |= reached && result_changed(reached) > 0 && !are_yet_to_load;
    return reached != NULL;
}

bool
cascade_prepare(Attempt *attempt, Rows rows, GError **error)
{
    for (size_t i = 0; i < rows.table->referrers->len; i++) {
        if (!prepare_referrer(attempt, rows, rows.table->referrers->pdata[i], error))
            return false;
    }
    return true;
}

/* The deletes of the rows that have these changes' former local keys. */
static GPtrArray *
former_rows(Attempt *attempt, const GPtrArray *changes)
{
    Arena *arena = attempt->arena;
    GPtrArray *found = list_new(arena);
    for (size_t i = 0; i < changes->len; i++) {
        const Change *change = changes->pdata[i];
        Identity *identity = change->identity;
        size_t width = change->table->shape->key_count;
        if (identity->state != ROW_MAPPED
            || text_equal(key_join(arena, change->values, width), identity->local))
            continue;
        identity->exists = false;
        identity->is_rekeyed = true;
        Change *former = arena_array(arena, Change, 1);
        *former = (Change){ change->table, .identity = identity };
        identities_localise(attempt, former);
        g_ptr_array_add(found, former);
    }
    return found;
}

bool
cascade_rekey(Attempt *attempt, GError **error)
{
    Arena *arena = attempt->arena;
    for (size_t t = attempt->binding->shape.count; t-- > 0;) {
        const BoundTable *table = &attempt->binding->tables[t];
        if (table->shape->mapped)
            continue;
        Rows rows = rows_of(table, former_rows(attempt, attempt->parts[t].changes));
        if (rows.count == 0)
            continue;
        Statement statement = { arena };
        const char *sql = arena_printf(
            arena, "DELETE FROM %s t USING %s WHERE %s", table->catalog.alone,
            statement_rows(&statement, rows, table->shape->key_count), sql_same_key(arena, table));
        if (!statement_run(&statement, attempt->tenant, sql, error))
            return false;
        attempt->needs_load |= table->retires && !attempt->loading;
    }
    return true;
}
