/* A copied key that changes arrives as a create and a delete. Applied so, it would cost the tenant
 * its own columns of that row, and its own rows that refer to it. So where a batch holds both, the
 * row's key is updated first, which leaves the create an update and the delete nothing to do. */
#include "sync/tenant/apply.h"

/* Changes to one table, in pairs by position. */
typedef struct {
    GPtrArray *deletes, *images;
} Renames;

static Renames
renames_new(Arena *arena)
{
    return (Renames){ list_new(arena), list_new(arena) };
}

static Text
previous_key(Arena *arena, const Change *change)
{
    const ShapeTable *shape = change->table->shape;
    Text *cells = arena_array(arena, Text, shape->key_count);
    for (size_t i = 0; i < shape->key_count; i++)
        cells[i] = value_as_text(value_get(change->previous, shape->columns[i].name));
    return key_join(arena, cells, shape->key_count);
}

/* Takes the delete of the row's first key out of `leaving`, as it may have had several in turn. */
static Change *
take_origin(Arena *arena, GHashTable *leaving, const Change *change)
{
    Change *origin = NULL, *earlier = NULL;
    for (Text key; (key = previous_key(arena, change)).data; change = origin = earlier) {
        if (!g_hash_table_steal_extended(leaving, &key, NULL, (void **)&earlier))
            break;
    }
    return origin;
}

static Renames
pair_up(Arena *arena, const BoundTable *table, const GPtrArray *renamed, const GPtrArray *deletes)
{
    Renames renames = renames_new(arena);
    GHashTable *leaving = key_table_new(arena);
    for (size_t i = 0; i < deletes->len; i++) {
        Change *change = deletes->pdata[i];
        if (change->table == table)
            g_hash_table_insert(leaving, &change->key, change);
    }
    for (size_t i = 0; i < renamed->len; i++) {
        Change *image = renamed->pdata[i];
        Change *origin = image->table == table ? take_origin(arena, leaving, image) : NULL;
        if (origin) {
            g_ptr_array_add(renames.deletes, origin);
            g_ptr_array_add(renames.images, image);
        }
    }
    return renames;
}

/* Those whose old key the tenant has, and whose new one is free and refers to rows that it has. */
static Renames
possible(Attempt *attempt, Renames all)
{
    Renames renames = renames_new(attempt->arena);
    for (size_t i = 0; i < all.images->len; i++) {
        Change *origin = all.deletes->pdata[i], *image = all.images->pdata[i];
        bool can = origin->identity->state == ROW_MAPPED && image->identity->state != ROW_MAPPED;
        for (size_t column = 0; column < image->table->shape->key_count; column++)
            can &= !image->parents[column] || image->parents[column]->exists;
        if (!can)
            continue;
        identities_localise(attempt, origin);
        identities_localise(attempt, image);
        g_ptr_array_add(renames.deletes, origin);
        g_ptr_array_add(renames.images, image);
    }
    return renames;
}

/* Runs `start` … `end` around a join of `t` with the old keys, `v`, and the new ones, `w`. */
static const PGresult *
run_on_pairs(Attempt *attempt, Renames renames, const char *start, const char *end, GError **error)
{
    const BoundTable *table = ((Change *)renames.images->pdata[0])->table;
    size_t width = table->shape->key_count;
    Statement statement = { attempt->arena };
    const char *old = statement_rows(&statement, rows_of(table, renames.deletes), width);
    const char *new = statement_rows(&statement, rows_of(table, renames.images), width);
    const char *sql =
        arena_printf(attempt->arena, "%s %s JOIN (SELECT * FROM %s) w USING (n) WHERE %s %s", start,
                     old, new, sql_same_key(attempt->arena, table), end);
    return statement_run(&statement, attempt->tenant, sql, error);
}

/* The map could not find synced children whose keys a cascade has changed. Their own events bring
 * them back. */
static bool
delete_rekeyed(Attempt *attempt, const BoundTable *table, Renames renames, const Referrer *referrer,
               GError **error)
{
    Arena *arena = attempt->arena;
    GString *changes = sql_buffer(arena, "");
    for (size_t i = 0; i < referrer->rekeying->len; i++) {
        const BoundColumn *column = referrer->rekeying->pdata[i];
        sql_list(changes, " OR ", "v.c%1$td::text <> w.c%1$td::text", column - table->columns);
    }
    return changes->len == 0
           || run_on_pairs(attempt, renames,
                           arena_printf(arena, "DELETE FROM %s c USING %s t,",
                                        referrer->child->catalog.alone, table->catalog.alone),
                           arena_printf(arena, "AND (%s) AND %s AND %s", changes->str,
                                        referrer->join, cascade_is_synced(arena, referrer->child)),
                           error);
}

static bool
update_keys(Attempt *attempt, const BoundTable *table, Renames renames, GError **error)
{
    Arena *arena = attempt->arena;
    for (size_t i = 0; i < table->referrers->len; i++) {
        if (!delete_rekeyed(attempt, table, renames, table->referrers->pdata[i], error))
            return false;
    }
    GString *settings = sql_buffer(arena, "");
    for (size_t i = 0; i < table->shape->key_count; i++) {
        if (!table->columns[i].target->always_identity)
            sql_list(settings, ", ", "%s = w.c%zu", table->columns[i].name, i);
    }
    if (settings->len == 0)
        return true;
    /* An identity that is generated always cannot be set, so there the keys must agree already. */
    GString *end = sql_buffer(arena, "");
    for (size_t i = 0; i < table->shape->key_count; i++) {
        if (table->columns[i].target->always_identity)
            g_string_append_printf(end, "AND v.c%1$zu = w.c%1$zu ", i);
    }
    const PGresult *moved = run_on_pairs(
        attempt, renames,
        arena_printf(arena, "UPDATE %s t SET %s FROM", table->catalog.alone, settings->str),
        g_string_append(end, "RETURNING v.n")->str, error);
    GPtrArray *done = attempt->parts[table->index].changes = list_new(arena);
    for (int i = 0; moved && i < PQntuples(moved); i++) {
        g_ptr_array_add(done, renames.deletes->pdata[result_integer(moved, i, 0)]);
        g_ptr_array_add(done, renames.images->pdata[result_integer(moved, i, 0)]);
    }
    return moved && identities_record(attempt, error);
}

/* If the tenant refuses, the creates and deletes are applied as they are. */
static bool
rename_table(Apply *apply, Arena *arena, const BoundTable *table, Renames all, GError **error)
{
    Attempt attempt = { apply->tenant, arena, apply->binding };
    GPtrArray *both = list_new(arena);
    g_ptr_array_extend(both, all.deletes, NULL, NULL);
    g_ptr_array_extend(both, all.images, NULL, NULL);
    if (!postgres_script(apply->tenant, arena, "SAVEPOINT rename; SET CONSTRAINTS ALL IMMEDIATE",
                         error))
        return false;
    bool done = identities_find(&attempt, both, error);
    Renames renames = done ? possible(&attempt, all) : all;
    done = done && (renames.images->len == 0 || update_keys(&attempt, table, renames, error));
    if (!done && !postgres_refused_data(apply->tenant))
        return false;
    g_clear_error(error);
    apply->needs_load |= done && attempt.needs_load;
    return postgres_script(apply->tenant, arena,
                           done ? "RELEASE rename" : "ROLLBACK TO rename; RELEASE rename", error);
}

bool
rename_rows(Apply *apply, const GPtrArray *images, const GPtrArray *deletes, GError **error)
{
    g_autoptr(Arena) arena = arena_new();
    GPtrArray *renamed = list_new(arena);
    for (size_t i = 0; deletes->len > 0 && i < images->len; i++) {
        if (((Change *)images->pdata[i])->previous.kind == VALUE_OBJECT)
            g_ptr_array_add(renamed, images->pdata[i]);
    }
    for (size_t t = 0; renamed->len > 0 && t < apply->binding->shape.count; t++) {
        const BoundTable *table = &apply->binding->tables[t];
        Renames renames = pair_up(arena, table, renamed, deletes);
        if (renames.images->len > 0 && !rename_table(apply, arena, table, renames, error))
            return false;
    }
    return true;
}
