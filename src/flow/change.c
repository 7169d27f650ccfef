#include "flow/change.h"

#include "flow/group.h"

/* A member is judged by the document that it would make alone. */
static Value
merged_alone(FlowContext *context, Unit *unit, Shaped *shaped)
{
    const Grouping *group = context->config->group;
    Scope scope = scope_of(context, unit->arena, unit->input);
    Obstacle obstacle;
    Value *facts = arena_array(unit->arena, Value, 3);
    *shaped = group_merge(context, unit, &obstacle);
    if (!expr_eval(group->by, &scope, &facts[0], NULL)
        || (group->lines && !expr_eval(group->lines, &scope, &facts[1], NULL)))
        *shaped = SHAPE_FAILED;
    facts[2] = value_get(unit->input, "totals");
    return value_list(facts, 3);
}

/* 0 when it cannot be mapped. */
static uint64_t
outcome_of(FlowContext *context, Arena *arena, const Record *known, Value content)
{
    Record record = *known;
    record.content = content;
    Unit unit = { NULL, arena, &record, 1, content, context->config->steps };
    Obstacle obstacle;
    Shaped shaped = shape_filter(context, arena, content, &obstacle);
    if (shaped == SHAPE_FILTERED)
        return value_digest(VALUE_NONE);

    Value facts = shaped == SHAPED && context->config->group ? merged_alone(context, &unit, &shaped)
                                                             : VALUE_NONE;
    context->waits_for = (Text){ 0 };
    if (shaped != SHAPED || shape_output(context, &unit, &obstacle) != SHAPED)
        return 0;
    return value_digest(value_list((Value[]){ facts, unit.output }, 2));
}

/* Making the whole document again is the exact test, but only while the map gives what it gave. */
static bool
group_can_be_remade(FlowContext *context, Arena *arena, const Record *member)
{
    const FlowConfig *flow = context->config;
    Job job;
    if ((flow->map && expr_mentions(flow->map, "now"))
        || (flow->steps->map && expr_mentions(flow->steps->map, "now")))
        return false;
    return !ledger_job(context->ledger, arena, TARGET_JOB, member->state.target_job, JOB_BRIEF,
                       &job)
           || value_get_integer(stored_json(arena, job.sdk, VALUE_NONE), "flow_version", 0)
                  == context->setup.version;
}

bool
change_is_idle(FlowContext *context, Arena *arena, Record *known, const Record *read)
{
    RecordStatus status = known->state.status;
    bool is_at_rest = status == RECORD_FINISHED || status == RECORD_REPEAT
                      || status == RECORD_CHANGED || status == RECORD_CONTINUE;
    if (!is_at_rest || known->state.flags & (RECORD_MISSING | RECORD_UNFIT)
        || (context->config->group && status != RECORD_CONTINUE
            && group_can_be_remade(context, arena, known)))
        return false;
    ledger_load(context->ledger, arena, (Records){ known, 1 });
    if (!known->content.kind)
        return false;

    context->host.now = clock_wall();
    uint64_t before = outcome_of(context, arena, known, known->content);
    bool is_idle = before != 0 && before == outcome_of(context, arena, known, read->content);
    context->host.now = 0;
    return is_idle;
}
