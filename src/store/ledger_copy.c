#include "store/ledger_copy.h"

#include "base/fault.h"
#include "data/json.h"

enum { SLICE = 500, MOST_BYTES = 8 << 20 };

typedef struct {
    Ledger *from, *to;
    Arena *arena; /* a transaction's */
} Copy;

/* Each copies the next rows of its kind, and returns false if there were none. */

static bool
copy_job(const Copy *copy, JobKind kind)
{
    Marks marks = ledger_marks(copy->to);
    Job job;
    for (; marks.last_job[kind] + 1 < ledger_next_job(copy->from, kind); marks.last_job[kind]++) {
        if (ledger_job(copy->from, copy->arena, kind, marks.last_job[kind] + 1, JOB_WHOLE, &job)) {
            ledger_set_marks(copy->to, marks);
            ledger_begin_job(copy->to, &job, NULL, 0);
            return true;
        }
    }
    return false;
}

static bool
copy_source_job(const Copy *copy)
{
    return copy_job(copy, SOURCE_JOB);
}

static bool
copy_target_job(const Copy *copy)
{
    return copy_job(copy, TARGET_JOB);
}

static bool
copy_records(const Copy *copy)
{
    Arena *arena = copy->arena;
    Records slice = ledger_records(
        copy->from, arena,
        (RecordQuery){ .after = ledger_tally(copy->to)->last_record, .limit = SLICE });
    ledger_load(copy->from, arena, slice);
    Staged *staged = arena_array(arena, Staged, slice.count);
    for (size_t i = 0; i < slice.count; i++) {
        Record *record = (Record *)arena_copy(arena, &slice.items[i], sizeof(Record));
        record->seq = 0;
        record->lines = (Text){ 0 };
        record->state = (RecordState){ RECORD_AWAIT };
        staged[i] = (Staged){ record, record->content.kind ? json_text(arena, record->content)
                                                           : (Text){ 0 } };
    }
    ledger_stage(copy->to, value_list(NULL, 0), staged, slice.count);
    for (size_t i = 0; i < slice.count; i++)
        ledger_move(copy->to, staged[i].record, slice.items[i].state);
    return slice.count > 0;
}

static bool
copy_log_entry(const Copy *copy)
{
    Marks marks = ledger_marks(copy->to);
    LogEntry entry;
    if (!ledger_log_after(copy->from, copy->arena, ANY_STATUS, marks.last_log, &entry))
        return false;
    marks.last_log = entry.seq - 1;
    ledger_set_marks(copy->to, marks);
    ledger_add_log(copy->to, &entry);
    return true;
}

static bool
copy_push(const Copy *copy)
{
    Marks marks = ledger_marks(copy->to);
    Text push = ledger_push_after(copy->from, copy->arena, &marks.last_push);
    if (!push.data)
        return false;
    marks.last_push--;
    ledger_set_marks(copy->to, marks);
    ledger_add_push(copy->to, push);
    return true;
}

static bool
take_identity(const Copy *copy)
{
    Marks wanted = ledger_marks(copy->from);
    Marks marks = ledger_marks(copy->to);
    if (!marks.last_job[SOURCE_JOB] && !marks.last_job[TARGET_JOB] && !marks.last_log
        && !marks.last_push && !ledger_tally(copy->to)->last_record) {
        ledger_set_marks(copy->to, (Marks){ wanted.created_at, wanted.number });
        return true;
    }
    return marks.created_at == wanted.created_at && marks.number == wanted.number;
}

bool
ledger_copy(Ledger *from, Ledger *to, CopyWatcher watcher, GError **error)
{
    /* Jobs go first, since a record shows its job's answer. */
    static const struct {
        bool (*copy)(const Copy *copy);
        int times; /* in one transaction */
    } stages[] = { { copy_source_job, SLICE },
                   { copy_target_job, SLICE },
                   { copy_records, 1 },
                   { copy_log_entry, SLICE },
                   { copy_push, SLICE } };
    g_autoptr(Arena) arena = arena_new();
    const Copy copy = { from, to, arena };
    ledger_begin(to);
    if (!take_identity(&copy))
        return ledger_commit(to, error);

    for (size_t stage = 0; stage < G_N_ELEMENTS(stages); arena_reset(arena)) {
        bool has_more = true;
        for (int i = 0; has_more && i < stages[stage].times && arena_size(arena) < MOST_BYTES; i++)
            has_more = stages[stage].copy(&copy);
        stage += !has_more;
        if (!ledger_commit(to, error)
            || !watcher.goes_on(watcher.user, ledger_tally(to)->last_record, error))
            return false;
        FAULT_POINT("copy.after-slice");
        ledger_begin(to);
    }
    ledger_set_marks(to, ledger_marks(from));
    ledger_set_state(to, ledger_state(from, arena));
    return ledger_commit(to, error);
}
