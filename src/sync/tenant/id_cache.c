#include "sync/tenant/id_cache.h"

#include <stdatomic.h>

/* For the whole process: about 20 MiB. */
enum { MOST_IDS = 500000 };

/* Smaller batches are a trickle, which must not be held up. */
enum { FEWEST_KEYS = 100 };

/* A row's share of the map's file, and how many rows can be read for the cost of one look-up. */
enum { ROW_BYTES = 50, ROWS_A_LOOK_UP = 8 };

static atomic_size_t ids_in_process;

struct IdCache {
    GHashTable **tables; /* each NULL until the map is read */
    size_t table_count, ids;
    bool is_complete; /* a key that it lacks is not mapped */
    size_t looked_up, next_try;
};

IdCache *
id_cache_new(size_t table_count)
{
    IdCache *cache = g_new(IdCache, 1);
    *cache = (IdCache){ g_new0(GHashTable *, table_count), table_count };
    return cache;
}

void
id_cache_free(IdCache *cache)
{
    if (!cache)
        return;
    for (size_t i = 0; i < cache->table_count; i++)
        g_clear_pointer(&cache->tables[i], g_hash_table_unref);
    ids_in_process -= cache->ids;
    g_free(cache->tables);
    g_free(cache);
}

static void *
as_pointer(int64_t id)
{
    G_STATIC_ASSERT(sizeof(void *) == sizeof id);
    void *pointer = NULL;
    memcpy(&pointer, &id, sizeof id);
    return pointer;
}

static void
add(IdCache *cache, size_t table, int64_t key, int64_t local)
{
    if (ids_in_process >= MOST_IDS) {
        g_hash_table_remove(cache->tables[table], as_pointer(key));
        cache->is_complete = false;
        return;
    }
    g_hash_table_insert(cache->tables[table], as_pointer(key), as_pointer(local));
    cache->ids++;
    ids_in_process++;
}

static bool
read_map(IdCache *cache, Postgres *tenant, const Binding *binding, GError **error)
{
    g_autoptr(Arena) arena = arena_new();
    /* As two runs of bytes for each table, which spares the cost of a result's rows. */
    const PGresult *rows = postgres_query_binary(
        tenant, arena,
        "SELECT \"entityType\", string_agg(int8send(\"sourceId\"), ''),"
        " string_agg(int8send(\"localId\"), '') FROM " ID_MAP_TABLE " GROUP BY 1",
        NO_PARAMS, error);
    if (!rows)
        return false;
    for (size_t i = 0; i < cache->table_count; i++)
        cache->tables[i] = binding->shape.tables[i].mapped ? g_hash_table_new(NULL, NULL) : NULL;
    cache->is_complete = true;
    for (int row = 0; row < PQntuples(rows); row++) {
        int table = shape_find_table(&binding->shape, result_string(rows, row, 0));
        Text keys = result_text(rows, row, 1), locals = result_text(rows, row, 2);
        for (size_t at = 0;
             table != NOWHERE && cache->tables[table] && at < MIN(keys.size, locals.size);
             at += 8) {
            int64_t key = 0, local = 0;
            memcpy(&key, keys.data + at, sizeof key);
            memcpy(&local, locals.data + at, sizeof local);
            add(cache, table, GINT64_FROM_BE(key), GINT64_FROM_BE(local));
        }
    }
    return true;
}

bool
id_cache_prepare(IdCache *cache, Postgres *tenant, const Binding *binding, size_t keys,
                 GError **error)
{
    if (!cache || keys < FEWEST_KEYS || (cache->looked_up += keys) < cache->next_try)
        return true;
    g_autoptr(Arena) arena = arena_new();
    const PGresult *size =
        postgres_script(tenant, arena, "SELECT pg_relation_size('" ID_MAP_TABLE "')", error);
    if (!size)
        return false;
    size_t rows = (size_t)result_integer(size, 0, 0) / ROW_BYTES;
    bool fits = ids_in_process + rows <= MOST_IDS;
    cache->next_try = fits ? rows / ROWS_A_LOOK_UP : SIZE_MAX;
    if (cache->looked_up < cache->next_try)
        return true;
    cache->next_try = SIZE_MAX;
    return read_map(cache, tenant, binding, error);
}

/* Only the plain spelling of a positive ID, so that a text and its number stand for each other. */
static bool
parse_id(Text text, int64_t *id)
{
    uint64_t number = 0;
    if (text.size == 0 || text.size > 19 || *text.data == '0')
        return false;
    for (size_t i = 0; i < text.size; i++) {
        if (text.data[i] < '0' || text.data[i] > '9')
            return false;
        number = number * 10 + (uint64_t)(text.data[i] - '0');
    }
    *id = (int64_t)number;
    return number <= INT64_MAX;
}

bool
id_cache_find(const IdCache *cache, Arena *arena, const BoundTable *table, Text key, Text *local)
{
    int64_t id = 0;
    void *found = NULL;
    if (!cache || !cache->tables[table->index] || !parse_id(key, &id))
        return false;
    if (!g_hash_table_lookup_extended(cache->tables[table->index], as_pointer(id), NULL, &found))
        return cache->is_complete;
    *local = value_as_text(value_integer(arena, (intptr_t)found));
    return true;
}

void
id_cache_set(IdCache *cache, const BoundTable *table, Text key, Text local)
{
    int64_t id = 0, local_id = 0;
    if (!cache || !cache->tables[table->index] || !parse_id(key, &id))
        return;
    if (parse_id(local, &local_id)) {
        add(cache, table->index, id, local_id);
        return;
    }
    g_hash_table_remove(cache->tables[table->index], as_pointer(id));
    cache->is_complete &= !local.data;
}
