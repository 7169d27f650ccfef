/* Jobs, log entries and pushes. Users see a job's JSON as documents, and tenon keeps the text. */

#include "data/json.h"
#include "store/mongo/ledger_private.h"

enum { LARGEST_SHOWN = 512 << 10 };

static const char *const job_fields[] = {
    "status",       "api",
    "ids",          "data_range",
    "response",     "history",
    "created_at",   "handle_at",
    "retries",      "active_begin",
    "active_end",   "active_time",
    "result",       "dispatch_begin",
    "dispatch_end", "dispatch_time",
    "SDK",          "count",
    NULL,
};
static const char *const log_fields[] = { "text", "content", "status", "created_at", NULL };

typedef struct {
    const char *key;
    size_t offset;
} Slot;

#define SLOT(field)                                                                                \
    {                                                                                              \
#field, offsetof(Job, field)                                                               \
    }
static const Slot times[] = { SLOT(created_at), SLOT(handle_at),      SLOT(active_begin),
                              SLOT(active_end), SLOT(dispatch_begin), SLOT(dispatch_end) };
static const Slot texts[] = { SLOT(records), SLOT(data_range), SLOT(sdk),    SLOT(result),
                              SLOT(history), SLOT(response),   SLOT(answers) };

static Table
table_of(JobKind kind)
{
    return kind == SOURCE_JOB ? IN_SJOB : IN_TJOB;
}

static Part
request_of(Ledger *ledger, const Row *row, const Job *job)
{
    Value params = stored_json(ledger->scratch, job->params, value_object(NULL, 0));
    bool is_plain = text_equal(job->params, json_text(ledger->scratch, params));
    part_begin(ledger);
    keep_value(ledger, row, "params", params, is_plain ? (Text){ 0 } : job->params);
    put_nonzero(ledger->own, "has_params", job->params.data != NULL);
    keep_text(ledger, row, "outputs", job->outputs);
    return part_end(ledger);
}

static Part
standing_of(Ledger *ledger, const Row *row, const Job *job)
{
    Job brief = *job;
    brief.params = (Text){ 0 };
    part_begin(ledger);
    show_fields(ledger, job_view(ledger, ledger->scratch, &brief), job_fields, LARGEST_SHOWN);
    /* Without a "status", a pruned job answers no query. */
    BSON_APPEND_INT32(ledger->own, job->is_pruned ? "pruned_status" : "status", job->status);
    put_nonzero(ledger->own, "step", job->step);
    put_nonzero(ledger->own, "retries", job->retries);
    keep_text(ledger, row, "api", text_of(job->api));
    for (size_t i = 0; i < G_N_ELEMENTS(times); i++)
        put_nonzero(ledger->own, times[i].key, G_STRUCT_MEMBER(Micros, job, times[i].offset));
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++)
        keep_text(ledger, row, texts[i].key, G_STRUCT_MEMBER(Text, job, texts[i].offset));
    return part_end(ledger);
}

static void
write_job(Ledger *ledger, const Job *job, bool is_new, bool has_request)
{
    Row row = { table_of(job->kind), job->seq, .is_new = is_new };
    if (has_request)
        row.parts[BODY] = request_of(ledger, &row, job);
    row.parts[STATE] = standing_of(ledger, &row, job);
    change_row(ledger, row);
    job_cache_clear(&ledger->jobs);
}

static void
move_all(Ledger *ledger, const Move *moves, size_t count)
{
    for (size_t i = 0; i < count; i++)
        ledger_move(ledger, moves[i].record, moves[i].to);
}

void
mongo_ledger_begin_job(Ledger *ledger, Job *job, const Move *moves, size_t count)
{
    job->seq = ++ledger->head.marks.last_job[job->kind];
    write_job(ledger, job, true, true);
    move_all(ledger, moves, count);
}

void
mongo_ledger_settle_job(Ledger *ledger, const Job *job, const Move *moves, size_t count)
{
    write_job(ledger, job, false, false);
    move_all(ledger, moves, count);
}

static Job
job_of(Ledger *ledger, Arena *arena, const Row *row)
{
    Part standing = row->parts[STATE];
    bson_iter_t status;
    bool is_pruned = !field_find(&status, standing.own, "status");
    Job job = { .kind = row->table == IN_SJOB ? SOURCE_JOB : TARGET_JOB,
                .seq = row->seq,
                .status = CLAMP(get_integer(standing.own, is_pruned ? "pruned_status" : "status"),
                                0, JOB_UNKNOWN),
                .step = (int)get_integer(standing.own, "step"),
                .retries = (int)get_integer(standing.own, "retries"),
                .api = kept_text(ledger, arena, standing, "api").data,
                .is_pruned = is_pruned };
    for (size_t i = 0; i < G_N_ELEMENTS(times); i++)
        G_STRUCT_MEMBER(Micros, &job, times[i].offset) = get_integer(standing.own, times[i].key);
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++)
        G_STRUCT_MEMBER(Text, &job, texts[i].offset) =
            kept_text(ledger, arena, standing, texts[i].key);
    return job;
}

void
remove_request(Ledger *ledger, Arena *arena, const Row *row)
{
    Job job = job_of(ledger, arena, row);
    job.is_pruned = true;
    job.records = job.data_range = job.history = job.response = (Text){ 0 };
    write_job(ledger, &job, false, true);
}

bool
mongo_ledger_job(Ledger *ledger, Arena *arena, JobKind kind, Seq seq, JobDetail detail, Job *job)
{
    g_autoptr(Arena) scratch = arena_new();
    const Row *row = select_seqs(ledger, scratch, table_of(kind), &seq, 1,
                                 detail == JOB_WHOLE ? WITH_BULK : WITHOUT_BULK);
    if (!row->seq)
        return false;
    *job = job_of(ledger, arena, row);
    if (detail == JOB_BRIEF)
        return true;
    Part request = row->parts[BODY];
    job->outputs = kept_text(ledger, arena, request, "outputs");
    job->params = kept_text(ledger, arena, request, "params");
    if (!job->params.data && get_integer(request.own, "has_params"))
        job->params = json_text(arena, kept_value(ledger, scratch, request, "params"));
    return true;
}

static const Row *
first_row(Ledger *ledger, Arena *arena, Table table, RecordQuery query)
{
    query.limit = 1;
    const GArray *rows = select_rows(ledger, arena, table, query, WITHOUT_BULK);
    return rows->len > 0 ? (const Row *)rows->data : NULL;
}

Seq
mongo_ledger_job_after(Ledger *ledger, JobKind kind, int status, Seq after)
{
    g_autoptr(Arena) arena = arena_new();
    const Row *row = first_row(ledger, arena, table_of(kind),
                               (RecordQuery){ BY_STATUS, status, .after = after });
    return row ? row->seq : 0;
}

void
mongo_ledger_add_log(Ledger *ledger, const LogEntry *entry)
{
    Row row = { IN_LOG, ++ledger->head.marks.last_log, .is_new = true };
    part_begin(ledger);
    show_fields(ledger, log_view(ledger, ledger->scratch, entry), log_fields, LARGEST_SHOWN);
    BSON_APPEND_INT32(ledger->own, "status", entry->status);
    put_nonzero(ledger->own, "created_at", entry->created_at);
    keep_text(ledger, &row, "text", entry->text);
    keep_text(ledger, &row, "content", entry->content);
    row.parts[STATE] = part_end(ledger);
    change_row(ledger, row);
}

bool
mongo_ledger_log_after(Ledger *ledger, Arena *arena, int status, Seq after, LogEntry *entry)
{
    const Row *row =
        first_row(ledger, arena, IN_LOG, (RecordQuery){ BY_STATUS, status, .after = after });
    if (!row)
        return false;
    Part part = row->parts[STATE];
    *entry =
        (LogEntry){ row->seq, CLAMP(get_integer(part.own, "status"), 0, LOG_DEBUG),
                    get_integer(part.own, "created_at"), kept_text(ledger, arena, part, "text"),
                    kept_text(ledger, arena, part, "content") };
    return true;
}

void
mongo_ledger_add_push(Ledger *ledger, Text documents)
{
    Row row = { IN_PUSH, ++ledger->head.marks.last_push, .is_new = true };
    part_begin(ledger);
    keep_text(ledger, &row, "documents", documents);
    row.parts[STATE] = part_end(ledger);
    change_row(ledger, row);
}

/* An applier that was frozen may bring back a push that has been dropped. */
Text
mongo_ledger_push_after(Ledger *ledger, Arena *arena, Seq *seq)
{
    g_autoptr(Arena) scratch = arena_new();
    const Row *row = first_row(ledger, scratch, IN_PUSH,
                               (RecordQuery){ .after = MAX(*seq, ledger->head.dropped_pushes) });
    if (!row)
        return (Text){ 0 };
    *seq = row->seq;
    return kept_text(ledger, arena, row->parts[STATE], "documents");
}

void
mongo_ledger_drop_pushes(Ledger *ledger, Seq last)
{
    RecordQuery query = { .limit = 100 };
    for (size_t count = query.limit; count == query.limit;) {
        g_autoptr(Arena) arena = arena_new();
        const GArray *rows = select_rows(ledger, arena, IN_PUSH, query, WITHOUT_BULK);
        for (count = 0; count < rows->len && g_array_index(rows, Row, count).seq <= last; count++) {
            query.after = g_array_index(rows, Row, count).seq;
            change_row(ledger, (Row){ IN_PUSH, query.after, .is_removed = true });
        }
    }
    ledger->head.dropped_pushes = MAX(ledger->head.dropped_pushes, last);
}
