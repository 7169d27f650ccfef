/* The open target connectors of a run, by step. */
#pragma once

#include "flow/shape.h"

typedef struct {
    FlowContext *context;
    void **open;
} Targets;

/* On failure, those that did open are still to be closed. */
bool targets_open(Targets *targets, FlowContext *context, GError **error);
void targets_close(Targets *targets);

static inline const TargetConnector *
connector_of(const Step *step)
{
    return step->endpoint.connector->target;
}

/* Fills a Write, in `arena`, with the units' outputs, and builds its request. */
bool targets_prepare(const Targets *targets, Arena *arena, Unit *const *units, size_t count,
                     Write *write, GError **error);
