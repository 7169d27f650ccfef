#include "sync/tenant/parked.h"

#include "data/json.h"

enum { MOST_TRIES = 3 };

#define PAGE_ROWS "10000"
#define PAGE_BYTES "8000000"
/* A row that is released gets a time before this one, which a timer never gives. */
#define RELEASED_BEFORE "'2000-01-01'"
#define IS_PARKED "status <> 'done'"
#define CHANGE_COLUMNS "\"entityType\", \"sourceKey\", event, external, status, tries, \"eventId\""
#define HAS_KEY_AMONG                                                                              \
    "(\"sourceKey\", \"entityType\") IN (SELECT unnest($2) COLLATE \"C\", unnest($1) COLLATE \"C\")"

enum { ENTITY, KEY, EVENT, EXTERNAL, STATUS, TRIES, EVENT_ID };

typedef struct {
    SqlArray *entities, *keys;
} RowKeys;

static RowKeys
row_keys_new(Arena *arena)
{
    return (RowKeys){ sql_array_new(arena, OF_TEXT), sql_array_new(arena, OF_TEXT) };
}

static void
row_keys_add(RowKeys keys, const BoundTable *table, Text key)
{
    sql_array_add(keys.entities, text_of(table->shape->name));
    sql_array_add(keys.keys, key);
}

static PGresult *
query_keys(const Apply *apply, Arena *arena, const char *sql, RowKeys keys, GError **error)
{
    return postgres_query(apply->tenant, arena, sql,
                          PARAMS(param_array(keys.entities), param_array(keys.keys)), error);
}

static bool
unpark(Apply *apply, Arena *arena, const GPtrArray *changes, GError **error)
{
    RowKeys keys = row_keys_new(arena);
    for (size_t i = 0; i < changes->len; i++)
        row_keys_add(keys, ((Change *)changes->pdata[i])->table,
                     ((Change *)changes->pdata[i])->key);
    const PGresult *gone =
        query_keys(apply, arena,
                   "WITH marked AS (UPDATE " PARKED_TABLE
                   " SET status = 'done', error_msg = NULL, event = NULL,"
                   "  \"localKey\" = NULL, \"waitsFor\" = NULL, due = NULL, at = now()"
                   "  WHERE " IS_PARKED " AND external AND " HAS_KEY_AMONG " RETURNING 1),"
                   " gone AS (DELETE FROM " PARKED_TABLE "  WHERE " IS_PARKED
                   " AND NOT external AND " HAS_KEY_AMONG " RETURNING 1)"
                   " SELECT EXISTS (TABLE marked) OR EXISTS (TABLE gone)",
                   keys, error);
    apply->parked_changed |= gone && result_bool(gone, 0, 0);
    return gone != NULL;
}

typedef struct {
    const char *status, *reason, *awaits;
    int tries, delay; /* seconds; NOWHERE for no next try */
} Fate;

/* In the middle of a window or a load, the rest of it may yet clear the way. So that try does not
 * count, and the next comes when the tenant is settled. */
static Fate
fate_of(const Apply *apply, Arena *arena, const Change *change)
{
    enum { AN_HOUR = 3600, A_MINUTE = 60 };
    bool counts = apply->stage == STAGE_SETTLED;
    int tries = (change->earlier == change->verdict ? change->tries : 0) + counts;
    int delay = !counts ? 0 : tries <= MOST_TRIES ? 1 << (tries - 1) : AN_HOUR;
    if (change->verdict == VERDICT_APPLIED)
        return (Fate){ "done", .delay = NOWHERE };
    if (change->verdict == VERDICT_REFUSED)
        return tries < MOST_TRIES ? (Fate){ "retrying", change->reason, NULL, tries, delay }
                                  : (Fate){ "dead", change->reason, NULL, tries, A_MINUTE };
    if (!change->cells)
        return (Fate){ "waiting",
                       arena_printf(arena, "waits for changes to the rows of %s that refer to it",
                                    change->awaited_table->shape->name),
                       NULL, tries, delay };
    const char *parent = row_name(arena, change->awaited_table, change->awaited_key);
    return (Fate){ "waiting",
                   arena_printf(arena,
                                "waits for %s, which is parked, has not arrived, or is out of this "
                                "tenant's scope",
                                parent),
                   parent, tries, delay };
}

enum { PARKED_WIDTH = 13 };

static void
add_row(const Apply *apply, Arena *arena, const Change *change, SqlArray **columns)
{
    Fate fate = fate_of(apply, arena, change);
    bool is_done = change->verdict == VERDICT_APPLIED;
    const char *action = value_as_text(value_get(change->event, "action")).data;
    Text row[PARKED_WIDTH] = {
        text_of(change->event_id),
        text_of(change->table->shape->name),
        change->table->shape->mapped ? change->key : (Text){ 0 },
        change->key,
        is_done ? (Text){ 0 } : change->local,
        text_of(action ? action : "delete"),
        text_of(fate.status),
        text_of(fate.reason),
        is_done || value_is_absent(change->event) ? (Text){ 0 } : json_text(arena, change->event),
        change->external ? TEXT("t") : TEXT("f"),
        text_of(fate.awaits),
        value_as_text(value_integer(arena, fate.tries)),
        fate.delay == NOWHERE ? (Text){ 0 } : value_as_text(value_integer(arena, fate.delay)),
    };
    for (size_t i = 0; i < PARKED_WIDTH; i++)
        sql_array_add(columns[i], row[i]);
}

static const char insert_sql[] =
    "INSERT INTO " PARKED_TABLE " (\"eventId\", \"entityType\", \"sourceId\", \"sourceKey\","
    "  \"localKey\", action, status, error_msg, event, external, \"waitsFor\", tries, due, sync)"
    " SELECT unnest($1), unnest($2), unnest($3)::bigint, unnest($4), unnest($5), unnest($6),"
    "  unnest($7), unnest($8), unnest($9), unnest($10)::bool, unnest($11), unnest($12)::int,"
    "  now() + unnest($13)::int * interval '1 s', $14"
    " ON CONFLICT (\"eventId\", sync) DO UPDATE SET"
    "  (\"localKey\", status, error_msg, event, \"waitsFor\", tries, due) = (excluded.\"localKey\","
    "  excluded.status, excluded.error_msg, excluded.event, excluded.\"waitsFor\", excluded.tries,"
    "  excluded.due)";

bool
parked_store(Apply *apply, const GPtrArray *changes, GError **error)
{
    g_autoptr(Arena) arena = arena_new();
    if (changes->len > 0 && apply->has_parked && !unpark(apply, arena, changes, error))
        return false;
    SqlArray *columns[PARKED_WIDTH];
    for (size_t i = 0; i < PARKED_WIDTH; i++)
        columns[i] = sql_array_new(arena, OF_TEXT);
    for (size_t i = 0; i < changes->len; i++) {
        const Change *change = changes->pdata[i];
        if (change->verdict != VERDICT_APPLIED)
            apply->has_parked = apply->parked_changed = true;
        if (change->verdict != VERDICT_APPLIED || change->external)
            add_row(apply, arena, change, columns);
    }
    Param params[PARKED_WIDTH + 1] = { [PARKED_WIDTH] = param_string(apply->binding->sync) };
    for (size_t i = 0; i < PARKED_WIDTH; i++)
        params[i] = param_array(columns[i]);
    return columns[0]->count == 0
           || postgres_query(apply->tenant, arena, insert_sql, (Params){ params, PARKED_WIDTH + 1 },
                             error);
}

/* Parents come due before their children. A row waits for one other, so no cycle can be reached
 * from a row that has landed. */
static const char release_sql[] =
    "WITH RECURSIVE freed (row, name, depth) AS ("
    "  SELECT p.ctid, \"entityType\" || ' ' || \"sourceKey\", 0 FROM " PARKED_TABLE
    "   p JOIN unnest($1) landed ON \"waitsFor\" = landed WHERE due >= " RELEASED_BEFORE
    "  UNION ALL SELECT p.ctid, \"entityType\" || ' ' || \"sourceKey\", depth + 1"
    "   FROM freed JOIN " PARKED_TABLE " p ON \"waitsFor\" = name COLLATE \"default\")"
    " UPDATE " PARKED_TABLE " p SET due = 'epoch'::timestamptz + depth * interval '1 us'"
    " FROM freed WHERE p.ctid = freed.row";

/* Rows that stand in each other's way have to be tried together. */
static const char gather_sql[] =
    "UPDATE " PARKED_TABLE " SET due = now() + $2::int * interval '1 s'"
    " WHERE sync = $1 AND due > now() + $2::int * interval '1 s'"
    " AND (status = 'waiting' AND action = 'delete'"
    "  OR status IN ('retrying', 'dead') AND \"entityType\" = ANY ($3))";

bool
parked_release(Apply *apply, const GPtrArray *images, const GPtrArray *deletes, GError **error)
{
    if (!apply->has_parked)
        return true;
    g_autoptr(Arena) arena = arena_new();
    SqlArray *landed = sql_array_new(arena, OF_TEXT), *colliding = sql_array_new(arena, OF_TEXT);
    bool unblocks = apply->parked_changed && changes_with(arena, deletes, VERDICT_APPLIED)->len > 0;
    for (size_t i = 0; i < images->len; i++) {
        const Change *change = images->pdata[i];
        bool is_applied = change->verdict == VERDICT_APPLIED;
        unblocks |= is_applied && apply->parked_changed;
        if (is_applied && !change->local.data && change->table->retires)
            sql_array_add(landed, text_of(row_name(arena, change->table, change->key)));
        if (change->verdict == VERDICT_REFUSED && change->collides && change->tries == 0)
            sql_array_add(colliding, text_of(change->table->shape->name));
    }
    if (landed->count > 0) {
        PGresult *released =
            postgres_query(apply->tenant, arena, release_sql, PARAMS(param_array(landed)), error);
        if (!released)
            return false;
        apply->parked_changed |= result_changed(released) > 0;
    }
    return (!unblocks && colliding->count == 0)
           || postgres_query(apply->tenant, arena, gather_sql,
                             PARAMS(param_string(apply->binding->sync),
                                    param_integer(arena, colliding->count > 0),
                                    param_array(colliding)),
                             error);
}

static Change *
change_at(const Apply *apply, const PGresult *rows, int row, GError **error)
{
    Change *change = arena_array(apply->arena, Change, 1);
    Value event = VALUE_NONE;
    if (PQgetisnull(rows, row, EVENT)) {
        int table = shape_find_table(&apply->binding->shape, result_string(rows, row, ENTITY));
        *change = (Change){ &apply->binding->tables[table], result_text(rows, row, KEY),
                            .event_id = result_string(rows, row, EVENT_ID) };
    } else if (!json_read(apply->arena, result_text(rows, row, EVENT), &event, error)
               || !(change = change_read(apply->arena, apply->binding, event,
                                         result_bool(rows, row, EXTERNAL), error))) {
        g_prefix_error(error,
                       "the parked event %s is damaged: ", result_string(rows, row, EVENT_ID));
        return NULL;
    }
    bool waits = g_str_equal(result_string(rows, row, STATUS), "waiting");
    change->earlier = waits ? VERDICT_WAITING : VERDICT_REFUSED;
    change->tries = (int)result_integer(rows, row, TRIES);
    return change;
}

static bool
add_changes(const Apply *apply, const PGresult *rows, GPtrArray *changes, GError **error)
{
    for (int i = 0; rows && i < PQntuples(rows); i++) {
        Change *change = change_at(apply, rows, i, error);
        if (!change)
            return false;
        g_ptr_array_add(changes, change);
    }
    return rows != NULL;
}

bool
parked_pull_parents(Apply *apply, GPtrArray *waiting, ChangeSet *known, GError **error)
{
    RowKeys keys = row_keys_new(apply->arena);
    size_t before = waiting->len;
    /* A parent that was refused may need a unique value that its child is to give up. */
    bool may_hold_values = false;
    for (size_t i = 0; i < before; i++) {
        const Change *change = waiting->pdata[i];
        may_hold_values |= change->local.data && change->awaited_table == change->table;
        if (!g_hash_table_contains(known->by_table[change->awaited_table->index],
                                   &change->awaited_key))
            row_keys_add(keys, change->awaited_table, change->awaited_key);
    }
    const char *sql =
        arena_printf(apply->arena,
                     "SELECT " CHANGE_COLUMNS " FROM " PARKED_TABLE " WHERE " IS_PARKED
                     " AND %s AND " HAS_KEY_AMONG,
                     may_hold_values ? "action <> 'delete'" : "\"waitsFor\" IS NOT NULL");
    if (keys.keys->count > 0
        && !add_changes(apply, query_keys(apply, apply->arena, sql, keys, error), waiting, error))
        return false;
    for (size_t i = before; i < waiting->len; i++)
        change_set_add(known, waiting->pdata[i]);
    return true;
}

static Param
due_before(Stage stage)
{
    return param_string(stage == STAGE_SETTLED ? "infinity" : "2000-01-01");
}

bool
parked_due(Apply *apply, GPtrArray *changes, GError **error)
{
    const PGresult *rows = postgres_query(
        apply->tenant, apply->arena,
        "SELECT " CHANGE_COLUMNS " FROM (SELECT *, sum(octet_length(event)) OVER (ORDER BY due, id"
        "   ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING) AS before FROM " PARKED_TABLE
        "  WHERE sync = $1 AND due <= least(now(), $2) ORDER BY due, id LIMIT " PAGE_ROWS ") page"
        " WHERE coalesce(before, 0) < " PAGE_BYTES,
        PARAMS(param_string(apply->binding->sync), due_before(apply->stage)), error);
    return add_changes(apply, rows, changes, error);
}

static Change *
lay_over(const Apply *apply, const Change *older, const Change *newer, GError **error)
{
    Arena *arena = apply->arena;
    const ShapeTable *shape = newer->table->shape;
    Value data = value_get(newer->event, "data");
    for (size_t i = 0; i < shape->column_count; i++) {
        const ShapeColumn *column = &shape->columns[i];
        Value value = value_text(older->cells[i]);
        if (cell_is_given(newer->cells[i]) || !cell_is_given(older->cells[i]))
            continue;
        bool is_json = g_str_equal(column->type, "json") || g_str_equal(column->type, "jsonb");
        if (is_json && older->cells[i].data && !json_read(arena, older->cells[i], &value, error))
            return NULL;
        data = value_with(arena, data, text_of(column->name), value);
    }
    return change_read(arena, apply->binding, value_with(arena, newer->event, TEXT("data"), data),
                       true, error);
}

bool
parked_admit(Apply *apply, Change **change, GError **error)
{
    const Change *newer = *change;
    const PGresult *rows = postgres_query_prepared(
        apply->tenant, apply->arena,
        "SELECT " CHANGE_COLUMNS " FROM " PARKED_TABLE " WHERE \"eventId\" = $1 AND sync = $2"
        " OR " IS_PARKED
        " AND \"sourceKey\" = $3 AND \"entityType\" = $4 ORDER BY \"eventId\" <> $1",
        PARAMS(param_string(newer->event_id), param_string(apply->binding->sync),
               (Param){ newer->key }, param_string(newer->table->shape->name)),
        error);
    if (!rows || PQntuples(rows) == 0)
        return rows != NULL;
    if (g_str_equal(result_string(rows, 0, EVENT_ID), newer->event_id)) {
        *change = NULL;
        return true;
    }
    const Change *older = change_at(apply, rows, 0, error);
    return older
           && (!older->cells || !newer->partial
               || (*change = lay_over(apply, older, newer, error)));
}

bool
parked_reject(Postgres *tenant, const char *sync, const char *id, Text payload, const char *reason,
              GError **error)
{
    g_autoptr(Arena) arena = arena_new();
    const char *kept = payload.data ? text_excerpt(arena, payload, 10000) : NULL;
    return postgres_query(tenant, arena,
                          "INSERT INTO " PARKED_TABLE
                          " (sync, \"eventId\", status, event, error_msg)"
                          " VALUES ($1, $2, 'dead', $3, $4) ON CONFLICT DO NOTHING",
                          PARAMS(param_string(sync), param_string(id), param_string(kept),
                                 param_string(text_excerpt(arena, text_of(reason), 500))),
                          error);
}

bool
parked_look_ahead(Postgres *tenant, const char *sync, Stage stage, ParkedOutlook *outlook,
                  GError **error)
{
    g_autoptr(Arena) arena = arena_new();
    const PGresult *row = postgres_query_prepared(
        tenant, arena,
        "SELECT EXISTS (SELECT FROM " PARKED_TABLE " WHERE " IS_PARKED " AND sync = $1),"
        " (SELECT (extract(epoch FROM due - now()) * 1e6)::bigint FROM " PARKED_TABLE
        "  WHERE due < $2 AND sync = $1 ORDER BY due LIMIT 1),"
        " EXISTS (SELECT FROM " PARKED_TABLE " WHERE status = 'retrying' AND sync = $1)",
        PARAMS(param_string(sync), due_before(stage)), error);
    if (row)
        *outlook = (ParkedOutlook){
            result_bool(row, 0, 0),
            PQgetisnull(row, 0, 1) ? NEVER : clock_monotonic() + MAX(result_integer(row, 0, 1), 0),
            result_bool(row, 0, 2),
        };
    return row != NULL;
}
