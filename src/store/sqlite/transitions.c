/* Writes records. One that goes straight from being read to being delivered is written once: its
 * job claims it as part of a range, and finishing the claim finishes the record. */

#include "store/sqlite/ledger_private.h"

static bool
has_extras(const RecordState *state)
{
    return state->flags || state->step || state->part || state->tries || state->group.data
           || state->steps.data || state->problem.data || state->waits_for.data;
}

static void
count_in(Ledger *ledger, Seq seq, RecordStatus status)
{
    Counters *counters = &ledger->counters;
    counters->tally.by_status[status]++;
    if (status == RECORD_FINISHED)
        counters->last_finished = MAX(counters->last_finished, seq);
}

static void
count_move(Ledger *ledger, Record *record, RecordState to)
{
    ledger->counters.tally.by_status[record->state.status]--;
    count_in(ledger, record->seq, to.status);
    record->state = to;
}

void
sqlite_ledger_move(Ledger *ledger, Record *record, RecordState to)
{
    /* Naming a column would rewrite its index even when it stays the same. */
    const RecordState *from = &record->state;
    if (!text_equal(to.group, from->group))
        db_run(ledger->db, "UPDATE record SET group_key = ? WHERE key = ?", bind_text(to.group),
               bind_key(ledger, record->seq));
    if (to.waits_for.data || from->waits_for.data)
        db_run(ledger->db, "UPDATE record SET waits_for = ? WHERE key = ?", bind_text(to.waits_for),
               bind_key(ledger, record->seq));
    int64_t changed = db_run(
        ledger->db,
        "UPDATE OR FAIL record SET revision = ?2 + 1, status = ?3, flags = ?, target_job = ?,"
        " slot = ?, sent_digest = ?, delivered_digest = ?, step = ?, part = ?, tries = ?,"
        " steps = ?, problem = ? WHERE key = ?1 AND coalesce(revision, 0) = ?2",
        bind_key(ledger, record->seq), bind_int(record->revision), bind_int(to.status),
        bind_nonzero(to.flags), bind_nonzero(to.target_job), bind_nonzero(to.slot),
        bind_nonzero((int64_t)to.sent_digest), bind_nonzero((int64_t)to.delivered_digest),
        bind_nonzero(to.step), bind_nonzero(to.part), bind_nonzero(to.tries), bind_text(to.steps),
        bind_text(to.problem));
    if (changed != 1)
        db_fail(ledger->db, ERROR_CONFLICT, "record " TEXT_FORMAT " was changed meanwhile",
                TEXT_ARGS(record->id));
    record->revision++;
    count_move(ledger, record, to);
}

static Bind
bind_number(const Record *record)
{
    return bind_text(text_equal(record->number, record->id) ? (Text){ 0 } : record->number);
}

#define CONTENT_COLUMNS "number, relation_id, chunk, start, size, lines, digest, source_job"
#define CONTENT_BINDS(record)                                                                      \
    bind_number(record), bind_text((record)->relation_id), bind_int((record)->shelf.chunk),        \
        bind_int((record)->shelf.start), bind_int((record)->shelf.size),                           \
        bind_text((record)->lines), bind_int((int64_t)(record)->digest),                           \
        bind_int((record)->source_job)

/* Rows go in several to a statement, which keeps its place in the indexes from one to the next.
 * OR FAIL spares SQLite a journal for undoing the statement; a failure undoes the transaction. */
enum { ROW_BINDS = 18, ROWS_AT_ONCE = 20 };
#define INSERT_RECORDS                                                                             \
    "INSERT OR FAIL INTO record (key, flow, id, created_at, " CONTENT_COLUMNS                      \
    ", revision, status, flags, group_key, problem, waits_for) VALUES "
#define ONE_ROW "(?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)"
#define FIVE_ROWS ONE_ROW "," ONE_ROW "," ONE_ROW "," ONE_ROW "," ONE_ROW
#define MANY_ROWS FIVE_ROWS "," FIVE_ROWS "," FIVE_ROWS "," FIVE_ROWS

typedef struct {
    Bind binds[ROW_BINDS];
} NewRow;

static NewRow
admit_record(Ledger *ledger, Record *record)
{
    Tally *tally = &ledger->counters.tally;
    const RecordState *state = &record->state;
    record->seq = ++tally->last_record;
    record->revision = state->status != RECORD_AWAIT || has_extras(state);
    count_in(ledger, record->seq, state->status);
    return (NewRow){
        { bind_key(ledger, record->seq), bind_int(ledger->number), bind_text(record->id),
          bind_int(record->created_at), CONTENT_BINDS(record), bind_nonzero(record->revision),
          record->revision ? bind_int(state->status) : bind_nonzero(0), bind_nonzero(state->flags),
          bind_text(state->group), bind_text(state->problem), bind_text(state->waits_for) }
    };
}

static void
insert_rows(Db *db, const char *sql, const NewRow *rows, size_t count)
{
    db_finish(db, db_query_binds(db, sql, (const Bind *)rows, count * ROW_BINDS));
}

void
sqlite_ledger_stage(Ledger *ledger, Value paths, const Staged *staged, size_t count)
{
    NewRow rows[ROWS_AT_ONCE];
    size_t waiting = 0;
    ledger->vacant.is_known = false;
    shelve_documents(ledger, paths, staged, count);
    for (size_t i = 0; i < count; i++) {
        Record *record = staged[i].record;
        if (record->seq == 0)
            rows[waiting++] = admit_record(ledger, record);
        else
            db_run(ledger->db,
                   "UPDATE record SET (" CONTENT_COLUMNS
                   ") = (?, ?, ?, ?, ?, ?, ?, ?) WHERE key = ?",
                   CONTENT_BINDS(record), bind_key(ledger, record->seq));
        if (waiting == ROWS_AT_ONCE) {
            insert_rows(ledger->db, INSERT_RECORDS MANY_ROWS, rows, waiting);
            waiting = 0;
        }
    }
    for (size_t i = 0; i < waiting; i++)
        insert_rows(ledger->db, INSERT_RECORDS ONE_ROW, &rows[i], 1);
}

static bool
can_claim(const Ledger *ledger, const Move *move)
{
    return move->record->revision == 0 && move->record->seq > ledger->counters.frontier
           && move->to.status == RECORD_QUEUE && !has_extras(&move->to);
}

static void
write_claim(Ledger *ledger, const Move *moves, size_t count)
{
    Seq first = moves[0].record->seq;
    Seq *frontier = &ledger->counters.frontier;
    if (first > *frontier + 1)
        db_run(ledger->db,
               "UPDATE record SET status = 0 WHERE key > ? AND key < ? AND status IS NULL",
               bind_key(ledger, *frontier), bind_key(ledger, first));
    *frontier = moves[count - 1].record->seq;

    GString *digests = g_string_truncate(ledger->scratch, 0);
    for (size_t i = 0; i < count; i++) {
        uint64_t digest = GUINT64_TO_LE(moves[i].to.sent_digest);
        buffer_append(digests, (Text){ (const char *)&digest, sizeof digest });
        count_move(ledger, moves[i].record, moves[i].to);
    }
    db_run(ledger->db, "INSERT INTO claim VALUES (?, ?, ?, ?, 0, ?)", bind_key(ledger, first),
           bind_key(ledger, *frontier), bind_int(moves[0].to.target_job),
           bind_int(moves[0].to.slot), bind_blob(text_of_buffer(digests)));
}

void
claim_records(Ledger *ledger, const Move *moves, size_t count)
{
    for (size_t start = 0, end = 1; start < count; start = end++) {
        if (!can_claim(ledger, &moves[start])) {
            ledger_move(ledger, moves[start].record, moves[start].to);
            continue;
        }
        while (end < count && can_claim(ledger, &moves[end])
               && moves[end].record->seq == moves[end - 1].record->seq + 1
               && moves[end].to.slot == moves[end - 1].to.slot + 1)
            end++;
        write_claim(ledger, moves + start, end - start);
    }
}

/* Whether finishing its claim gives the record exactly the state that it is to have. */
static bool
follows_claim(const Move *move)
{
    const RecordState *to = &move->to;
    return move->record->revision == 0 && move->record->state.status == RECORD_QUEUE
           && to->status == RECORD_FINISHED && to->delivered_digest == to->sent_digest
           && !has_extras(to);
}

void
release_records(Ledger *ledger, const Job *job, const Move *moves, size_t count)
{
    Seq least = LAST_SEQ;
    Seq greatest = 0;
    for (size_t i = 0; i < count; i++) {
        Record *record = moves[i].record;
        if (record->revision == 0) {
            least = MIN(least, record->seq);
            greatest = MAX(greatest, record->seq);
        }
        if (follows_claim(&moves[i]))
            count_move(ledger, record, moves[i].to);
        else
            ledger_move(ledger, record, moves[i].to);
    }
    if (greatest > 0)
        db_run(ledger->db, "UPDATE claim SET finished = 1 WHERE key BETWEEN ? AND ? AND job = ?",
               bind_key(ledger, least), bind_key(ledger, greatest), bind_int(job->seq));
    ledger->claim.last = 0;
}
