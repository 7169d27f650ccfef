/* Settles target jobs whose outcome is not known: those that a dead process left running, and those
 * whose records are UNKNOWN. Runs inside a transaction. */
#pragma once

#include "flow/config.h"

/* The step that a stored job was for, or NULL when the definition no longer has it. */
const Step *doubt_step(const FlowConfig *flow, Arena *arena, const Job *job);

/* A record's earlier answers with one more. */
Text steps_with_answer(Arena *arena, const RecordState *state, const Step *step, Value answer);

/* For a run that has just taken the lease. Returns how many jobs it found unfinished. */
int doubt_recover(Ledger *ledger, const FlowConfig *flow);

/* The job's records that are UNKNOWN because of it. */
Records doubt_records(Ledger *ledger, Arena *arena, const Job *job);

/* Applies a verdict for each slot: VERDICT_ACCEPTED for delivered, VERDICT_REJECTED for not
 * delivered, and VERDICT_UNKNOWN to leave it. `who` found that out. Returns how many records were
 * settled, and ends the job once none is left. */
size_t doubt_settle(Ledger *ledger, const FlowConfig *flow, Job *job, const Verdict *by_slot,
                    size_t slots, const char *who, int64_t retries);
