/* Keeps a pushed source listening between its flow's runs, under the latest definition. */
#pragma once

#include "ops/flow.h"

typedef struct {
    void (*wake)(void *user);
    void *user;
    BoundFlow *flow;
    void *listener;
} FlowListener;

/* Starts, restarts or stops listening, as `latest` needs. */
bool flow_listener_update(FlowListener *listener, Ops *ops, const Definition *latest,
                          GError **error);
void flow_listener_stop(FlowListener *listener);
