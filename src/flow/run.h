/* One run of a flow: reads until the source has no more, and sends until nothing is pending.
 *
 * A run is a loop on one thread. Each turn commits once: it records the replies that have come,
 * stages a page and begins the jobs that are due. It reads on while that reaches the disk. Then the
 * requests leave, and it waits on all of them together, so that reading and sending overlap. A
 * fault on one side stops that side only. The process may die at any point; the next run goes on
 * from the last commit. */
#pragma once

#include "flow/context.h"

typedef struct Run Run;

/* `ledger` was opened with LEDGER_RUN, and outlives the run. `setup` is copied. */
Run *run_start(const FlowSetup *setup, Ledger *ledger);

/* Works for a bounded time. Returns when it next wants to, or NEVER once it has ended. */
Micros run_step(Run *run);

const RunCounts *run_counts(const Run *run);

static inline bool
run_did_something(const RunCounts *counts)
{
    return counts->added || counts->changed || counts->missing || counts->sent || counts->failed;
}

Value run_counts_value(Arena *arena, const RunCounts *counts);

/* Frees a run that has ended, giving the flow's tally and the run's failure if it had one. */
bool run_finish(Run *run, Tally *tally, GError **error);
