/* The tries of one exchange, for a page or for a batch, and the job that records them. */
#pragma once

#include "flow/context.h"

typedef struct {
    Job job;
    Builder history;
    int failures;
    Micros throttled; /* how long it has been held back in all */
    Micros due;       /* of the next try; 0 while one is under way */
} Attempts;

void attempts_init(Attempts *attempts, const FlowContext *context, Arena *arena, JobKind kind,
                   const Endpoint *endpoint, const char *step);

/* Clears the last outcome and notes the time. */
void attempts_begin(Attempts *attempts, Exchange *exchange);

/* For an exchange that is done. Returns true, and sets `due`, when it is to be made again: after
 * throttling, a passing fault or, with `repeats_safely`, an unknown outcome. */
bool attempts_again(Attempts *attempts, FlowContext *context, Exchange *exchange,
                    bool repeats_safely);

/* Sets the job's result: how many records it had, `counts` (an object, or missing) and `problem`.
 */
void attempts_conclude(Attempts *attempts, Arena *arena, JobStatus status, size_t records,
                       Value counts, Text problem);
