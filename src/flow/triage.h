/* Decides what becomes of pending records. One that is to be sent becomes a unit; any other is
 * moved to the status that says why not. Runs inside the run's transaction. */
#pragma once

#include "flow/fate.h"
#include "flow/group.h"
#include "flow/seq_set.h"

typedef struct {
    FlowContext *context;
    void (*accept)(void *user, Unit *unit); /* takes a reference to the unit's arena */
    void *user;
    bool has_stopped;  /* the run has failed */
    bool has_gathered; /* a record has joined its group, or a group was too busy to look at */
} Triage;

/* For a record whose content is loaded, and which lives in `arena`. */
void triage_record(Triage *triage, Arena *arena, Record *record);

/* For a unit whose records have passed a step. */
void triage_next_step(Triage *triage, Unit *unit);

/* Adds the group's members to `handled`. */
void triage_group(Triage *triage, Text key, ReadSoFar read, SeqSet *handled);

/* For triage_group.c. Of several records, those that are settled already are passed over. */
void triage_move(Triage *triage, Record *record, RecordState to);
void triage_set_aside(Triage *triage, Records records, Shaped shaped, const Obstacle *obstacle);
void triage_leave_unsent(Triage *triage, Records records, OutputFate fate);

/* `state` is what the unit's records have in common. `is_change` says that the target has had their
 * group, though not them. Returns whether the unit is to be sent. */
bool triage_unit(Triage *triage, Unit *unit, RecordState state, bool is_change);
