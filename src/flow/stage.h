/* Puts a page's records into the ledger: new ones are added, changed ones revised, and those that
 * are known already left alone. Runs inside the run's transaction. */
#pragma once

#include "flow/backlog.h"
#include "flow/extract.h"
#include "flow/seq_set.h"

typedef struct {
    FlowContext *context;
    Backlog *backlog;
    SeqSet *seen_in_run, *seen_in_series;
    SeqSet *seen_for_other_items; /* of this window */

    /* For on_missing. */
    SeqSet *siblings;  /* with a window: the known lines of each document that was read */
    SeqSet *spared;    /* those of documents whose lines could not be read */
    bool met_nameless; /* a document had no ID, and may be any that is not seen */

    SeqSet *seen_in_part; /* all of the run, unless the source has parts: see Fetch */
    bool is_recount;
} Stager;

typedef struct {
    int64_t added, changed, unchanged;
    int64_t first_seen; /* in this run */
    int64_t repeats;    /* of an earlier page of this series */
    int64_t unsteady;   /* came before in this run, with other content */
    Text records;       /* all of them, as ranges */
} StageCounts;

typedef enum {
    STAGED,
    STAGE_BLOCKED, /* it changes a record that is in a job; nothing was written */
    STAGE_REFUSED, /* see the error; nothing was written */
} StageResult;

StageResult stage_records(Stager *stager, Arena *arena, Extraction extraction, Seq job,
                          StageCounts *counts, GError **error);
