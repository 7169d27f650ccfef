#include "store/fingerprint.h"

#include "data/json.h"

#include <xxhash.h>

enum { SLICE = 256 };

#define ADD_NUMBERS(hash, ...)                                                                     \
    XXH3_128bits_update(hash, (int64_t[]){ __VA_ARGS__ }, sizeof((int64_t[]){ __VA_ARGS__ }))
#define ADD_TEXTS(hash, ...)                                                                       \
    add_texts(hash, (Text[]){ __VA_ARGS__ }, sizeof((Text[]){ __VA_ARGS__ }) / sizeof(Text))

static void
add_texts(XXH3_state_t *hash, const Text *texts, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        ADD_NUMBERS(hash, texts[i].data ? (int64_t)texts[i].size : -1);
        XXH3_128bits_update(hash, texts[i].data, texts[i].size);
    }
}

static XXH3_state_t *
hash_new(void)
{
    XXH3_state_t *hash = XXH3_createState();
    XXH3_128bits_reset(hash);
    return hash;
}

static Fingerprint
hash_finish(XXH3_state_t *hash)
{
    XXH128_hash_t digest = XXH3_128bits_digest(hash);
    XXH3_freeState(hash);
    return (Fingerprint){ digest.high64, digest.low64 };
}

static void
add_jobs(XXH3_state_t *hash, Ledger *ledger, Arena *arena, JobKind kind)
{
    for (Seq seq = 1; seq < ledger_next_job(ledger, kind); seq++, arena_reset(arena)) {
        Job job;
        if (!ledger_job(ledger, arena, kind, seq, JOB_WHOLE, &job))
            continue;
        ADD_NUMBERS(hash, kind, seq, job.status, job.step, job.retries, job.is_pruned,
                    job.created_at, job.handle_at, job.active_begin, job.active_end,
                    job.dispatch_begin, job.dispatch_end);
        ADD_TEXTS(hash, text_of(job.api), job.records, job.params, job.outputs, job.data_range,
                  job.sdk, job.result, job.history, job.response, job.answers);
    }
}

static void
add_record(XXH3_state_t *hash, Arena *arena, const Record *record)
{
    const RecordState *state = &record->state;
    ADD_NUMBERS(hash, record->seq, (int64_t)record->digest, record->source_job, record->created_at,
                state->status, state->flags, state->step, state->part, state->tries, state->slot,
                state->target_job, (int64_t)state->sent_digest, (int64_t)state->delivered_digest);
    ADD_TEXTS(hash, record->id, record->number, record->relation_id, state->group, state->steps,
              state->problem, state->waits_for,
              record->content.kind ? json_text(arena, record->content) : (Text){ 0 });
}

static void
add_records(XXH3_state_t *hash, Ledger *ledger, Arena *arena)
{
    RecordQuery query = { .limit = SLICE };
    for (Records slice; (slice = ledger_records(ledger, arena, query)).count > 0;
         arena_reset(arena)) {
        ledger_load(ledger, arena, slice);
        for (size_t i = 0; i < slice.count; i++)
            add_record(hash, arena, &slice.items[i]);
        query.after = slice.items[slice.count - 1].seq;
    }
}

Fingerprint
ledger_fingerprint(Ledger *ledger)
{
    XXH3_state_t *hash = hash_new();
    g_autoptr(Arena) arena = arena_new();
    Marks marks = ledger_marks(ledger);
    ADD_NUMBERS(hash, marks.created_at, marks.number, marks.last_job[SOURCE_JOB],
                marks.last_job[TARGET_JOB], marks.last_log, marks.last_push, (int64_t)marks.rules);
    XXH3_128bits_update(hash, ledger_tally(ledger), sizeof(Tally));
    ADD_TEXTS(hash, ledger_state(ledger, arena));
    add_jobs(hash, ledger, arena, SOURCE_JOB);
    add_jobs(hash, ledger, arena, TARGET_JOB);
    add_records(hash, ledger, arena);
    for (LogEntry entry = { 0 }; ledger_log_after(ledger, arena, ANY_STATUS, entry.seq, &entry);
         arena_reset(arena)) {
        ADD_NUMBERS(hash, entry.seq, entry.status, entry.created_at);
        ADD_TEXTS(hash, entry.text, entry.content);
    }
    Seq seq = 0;
    for (Text push; (push = ledger_push_after(ledger, arena, &seq)).data; arena_reset(arena)) {
        ADD_NUMBERS(hash, seq);
        ADD_TEXTS(hash, push);
    }
    return hash_finish(hash);
}

Fingerprint
documents_fingerprint(const Document *documents, size_t count)
{
    XXH3_state_t *hash = hash_new();
    for (const Document *one = documents; one < documents + count; one++) {
        ADD_NUMBERS(hash, one->version, one->saved_at);
        ADD_TEXTS(hash, text_of(one->key.tenant), text_of(one->key.kind), text_of(one->key.name),
                  one->body);
    }
    return hash_finish(hash);
}
