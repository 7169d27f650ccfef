/* Merges records into documents with lines.
 *
 * A member waits as RECORD_GATHERED, with its group's key, until the group closes. The group then
 * becomes one unit for each part, whose members share one delivery state. A member keeps its part
 * once that has been sent, so a later change or retry makes the same document again. */
#pragma once

#include "flow/shape.h"

/* Gives the state in which a pending record joins its group, or why it cannot. False when the run
 * has failed. */
bool group_enrol(FlowContext *context, Arena *arena, const Record *record, RecordState *to);

/* Has a new record that arrives as an ERROR hold its group, if that can be told. */
void group_hold_for(FlowContext *context, Arena *arena, Record *unfit);

/* How far the source has been read. */
typedef struct {
    Micros until;
    bool is_complete;
} ReadSoFar;

/* `closes_at` reads the first member's content. A group fails if that gives no time. */
Shaped group_is_closed(FlowContext *context, Arena *arena, Records members, ReadSoFar read,
                       bool *closed, Obstacle *obstacle);

/* Gives a part to each member that has none, without writing it, and sorts them by part. */
Shaped group_divide(FlowContext *context, Arena *arena, Records members, Obstacle *obstacle);

/* The members that share a part with the one at `start`, after group_divide(). */
Records group_part_at(Records members, size_t start);

/* Sets the input of a unit whose records are one part. SHAPE_FILTERED when no member is left. */
Shaped group_merge(FlowContext *context, Unit *unit, Obstacle *obstacle);
