#include "sync/master/journal.h"

#include <lz4.h>

enum { ENTRY_BYTES = 256 << 10, BUILDING_BYTES = 8 << 20, UNWRITTEN_BYTES = 1 << 20 };
enum { TENANT, NUMBER, TOKEN, KIND, CHANGED_AT, SIZE, EVENTS, ROW_WIDTH };

struct Journal {
    Postgres *master;
    const char *insert_sql, *read_sql;
    GHashTable *by_tenant;
    GPtrArray *ledgers;
    GPtrArray *unsettled;
    EventIds ids;
    size_t building; /* bytes, over all ledgers */
    Arena *rows_arena;
    SqlArray *rows[ROW_WIDTH];
};

Ledger *
journal_ledger(const Journal *journal, Text tenant)
{
    return g_hash_table_lookup(journal->by_tenant, &tenant);
}

static void
clear_rows(Journal *journal)
{
    arena_reset(journal->rows_arena);
    for (int i = 0; i < ROW_WIDTH; i++)
        journal->rows[i] = sql_array_new(journal->rows_arena, i == EVENTS ? OF_BYTES : OF_TEXT);
}

static bool
write_rows(Journal *journal, GError **error)
{
    if (journal->rows[TENANT]->count == 0)
        return true;
    Param columns[ROW_WIDTH];
    for (int i = 0; i < ROW_WIDTH; i++)
        columns[i] = param_array(journal->rows[i]);
    bool written =
        postgres_query_prepared(journal->master, journal->rows_arena, journal->insert_sql,
                                (Params){ columns, ROW_WIDTH }, error);
    clear_rows(journal);
    return written;
}

static void
clear_events(void *ledger)
{
    GString *events = g_steal_pointer(&((Ledger *)ledger)->events);
    if (events)
        g_string_free(events, true);
}

static bool
end_entry(Journal *journal, Ledger *ledger, const char *kind, GError **error)
{
    journal->building -= ledger->events ? ledger->events->len : 0;
    Text events = ledger->events ? events_close(ledger->events) : TEXT("[]");
    int room = LZ4_compressBound((int)events.size);
    g_autofree char *packed = g_malloc(room);
    int size = LZ4_compress_default(events.data, packed, (int)events.size, room);

    ledger->head = position_new(ledger->head.number + MAX(ledger->count, 1));
    sql_array_add(journal->rows[TENANT], text_of(ledger->tenant));
    sql_array_add_integer(journal->rows[NUMBER], ledger->head.number);
    sql_array_add_integer(journal->rows[TOKEN], ledger->head.token);
    sql_array_add(journal->rows[KIND], text_of(kind));
    sql_array_add_integer(journal->rows[CHANGED_AT], ledger->count ? ledger->oldest : clock_wall());
    sql_array_add_integer(journal->rows[SIZE], (int64_t)events.size);
    sql_array_add(journal->rows[EVENTS], (Text){ packed, (size_t)size });
    clear_events(ledger);
    ledger->count = 0;
    return journal->rows[EVENTS]->bytes->len < UNWRITTEN_BYTES || write_rows(journal, error);
}

static void
unsettle(Journal *journal, Ledger *ledger)
{
    if (!ledger->unsettled)
        g_ptr_array_add(journal->unsettled, ledger);
    ledger->unsettled = true;
}

static bool
add_to(Journal *journal, Ledger *ledger, const Event *event, GError **error)
{
    if (!ledger->events)
        ledger->events = g_string_sized_new(1024);
    size_t before = ledger->events->len;
    event_open(ledger->events, ledger->tenant);
    event_write(ledger->events, event, &journal->ids);
    journal->building += ledger->events->len - before;
    ledger->oldest = ledger->count++ ? MIN(ledger->oldest, event->time) : event->time;
    unsettle(journal, ledger);
    if (journal->building >= BUILDING_BYTES)
        return journal_flush(journal, false, error);
    return ledger->events->len < ENTRY_BYTES || end_entry(journal, ledger, KIND_PART, error);
}

bool
journal_add(Journal *journal, Text home, const Event *event, GError **error)
{
    if (!text_equal(home, TEXT(EVERY_TENANT))) {
        Ledger *ledger = journal_ledger(journal, home);
        return !ledger || add_to(journal, ledger, event, error);
    }
    for (size_t i = 0; i < journal->ledgers->len; i++) {
        if (!add_to(journal, journal->ledgers->pdata[i], event, error))
            return false;
    }
    return true;
}

bool
journal_flush(Journal *journal, bool settle, GError **error)
{
    for (size_t i = 0; i < journal->unsettled->len; i++) {
        Ledger *ledger = journal->unsettled->pdata[i];
        ledger->unsettled = !settle;
        if ((settle || ledger->count > 0)
            && !end_entry(journal, ledger, settle ? KIND_CHANGES : KIND_PART, error))
            return false;
    }
    if (settle)
        g_ptr_array_set_size(journal->unsettled, 0);
    return write_rows(journal, error);
}

bool
journal_is_settled(const Journal *journal)
{
    return journal->unsettled->len == 0;
}

bool
journal_read(Journal *journal, Arena *arena, const Ledger *ledger, Position from, int most,
             JournalEntry **entries, int *count, GError **error)
{
    const PGresult *rows = postgres_query_binary(journal->master, arena, journal->read_sql,
                                                 PARAMS(param_string(ledger->tenant),
                                                        param_integer(arena, from.number),
                                                        param_integer(arena, most + 1)),
                                                 error);
    if (!rows)
        return false;
    bool found = PQntuples(rows) > 0 && result_binary_integer(rows, 0, 0) == from.number
                 && result_binary_integer(rows, 0, 1) == from.token;
    *count = found ? PQntuples(rows) - 1 : NOWHERE;
    *entries = arena_array(arena, JournalEntry, PQntuples(rows));
    for (int i = 1; i <= *count; i++) {
        int size = (int)result_binary_integer(rows, i, 3);
        Text packed = result_text(rows, i, 4);
        char *events = arena_alloc(arena, size);
        if (LZ4_decompress_safe(packed.data, events, (int)packed.size, size) != size)
            return fail(error, ERROR_FAILED, "the journal of tenant %s is damaged", ledger->tenant);
        (*entries)[i - 1] = (JournalEntry){
            { result_binary_integer(rows, i, 0), result_binary_integer(rows, i, 1) },
            result_text(rows, i, 2),
            { events, (size_t)size },
        };
    }
    return true;
}

static void
add_ledger(Journal *journal, Arena *arena, const char *tenant, SqlArray *tenants)
{
    Ledger *ledger = arena_adopt(arena, arena_array(arena, Ledger, 1), clear_events);
    Text *key = arena_array(arena, Text, 1);
    *key = text_of(ledger->tenant = tenant);
    g_hash_table_insert(journal->by_tenant, key, ledger);
    g_ptr_array_add(journal->ledgers, ledger);
    sql_array_add(tenants, *key);
}

static bool
read_heads(Journal *journal, Arena *arena, const char *table, Params tenants, GError **error)
{
    const char *prepare = arena_printf(
        arena,
        "WITH dropped AS (DELETE FROM %1$s WHERE NOT tenant = ANY ($1))"
        " INSERT INTO %1$s (tenant, number, token, kind)"
        " SELECT t, 0, ('x' || left(md5(gen_random_uuid()::text), 15))::bit(60)::bigint,"
        " '" KIND_CHANGES
        "' FROM unnest($1) t WHERE NOT EXISTS (SELECT FROM %1$s WHERE tenant = t)",
        table);
    const char *select =
        arena_printf(arena,
                     "SELECT t, number, token, kind = '" KIND_PART "' FROM unnest($1) t, LATERAL"
                     " (SELECT * FROM %s WHERE tenant = t ORDER BY number DESC LIMIT 1) head",
                     table);
    const PGresult *heads = postgres_query(journal->master, arena, prepare, tenants, error)
                                ? postgres_query(journal->master, arena, select, tenants, error)
                                : NULL;
    for (int i = 0; heads && i < PQntuples(heads); i++) {
        Ledger *ledger = journal_ledger(journal, result_text(heads, i, 0));
        ledger->head = (Position){ result_integer(heads, i, 1), result_integer(heads, i, 2) };
        if (result_bool(heads, i, 3))
            unsettle(journal, ledger);
    }
    return heads != NULL;
}

Journal *
journal_open(Postgres *master, Arena *arena, const MasterNames *names, const SyncConfig *config,
             GError **error)
{
    Journal *journal = arena_array(arena, Journal, 1);
    *journal = (Journal){
        .master = master,
        .insert_sql =
            arena_printf(arena,
                         "INSERT INTO %s (tenant, number, token, kind, changed_at, size, events)"
                         " SELECT unnest($1), unnest($2)::bigint, unnest($3)::bigint, unnest($4),"
                         " to_timestamp(unnest($5)::bigint / 1e6), unnest($6)::int, unnest($7)",
                         names->journal),
        .read_sql = arena_printf(
            arena,
            "SELECT number, token, kind, size, CASE WHEN number > $2 THEN events END FROM %s"
            " WHERE tenant = $1 AND number >= $2 ORDER BY number LIMIT $3",
            names->journal),
        .by_tenant = key_table_new(arena),
        .ledgers = list_new(arena),
        .unsettled = list_new(arena),
        .ids = event_ids_new(),
        .rows_arena = arena_adopt(arena, arena_new(), (GDestroyNotify)arena_unref),
    };
    clear_rows(journal);
    SqlArray *tenants = sql_array_new(arena, OF_TEXT);
    for (size_t i = 0; i < config->instances.count; i++) {
        const char *tenant = config_instance(config, i)->tenant;
        if (!journal_ledger(journal, text_of(tenant)))
            add_ledger(journal, arena, tenant, tenants);
    }
    bool opened = read_heads(journal, arena, names->journal, PARAMS(param_array(tenants)), error);
    return opened ? journal : NULL;
}
