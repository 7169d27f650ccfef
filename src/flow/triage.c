#include "flow/triage.h"

#include "flow/fate.h"

static void
move(Triage *triage, Record *record, RecordState to)
{
    RunCounts *counts = &triage->context->counts;
    counts->failed += to.status == RECORD_ERROR;
    counts->skipped += to.status == RECORD_CONTINUE;
    ledger_move(triage->context->ledger, record, to);
}

static bool
is_undecided(const Record *record)
{
    RecordStatus status = record->state.status;
    return status == RECORD_AWAIT || status == RECORD_GATHERED || status == RECORD_CHANGED;
}

/* A newcomer gets its part only when it is sent. */
static RecordState
without_new_part(const Record *record)
{
    RecordState state = record->state;
    state.part = state.target_job ? state.part : 0;
    return state;
}

static void
set_aside(Triage *triage, Records records, Shaped shaped, const Obstacle *obstacle)
{
    triage->has_stopped |= shaped == SHAPE_STOPPED;
    for (size_t i = 0; shaped != SHAPE_STOPPED && i < records.count; i++) {
        if (is_undecided(&records.items[i]))
            move(triage, &records.items[i],
                 shape_state(without_new_part(&records.items[i]), shaped, obstacle));
    }
}

static void
leave_unsent(Triage *triage, Records records, OutputFate fate)
{
    for (size_t i = 0; i < records.count; i++) {
        if (is_undecided(&records.items[i]))
            move(triage, &records.items[i], fate_unsent(without_new_part(&records.items[i]), fate));
    }
}

static Records
records_of(const Unit *unit)
{
    return (Records){ unit->records, unit->count };
}

/* By name, since the definition's steps may have been edited meanwhile. NULL when none is left. */
static const Step *
step_for(const FlowConfig *flow, Arena *arena, const RecordState *state)
{
    if (state->step == 0)
        return flow->steps;
    Value answers = stored_json(arena, state->steps, VALUE_NONE);
    for (const Step *step = flow->steps; !step->is_last;) {
        step++;
        if (!value_get(answers, step->name).kind)
            return step;
    }
    return NULL;
}

/* `state` is what the unit's records have in common. `is_change` says that the target has had its
 * group, even if not these records. */
static void
decide(Triage *triage, Unit *unit, const RecordState *state, bool is_change)
{
    if (!unit->step) {
        for (Record *record = unit->records; record < unit->records + unit->count; record++) {
            record->state.step = 0;
            move(triage, record, fate_unsent(record->state, OUTPUT_SAME));
        }
        return;
    }
    Obstacle obstacle;
    Shaped shaped = shape_output(triage->context, unit, &obstacle);
    if (shaped != SHAPED) {
        set_aside(triage, records_of(unit), shaped, &obstacle);
        return;
    }
    const Delivery *delivery = delivery_of(unit->step);
    OutputFate fate = unit->step->index > 0 ? OUTPUT_SEND
                      : is_change           ? fate_of_change(state, delivery)
                                            : fate_of_output(state, unit->digest, delivery);
    if (fate != OUTPUT_SEND) {
        leave_unsent(triage, records_of(unit), fate);
        return;
    }
    arena_ref(unit->arena);
    triage->accept(triage->user, unit);
}

static Unit *
unit_new(Arena *arena, Record *records, size_t count)
{
    Unit *unit = arena_array(arena, Unit, 1);
    *unit = (Unit){ .arena = arena, .records = records, .count = count, .input = records->content };
    return unit;
}

static bool
has_content(Triage *triage, Record *record)
{
    if (record->content.kind)
        return true;
    RecordState to =
        fate_set(record->state, RECORD_ERROR,
                 TEXT("its content is no longer kept; it goes on when the source is read again"));
    to.flags |= RECORD_REREAD;
    move(triage, record, to);
    return false;
}

/* Returns whether the target is to be told. */
static bool
settle_missing(Triage *triage, Record *record)
{
    const FlowConfig *flow = triage->context->config;
    bool is_forced = record->state.flags & RECORD_FORCED;
    bool removes = flow->source->on_missing == ON_MISSING_DELETE || (flow->group && is_forced);
    if (record->state.delivered_digest && removes)
        return true;
    move(triage, record, fate_missing(record->state, false));
    return false;
}

void
triage_record(Triage *triage, Arena *arena, Record *record)
{
    FlowContext *context = triage->context;
    const RecordState *state = &record->state;
    bool is_missing = state->flags & RECORD_MISSING;
    if (state->flags & RECORD_UNFIT) {
        move(triage, record, fate_set(*state, RECORD_CONTINUE, TEXT("has nothing to send")));
        return;
    }
    if (triage->has_stopped || (is_missing && !settle_missing(triage, record))
        || !has_content(triage, record))
        return;

    if (context->config->group) {
        RecordState to;
        triage->has_stopped = !group_enrol(context, arena, record, &to);
        if (!triage->has_stopped)
            move(triage, record, to);
        triage->has_gathered = true;
        return;
    }
    Obstacle obstacle;
    Shaped shaped = state->step > 0 || is_missing
                        ? SHAPED
                        : shape_filter(context, arena, record->content, &obstacle);
    if (shaped != SHAPED) {
        set_aside(triage, (Records){ record, 1 }, shaped, &obstacle);
        return;
    }
    Unit *unit = unit_new(arena, record, 1);
    unit->step = is_missing ? context->config->removal : step_for(context->config, arena, state);
    decide(triage, unit, state, false);
}

void
triage_next_step(Triage *triage, Unit *unit)
{
    unit->step = step_for(triage->context->config, unit->arena, &unit->records->state);
    decide(triage, unit, &unit->records->state, false);
}

static RecordState
shared_state(Records part)
{
    RecordState shared = { 0 };
    for (const Record *member = part.items; member < part.items + part.count; member++) {
        const RecordState *own = &member->state;
        shared.flags |= own->flags;
        if (own->target_job >= shared.target_job && own->delivered_digest) {
            shared.target_job = own->target_job;
            shared.delivered_digest = own->delivered_digest;
        }
        shared.step = MAX(shared.step, own->step);
    }
    return shared;
}

/* A part that is between steps goes on without its newcomers, who are a change to it later. */
static Records
under_way(Triage *triage, Records part)
{
    size_t kept = 0;
    for (size_t i = 0; i < part.count; i++) {
        if (part.items[i].state.step > 0)
            part.items[kept++] = part.items[i];
    }
    triage->has_gathered |= kept < part.count;
    return (Records){ part.items, kept };
}

static void
triage_part(Triage *triage, Arena *arena, Records part, bool group_is_delivered)
{
    FlowContext *context = triage->context;
    bool has_news = false;
    for (size_t i = 0; i < part.count; i++)
        has_news |= part.items[i].state.status == RECORD_GATHERED;
    if (!has_news)
        return;

    RecordState shared = shared_state(part);
    if (shared.step > 0)
        part = under_way(triage, part);
    Unit *unit = unit_new(arena, part.items, part.count);
    unit->step = step_for(context->config, arena, &part.items->state);

    Obstacle obstacle;
    Shaped shaped = group_merge(context, unit, &obstacle);
    if (shaped == SHAPE_FILTERED && shared.delivered_digest)
        leave_unsent(triage, part, OUTPUT_HOLD);
    else if (shaped != SHAPED)
        set_aside(triage, part, shaped, &obstacle);
    else
        decide(triage, unit, &shared,
               group_is_delivered && !shared.delivered_digest && !part.items->state.target_job
                   && context->config->group->late == LATE_CHANGE);
}

typedef enum { GROUP_READY, GROUP_BUSY, GROUP_HELD } Readiness;

/* Drops the records that take no part in the group. */
static Readiness
keep_members(Records *members, SeqSet *handled, bool *is_delivered)
{
    Readiness readiness = GROUP_READY;
    size_t kept = 0;
    for (size_t i = 0; i < members->count; i++) {
        const RecordState *state = &members->items[i].state;
        seq_set_add(handled, members->items[i].seq);
        *is_delivered |= state->delivered_digest != 0;
        if (state->status == RECORD_CONTINUE
            || (state->status == RECORD_UN_HANDLE && !state->delivered_digest))
            continue;
        if (state->status == RECORD_AWAIT || state->status == RECORD_QUEUE)
            readiness = MAX(readiness, GROUP_BUSY);
        if (state->status == RECORD_ERROR || state->status == RECORD_UNKNOWN
            || state->status == RECORD_WAITING)
            readiness = GROUP_HELD;
        members->items[kept++] = members->items[i];
    }
    members->count = kept;
    return readiness;
}

static void
drop_latecomers(Triage *triage, Records *members)
{
    size_t kept = 0;
    for (Record *member = members->items; member < members->items + members->count; member++) {
        if (member->state.part == 0 && !(member->state.flags & RECORD_FORCED))
            leave_unsent(triage, (Records){ member, 1 }, OUTPUT_IGNORE);
        else
            members->items[kept++] = *member;
    }
    members->count = kept;
}

static Shaped
prepare_members(Triage *triage, Arena *arena, Records members, ReadSoFar read, bool *closed,
                Obstacle *obstacle)
{
    FlowContext *context = triage->context;
    /* An open group may be large, and only its closing time needs any content. */
    bool reads_first = context->config->group->closes_at != NULL;
    ledger_load(context->ledger, arena, (Records){ members.items, reads_first });
    Shaped shaped = SHAPED;
    *closed = true;
    if (!reads_first || members.items->content.kind)
        shaped = group_is_closed(context, arena, members, read, closed, obstacle);
    if (shaped != SHAPED || !*closed)
        return shaped;

    ledger_load(context->ledger, arena, members);
    for (size_t i = 0; i < members.count; i++) {
        if (!members.items[i].content.kind) {
            obstacle->problem = TEXT("the content of its group is no longer kept");
            return SHAPE_FAILED;
        }
    }
    return group_divide(context, arena, members, obstacle);
}

void
triage_group(Triage *triage, Text key, ReadSoFar read, SeqSet *handled)
{
    FlowContext *context = triage->context;
    g_autoptr(Arena) arena = arena_new();
    Records members =
        ledger_records(context->ledger, arena, (RecordQuery){ BY_GROUP, .text = key });
    bool is_delivered = false;
    Readiness readiness = keep_members(&members, handled, &is_delivered);
    triage->has_gathered |= readiness == GROUP_BUSY;
    if (readiness == GROUP_READY && is_delivered && context->config->group->late == LATE_IGNORE)
        drop_latecomers(triage, &members);
    if (readiness != GROUP_READY || members.count == 0)
        return;

    Obstacle obstacle = { 0 };
    bool closed = false;
    Shaped shaped = prepare_members(triage, arena, members, read, &closed, &obstacle);
    if (shaped != SHAPED)
        set_aside(triage, members, shaped, &obstacle);
    for (size_t start = 0; shaped == SHAPED && closed && start < members.count;) {
        Records part = group_part_at(members, start);
        triage_part(triage, arena, part, is_delivered);
        start += part.count;
    }
}
