#include "store/backend.h"
#include "store/copy.h"

bool
ledger_is_held(const Ledger *ledger)
{
    const Lease *lease = ((const LedgerBase *)ledger)->lease;
    return lease && lease_is_held(lease);
}

Seq
ledger_next_job(const Ledger *ledger, JobKind kind)
{
    return ledger_marks(ledger).last_job[kind] + 1;
}

Seq
ledger_last_log(const Ledger *ledger)
{
    return ledger_marks(ledger).last_log;
}

void
ledger_log(Ledger *ledger, LogStatus status, Text text, Text content)
{
    ledger_add_log(ledger, &(LogEntry){ 0, status, clock_wall(), text, content });
}

bool
ledger_note_rules(Ledger *ledger, uint64_t digest)
{
    Marks marks = ledger_marks(ledger);
    bool is_new = marks.rules != digest;
    marks.rules = digest;
    ledger_set_marks(ledger, marks);
    return is_new;
}

void
object_id_of(Marks marks, int collection, Seq seq, uint8_t id[OBJECT_ID_SIZE])
{
    uint32_t time = GUINT32_TO_BE((uint32_t)(marks.created_at / SECOND));
    uint64_t rest =
        GUINT64_TO_BE((uint64_t)marks.number << 48 | (uint64_t)collection << 40 | (uint64_t)seq);
    memcpy(id, &time, sizeof time);
    memcpy(id + sizeof time, &rest, sizeof rest);
}

const char *
ledger_object_id(const Ledger *ledger, Arena *arena, Collection collection, Seq seq)
{
    uint8_t id[OBJECT_ID_SIZE];
    object_id_of(ledger_marks(ledger), collection, seq, id);
    char *hex = arena_alloc0(arena, 2 * sizeof id + 1);
    for (size_t i = 0; i < 2 * sizeof id; i++)
        hex[i] = "0123456789abcdef"[id[i / 2] >> (i % 2 ? 0 : 4) & 15];
    return hex;
}

Seq
ledger_seq_of(const Ledger *ledger, Collection collection, const char *id)
{
    if (strlen(id) != 24 || !g_ascii_isxdigit(id[14]))
        return 0;
    g_autoptr(Arena) arena = arena_new();
    Seq seq = g_ascii_strtoll(id + 14, NULL, 16);
    return g_str_equal(id, ledger_object_id(ledger, arena, collection, seq)) ? seq : 0;
}

/* The rest is the back end's. */

Ledger *
ledger_open(Store *store, const char *tenant, const char *flow, LedgerMode mode, GError **error)
{
    if (mode != LEDGER_READ && !store_is_whole(store, error))
        return NULL;
    return backend_of(store)->ledger_open(store, tenant, flow, mode, error);
}

void
ledger_close(Ledger *ledger)
{
    if (ledger)
        backend_of(ledger)->ledger_close(ledger);
}

Ledger *
ledger_sibling(Ledger *ledger, const char *flow)
{
    return backend_of(ledger)->ledger_sibling(ledger, flow);
}

bool
ledger_begin(Ledger *ledger)
{
    return backend_of(ledger)->ledger_begin(ledger);
}

bool
ledger_commit(Ledger *ledger, GError **error)
{
    return backend_of(ledger)->ledger_commit(ledger, error);
}

bool
ledger_defer_syncs(Ledger *ledger)
{
    return backend_of(ledger)->ledger_defer_syncs && backend_of(ledger)->ledger_defer_syncs(ledger);
}

void
ledger_sync_begin(Ledger *ledger)
{
    if (backend_of(ledger)->ledger_sync_begin)
        backend_of(ledger)->ledger_sync_begin(ledger);
}

bool
ledger_sync_end(Ledger *ledger, GError **error)
{
    return !backend_of(ledger)->ledger_sync_end
           || backend_of(ledger)->ledger_sync_end(ledger, error);
}

void
ledger_stage(Ledger *ledger, Value paths, const Staged *staged, size_t count)
{
    backend_of(ledger)->ledger_stage(ledger, paths, staged, count);
}

void
ledger_move(Ledger *ledger, Record *record, RecordState to)
{
    backend_of(ledger)->ledger_move(ledger, record, to);
}

void
ledger_begin_job(Ledger *ledger, Job *job, const Move *moves, size_t count)
{
    backend_of(ledger)->ledger_begin_job(ledger, job, moves, count);
}

void
ledger_settle_job(Ledger *ledger, const Job *job, const Move *moves, size_t count)
{
    backend_of(ledger)->ledger_settle_job(ledger, job, moves, count);
}

void
ledger_add_log(Ledger *ledger, const LogEntry *entry)
{
    backend_of(ledger)->ledger_add_log(ledger, entry);
}

Text
ledger_state(Ledger *ledger, Arena *arena)
{
    return backend_of(ledger)->ledger_state(ledger, arena);
}

void
ledger_set_state(Ledger *ledger, Text state)
{
    backend_of(ledger)->ledger_set_state(ledger, state);
}

void
ledger_add_push(Ledger *ledger, Text documents)
{
    backend_of(ledger)->ledger_add_push(ledger, documents);
}

Text
ledger_push_after(Ledger *ledger, Arena *arena, Seq *seq)
{
    return backend_of(ledger)->ledger_push_after(ledger, arena, seq);
}

void
ledger_drop_pushes(Ledger *ledger, Seq last)
{
    backend_of(ledger)->ledger_drop_pushes(ledger, last);
}

Marks
ledger_marks(const Ledger *ledger)
{
    return backend_of(ledger)->ledger_marks(ledger);
}

void
ledger_set_marks(Ledger *ledger, Marks marks)
{
    backend_of(ledger)->ledger_set_marks(ledger, marks);
}

void
ledger_erase(Ledger *ledger)
{
    backend_of(ledger)->ledger_erase(ledger);
}

bool
ledger_prune(Ledger *ledger, Retention before)
{
    return backend_of(ledger)->ledger_prune(ledger, before);
}

const Tally *
ledger_tally(const Ledger *ledger)
{
    return backend_of(ledger)->ledger_tally(ledger);
}

void
ledger_expect(Ledger *ledger, const Text *ids, size_t count)
{
    backend_of(ledger)->ledger_expect(ledger, ids, count);
}

bool
ledger_find(Ledger *ledger, Arena *arena, Text id, Record *record)
{
    return backend_of(ledger)->ledger_find(ledger, arena, id, record);
}

bool
ledger_locate(Ledger *ledger, Arena *arena, Text id, Record *record)
{
    return backend_of(ledger)->ledger_locate(ledger, arena, id, record);
}

Records
ledger_records(Ledger *ledger, Arena *arena, RecordQuery query)
{
    return backend_of(ledger)->ledger_records(ledger, arena, query);
}

Records
ledger_job_records(Ledger *ledger, Arena *arena, const Job *job)
{
    return backend_of(ledger)->ledger_job_records(ledger, arena, job);
}

void
ledger_load(Ledger *ledger, Arena *arena, Records records)
{
    backend_of(ledger)->ledger_load(ledger, arena, records);
}

Text
ledger_next_wait(Ledger *ledger, Arena *arena, Text after)
{
    return backend_of(ledger)->ledger_next_wait(ledger, arena, after);
}

bool
ledger_job(Ledger *ledger, Arena *arena, JobKind kind, Seq seq, JobDetail detail, Job *job)
{
    return backend_of(ledger)->ledger_job(ledger, arena, kind, seq, detail, job);
}

Seq
ledger_job_after(Ledger *ledger, JobKind kind, int status, Seq after)
{
    return backend_of(ledger)->ledger_job_after(ledger, kind, status, after);
}

bool
ledger_log_after(Ledger *ledger, Arena *arena, int status, Seq after, LogEntry *entry)
{
    return backend_of(ledger)->ledger_log_after(ledger, arena, status, after, entry);
}
