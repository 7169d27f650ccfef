/* The maps from the master's keys to the tenant's. Every synced row is in one, whether its key is
 * replaced or copied, and that is how it is told from the tenant's own rows. */
#include "sync/tenant/attempt.h"
#include "sync/tenant/id_cache.h"

typedef struct Dependant {
    Change *change;
    struct Dependant *next;
} Dependant;

typedef struct {
    const char *table, *key, *local, *type;
} Map;

static const Map *
map_of(const BoundTable *table)
{
    static const Map ids = { ID_MAP_TABLE, "\"sourceId\"", "\"localId\"", "bigint" };
    static const Map keys = { KEY_MAP_TABLE, "\"sourceKey\"", "\"localKey\"", "text" };
    return table->shape->mapped ? &ids : &keys;
}

const char *
identities_sql(Arena *arena, const BoundTable *table)
{
    const Map *map = map_of(table);
    return arena_printf(arena,
                        "(SELECT %s::text COLLATE \"C\" AS key, %s::text AS local FROM %s"
                        " WHERE \"entityType\" = %s)",
                        map->key, map->local, map->table, sql_literal(arena, table->shape->name));
}

static Identity *
identity_of(Attempt *attempt, size_t table, Text key, SqlArray **wanted)
{
    GHashTable *identities = attempt->parts[table].identities;
    Identity *identity = g_hash_table_lookup(identities, &key);
    if (!identity) {
        identity = arena_array(attempt->arena, Identity, 1);
        identity->key = key;
        g_hash_table_insert(identities, &identity->key, identity);
        if (!id_cache_find(attempt->binding->ids, attempt->arena, &attempt->binding->tables[table],
                           key, &identity->local))
            sql_array_add(wanted[table], key);
        identity->exists = identity->local.data != NULL;
        identity->state = identity->exists ? ROW_MAPPED : ROW_UNKNOWN;
    }
    return identity;
}

static void
enrol(Attempt *attempt, Change *change, SqlArray **wanted)
{
    const BoundTable *table = change->table;
    g_ptr_array_add(attempt->parts[table->index].changes, change);
    change->verdict = VERDICT_OPEN;
    change->identity = identity_of(attempt, table->index, change->key, wanted);
    change->identity->change = change;
    change->values = NULL;
    change->parents = arena_array(attempt->arena, Identity *, table->shape->column_count);
    for (size_t i = 0; change->cells && i < table->shape->column_count; i++) {
        int parent = table->shape->columns[i].parent;
        Text cell = change->cells[i];
        if (parent != NOWHERE && table->columns[i].target && cell.data && cell_is_given(cell))
            change->parents[i] = identity_of(attempt, parent, cell, wanted);
    }
}

static bool
look_up_retired(Attempt *attempt, const BoundTable *table, GError **error)
{
    GHashTable *identities = attempt->parts[table->index].identities;
    SqlArray *keys = sql_array_new(attempt->arena, OF_TEXT);
    GHashTableIter each;
    g_hash_table_iter_init(&each, identities);
    for (Identity *identity; g_hash_table_iter_next(&each, NULL, (void **)&identity);) {
        if (identity->state == ROW_UNKNOWN)
            sql_array_add(keys, identity->key);
    }
    if (keys->count == 0)
        return true;
    const PGresult *rows =
        postgres_query(attempt->tenant, attempt->arena,
                       "SELECT \"sourceKey\", \"localKey\", \"reloadOnReturn\" FROM " RETIRED_TABLE
                       " WHERE \"entityType\" = $1 AND \"sourceKey\" = ANY ($2)",
                       PARAMS(param_string(table->shape->name), param_array(keys)), error);
    for (int i = 0; rows && i < PQntuples(rows); i++) {
        Text key = result_text(rows, i, 0);
        Identity *identity = g_hash_table_lookup(identities, &key);
        identity->state = ROW_RETIRED;
        identity->local = result_text(rows, i, 1);
        identity->reload_on_return = result_bool(rows, i, 2);
        identity->exists = table->config->on_delete && identity->local.data;
    }
    return rows != NULL;
}

static bool
look_up(Attempt *attempt, const BoundTable *table, SqlArray *keys, GError **error)
{
    const Map *map = map_of(table);
    const char *sql = arena_printf(
        attempt->arena,
        "SELECT %1$s, %2$s FROM %3$s WHERE \"entityType\" = $1 AND %1$s = ANY ($2::%4$s[])",
        map->key, map->local, map->table, map->type);
    const PGresult *rows =
        postgres_query(attempt->tenant, attempt->arena, sql,
                       PARAMS(param_string(table->shape->name), param_array(keys)), error);
    for (int i = 0; rows && i < PQntuples(rows); i++) {
        Text key = result_text(rows, i, 0);
        Identity *identity = g_hash_table_lookup(attempt->parts[table->index].identities, &key);
        if (identity) {
            identity->state = ROW_MAPPED;
            identity->local = result_text(rows, i, 1);
            identity->exists = true;
        }
    }
    return rows != NULL;
}

/* Where there is no foreign key, many schemas write 0 or -1 for "no parent". Should a row with that
 * key arrive after all, a load follows. */
static bool
may_mean_none(const BoundTable *table, Text key)
{
    return table->shape->mapped && (text_equal(key, TEXT("0")) || text_equal(key, TEXT("-1")));
}

static void
drop_blank_references(const Binding *binding, Change *change)
{
    for (size_t i = 0; i < change->table->shape->column_count; i++) {
        const Identity *parent = change->parents[i];
        if (parent && parent->state == ROW_UNKNOWN && !parent->change
            && !change->table->columns[i].constrained
            && may_mean_none(&binding->tables[change->table->shape->columns[i].parent],
                             parent->key))
            change->parents[i] = NULL;
    }
}

bool
identities_find(Attempt *attempt, const GPtrArray *changes, GError **error)
{
    size_t count = attempt->binding->shape.count;
    SqlArray **wanted = arena_array(attempt->arena, SqlArray *, count);
    attempt->parts = arena_array(attempt->arena, Part, count);
    for (size_t i = 0; i < count; i++) {
        attempt->parts[i] = (Part){ key_table_new(attempt->arena), list_new(attempt->arena) };
        wanted[i] = sql_array_new(attempt->arena, OF_TEXT);
    }
    for (size_t i = 0; i < changes->len; i++)
        enrol(attempt, changes->pdata[i], wanted);
    for (size_t i = 0; i < count; i++) {
        const BoundTable *table = &attempt->binding->tables[i];
        if ((wanted[i]->count > 0 && !look_up(attempt, table, wanted[i], error))
            || (table->retires && !look_up_retired(attempt, table, error)))
            return false;
    }
    for (size_t i = 0; i < changes->len; i++)
        drop_blank_references(attempt->binding, changes->pdata[i]);
    return true;
}

/* A row that the master leaves pointing at a deleted one goes on being updated, where the tenant
 * has no foreign key to object. */
static bool
can_refer(const Change *change, size_t column)
{
    const Identity *parent = change->parents[column];
    return parent->exists
           || (parent->local.data && change->identity->exists
               && !change->table->columns[column].constrained);
}

static void
hold(Change *change, const BoundTable *table, Text key, GPtrArray *held)
{
    if (change->verdict == VERDICT_WAITING)
        return;
    change->verdict = VERDICT_WAITING;
    change->awaited_table = table;
    change->awaited_key = key;
    g_ptr_array_add(held, change);
}

static void
check_parents(Attempt *attempt, Change *change, GPtrArray *held)
{
    const ShapeTable *shape = change->table->shape;
    for (size_t i = 0; i < shape->column_count; i++) {
        Identity *parent = change->parents[i];
        if (!parent || can_refer(change, i))
            continue;
        if (!parent->change) {
            hold(change, &attempt->binding->tables[shape->columns[i].parent], parent->key, held);
            return;
        }
        Dependant *dependant = arena_alloc(attempt->arena, sizeof(Dependant));
        *dependant = (Dependant){ change, parent->dependants };
        parent->dependants = dependant;
    }
}

void
identities_hold_orphans(Attempt *attempt)
{
    size_t count = attempt->binding->shape.count;
    GPtrArray *held = list_new(attempt->arena);
    for (const Part *part = attempt->parts; part < attempt->parts + count; part++) {
        for (size_t i = 0; i < part->changes->len; i++)
            check_parents(attempt, part->changes->pdata[i], held);
    }
    for (size_t i = 0; i < held->len; i++) {
        const Change *parent = held->pdata[i];
        for (const Dependant *child = parent->identity->dependants; child; child = child->next)
            hold(child->change, parent->table, parent->key, held);
    }
    for (const Part *part = attempt->parts; held->len > 0 && part < attempt->parts + count;
         part++) {
        size_t kept = 0;
        for (size_t i = 0; i < part->changes->len; i++) {
            if (((Change *)part->changes->pdata[i])->verdict != VERDICT_WAITING)
                part->changes->pdata[kept++] = part->changes->pdata[i];
        }
        g_ptr_array_set_size(part->changes, (int)kept);
    }
}

/* A copied key that is itself a reference has its parent's local key. */
static Text
local_key(const Identity *identity, size_t steps)
{
    const Change *change = identity->change;
    if (!change || !change->cells || change->table->shape->mapped)
        return identity->local;
    Text key =
        change->parents[0] && steps > 0 ? local_key(change->parents[0], steps - 1) : identity->key;
    return key.data ? key : identity->local;
}

void
identities_localise(Attempt *attempt, Change *change)
{
    const ShapeTable *shape = change->table->shape;
    Identity *identity = change->identity;
    change->values = arena_array(attempt->arena, Text, shape->column_count);
    if (!change->cells) {
        key_split(attempt->arena, identity->local, change->values, shape->key_count);
        return;
    }
    for (size_t i = 0; i < shape->column_count; i++)
        change->values[i] = change->parents[i]
                                ? local_key(change->parents[i], attempt->binding->shape.count)
                                : change->cells[i];
    if (shape->mapped)
        change->values[0] = identity->local;
}

typedef struct {
    SqlArray *keys, *locals, *reloads;
} Mappings;

static Mappings
mappings_new(Arena *arena)
{
    return (Mappings){ sql_array_new(arena, OF_TEXT), sql_array_new(arena, OF_TEXT),
                       sql_array_new(arena, OF_TEXT) };
}

static bool
record_arrivals(Attempt *attempt, const BoundTable *table, Mappings added, bool returned,
                bool rekeyed, GError **error)
{
    const Map *map = map_of(table);
    const char *sql = arena_printf(
        attempt->arena, "%1$s INSERT INTO %2$s SELECT $1, unnest($2)::%3$s, unnest($3)::%3$s %4$s",
        returned ? "WITH back AS (DELETE FROM " RETIRED_TABLE
                   " WHERE \"entityType\" = $1 AND \"sourceKey\" = ANY ($2))"
                 : "",
        map->table, map->type,
        rekeyed ? "ON CONFLICT (\"sourceKey\", \"entityType\")"
                  " DO UPDATE SET \"localKey\" = excluded.\"localKey\""
                : "");
    return postgres_query(attempt->tenant, attempt->arena, sql,
                          PARAMS(param_string(table->shape->name), param_array(added.keys),
                                 param_array(added.locals)),
                          error);
}

static bool
record_departures(Attempt *attempt, const BoundTable *table, Mappings gone, GError **error)
{
    const Map *map = map_of(table);
    const char *sql =
        arena_printf(attempt->arena,
                     "WITH retired AS (INSERT INTO " RETIRED_TABLE
                     "  SELECT $1::text, unnest($2), unnest($3), unnest($4)::bool WHERE %s)"
                     " DELETE FROM %s WHERE \"entityType\" = $1 AND %s = ANY ($2::%s[])",
                     table->retires ? "true" : "false", map->table, map->key, map->type);
    return postgres_query(attempt->tenant, attempt->arena, sql,
                          PARAMS(param_string(table->shape->name), param_array(gone.keys),
                                 param_array(gone.locals), param_array(gone.reloads)),
                          error);
}

static void
note_departure(Mappings *gone, const Change *change)
{
    /* What a load finds missing may have been lost in a restore of the master, which will then
     * give its number to some other row. That one must not inherit the local ID. */
    bool is_lost = value_is_absent(change->event) && !change->table->config->on_delete;
    sql_array_add(gone->keys, change->key);
    sql_array_add(gone->locals, is_lost ? (Text){ 0 } : change->identity->local);
    sql_array_add(gone->reloads, is_lost ? TEXT("t") : TEXT("f"));
}

static bool
record_part(Attempt *attempt, const BoundTable *table, GError **error)
{
    const GPtrArray *changes = attempt->parts[table->index].changes;
    Mappings added = mappings_new(attempt->arena), gone = mappings_new(attempt->arena);
    bool returned = false, rekeyed = false;
    for (size_t i = 0; i < changes->len; i++) {
        const Change *change = changes->pdata[i];
        if (!change->cells) {
            note_departure(&gone, change);
            id_cache_set(attempt->binding->ids, table, change->key, (Text){ 0 });
            attempt->needs_load |= change->cascades && !change->external;
        } else if (change->identity->state != ROW_MAPPED || change->identity->is_rekeyed) {
            id_cache_set(attempt->binding->ids, table, change->key, change->values[0]);
            sql_array_add(added.keys, change->key);
            sql_array_add(added.locals,
                          key_join(attempt->arena, change->values, table->shape->key_count));
            returned |= change->identity->state == ROW_RETIRED;
            rekeyed |= change->identity->is_rekeyed;
            attempt->needs_load |= !attempt->loading
                                   && (change->identity->reload_on_return
                                       || (may_mean_none(table, change->key) && !change->external));
        }
    }
    return (added.keys->count == 0
            || record_arrivals(attempt, table, added, returned, rekeyed, error))
           && (gone.keys->count == 0 || record_departures(attempt, table, gone, error));
}

bool
identities_record(Attempt *attempt, GError **error)
{
    for (size_t i = 0; i < attempt->binding->shape.count; i++) {
        if (attempt->parts[i].changes->len > 0
            && !record_part(attempt, &attempt->binding->tables[i], error))
            return false;
    }
    return true;
}

static const char *
unreferenced(Arena *arena, const Binding *binding, const BoundTable *parent)
{
    GString *conditions = sql_buffer(arena, "");
    for (size_t t = 0; t < binding->shape.count; t++) {
        const BoundTable *child = &binding->tables[t];
        for (size_t i = 0; i < child->shape->column_count; i++) {
            const BoundColumn *column = &child->columns[i];
            if (child->shape->columns[i].parent == (int)parent->index && column->target
                && !column->constrained)
                g_string_append_printf(
                    conditions, " AND NOT EXISTS (SELECT FROM %s WHERE %s::text = r.\"localKey\")",
                    child->catalog.alone, column->name);
        }
    }
    return conditions->str;
}

bool
identities_prune(Postgres *tenant, const Binding *binding, Micros age, GError **error)
{
    g_autoptr(Arena) arena = arena_new();
    const PGresult *stale = postgres_query(tenant, arena,
                                           "SELECT DISTINCT \"entityType\" FROM " RETIRED_TABLE
                                           " WHERE at < now() - $1::float8 * interval '1 us'",
                                           PARAMS(param_integer(arena, age)), error);
    for (int i = 0; stale && i < PQntuples(stale); i++) {
        int index = shape_find_table(&binding->shape, result_string(stale, i, 0));
        if (index == NOWHERE || binding->tables[index].config->on_delete)
            continue;
        const char *sql = arena_printf(arena,
                                       "DELETE FROM " RETIRED_TABLE " r WHERE \"entityType\" = $1"
                                       " AND at < now() - $2::float8 * interval '1 us'%s",
                                       unreferenced(arena, binding, &binding->tables[index]));
        if (!postgres_query(
                tenant, arena, sql,
                PARAMS(param_string(result_string(stale, i, 0)), param_integer(arena, age)), error))
            return false;
    }
    return stale != NULL;
}
