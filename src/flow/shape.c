#include "flow/shape.h"

#include "flow/fate.h"

Unit *
unit_new(Arena *arena, Records records)
{
    Unit *unit = arena_array(arena, Unit, 1);
    *unit = (Unit){ .arena = arena,
                    .records = records.items,
                    .count = records.count,
                    .input = records.items->content };
    return unit;
}

Shaped
shape_failure(FlowContext *context, Arena *arena, const char *key, GError *error,
              Obstacle *obstacle)
{
    Text waits_for = context->waits_for;
    context->waits_for = (Text){ 0 };
    bool waits = waits_for.data && error_is(error, ERROR_UNAVAILABLE);
    if (!waits)
        g_prefix_error(&error, "%s: ", key);
    if (!waits && !error_is(error, ERROR_FAILED) && !context->is_trial) {
        context_fail(context, error);
        return SHAPE_STOPPED;
    }
    *obstacle =
        (Obstacle){ context_problem(context, arena, error), waits ? waits_for : (Text){ 0 } };
    g_error_free(error);
    return waits ? SHAPE_WAITS : SHAPE_FAILED;
}

Shaped
shape_filter(FlowContext *context, Arena *arena, Value content, Obstacle *obstacle)
{
    Scope scope = scope_of(context, arena, content);
    GError *error = NULL;
    bool passes = true;
    if (context->config->filter && !expr_test(context->config->filter, &scope, &passes, &error))
        return shape_failure(context, arena, "filter", error, obstacle);
    return passes ? SHAPED : SHAPE_FILTERED;
}

static bool
map_input(FlowContext *context, Unit *unit, Text answers, GError **error)
{
    const Expr *own = unit->step->map;
    const Expr *shared = context->config->map;
    Scope scope = scope_of(context, unit->arena, unit->input);
    unit->output = unit->input;
    if (shared && (!own || expr_mentions(own, "mapped"))
        && !expr_eval(shared, &scope, &unit->output, error))
        return false;
    if (own) {
        Value steps = steps_value(unit->arena, answers);
        scope.names =
            value_object_of(unit->arena, MEMBER("mapped", unit->output), MEMBER("steps", steps));
        if (!expr_eval(own, &scope, &unit->output, error))
            return false;
    }
    Value bad = value_find_bad_text(unit->output);
    if (bad.kind)
        return fail(error, ERROR_FAILED, "the text %s holds half a character, or a masked secret",
                    text_excerpt(unit->arena, (Text){ bad.text, bad.size }, 60));
    /* Later steps cannot be mapped before the earlier ones are answered, so their input stands in.
     */
    if (unit->step->index == 0)
        unit->digest = value_digest(context->config->has_later_maps
                                        ? value_list((Value[]){ unit->output, unit->input }, 2)
                                        : unit->output);
    return true;
}

Shaped
shape_output(FlowContext *context, Unit *unit, Obstacle *obstacle)
{
    GError *error = NULL;
    const RecordState *state = &unit->records->state;
    Text answers = unit->step->index > 0 || state->step > 0 ? state->steps : (Text){ 0 };
    return map_input(context, unit, answers, &error)
               ? SHAPED
               : shape_failure(context, unit->arena, "map", error, obstacle);
}

RecordState
shape_state(RecordState state, Shaped shaped, const Obstacle *obstacle)
{
    if (shaped == SHAPE_FILTERED)
        return fate_filtered(state);
    state =
        fate_set(state, shaped == SHAPE_WAITS ? RECORD_WAITING : RECORD_ERROR, obstacle->problem);
    state.waits_for = obstacle->waits_for;
    return state;
}
