/* A delete may arrive before the change that moves a child out from under the row: in an earlier
 * batch, or because that change is parked. */
#include "sync/tenant/apply.h"
#include "sync/tenant/parked.h"
#include "sync/tenant/statement.h"

static Rows
open_rows(const Attempt *attempt, const BoundTable *table)
{
    return rows_of(
        table, changes_with(attempt->arena, attempt->parts[table->index].changes, VERDICT_OPEN));
}

/* Once the tenant has a whole window, a child that is not parked has no change coming, and the
 * tenant's own foreign key decides what becomes of it. If the master still has that child, a load
 * follows, which writes it again or has it wait for its parent. */
static bool
check_referrer(Apply *apply, Attempt *attempt, const BoundTable *table, const Referrer *referrer,
               GPtrArray *held, GError **error)
{
    Arena *arena = attempt->arena;
    const BoundTable *child = referrer->child;
    Rows rows = open_rows(attempt, table), leaving = open_rows(attempt, child);
    if (rows.count == 0)
        return true;
    SqlArray *leaving_keys = sql_array_new(arena, OF_TEXT);
    for (size_t i = 0; i < leaving.count; i++)
        sql_array_add(leaving_keys, leaving.items[i]->local);
    Statement statement = { arena };
    const char *given = statement_rows(&statement, rows, table->shape->key_count);
    const char *key = sql_key_text(arena, child, "c");
    const char *is_parked =
        arena_printf(arena,
                     "EXISTS (SELECT FROM " PARKED_TABLE " p WHERE p.\"localKey\" = %s"
                     " AND p.\"entityType\" = %s)",
                     key, sql_literal(arena, child->shape->name));
    const char *children =
        arena_printf(arena, "%s JOIN %s t ON %s JOIN %s c ON %s WHERE NOT (%s) = ANY (%s)", given,
                     table->catalog.alone, sql_same_key(arena, table), child->catalog.alone,
                     referrer->join, key, statement_add(&statement, param_array(leaving_keys)));
    const char *sql = arena_printf(arena, "SELECT v.n, bool_or(%s) FROM %s GROUP BY 1",
                                   apply->stage != STAGE_SETTLED ? "true"
                                   : apply->has_parked           ? is_parked
                                                                 : "false",
                                   children);
    const PGresult *found = statement_run(&statement, apply->tenant, sql, error);
    bool leaves_children = false;
    for (int i = 0; found && i < PQntuples(found); i++) {
        Change *change = rows.items[result_integer(found, i, 0)];
        leaves_children |= !result_bool(found, i, 1);
        if (result_bool(found, i, 1)) {
            change->verdict = VERDICT_WAITING;
            change->awaited_table = child;
            g_ptr_array_add(held, change);
        }
    }
    if (!leaves_children)
        return found != NULL;
    sql = arena_printf(arena, "SELECT DISTINCT v.n FROM %s AND %s", children,
                       cascade_is_synced(arena, child));
    found = statement_run(&statement, apply->tenant, sql, error);
    for (int i = 0; found && i < PQntuples(found); i++)
        rows.items[result_integer(found, i, 0)]->cascades = true;
    return found != NULL;
}

static bool
check_all(Apply *apply, Attempt *attempt, GPtrArray *held, GError **error)
{
    for (size_t t = apply->binding->shape.count; t-- > 0;) {
        const BoundTable *table = &apply->binding->tables[t];
        for (size_t i = 0; !table->config->on_delete && i < table->referrers->len; i++) {
            if (!check_referrer(apply, attempt, table, table->referrers->pdata[i], held, error))
                return false;
        }
    }
    return true;
}

bool
guard_deletes(Apply *apply, const GPtrArray *deletes, GError **error)
{
    g_autoptr(Arena) arena = arena_new();
    Attempt attempt = { apply->tenant, arena, apply->binding };
    if (!identities_find(&attempt, deletes, error))
        return false;
    for (size_t i = 0; i < deletes->len; i++) {
        Change *change = deletes->pdata[i];
        change->cascades = false;
        change->awaited_key = (Text){ 0 };
        if (change->identity->state != ROW_MAPPED) {
            change->verdict = VERDICT_APPLIED;
            continue;
        }
        change->local = text_copy(apply->arena, change->identity->local);
        identities_localise(&attempt, change);
    }
    /* A delete that waits is parked, and so holds up its own parent's in the next round. */
    for (GPtrArray *held = NULL; !held || held->len > 0;) {
        held = list_new(arena);
        if (!check_all(apply, &attempt, held, error) || !parked_store(apply, held, error))
            return false;
    }
    return true;
}
