/* A ledger's rows as users see them: the documents of ADATA, SJOB, TJOB and LOG. */
#pragma once

#include "store/ledger.h"

/* Each is indexed by the status's number, has "" for numbers not in use, and ends in NULL. */
extern const char *const record_status_names[];
extern const char *const job_status_names[];
extern const char *const log_status_names[];

static inline RecordStatus
shown_status(RecordStatus status)
{
    return status >= RECORD_WAITING ? RECORD_AWAIT : status;
}

/* Why it has not been delivered, or no text. */
static inline Text
record_problem(const Record *record)
{
    return record->state.status == RECORD_GATHERED ? TEXT("waits for its group")
                                                   : record->state.problem;
}

/* Remembers the target job that it read last, which neighbouring records share. */
typedef struct {
    Arena *arena;
    Job job;
    Value response, answers, sdk; /* each missing until it is needed */
} JobCache;

void job_cache_clear(JobCache *cache);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(JobCache, job_cache_clear)

/* Each of these is valid until the cache is next used. */
Value job_cache_sdk(Ledger *ledger, JobCache *cache, Seq job);

/* What the target last said about the record, or missing. */
Value record_answer(Ledger *ledger, JobCache *cache, const Record *record);

/* Stored JSON as a value, or `otherwise` for none. */
Value stored_json(Arena *arena, Text json, Value otherwise);

/* The record's content must have been loaded. Valid until the cache is next used. */
Value record_view(Ledger *ledger, Arena *arena, JobCache *cache, const Record *record);
Value job_view(Ledger *ledger, Arena *arena, const Job *job);
Value log_view(Ledger *ledger, Arena *arena, const LogEntry *entry);
