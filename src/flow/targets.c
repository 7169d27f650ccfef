#include "flow/targets.h"

bool
targets_open(Targets *targets, FlowContext *context, GError **error)
{
    const FlowConfig *flow = context->config;
    *targets = (Targets){ context, g_new0(void *, flow->step_count) };
    for (const Step *step = flow->steps; step < flow->steps + flow->step_count; step++) {
        targets->open[step->index] =
            connector_of(step)->open(step->endpoint.config, &context->connectors, error);
        if (!targets->open[step->index])
            return error_prefix(error, "%s: ", step->name);
    }
    return true;
}

void
targets_close(Targets *targets)
{
    for (size_t i = 0; targets->open && i < targets->context->config->step_count; i++) {
        if (targets->open[i])
            connector_of(&targets->context->config->steps[i])->close(targets->open[i]);
    }
    g_clear_pointer(&targets->open, g_free);
}

bool
targets_prepare(const Targets *targets, Arena *arena, Unit *const *units, size_t count,
                Write *write, GError **error)
{
    const Step *step = units[0]->step;
    Value *outputs = arena_array(arena, Value, count);
    for (size_t i = 0; i < count; i++)
        outputs[i] = units[i]->output;
    *write = (Write){ { arena }, value_list(outputs, count), arena_array(arena, Verdict, count) };
    if (units[0]->records->state.step > 0 && delivery_of(step)->batch == 0)
        write->exchange.names = value_object_of(
            arena, MEMBER("steps", steps_value(arena, units[0]->records->state.steps)));
    return connector_of(step)->prepare(targets->open[step->index], write, error);
}
