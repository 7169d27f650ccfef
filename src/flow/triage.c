#include "flow/triage.h"

void
triage_move(Triage *triage, Record *record, RecordState to)
{
    RunCounts *counts = &triage->context->counts;
    counts->failed += to.status == RECORD_ERROR;
    counts->skipped += to.status == RECORD_CONTINUE;
    if (!(to.flags & RECORD_PLACED))
        to.part = 0;
    ledger_move(triage->context->ledger, record, to);
}

static bool
is_undecided(const Record *record)
{
    RecordStatus status = record->state.status;
    return status != RECORD_FINISHED && status != RECORD_REPEAT && status != RECORD_UN_HANDLE;
}

void
triage_set_aside(Triage *triage, Records records, Shaped shaped, const Obstacle *obstacle)
{
    triage->has_stopped |= shaped == SHAPE_STOPPED;
    for (size_t i = 0; shaped != SHAPE_STOPPED && i < records.count; i++) {
        if (is_undecided(&records.items[i]))
            triage_move(triage, &records.items[i],
                        shape_state(records.items[i].state, shaped, obstacle));
    }
}

void
triage_leave_unsent(Triage *triage, Records records, OutputFate fate)
{
    for (size_t i = 0; i < records.count; i++) {
        if (is_undecided(&records.items[i]))
            triage_move(triage, &records.items[i], fate_unsent(records.items[i].state, fate));
    }
}

/* By name, since the definition's steps may have been edited meanwhile. NULL when none is left. */
static const Step *
step_for(const FlowConfig *flow, Arena *arena, const RecordState *state)
{
    Value answers = state->step > 0 ? stored_json(arena, state->steps, VALUE_NONE) : VALUE_NONE;
    const Step *step = flow->steps;
    for (; value_get(answers, step->name).kind; step++) {
        if (step->is_last)
            return NULL;
    }
    return step;
}

static void
rewind_steps(Unit *unit, RecordState *state)
{
    state->step = 0;
    for (size_t i = 0; i < unit->count; i++)
        unit->records[i].state.step = 0;
}

static OutputFate
choose_step(const FlowConfig *flow, Unit *unit, RecordState *state)
{
    if (state->flags & RECORD_MISSING && !flow->group) {
        unit->step = flow->removal;
        return OUTPUT_SEND;
    }
    OutputFate fate = fate_between_steps(state, &flow->change_policy);
    if (fate == OUTPUT_RESTART) {
        rewind_steps(unit, state);
        state->flags |= RECORD_FORCED;
        fate = OUTPUT_SEND;
    }
    unit->step = step_for(flow, unit->arena, state);
    if (unit->step)
        return fate;
    rewind_steps(unit, state);
    return OUTPUT_SAME;
}

bool
triage_unit(Triage *triage, Unit *unit, RecordState state, bool is_change)
{
    const FlowConfig *flow = triage->context->config;
    Records records = { unit->records, unit->count };
    OutputFate fate = choose_step(flow, unit, &state);
    if (fate == OUTPUT_SEND) {
        Obstacle obstacle;
        Shaped shaped = shape_output(triage->context, unit, &obstacle);
        if (shaped != SHAPED) {
            triage_set_aside(triage, records, shaped, &obstacle);
            return false;
        }
        if (state.step == 0 && !unit->step->is_removal)
            fate = is_change ? fate_of_change(&state, &flow->change_policy)
                             : fate_of_output(&state, unit->digest, &flow->change_policy);
    }
    if (fate != OUTPUT_SEND) {
        triage_leave_unsent(triage, records, fate);
        return false;
    }
    arena_ref(unit->arena);
    triage->accept(triage->user, unit);
    return true;
}

static bool
has_content(Triage *triage, Record *record)
{
    if (record->content.kind)
        return true;
    RecordState to =
        fate_set(record->state, RECORD_ERROR,
                 TEXT("its content is no longer kept; it goes on when the source is read again"));
    to.flags |= RECORD_REREAD | RECORD_AT_FAULT;
    triage_move(triage, record, to);
    return false;
}

/* Returns whether the target is to be told. */
static bool
settle_missing(Triage *triage, Record *record)
{
    const FlowConfig *flow = triage->context->config;
    bool is_forced = record->state.flags & RECORD_FORCED;
    bool removes = flow->source->on_missing == ON_MISSING_DELETE || (flow->group && is_forced);
    if (may_be_at_target(&record->state) && removes)
        return true;
    triage_move(triage, record, fate_missing(record->state, false));
    return false;
}

static void
join_group(Triage *triage, Arena *arena, Record *record)
{
    RecordState to;
    triage->has_stopped = !group_enrol(triage->context, arena, record, &to);
    if (!triage->has_stopped)
        triage_move(triage, record, to);
    triage->has_gathered = true;
}

void
triage_record(Triage *triage, Arena *arena, Record *record)
{
    FlowContext *context = triage->context;
    const RecordState *state = &record->state;
    bool is_missing = state->flags & RECORD_MISSING;
    if (state->flags & RECORD_UNFIT) {
        triage_move(triage, record, fate_set(*state, RECORD_CONTINUE, TEXT("has nothing to send")));
        return;
    }
    if (triage->has_stopped || (is_missing && !settle_missing(triage, record))
        || !has_content(triage, record))
        return;
    if (context->config->group) {
        join_group(triage, arena, record);
        return;
    }
    Obstacle obstacle;
    bool has_passed = is_missing || (state->step > 0 && !(state->flags & RECORD_STALE));
    Shaped shaped = has_passed ? SHAPED : shape_filter(context, arena, record->content, &obstacle);
    if (shaped == SHAPED)
        triage_unit(triage, unit_new(arena, (Records){ record, 1 }), *state, false);
    else
        triage_set_aside(triage, (Records){ record, 1 }, shaped, &obstacle);
}

void
triage_next_step(Triage *triage, Unit *unit)
{
    triage_unit(triage, unit, unit->records->state, false);
}
