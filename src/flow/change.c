#include "flow/change.h"

#include "flow/group.h"

void
judge_clear(Judge *judge)
{
    job_cache_clear(&judge->sender);
}

static bool
is_at_rest(const RecordState *state)
{
    RecordStatus status = state->status;
    return state->step == 0
           && (status == RECORD_FINISHED || status == RECORD_REPEAT || status == RECORD_CHANGED
               || status == RECORD_CONTINUE);
}

bool
change_needs_content(const RecordState *state)
{
    return !(state->flags & (RECORD_MISSING | RECORD_UNFIT))
           && (is_at_rest(state) || state->step > 0 || state->flags & RECORD_MAYBE_SENT);
}

/* A member is judged by the document that it would make alone. */
static bool
merge_alone(FlowContext *context, Unit *unit, Builder *facts)
{
    const Grouping *group = context->config->group;
    Scope scope = scope_of(context, unit->arena, unit->input);
    Obstacle obstacle;
    Value keys[2] = { 0 };
    if (group_merge(context, unit, &obstacle) != SHAPED
        || !expr_eval(group->by, &scope, &keys[0], NULL)
        || (group->lines && !expr_eval(group->lines, &scope, &keys[1], NULL)))
        return false;
    builder_add(facts, keys[0]);
    builder_add(facts, keys[1]);
    builder_add(facts, value_get(unit->input, "totals"));
    return true;
}

/* The step after the last that the target has had, or may have had. */
static const Step *
end_of_sent(const FlowConfig *flow, const RecordState *state)
{
    int count =
        is_at_rest(state) ? INT_MAX : state->step + (state->flags & RECORD_MAYBE_SENT ? 1 : 0);
    const Step *end = flow->steps;
    while (end - flow->steps < count && !(end++)->is_last) {
    }
    return end;
}

/* A digest of what the steps so far make of the content; 0 when they fail. */
static uint64_t
outcome_of(FlowContext *context, const Record *known, Value content)
{
    g_autoptr(Arena) arena = arena_new();
    Record record = *known;
    record.content = content;
    Unit *unit = unit_new(arena, (Records){ &record, 1 });
    Obstacle obstacle;
    Builder facts = { arena };
    Shaped shaped = shape_filter(context, arena, content, &obstacle);
    if (shaped == SHAPE_FILTERED)
        return value_digest(VALUE_NONE);
    if (shaped != SHAPED || (context->config->group && !merge_alone(context, unit, &facts)))
        return 0;

    const Step *end = end_of_sent(context->config, &known->state);
    for (unit->step = context->config->steps; unit->step < end; unit->step++) {
        if (shape_output(context, unit, &obstacle) != SHAPED)
            return 0;
        builder_add(&facts, unit->output);
    }
    return value_digest(builder_list(&facts));
}

static bool
are_alike(FlowContext *context, const FlowConfig *flow, const Record *known, Value content)
{
    /* A trial run of a definition fails no run, and leaves nothing waiting. */
    const FlowConfig *current = context->config;
    context->config = flow;
    context->is_trial = true;
    context->host.now = clock_wall();
    uint64_t before = outcome_of(context, known, known->content);
    bool alike = before != 0 && before == outcome_of(context, known, content);
    context->host.now = 0;
    context->waits_for = (Text){ 0 };
    context->is_trial = false;
    context->config = current;
    return alike;
}

/* The definition that last sent the record. NULL when that cannot be had any more. */
static const FlowConfig *
sent_under(Judge *judge, const Record *known)
{
    const FlowSetup *setup = &judge->context->setup;
    if (known->state.target_job == 0)
        return setup->config;
    Value sdk = job_cache_sdk(judge->context->ledger, &judge->sender, known->state.target_job);
    int64_t version = value_get_integer(sdk, "flow_version", 0);
    if (value_get_integer(sdk, "settings_version", 0) != setup->settings_version)
        return NULL;
    return version == setup->version ? setup->config
                                     : setup->config_at(setup->connectors.user, version);
}

Change
change_of(Judge *judge, const Record *known, Value content)
{
    FlowContext *context = judge->context;
    const FlowConfig *flow = context->config;
    const RecordState *state = &known->state;
    if (!change_needs_content(state) || !known->content.kind)
        return CHANGE_REAL;
    const FlowConfig *earlier = sent_under(judge, known);
    if (!earlier)
        return CHANGE_REAL;

    /* Making a group's whole document again is the exact test, while the map gives what it gave. */
    bool can_be_remade = earlier == flow && !flow->has_later_maps && !flow->reads_clock;
    if (flow->group && state->status != RECORD_CONTINUE && (can_be_remade || !is_at_rest(state)))
        return CHANGE_REAL;
    if (!are_alike(context, flow, known, content)
        || (earlier != flow && !are_alike(context, earlier, known, content)))
        return CHANGE_REAL;
    return is_at_rest(state) ? CHANGE_IDLE : CHANGE_AHEAD;
}
