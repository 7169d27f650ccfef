/* Walks a ledger's rows forwards or backwards, a slice at a time, with queries that only go
 * forwards. */
#pragma once

#include "store/ledger.h"

enum { LARGEST_SLICE = 512 };

typedef struct {
    Seq from; /* is passed over; 0 for the end at which the walk starts */
    bool is_backward;
} Heading;

typedef struct SeqWalk SeqWalk;
struct SeqWalk {
    Seq last; /* that there is */
    /* Puts into `seqs` the first `most` that are between the two, and returns how many. */
    size_t (*fetch)(SeqWalk *walk, Seq after, Seq before, size_t most);
    /* Is given a place in `seqs`. Returns false to end the walk. */
    bool (*visit)(SeqWalk *walk, size_t index);
    Seq seqs[LARGEST_SLICE];
};

/* Returns whether it reached the end. */
bool seq_walk(SeqWalk *walk, Heading heading);
