/* Reads records. */

#include "store/ranges.h"
#include "store/sqlite/ledger_private.h"

#define SELECT_RECORDS                                                                             \
    "SELECT key, id, number, relation_id, chunk, start, size, lines, digest, source_job,"          \
    " created_at, revision, status, flags, target_job, slot, sent_digest, delivered_digest,"       \
    " step, part, tries, group_key, steps, problem, waits_for FROM record "

enum { STATUS_COLUMN = 12 };

/* About as many as fit SQLite's own cache. */
enum { MOST_CACHED_RECORDS = 50000 };

static const Claim *
claim_over(Ledger *ledger, Seq seq)
{
    Claim *claim = &ledger->claim;
    if (seq < claim->first || seq > claim->last) {
        g_autoptr(Rows) rows = db_query(
            ledger->db, "SELECT * FROM claim WHERE key BETWEEN ? AND ? ORDER BY key DESC LIMIT 1",
            bind_key(ledger, 1), bind_key(ledger, seq));
        if (!db_next(ledger->db, rows))
            return NULL;
        *claim = (Claim){ column_seq(rows, 0),         column_seq(rows, 1),
                          column_seq(rows, 2),         sqlite3_column_int(rows, 3),
                          sqlite3_column_int(rows, 4), g_string_truncate(claim->digests, 0) };
        buffer_append(claim->digests, column_bytes(rows, 5));
    }
    bool covers =
        seq <= claim->last && (size_t)(seq - claim->first) < claim->digests->len / sizeof(uint64_t);
    return covers ? claim : NULL;
}

static RecordState
claimed_state(Ledger *ledger, Seq seq)
{
    if (seq > ledger->counters.frontier)
        return (RecordState){ RECORD_AWAIT };
    const Claim *claim = claim_over(ledger, seq);
    if (!claim) {
        db_fail(ledger->db, ERROR_FAILED, "a record has lost its state");
        return (RecordState){ RECORD_UNKNOWN };
    }
    uint64_t digest = 0;
    memcpy(&digest, claim->digests->str + (seq - claim->first) * sizeof digest, sizeof digest);
    digest = GUINT64_FROM_LE(digest);
    return (RecordState){ .status = claim->finished ? RECORD_FINISHED : RECORD_QUEUE,
                          .target_job = claim->job,
                          .slot = claim->slot + (int)(seq - claim->first),
                          .sent_digest = digest,
                          .delivered_digest = claim->finished ? digest : 0 };
}

static RecordState
own_state(Arena *arena, Rows *rows)
{
    return (RecordState){
        .status = CLAMP(sqlite3_column_int(rows, STATUS_COLUMN), 0, RECORD_STATUSES - 1),
        .flags = sqlite3_column_int(rows, 13),
        .target_job = sqlite3_column_int64(rows, 14),
        .slot = sqlite3_column_int(rows, 15),
        .sent_digest = sqlite3_column_int64(rows, 16),
        .delivered_digest = sqlite3_column_int64(rows, 17),
        .step = sqlite3_column_int(rows, 18),
        .part = sqlite3_column_int(rows, 19),
        .tries = sqlite3_column_int(rows, 20),
        .group = column_copy(arena, rows, 21),
        .steps = column_copy(arena, rows, 22),
        .problem = column_copy(arena, rows, 23),
        .waits_for = column_copy(arena, rows, 24),
    };
}

static Shelf
column_shelf(Rows *rows, int column)
{
    return (Shelf){ sqlite3_column_int64(rows, column), sqlite3_column_int(rows, column + 1),
                    sqlite3_column_int(rows, column + 2) };
}

static Record
record_of(Ledger *ledger, Arena *arena, Rows *rows)
{
    Record record = {
        .seq = column_seq(rows, 0),
        .id = column_copy(arena, rows, 1),
        .number = column_copy(arena, rows, 2),
        .relation_id = column_copy(arena, rows, 3),
        .shelf = column_shelf(rows, 4),
        .lines = column_copy(arena, rows, 7),
        .digest = sqlite3_column_int64(rows, 8),
        .source_job = sqlite3_column_int64(rows, 9),
        .created_at = sqlite3_column_int64(rows, 10),
        .revision = sqlite3_column_int64(rows, 11),
    };
    if (!record.number.data)
        record.number = record.id;
    record.state = sqlite3_column_type(rows, STATUS_COLUMN) == SQLITE_NULL
                       ? claimed_state(ledger, record.seq)
                       : own_state(arena, rows);
    return record;
}

/* As SQLite orders texts. */
static int
compare_ids(Text one, Text other)
{
    int order = memcmp(one.data, other.data, MIN(one.size, other.size));
    return order ? order : (one.size > other.size) - (one.size < other.size);
}

/* IDs mostly grow, and then one look shows that a whole page is new. */
void
sqlite_ledger_expect(Ledger *ledger, const Text *ids, size_t count)
{
    if (count < 2)
        return;
    Text least = ids[0];
    Text greatest = ids[0];
    for (size_t i = 1; i < count; i++) {
        least = compare_ids(ids[i], least) < 0 ? ids[i] : least;
        greatest = compare_ids(ids[i], greatest) > 0 ? ids[i] : greatest;
    }
    ledger->vacant.is_known = !db_integer(
        ledger->db, "SELECT 1 FROM record WHERE flow = ? AND id BETWEEN ? AND ? LIMIT 1",
        bind_int(ledger->number), bind_text(least), bind_text(greatest));
    buffer_append(g_string_truncate(ledger->vacant.least, 0), least);
    buffer_append(g_string_truncate(ledger->vacant.greatest, 0), greatest);
}

static bool
is_vacant(const Ledger *ledger, Text id)
{
    return ledger->vacant.is_known && compare_ids(id, text_of_buffer(ledger->vacant.least)) >= 0
           && compare_ids(id, text_of_buffer(ledger->vacant.greatest)) <= 0;
}

bool
sqlite_ledger_find(Ledger *ledger, Arena *arena, Text id, Record *record)
{
    if (is_vacant(ledger, id))
        return false;
    g_autoptr(Rows) rows = db_query(ledger->db, SELECT_RECORDS "WHERE flow = ? AND id = ?",
                                    bind_int(ledger->number), bind_text(id));
    if (!db_next(ledger->db, rows))
        return false;
    *record = record_of(ledger, arena, rows);
    return true;
}

bool
sqlite_ledger_locate(Ledger *ledger, Arena *arena, Text id, Record *record)
{
    if (ledger->counters.tally.last_record > MOST_CACHED_RECORDS)
        db_map(ledger->db, true);
    g_autoptr(Rows) rows = db_query(
        ledger->db, "SELECT chunk, start, size, lines, flags FROM record WHERE flow = ? AND id = ?",
        bind_int(ledger->number), bind_text(id));
    if (!db_next(ledger->db, rows))
        return false;
    *record = (Record){ .shelf = column_shelf(rows, 0),
                        .lines = column_copy(arena, rows, 3),
                        .state.flags = sqlite3_column_int(rows, 4) };
    return true;
}

typedef struct {
    Ledger *ledger;
    Arena *arena;
    GArray *found;
} Gathering;

static Gathering
gathering_new(Ledger *ledger, Arena *arena)
{
    GArray *found = g_array_new(false, false, sizeof(Record));
    return (Gathering){ ledger, arena, arena_adopt(arena, found, (GDestroyNotify)g_array_unref) };
}

/* Adds up to `limit` of the rows, with that status or ANY_STATUS, and ends the query. */
static void
gather(Gathering *gathering, Rows *rows, int status, size_t limit)
{
    for (size_t added = 0; (limit == 0 || added < limit) && db_next(gathering->ledger->db, rows);) {
        Record record = record_of(gathering->ledger, gathering->arena, rows);
        if (status == ANY_STATUS || (int)record.state.status == status) {
            g_array_append_val(gathering->found, record);
            added++;
        }
    }
    rows_end(rows);
}

static Records
gathered(const Gathering *gathering)
{
    return (Records){ (Record *)gathering->found->data, gathering->found->len };
}

static Rows *
query_span(Ledger *ledger, Seq first, Seq last)
{
    return db_query(ledger->db, SELECT_RECORDS "WHERE key BETWEEN ? AND ? ORDER BY key",
                    bind_key(ledger, first), bind_key(ledger, last));
}

static Rows *
query_stateless(Ledger *ledger, Seq after, Seq last)
{
    return db_query(ledger->db,
                    SELECT_RECORDS "WHERE key > ? AND key <= ? AND status IS NULL ORDER BY key",
                    bind_key(ledger, after), bind_key(ledger, last));
}

static void
gather_groups(Gathering *gathering, RecordQuery query)
{
    Ledger *ledger = gathering->ledger;
    g_autoptr(Rows) rows =
        db_query(ledger->db,
                 "SELECT key, group_key FROM record INDEXED BY record_status"
                 " WHERE status <> 2 AND status = ? AND key > ? AND key <= ? ORDER BY key",
                 bind_int(query.status), bind_key(ledger, query.after), bind_key(ledger, LAST_SEQ));
    while ((query.limit == 0 || gathering->found->len < query.limit) && db_next(ledger->db, rows)) {
        Record record = { column_seq(rows, 0),
                          .state.group = column_copy(gathering->arena, rows, 1) };
        g_array_append_val(gathering->found, record);
    }
}

static void
gather_by_status(Gathering *gathering, RecordQuery query)
{
    Ledger *ledger = gathering->ledger;
    if (ledger->counters.tally.by_status[query.status] == 0)
        return;
    if (query.status == RECORD_FINISHED) {
        gather(gathering, query_span(ledger, query.after + 1, ledger->counters.last_finished),
               RECORD_FINISHED, query.limit);
        return;
    }
    gather(gathering,
           db_query(ledger->db,
                    SELECT_RECORDS "INDEXED BY record_status WHERE status <> 2 AND status = ?"
                                   " AND key > ? AND key <= ? ORDER BY key",
                    bind_int(query.status), bind_key(ledger, query.after),
                    bind_key(ledger, LAST_SEQ)),
           ANY_STATUS, query.limit);

    if (query.status == RECORD_AWAIT) {
        gather(gathering,
               query_stateless(ledger, MAX(query.after, ledger->counters.frontier), LAST_SEQ),
               ANY_STATUS, query.limit);
    } else if (query.status == RECORD_QUEUE) {
        /* From the claim that the search starts in, since no index holds the open ones. */
        Seq open = db_integer(ledger->db,
                              "SELECT key FROM claim WHERE key BETWEEN coalesce("
                              " (SELECT max(key) FROM claim WHERE key BETWEEN ?1 AND ?2), ?1)"
                              " AND ?3 AND NOT finished ORDER BY key",
                              bind_key(ledger, 1), bind_key(ledger, query.after),
                              bind_key(ledger, LAST_SEQ))
                   & LAST_SEQ;
        if (open > 0)
            gather(gathering,
                   query_stateless(ledger, MAX(query.after, open - 1), ledger->counters.frontier),
                   RECORD_QUEUE, query.limit);
    }
    g_array_sort(gathering->found, record_compare_seqs);
    if (query.limit > 0 && gathering->found->len > query.limit)
        g_array_set_size(gathering->found, query.limit);
}

Records
sqlite_ledger_records(Ledger *ledger, Arena *arena, RecordQuery query)
{
    static const char *const by_text[] = {
        [BY_NUMBER] = SELECT_RECORDS "WHERE flow = ? AND number = ? AND key > ? ORDER BY key",
        [BY_GROUP] = SELECT_RECORDS "WHERE flow = ? AND group_key = ? AND key > ? ORDER BY key",
        [BY_WAIT] = SELECT_RECORDS "WHERE flow = ? AND waits_for = ? AND key > ? ORDER BY key",
        /* No UTF-8 text holds the byte FF. */
        [BY_ID_PREFIX] = SELECT_RECORDS "WHERE flow = ?1 AND id >= ?2 AND id < ?2 || x'ff'"
                                        " AND +key > ?3 ORDER BY id",
    };
    Gathering gathering = gathering_new(ledger, arena);
    if (query.by == BY_STATUS && query.only_for_groups)
        gather_groups(&gathering, query);
    else if (query.by == BY_STATUS)
        gather_by_status(&gathering, query);
    else if (query.by == BY_SEQ)
        gather(&gathering, query_span(ledger, query.after + 1, LAST_SEQ), ANY_STATUS, query.limit);
    else
        gather(&gathering,
               db_query(ledger->db, by_text[query.by], bind_int(ledger->number),
                        bind_text(query.text), bind_key(ledger, query.after)),
               ANY_STATUS, query.limit);
    return gathered(&gathering);
}

Records
sqlite_ledger_job_records(Ledger *ledger, Arena *arena, const Job *job)
{
    Gathering gathering = gathering_new(ledger, arena);
    Text ranges = job->records;
    for (Seq first = 0, last = 0; ranges_next(&ranges, &first, &last);)
        gather(&gathering, query_span(ledger, first, last), ANY_STATUS, 0);
    return gathered(&gathering);
}

Text
sqlite_ledger_next_wait(Ledger *ledger, Arena *arena, Text after)
{
    g_autoptr(Rows) rows = db_query(
        ledger->db,
        "SELECT waits_for FROM record WHERE flow = ? AND waits_for > ? ORDER BY waits_for LIMIT 1",
        bind_int(ledger->number), bind_text(after.data ? after : TEXT("")));
    return db_next(ledger->db, rows) ? column_copy(arena, rows, 0) : (Text){ 0 };
}
