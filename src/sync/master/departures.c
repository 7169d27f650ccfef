#include "sync/master/departures.h"

enum { MEMORY_BYTES = 8 << 20 };

struct Departures {
    Postgres *writer;
    const Capture *capture;
    Arena *arena;
    GHashTable **by_table; /* key → Parent */
    bool stored;           /* the master holds some */
};

void
homes_add(Arena *arena, Homes **homes, Text home)
{
    home = home.data ? home : TEXT("");
    for (; *homes; homes = &(*homes)->next) {
        if (text_equal((*homes)->home, home))
            return;
    }
    *homes = arena_array(arena, Homes, 1);
    (*homes)->home = home;
}

static void
forget(Departures *departures)
{
    arena_reset(departures->arena);
    departures->by_table =
        arena_array(departures->arena, GHashTable *, departures->capture->source.count);
}

Departures *
departures_new(Postgres *writer, const Capture *capture)
{
    Departures *departures = g_new0(Departures, 1);
    *departures = (Departures){ writer, capture, arena_new(), .stored = capture->interrupted };
    forget(departures);
    return departures;
}

void
departures_free(Departures *departures)
{
    arena_unref(departures->arena);
    g_free(departures);
}

static bool
store(Departures *departures, GError **error)
{
    Arena *arena = departures->arena;
    SqlArray *entities = sql_array_new(arena, OF_TEXT), *keys = sql_array_new(arena, OF_TEXT);
    SqlArray *tenants = sql_array_new(arena, OF_TEXT);
    for (size_t i = 0; i < departures->capture->source.count; i++) {
        if (!departures->by_table[i])
            continue;
        GHashTableIter each;
        g_hash_table_iter_init(&each, departures->by_table[i]);
        for (Parent *parent; g_hash_table_iter_next(&each, NULL, (void **)&parent);) {
            for (const Homes *left = parent->left; left; left = left->next) {
                sql_array_add(entities, text_of(departures->capture->source.shape.tables[i].name));
                sql_array_add(keys, parent->key);
                sql_array_add(tenants, left->home);
            }
        }
    }
    const char *sql = arena_printf(arena, "INSERT INTO %s SELECT * FROM unnest($1, $2, $3)",
                                   departures->capture->names.departures);
    departures->stored |= keys->count > 0;
    bool stored =
        keys->count == 0
        || postgres_query(departures->writer, arena, sql,
                          PARAMS(param_array(entities), param_array(keys), param_array(tenants)),
                          error);
    forget(departures);
    return stored;
}

bool
departures_record(Departures *departures, const SourceTable *table, Text key, const Homes *left,
                  GError **error)
{
    Arena *arena = departures->arena;
    GHashTable **parents = &departures->by_table[table - departures->capture->source.tables];
    *parents = *parents ? *parents : key_table_new(arena);
    Parent *parent = g_hash_table_lookup(*parents, &key);
    if (!parent) {
        parent = arena_array(arena, Parent, 1);
        parent->key = text_copy(arena, key);
        g_hash_table_insert(*parents, &parent->key, parent);
    }
    for (; left; left = left->next)
        homes_add(arena, &parent->left, text_copy(arena, left->home));
    return arena_size(arena) < MEMORY_BYTES || store(departures, error);
}

bool
departures_find(Departures *departures, Arena *arena, const SourceTable *table, GHashTable *parents,
                GError **error)
{
    GHashTable *remembered = departures->by_table[table - departures->capture->source.tables];
    SqlArray *keys = sql_array_new(arena, OF_TEXT);
    GHashTableIter each;
    g_hash_table_iter_init(&each, parents);
    for (Parent *parent; g_hash_table_iter_next(&each, NULL, (void **)&parent);) {
        const Parent *known = remembered ? g_hash_table_lookup(remembered, &parent->key) : NULL;
        for (const Homes *left = known ? known->left : NULL; left; left = left->next)
            homes_add(arena, &parent->left, text_copy(arena, left->home));
        sql_array_add(keys, parent->key);
    }
    if (!departures->stored)
        return true;

    const char *sql =
        arena_printf(arena, "SELECT key, tenant FROM %s WHERE entity = $1 AND key = ANY ($2)",
                     departures->capture->names.departures);
    const PGresult *rows =
        postgres_query(departures->writer, arena, sql,
                       PARAMS(param_string(table->config->name), param_array(keys)), error);
    for (int i = 0; rows && i < PQntuples(rows); i++) {
        Text key = result_text(rows, i, 0);
        Parent *parent = g_hash_table_lookup(parents, &key);
        homes_add(arena, &parent->left, result_text(rows, i, 1));
    }
    return rows != NULL;
}

bool
departures_end_chunk(Departures *departures, bool window_ends, GError **error)
{
    if (!window_ends)
        return store(departures, error);
    const char *sql =
        arena_printf(departures->arena, "DELETE FROM %s", departures->capture->names.departures);
    return !departures->stored
           || postgres_script(departures->writer, departures->arena, sql, error);
}
