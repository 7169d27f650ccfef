/* When two rows swap a unique value, neither can be written first. So each first gives up its
 * value: for the one that it held in between on the master or, where that is not known, for NULL or
 * a made-up one. Nobody sees these, as they are kept only if the final values follow. */
#include "sync/tenant/apply.h"
#include "sync/tenant/statement.h"

enum { MOST_ROUNDS = 5 };

static const char *
made_up_value(Arena *arena, const BoundColumn *column)
{
    const CatalogColumn *target = column->target;
    if (!target->not_null)
        return "NULL";
    if (g_str_equal(target->bare_type, "uuid"))
        return "gen_random_uuid()";
    if (target->category == 'N' && !column->constrained)
        return arena_printf(arena, "-1 - t.%s", column->name);
    /* With the old value's ending, to pass a check on its form. The cast cuts it to length. */
    if (target->category == 'S' && !column->constrained)
        return arena_printf(arena, "(left(md5(random()::text), 12) || t.%s)::%s", column->name,
                            target->type);
    return NULL;
}

static const char *
stand_in(Statement *statement, const Change *change, size_t index, bool as_on_master)
{
    const BoundColumn *column = &change->table->columns[index];
    Value passing = value_get(change->passing, change->table->shape->columns[index].name);
    if (!as_on_master)
        return made_up_value(statement->arena, column);
    if (passing.kind == VALUE_MISSING)
        return NULL;
    return arena_printf(statement->arena, "%s::text::%s",
                        statement_add(statement, (Param){ value_as_text(passing) }),
                        column->target->bare_type);
}

/* Does nothing if the tenant refuses the stand-ins. */
static bool
vacate_with(Apply *apply, Arena *arena, Change *change, bool as_on_master, GError **error)
{
    const BoundTable *table = change->table;
    Rows row = { table, &change, 1 };
    Statement statement = { arena };
    GString *settings = sql_buffer(arena, "");
    for (size_t i = table->shape->key_count; i < table->shape->column_count; i++) {
        const BoundColumn *column = &table->columns[i];
        bool is_unique =
            column->target && column->target->unique && (!change->cells || rows_give(row, i));
        const char *value = is_unique ? stand_in(&statement, change, i, as_on_master) : NULL;
        if (value)
            sql_list(settings, ", ", "%1$s = CASE WHEN %2$s THEN %3$s ELSE t.%1$s END",
                     column->name,
                     change->cells && !as_on_master ? sql_column_differs(arena, table, i) : "true",
                     value);
    }
    if (settings->len == 0)
        return true;
    const char *sql = arena_printf(
        arena, "UPDATE %s t SET %s FROM %s WHERE %s", table->catalog.alone, settings->str,
        statement_rows(&statement, row, table->shape->column_count), sql_same_key(arena, table));
    if (!postgres_script(apply->tenant, arena, "SAVEPOINT vacate", error))
        return false;
    Attempt attempt = { apply->tenant, arena, apply->binding };
    bool done = cascade_prepare(&attempt, row, error)
                && statement_run(&statement, apply->tenant, sql, error);
    apply->needs_load |= done && attempt.needs_load;
    if (!done && !postgres_refused_data(apply->tenant))
        return false;
    g_clear_error(error);
    return postgres_script(apply->tenant, arena,
                           done ? "RELEASE vacate" : "ROLLBACK TO vacate; RELEASE vacate", error);
}

/* The references among the values that a row held in between are the master's keys too. */
static bool
localise_passing(Apply *apply, Arena *arena, Change *change, GError **error)
{
    const ShapeTable *shape = change->table->shape;
    Text *cells = arena_array(arena, Text, shape->column_count);
    for (size_t i = 0; i < shape->column_count; i++)
        cells[i] = value_as_text(value_get(change->passing, shape->columns[i].name));
    Change between = { change->table, change->key, cells };
    Attempt attempt = { apply->tenant, arena, apply->binding };
    if (!identities_find(&attempt, &(GPtrArray){ (void *[]){ &between }, 1 }, error))
        return false;
    for (size_t i = 0; i < shape->column_count; i++) {
        if (between.parents[i])
            change->passing = value_with(arena, change->passing, text_of(shape->columns[i].name),
                                         value_text(between.parents[i]->local));
    }
    return true;
}

static bool
vacate(Apply *apply, const GPtrArray *changes, bool as_on_master, GError **error)
{
    g_autoptr(Arena) arena = arena_new();
    Attempt attempt = { apply->tenant, arena, apply->binding };
    if (!identities_find(&attempt, changes, error))
        return false;
    for (size_t i = 0; i < changes->len; i++) {
        g_autoptr(Arena) scratch = arena_new();
        Change *change = changes->pdata[i];
        if (change->identity->state != ROW_MAPPED)
            continue;
        identities_localise(&attempt, change);
        Change copy = *change;
        if ((as_on_master && change->cells && change->passing.kind == VALUE_OBJECT
             && !localise_passing(apply, scratch, &copy, error))
            || !vacate_with(apply, scratch, &copy, as_on_master, error))
            return false;
    }
    return true;
}

/* Keeps the result only if every row that gave up a value got its new one. Those that did not are
 * taken out of `tangled` for the next round. */
static bool
try_round(Apply *apply, GPtrArray *tangled, const GPtrArray *leaving, bool as_on_master, bool *kept,
          GError **error)
{
    Arena *arena = apply->arena;
    bool needed_load = apply->needs_load;
    if (!postgres_script(apply->tenant, arena, "SAVEPOINT untangle", error)
        || !vacate(apply, leaving, false, error) || !vacate(apply, tangled, as_on_master, error)
        || !apply_sift(apply, tangled, error))
        return false;
    /* Stand-ins from the master free a cycle at one point, and the rest follows row by row. */
    for (size_t before = SIZE_MAX, passes = 0; as_on_master && passes < MOST_ROUNDS; passes++) {
        const GPtrArray *refused = changes_with(arena, tangled, VERDICT_REFUSED);
        if (refused->len == before)
            break;
        before = refused->len;
        if (!apply_sift(apply, refused, error))
            return false;
    }
    const GPtrArray *applied = changes_with(arena, tangled, VERDICT_APPLIED);
    *kept = applied->len > 0;
    for (size_t i = 0; i < tangled->len; i++) {
        const Change *change = tangled->pdata[i];
        *kept &= change->verdict == VERDICT_APPLIED || !change->local.data;
    }
    if (*kept)
        return postgres_script(apply->tenant, arena, "RELEASE untangle", error);
    apply->needs_load = needed_load;
    g_ptr_array_set_size(tangled, 0);
    for (size_t i = 0; i < applied->len; i++) {
        Change *change = applied->pdata[i];
        change->verdict =
            change->collides || !change->awaited_key.data ? VERDICT_REFUSED : VERDICT_WAITING;
        g_ptr_array_add(tangled, change);
    }
    return postgres_script(apply->tenant, arena, "ROLLBACK TO untangle; RELEASE untangle", error);
}

/* With the waiting rows of their tables, as one may hold the value that its new parent needs. */
static GPtrArray *
colliding(const Apply *apply, const GPtrArray *images)
{
    GPtrArray *found = list_new(apply->arena);
    bool *tables = arena_array(apply->arena, bool, apply->binding->shape.count);
    for (size_t i = 0; i < images->len; i++) {
        const Change *change = images->pdata[i];
        if (change->verdict == VERDICT_REFUSED && change->collides) {
            g_ptr_array_add(found, images->pdata[i]);
            tables[change->table->index] = true;
        }
    }
    for (size_t i = 0; i < images->len; i++) {
        const Change *change = images->pdata[i];
        if (change->verdict == VERDICT_WAITING && tables[change->table->index])
            g_ptr_array_add(found, images->pdata[i]);
    }
    return found;
}

static bool
is_worth_trying(const GPtrArray *tangled, const GPtrArray *leaving, bool as_on_master)
{
    size_t holders = as_on_master ? 0 : leaving->len;
    for (size_t i = 0; i < tangled->len; i++) {
        const Change *change = tangled->pdata[i];
        holders += change->local.data && (!as_on_master || change->passing.kind == VALUE_OBJECT);
    }
    return holders > 0 && tangled->len > 0 && tangled->len + leaving->len > 1;
}

bool
untangle(Apply *apply, const GPtrArray *images, const GPtrArray *deletes, GError **error)
{
    GPtrArray *leaving = changes_with(apply->arena, deletes, VERDICT_WAITING);
    for (int as_on_master = true; as_on_master >= 0; as_on_master--) {
        GPtrArray *tangled = colliding(apply, images);
        bool kept = false;
        for (int round = 0;
             !kept && round < MOST_ROUNDS && is_worth_trying(tangled, leaving, as_on_master);
             round++) {
            if (!try_round(apply, tangled, leaving, as_on_master, &kept, error))
                return false;
        }
    }
    return true;
}
