#include "flow/backlog.h"

#include "flow/triage.h"

enum { SLICE = 256, MOST_BYTES = 16 << 20, MOST_SLICES_A_FILL = 8 };

typedef struct {
    Unit *head, *tail;
    size_t count;
    size_t halves; /* units that end a batch */
} Queue;

struct Backlog {
    FlowContext *context;
    Triage triage;
    Queue *queues; /* by step */
    size_t count, wanted, bytes;
    GPtrArray *unweighed;

    Seq after;      /* every pending record up to here is held, or in a job */
    bool is_behind; /* the ledger may have more after it */
    bool needs_rescan;

    bool awaits_reading, has_read, is_gathering;
    ReadSoFar read;
    Seq gathered_after;
    SeqSet *gathered;
};

static size_t
batch_size(const Step *step)
{
    return MAX(delivery_of(step)->batch, 1);
}

static void
hold(Backlog *backlog, Unit *unit, bool at_front)
{
    Queue *queue = &backlog->queues[unit->step->index];
    unit->next = at_front ? queue->head : NULL;
    if (!at_front && queue->head)
        queue->tail->next = unit;
    else
        queue->head = unit;
    if (!unit->next)
        queue->tail = unit;
    queue->count++;
    queue->halves += unit->ends_batch;
    backlog->count++;
    backlog->bytes += unit->weight;
}

static Unit *
release_first(Backlog *backlog, Queue *queue)
{
    Unit *unit = queue->head;
    queue->head = unit->next;
    queue->count--;
    queue->halves -= unit->ends_batch;
    backlog->count--;
    backlog->bytes -= unit->weight;
    return unit;
}

static void
accept_unit(void *user, Unit *unit)
{
    Backlog *backlog = user;
    hold(backlog, unit, false);
    if (unit->weight == 0)
        g_ptr_array_add(backlog->unweighed, unit);
}

/* Shares out the one arena that the newest units keep alive. */
static void
weigh_newest(Backlog *backlog)
{
    GPtrArray *units = backlog->unweighed;
    for (guint i = 0; i < units->len; i++) {
        Unit *unit = units->pdata[i];
        unit->weight = arena_size(unit->arena) / units->len + 1;
        backlog->bytes += unit->weight;
    }
    g_ptr_array_set_size(units, 0);
    if (backlog->triage.has_stopped)
        backlog_halt(backlog);
}

static void
unit_unref(void *unit)
{
    arena_unref(((Unit *)unit)->arena);
}

Backlog *
backlog_new(FlowContext *context)
{
    const FlowConfig *flow = context->config;
    Backlog *backlog = g_new(Backlog, 1);
    *backlog = (Backlog){ context,
                          { context, accept_unit, backlog },
                          g_new0(Queue, flow->step_count),
                          .unweighed = g_ptr_array_new(),
                          .is_behind = true,
                          .gathered = seq_set_new() };
    for (const Step *step = flow->steps; step < flow->steps + flow->step_count; step++)
        backlog->wanted += batch_size(step) * (delivery_of(step)->concurrency + 1);
    return backlog;
}

void
backlog_rewind(Backlog *backlog)
{
    for (size_t i = 0; i < backlog->context->config->step_count; i++) {
        while (backlog->queues[i].head)
            unit_unref(release_first(backlog, &backlog->queues[i]));
    }
    backlog->after = 0;
    backlog->is_behind = true;
    backlog->needs_rescan = false;
    backlog->is_gathering = false;
    backlog->triage.has_gathered = true;
}

void
backlog_free(Backlog *backlog)
{
    if (!backlog)
        return;
    backlog_rewind(backlog);
    seq_set_free(backlog->gathered);
    g_ptr_array_unref(backlog->unweighed);
    g_free(backlog->queues);
    g_free(backlog);
}

void
backlog_halt(Backlog *backlog)
{
    backlog_rewind(backlog);
    backlog->triage.has_stopped = true;
}

void
backlog_rescan(Backlog *backlog)
{
    backlog->needs_rescan = true;
}

void
backlog_await_reading(Backlog *backlog)
{
    backlog->awaits_reading = true;
}

void
backlog_reading_ended(Backlog *backlog, ReadSoFar read)
{
    backlog->has_read = true;
    backlog->awaits_reading = false;
    backlog->read = read;
    backlog->triage.has_gathered = true;
}

bool
backlog_is_full(const Backlog *backlog)
{
    return backlog->count >= backlog->wanted || backlog->bytes >= MOST_BYTES;
}

bool
backlog_is_empty(const Backlog *backlog)
{
    return backlog->count == 0;
}

void
backlog_offer(Backlog *backlog, Arena *arena, Record **records, size_t count)
{
    backlog->is_behind |= count > 0 && backlog_is_full(backlog);
    for (size_t i = 0; i < count; i++) {
        if (backlog->is_behind) {
            backlog->needs_rescan |= records[i]->seq <= backlog->after;
        } else {
            backlog->after = MAX(backlog->after, records[i]->seq);
            triage_record(&backlog->triage, arena, records[i]);
        }
    }
    weigh_newest(backlog);
}

static void
read_pending(Backlog *backlog)
{
    Ledger *ledger = backlog->context->ledger;
    g_autoptr(Arena) arena = arena_new();
    Records slice = ledger_records(
        ledger, arena,
        (RecordQuery){ BY_STATUS, RECORD_AWAIT, .after = backlog->after, .limit = SLICE });
    ledger_load(ledger, arena, slice);
    for (size_t i = 0; i < slice.count; i++)
        triage_record(&backlog->triage, arena, &slice.items[i]);
    backlog->is_behind = slice.count == SLICE;
    backlog->after =
        backlog->is_behind ? slice.items[SLICE - 1].seq : ledger_tally(ledger)->last_record;
    weigh_newest(backlog);
}

static void
read_gathered(Backlog *backlog)
{
    Ledger *ledger = backlog->context->ledger;
    g_autoptr(Arena) arena = arena_new();
    while (seq_set_has(backlog->gathered, backlog->gathered_after + 1))
        backlog->gathered_after++;
    Records slice =
        ledger_records(ledger, arena,
                       (RecordQuery){ BY_STATUS, RECORD_GATHERED, .after = backlog->gathered_after,
                                      .limit = SLICE / 8, .only_for_groups = true });
    backlog->is_gathering = slice.count > 0;
    for (size_t i = 0; i < slice.count && !backlog_is_full(backlog) && !backlog->triage.has_stopped;
         i++) {
        Record *member = &slice.items[i];
        backlog->gathered_after = member->seq;
        if (!seq_set_has(backlog->gathered, member->seq)) {
            triage_group(&backlog->triage, member->state.group, backlog->read, backlog->gathered);
            weigh_newest(backlog);
        }
    }
}

static bool
has_more_to_read(const Backlog *backlog)
{
    return !backlog->triage.has_stopped && !backlog->awaits_reading
           && (backlog->is_behind || backlog->is_gathering);
}

static bool
may_start_over(const Backlog *backlog, bool has_jobs)
{
    return !has_jobs && backlog->count == 0 && !backlog->awaits_reading
           && !has_more_to_read(backlog) && !backlog->triage.has_stopped
           && (backlog->needs_rescan || (backlog->has_read && backlog->triage.has_gathered));
}

bool
backlog_wants_fill(const Backlog *backlog, bool has_jobs)
{
    return (has_more_to_read(backlog) && !backlog_is_full(backlog))
           || may_start_over(backlog, has_jobs);
}

void
backlog_fill(Backlog *backlog, bool has_jobs)
{
    for (int slices = 0; slices < MOST_SLICES_A_FILL && backlog_wants_fill(backlog, has_jobs);
         slices++) {
        if (backlog->is_behind) {
            read_pending(backlog);
        } else if (backlog->is_gathering) {
            read_gathered(backlog);
        } else if (backlog->needs_rescan) {
            backlog_rewind(backlog);
        } else {
            seq_set_clear(backlog->gathered);
            backlog->gathered_after = 0;
            backlog->is_gathering = true;
            backlog->triage.has_gathered = false;
        }
    }
}

bool
backlog_has_batch(const Backlog *backlog, const Step *step, bool flush)
{
    const Queue *queue = &backlog->queues[step->index];
    if (queue->count == 0)
        return false;
    /* Later steps take what the step before gave them, which was a batch already. */
    return queue->count >= batch_size(step) || queue->halves > 0
           || (step->index > 0 && !step->is_removal) || backlog->bytes >= MOST_BYTES
           || (flush && !has_more_to_read(backlog));
}

GPtrArray *
backlog_take(Backlog *backlog, const Step *step)
{
    Queue *queue = &backlog->queues[step->index];
    GPtrArray *units = g_ptr_array_new_full(MIN(queue->count, batch_size(step)), unit_unref);
    for (bool ended = false; !ended && queue->head && units->len < batch_size(step);) {
        Unit *unit = release_first(backlog, queue);
        ended = unit->ends_batch;
        unit->ends_batch = false;
        g_ptr_array_add(units, unit);
    }
    return units;
}

/* After a rewind, reading the ledger may be about to find the unit's records anyway. */
static bool
can_hold(Backlog *backlog, const Unit *unit)
{
    for (size_t i = 0; backlog->is_behind && i < unit->count; i++) {
        if (unit->records[i].seq > backlog->after) {
            backlog->needs_rescan = true;
            return false;
        }
    }
    return !backlog->triage.has_stopped;
}

void
backlog_return_halves(Backlog *backlog, const GPtrArray *units)
{
    for (guint i = units->len; i-- > 0;) {
        Unit *unit = units->pdata[i];
        if (!can_hold(backlog, unit))
            continue;
        unit->ends_batch = i + 1 == units->len || i + 1 == units->len / 2;
        arena_ref(unit->arena);
        hold(backlog, unit, true);
    }
}

void
backlog_advance(Backlog *backlog, Unit *unit)
{
    if (can_hold(backlog, unit))
        triage_next_step(&backlog->triage, unit);
    weigh_newest(backlog);
}
