/* A list of seqs as text, in which runs are folded: "1-100,105,103". */
#pragma once

#include "store/ledger.h"

/* `Ranges ranges = { g_string_new(NULL) };` */
typedef struct {
    GString *text;
    Seq first, last;
} Ranges;

void ranges_add(Ranges *ranges, Seq seq);

/* Frees the GString. */
Text ranges_finish(Ranges *ranges, Arena *arena);

/* Takes the first range off `text`, which has a NUL after it. False at the end. */
bool ranges_next(Text *text, Seq *first, Seq *last);
