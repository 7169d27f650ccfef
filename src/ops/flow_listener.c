#include "ops/flow_listener.h"

static const Endpoint *
source_of(const Definition *definition)
{
    return &((const FlowConfig *)definition->config)->source->endpoint;
}

void
flow_listener_stop(FlowListener *listener)
{
    if (listener->listener)
        source_of(listener->flow->definition)
            ->connector->source->stop_listening(g_steal_pointer(&listener->listener));
    g_clear_pointer(&listener->flow, bound_flow_free);
}

bool
flow_listener_update(FlowListener *listener, Ops *ops, const Definition *latest, GError **error)
{
    if (listener->listener && listener->flow->definition->version == latest->version)
        return true;
    flow_listener_stop(listener);
    if (!source_of(latest)->connector->source->listen)
        return true;
    listener->flow = flow_bind(ops, latest->tenant, latest->name, error);
    if (!listener->flow)
        return false;

    const Endpoint *source = source_of(listener->flow->definition);
    if (!source->connector->source->listen)
        return true;
    listener->listener = source->connector->source->listen(
        source->config, &listener->flow->setup.connectors, listener->wake, listener->user, error);
    return listener->listener != NULL;
}
