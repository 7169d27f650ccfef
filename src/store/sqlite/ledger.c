/* Opening a ledger, its transactions, and what is kept in its flow's row. */

#include "store/sqlite/ledger_private.h"

enum { COUNTER_COUNT = sizeof(Counters) / sizeof(int64_t) };

static void
swap_to_little_endian(const void *from, void *to, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        int64_t number = 0;
        memcpy(&number, (const char *)from + i * sizeof number, sizeof number);
        number = GINT64_TO_LE(number);
        memcpy((char *)to + i * sizeof number, &number, sizeof number);
    }
}

static Ledger *
ledger_new(LedgerMode mode)
{
    Ledger *ledger = g_new0(Ledger, 1);
    ledger->base.backend = &sqlite_backend;
    ledger->mode = mode;
    ledger->claim.digests = g_string_new(NULL);
    ledger->chunk.body = g_string_new(NULL);
    ledger->chunk.arena = arena_new();
    ledger->scratch = g_string_new(NULL);
    ledger->vacant.least = g_string_new(NULL);
    ledger->vacant.greatest = g_string_new(NULL);
    return ledger;
}

void
sqlite_ledger_close(Ledger *ledger)
{
    if (!ledger)
        return;
    g_clear_pointer(&ledger->siblings, g_hash_table_unref);
    if (ledger->db && !ledger->owner)
        store_return(ledger->store, ledger->path, ledger->db);
    lease_release(ledger->base.lease);
    g_string_free(ledger->claim.digests, true);
    g_string_free(ledger->chunk.body, true);
    g_string_free(ledger->scratch, true);
    g_string_free(ledger->vacant.least, true);
    g_string_free(ledger->vacant.greatest, true);
    arena_unref(ledger->chunk.arena);
    g_free(ledger->path);
    g_free(ledger);
}

static int64_t
number_of_flow(Db *db, const char *flow)
{
    return db_integer(db, "SELECT number FROM flow WHERE name = ?", bind_string(flow));
}

/* Returns whether the count of edits has moved. */
static bool
read_flow_row(Ledger *ledger)
{
    ledger->claim.last = 0;
    ledger->vacant.is_known = false;
    ledger->counters = (Counters){ 0 };
    g_autoptr(Rows) rows =
        db_query(ledger->db, "SELECT created_at, fence, edits, counters FROM flow WHERE number = ?",
                 bind_int(ledger->number));
    bool found = db_next(ledger->db, rows);
    if (ledger->base.lease && (!found || sqlite3_column_int64(rows, 1) != ledger->fence))
        db_fail(ledger->db, ERROR_CONFLICT, "another run has taken this flow over");
    if (!found && ledger->mode == LEDGER_RECEIVE)
        db_fail(ledger->db, ERROR_CONFLICT, "the flow was reset meanwhile");
    if (!found)
        return false;

    Text counters = column_bytes(rows, 3);
    swap_to_little_endian(counters.data, &ledger->counters,
                          MIN(counters.size / sizeof(int64_t), COUNTER_COUNT));
    ledger->saved = ledger->counters;
    ledger->created_at = sqlite3_column_int64(rows, 0);
    int64_t edits = ledger->edits;
    ledger->edits = sqlite3_column_int64(rows, 2);
    return edits != ledger->edits;
}

static bool
establish(Ledger *ledger, const char *flow, GError **error)
{
    Db *db = ledger->db;
    /* This matters only to later commits, whose sync covers it. */
    db_defer_syncs(db, true);
    db_begin(db, DB_WRITE);
    if (number_of_flow(db, flow) == 0)
        db_run(db, "INSERT INTO flow (name, created_at) VALUES (?, ?)", bind_string(flow),
               bind_int(clock_wall()));
    ledger->number = number_of_flow(db, flow);
    if (ledger->base.lease)
        db_run(db, "UPDATE flow SET fence = fence + 1 WHERE number = ?", bind_int(ledger->number));
    ledger->fence =
        db_integer(db, "SELECT fence FROM flow WHERE number = ?", bind_int(ledger->number));
    read_flow_row(ledger);
    if (!db_commit(db, error))
        return false;
    db_defer_syncs(db, false);
    return db_ok(db, error);
}

Ledger *
sqlite_ledger_open(Store *store, const char *tenant, const char *flow, LedgerMode mode,
                   GError **error)
{
    g_autoptr(Ledger) ledger = ledger_new(mode);
    ledger->store = store;
    ledger->path = store_tenant_path(store, tenant);
    if (mode == LEDGER_RUN) {
        ledger->base.lease = store_lease(store, (DocumentKey){ tenant, "flow", flow }, error);
        if (!ledger->base.lease)
            return NULL;
    } else if (mode != LEDGER_RECEIVE && !g_file_test(ledger->path, G_FILE_TEST_EXISTS)) {
        /* An empty database in memory answers every query as an empty file would. */
        g_free(ledger->path);
        ledger->path = g_strdup(":memory:");
    }
    ledger->db = store_borrow(store, ledger->path, &tenant_schema, error);
    if (!ledger->db)
        return NULL;
    ledger->number = number_of_flow(ledger->db, flow);
    if (mode == LEDGER_RUN || (mode == LEDGER_RECEIVE && ledger->number == 0))
        return establish(ledger, flow, error) ? g_steal_pointer(&ledger) : NULL;
    return db_ok(ledger->db, error) ? g_steal_pointer(&ledger) : NULL;
}

Ledger *
sqlite_ledger_sibling(Ledger *ledger, const char *flow)
{
    if (!ledger->siblings)
        ledger->siblings =
            g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)ledger_close);
    Ledger *sibling = g_hash_table_lookup(ledger->siblings, flow);
    if (sibling)
        return sibling;

    int64_t number = number_of_flow(ledger->db, flow);
    if (number == 0 || number == ledger->number)
        return number ? ledger : NULL;
    sibling = ledger_new(LEDGER_READ);
    sibling->owner = ledger;
    sibling->db = ledger->db;
    sibling->number = number;
    read_flow_row(sibling);
    g_hash_table_insert(ledger->siblings, g_strdup(flow), sibling);
    return sibling;
}

bool
sqlite_ledger_begin(Ledger *ledger)
{
    db_begin(ledger->db, ledger->mode == LEDGER_READ ? DB_READ : DB_WRITE);
    if (ledger->siblings)
        g_hash_table_remove_all(ledger->siblings);
    return read_flow_row(ledger);
}

bool
sqlite_ledger_commit(Ledger *ledger, GError **error)
{
    Counters *counters = &ledger->counters;
    if (ledger->mode != LEDGER_READ && counters->tally.by_status[RECORD_AWAIT] == 0)
        counters->frontier = counters->tally.last_record;
    if (ledger->mode != LEDGER_READ && memcmp(counters, &ledger->saved, sizeof *counters) != 0) {
        char bytes[sizeof *counters];
        swap_to_little_endian(counters, bytes, COUNTER_COUNT);
        db_run(ledger->db, "UPDATE flow SET counters = ?, edits = edits + ? WHERE number = ?",
               bind_blob((Text){ bytes, sizeof bytes }), bind_int(ledger->mode == LEDGER_EDIT),
               bind_int(ledger->number));
    }
    return db_commit(ledger->db, error);
}

bool
sqlite_ledger_defer_syncs(Ledger *ledger)
{
    db_defer_syncs(ledger->db, true);
    return true;
}

void
sqlite_ledger_sync_begin(Ledger *ledger)
{
    db_sync_begin(ledger->db);
}

bool
sqlite_ledger_sync_end(Ledger *ledger, GError **error)
{
    return db_sync_end(ledger->db, error);
}

const Tally *
sqlite_ledger_tally(const Ledger *ledger)
{
    return &ledger->counters.tally;
}

Marks
sqlite_ledger_marks(const Ledger *ledger)
{
    const Counters *counters = &ledger->counters;
    return (Marks){ ledger->created_at,
                    (int)(ledger->number & 0xffff),
                    { counters->last_job[SOURCE_JOB], counters->last_job[TARGET_JOB] },
                    counters->last_log,
                    counters->last_push,
                    counters->rules };
}

/* Only the low 16 bits of a flow's number show, so the rest can keep it unique. */
static void
renumber(Ledger *ledger, Marks marks)
{
    int64_t number = marks.number ? marks.number : 0x10000;
    while (number != ledger->number
           && db_integer(ledger->db, "SELECT 1 FROM flow WHERE number = ?", bind_int(number)))
        number += 0x10000;
    db_run(ledger->db, "UPDATE flow SET number = ?, created_at = ? WHERE number = ?",
           bind_int(number), bind_int(marks.created_at), bind_int(ledger->number));
    ledger->number = number;
    ledger->created_at = marks.created_at;
}

void
sqlite_ledger_set_marks(Ledger *ledger, Marks marks)
{
    if (marks.created_at != ledger->created_at || marks.number != (ledger->number & 0xffff))
        renumber(ledger, marks);
    Counters *counters = &ledger->counters;
    memcpy(counters->last_job, marks.last_job, sizeof marks.last_job);
    counters->last_log = marks.last_log;
    counters->last_push = marks.last_push;
    counters->rules = marks.rules;
}

Text
sqlite_ledger_state(Ledger *ledger, Arena *arena)
{
    g_autoptr(Rows) rows =
        db_query(ledger->db, "SELECT state FROM flow WHERE number = ?", bind_int(ledger->number));
    return db_next(ledger->db, rows) ? column_copy(arena, rows, 0) : (Text){ 0 };
}

void
sqlite_ledger_set_state(Ledger *ledger, Text state)
{
    db_run(ledger->db, "UPDATE flow SET state = ? WHERE number = ?", bind_text(state),
           bind_int(ledger->number));
}
