/* Gathers what a call gives into one JSON object. Others may read it while the call runs. */
#pragma once

#include "api/invocation.h"

typedef struct {
    Output output;
    pthread_mutex_t lock; /* for the rest */
    pthread_cond_t changed;
    GString *items, *messages; /* JSON, with commas between */
    bool is_full;
    GPtrArray *steps; /* the latest lines of progress */
    int64_t changes;  /* of progress */
    Micros ended_at;  /* on the wall clock; 0 while it runs */
    GError *failure;
} Answer;

void answer_init(Answer *answer);
void answer_clear(Answer *answer);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Answer, answer_clear)

/* The body, as far as it has come. While the call runs, hold the lock. */
Text answer_json(const Answer *answer, Arena *arena);
