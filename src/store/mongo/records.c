/* Records, as documents of ADATA. */

#include "store/mongo/ledger_private.h"
#include "store/ranges.h"

/* A reply that says nothing of each record would otherwise be copied whole into all of them. */
enum { LARGEST_SHOWN_ANSWER = 16 << 10 };
enum { MOST_IDS_AT_ONCE = 1000 };

static const char *const body_fields[] = { "relation_id", "created_at", "source_job_id", NULL };
static const char *const state_fields[] = { "status",        "response",       "response_at",
                                            "target_job_id", "dispatch_begin", "dispatch_end",
                                            "dispatch_time", "result",         NULL };

static Part
body_of(Ledger *ledger, const Row *row, const Record *record, Value view)
{
    part_begin(ledger);
    put_string(ledger->shown, "id", record->id);
    put_string(ledger->shown, "number", record->number);
    if (record->content.kind) {
        keep_value(ledger, row, "content", record->content, (Text){ 0 });
        put_nonzero(ledger->own, "content_at", clock_wall());
    } else {
        BSON_APPEND_NULL(ledger->shown, "content");
    }
    show_fields(ledger, view, body_fields, SIZE_MAX);
    put_nonzero(ledger->own, "digest", (int64_t)record->digest);
    put_nonzero(ledger->own, "source_job", record->source_job);
    put_nonzero(ledger->own, "created_at", record->created_at);
    return part_end(ledger);
}

static Part
state_of(Ledger *ledger, const Row *row, const Record *record, Value view)
{
    const RecordState *state = &record->state;
    bson_t *own = ledger->own;
    part_begin(ledger);
    show_fields(ledger, view, state_fields, LARGEST_SHOWN_ANSWER);
    BSON_APPEND_INT32(own, "status", state->status);
    put_nonzero(own, "revision", record->revision);
    put_nonzero(own, "flags", state->flags);
    put_nonzero(own, "step", state->step);
    put_nonzero(own, "part", state->part);
    put_nonzero(own, "tries", state->tries);
    put_nonzero(own, "slot", state->slot);
    put_nonzero(own, "target_job", state->target_job);
    put_nonzero(own, "sent_digest", (int64_t)state->sent_digest);
    put_nonzero(own, "delivered_digest", (int64_t)state->delivered_digest);
    put_string(own, "group", state->group);
    put_string(own, "waits_for", state->waits_for);
    keep_text(ledger, row, "steps", state->steps);
    keep_text(ledger, row, "problem", state->problem);
    return part_end(ledger);
}

static Record
record_of(Ledger *ledger, Arena *arena, const Row *row)
{
    Part body = row->parts[BODY];
    Text state = row->parts[STATE].own;
    return (Record){
        .seq = row->seq,
        .revision = get_integer(state, "revision"),
        .id = text_copy(arena, get_bytes(body.shown, "id")),
        .number = text_copy(arena, get_bytes(body.shown, "number")),
        .relation_id = text_copy(arena, get_bytes(body.shown, "relation_id")),
        .digest = get_integer(body.own, "digest"),
        .source_job = get_integer(body.own, "source_job"),
        .created_at = get_integer(body.own, "created_at"),
        .state = { .status = CLAMP(get_integer(state, "status"), 0, RECORD_STATUSES - 1),
                   .flags = get_integer(state, "flags"),
                   .step = (int)get_integer(state, "step"),
                   .part = (int)get_integer(state, "part"),
                   .tries = (int)get_integer(state, "tries"),
                   .slot = (int)get_integer(state, "slot"),
                   .target_job = get_integer(state, "target_job"),
                   .sent_digest = get_integer(state, "sent_digest"),
                   .delivered_digest = get_integer(state, "delivered_digest"),
                   .group = text_copy(arena, get_bytes(state, "group")),
                   .steps = kept_text(ledger, arena, row->parts[STATE], "steps"),
                   .problem = kept_text(ledger, arena, row->parts[STATE], "problem"),
                   .waits_for = text_copy(arena, get_bytes(state, "waits_for")) },
    };
}

static Value
content_of(Ledger *ledger, Arena *arena, const Row *row)
{
    return get_integer(row->parts[BODY].own, "content_at")
               ? kept_value(ledger, arena, row->parts[BODY], "content")
               : VALUE_NONE;
}

static void
write_record(Ledger *ledger, const Record *record, Row row, bool has_body, bool has_state)
{
    Record viewed = *record;
    if (!has_state)
        viewed.state = (RecordState){ 0 };
    Value view = record_view(ledger, ledger->scratch, &ledger->jobs, &viewed);
    if (has_body)
        row.parts[BODY] = body_of(ledger, &row, record, view);
    if (has_state)
        row.parts[STATE] = state_of(ledger, &row, record, view);
    change_row(ledger, row);
}

void
mongo_ledger_stage(Ledger *ledger, Value paths G_GNUC_UNUSED, const Staged *staged, size_t count)
{
    Tally *tally = &ledger->head.tally;
    for (size_t i = 0; i < count; i++) {
        Record *record = staged[i].record;
        bool is_new = record->seq == 0;
        if (is_new) {
            record->seq = ++tally->last_record;
            record->revision = 1;
            tally->by_status[record->state.status]++;
        }
        write_record(ledger, record, (Row){ IN_ADATA, record->seq, .is_new = is_new }, true,
                     is_new);
    }
}

void
remove_content(Ledger *ledger, Arena *arena, const Row *row)
{
    Record record = record_of(ledger, arena, row);
    write_record(ledger, &record, (Row){ IN_ADATA, row->seq }, true, false);
}

static void
check_revision(Ledger *ledger, Row row, int64_t revision)
{
    if (get_integer(row.parts[STATE].own, "revision") != revision)
        ledger_fail(ledger, ERROR_CONFLICT, "a record was changed meanwhile");
}

void
mongo_ledger_move(Ledger *ledger, Record *record, RecordState to)
{
    const Row *latest = rows_get(ledger->rows, IN_ADATA, record->seq);
    Text stored = known_by_seq(ledger, record->seq, WITHOUT_BULK);
    if (latest && latest->parts[STATE].own.data)
        check_revision(ledger, *latest, record->revision);
    else if (stored.data)
        check_revision(ledger, row_of_document(IN_ADATA, stored), record->revision);
    else
        g_array_append_vals(ledger->unchecked, &(Revision){ record->seq, record->revision }, 1);

    int64_t *by_status = ledger->head.tally.by_status;
    by_status[record->state.status]--;
    by_status[to.status]++;
    record->state = to;
    record->revision++;
    write_record(ledger, record, (Row){ IN_ADATA, record->seq }, false, true);
}

static int
compare_revisions(const void *one, const void *other)
{
    Seq difference = ((const Revision *)one)->seq - ((const Revision *)other)->seq;
    return (difference > 0) - (difference < 0);
}

void
check_revisions(Ledger *ledger)
{
    GArray *unchecked = ledger->unchecked;
    g_array_sort(unchecked, compare_revisions);
    for (guint start = 0; start < unchecked->len; start += MOST_IDS_AT_ONCE) {
        const Revision *wanted = &g_array_index(unchecked, Revision, start);
        size_t count = MIN(unchecked->len - start, MOST_IDS_AT_ONCE);
        g_autoptr(Arena) arena = arena_new();
        g_autoptr(bson_t) ids = bson_new();
        for (size_t i = 0; i < count; i++)
            put_id(ids, INDEX_KEY(i), ledger->head.marks, IN_ADATA, wanted[i].seq);
        Found found = select_documents(
            ledger, arena, IN_ADATA, BCON_NEW("_id", "{", "$in", BCON_ARRAY(ids), "}"),
            BCON_NEW("sort", "{", "_id", BCON_INT32(1), "}"), WITHOUT_BULK);
        for (size_t i = 0; i < count; i++) {
            Row row =
                row_of_document(IN_ADATA, found.count == count ? found.items[i] : (Text){ 0 });
            check_revision(ledger, row, wanted[i].revision);
        }
    }
    g_array_set_size(unchecked, 0);
}

static bool
find_row(Ledger *ledger, Arena *arena, Text id, Bulk bulk, Row *row)
{
    const Row *changed = rows_with_id(ledger->rows, id);
    if (changed) {
        *row = *select_seqs(ledger, arena, IN_ADATA, &changed->seq, 1, bulk);
        return row->seq != 0;
    }
    Text document = known_by_id(ledger, id, bulk);
    return document.data && select_overlay(ledger, IN_ADATA, document, row);
}

bool
mongo_ledger_find(Ledger *ledger, Arena *arena, Text id, Record *record)
{
    Row row;
    if (!find_row(ledger, arena, id, WITHOUT_BULK, &row))
        return false;
    *record = record_of(ledger, arena, &row);
    return true;
}

/* Its content comes at once, which spares ledger_load() a request. */
bool
mongo_ledger_locate(Ledger *ledger, Arena *arena, Text id, Record *record)
{
    Row row;
    if (!find_row(ledger, arena, id, WITH_BULK, &row))
        return false;
    *record = (Record){ row.seq, .state.flags = get_integer(row.parts[STATE].own, "flags"),
                        .content = content_of(ledger, arena, &row) };
    return true;
}

static Records
records_of(Ledger *ledger, Arena *arena, const Row *rows, size_t count)
{
    Records records = { arena_array(arena, Record, count) };
    for (size_t i = 0; i < count; i++) {
        if (rows[i].seq)
            records.items[records.count++] = record_of(ledger, arena, &rows[i]);
    }
    return records;
}

static int
compare_ids(const void *one, const void *other)
{
    return strcmp(((const Record *)one)->id.data, ((const Record *)other)->id.data);
}

Records
mongo_ledger_records(Ledger *ledger, Arena *arena, RecordQuery query)
{
    if (query.by == BY_STATUS && ledger->head.tally.by_status[query.status] == 0)
        return (Records){ 0 };
    g_autoptr(Arena) scratch = arena_new();
    const GArray *rows = select_rows(ledger, scratch, IN_ADATA, query, WITHOUT_BULK);
    Records records = records_of(ledger, arena, (const Row *)rows->data, rows->len);
    if (query.by == BY_ID_PREFIX)
        qsort(records.items, records.count, sizeof(Record), compare_ids);
    if (query.by == BY_STATUS && query.status == RECORD_GATHERED && ledger->mode == LEDGER_RUN)
        expect_groups(ledger, records);
    return records;
}

Records
mongo_ledger_job_records(Ledger *ledger, Arena *arena, const Job *job)
{
    g_autoptr(GArray) seqs = g_array_new(false, false, sizeof(Seq));
    Text ranges = job->records;
    for (Seq first = 0, last = 0; ranges_next(&ranges, &first, &last);) {
        for (Seq seq = first; seq <= last; seq++)
            g_array_append_val(seqs, seq);
    }
    g_autoptr(Arena) scratch = arena_new();
    return records_of(
        ledger, arena,
        select_seqs(ledger, scratch, IN_ADATA, (const Seq *)seqs->data, seqs->len, WITHOUT_BULK),
        seqs->len);
}

void
mongo_ledger_load(Ledger *ledger, Arena *arena, Records records)
{
    g_autoptr(Arena) scratch = arena_new();
    Seq *seqs = arena_array(scratch, Seq, records.count);
    for (size_t i = 0; i < records.count; i++)
        seqs[i] = records.items[i].content.kind ? 0 : records.items[i].seq;
    const Row *rows = select_seqs(ledger, scratch, IN_ADATA, seqs, records.count, WITH_BULK);
    for (size_t i = 0; i < records.count; i++) {
        if (rows[i].seq)
            records.items[i].content = content_of(ledger, arena, &rows[i]);
    }
}

Text
mongo_ledger_next_wait(Ledger *ledger, Arena *arena, Text after)
{
    for (after = after.data ? after : TEXT(""); ledger_ok(ledger);) {
        g_autoptr(Arena) scratch = arena_new();
        Found found = select_documents(
            ledger, scratch, IN_ADATA,
            BCON_NEW("tenon.state.waits_for", "{", "$gt", BCON_UTF8(after.data), "}"),
            BCON_NEW("hint", "waits_for", "sort", "{", "tenon.state.waits_for", BCON_INT32(1), "}",
                     "limit", BCON_INT64(1)),
            WITHOUT_BULK);
        Row row = row_of_document(IN_ADATA, found.count > 0 ? found.items[0] : (Text){ 0 });
        Text stored = get_bytes(row.parts[STATE].own, "waits_for");
        Text changed = rows_next_wait(ledger->rows, after);
        if (!stored.data || (changed.data && strcmp(changed.data, stored.data) <= 0))
            return text_copy(arena, changed);
        /* Pending changes may have ended that wait for all of its records. */
        after = text_copy(arena, stored);
        if (ledger_records(ledger, scratch, (RecordQuery){ BY_WAIT, .text = after, .limit = 1 })
                .count
            > 0)
            return after;
    }
    return (Text){ 0 };
}
