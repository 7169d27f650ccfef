/* Makes what is sent out of what was read. Changes no record. */
#pragma once

#include "flow/context.h"

/* One document for the target: a record, or a part of a group. It keeps its arena. */
typedef struct Unit {
    struct Unit *next;
    Arena *arena;
    Record *records;
    size_t count;
    Value input; /* what the map reads */
    const Step *step;
    Value output;
    uint64_t digest;
    size_t weight;   /* its share of the arena's memory */
    bool ends_batch; /* the last of a half that is to go alone */
} Unit;

Unit *unit_new(Arena *arena, Records records);

typedef enum {
    SHAPED,
    SHAPE_FILTERED,
    SHAPE_FAILED,
    SHAPE_WAITS,   /* for a look-up */
    SHAPE_STOPPED, /* by what is no record's fault; the context has the failure */
} Shaped;

/* Why a record goes no further. */
typedef struct {
    Text problem, waits_for;
} Obstacle;

/* Takes the error of an expression that was under `key`. */
Shaped shape_failure(FlowContext *context, Arena *arena, const char *key, GError *error,
                     Obstacle *obstacle);

Shaped shape_filter(FlowContext *context, Arena *arena, Value content, Obstacle *obstacle);

/* Sets the unit's output and digest for its step. */
Shaped shape_output(FlowContext *context, Unit *unit, Obstacle *obstacle);

/* The state for a record that was not SHAPED. Not for SHAPE_STOPPED. */
RecordState shape_state(RecordState state, Shaped shaped, const Obstacle *obstacle);
