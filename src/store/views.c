#include "store/views.h"

#include "data/json.h"
#include "store/ranges.h"

const char *const record_status_names[] = { "AWAIT",   "REPEAT",  "FINISHED", "ERROR",
                                            "",        "QUEUE",   "CONTINUE", "UN_HANDLE",
                                            "UNKNOWN", "CHANGED", NULL };
const char *const job_status_names[] = { "WAITING", "RUNNING", "FINISHED", "FAILED",  "",
                                         "RETRY",   "",        "",         "UNKNOWN", NULL };
const char *const log_status_names[] = { "RECORD", "NOTICE", "SUCCESS", "ERROR",
                                         "FATAL",  "DEBUG",  NULL };

Value
stored_json(Arena *arena, Text json, Value otherwise)
{
    Value value;
    if (!json.data)
        return otherwise;
    /* Redaction can put a label in place of a number; what is left is then shown as text. */
    return json_read_within(arena, json, JSON_MOST_DEPTH, &value, NULL) ? value : value_text(json);
}

void
job_cache_clear(JobCache *cache)
{
    arena_unref(cache->arena);
    *cache = (JobCache){ 0 };
}

static const Job *
cached_job(Ledger *ledger, JobCache *cache, Seq seq)
{
    if (cache->arena && cache->job.seq == seq)
        return &cache->job;
    job_cache_clear(cache);
    cache->arena = arena_new();
    if (seq > 0)
        ledger_job(ledger, cache->arena, TARGET_JOB, seq, JOB_BRIEF, &cache->job);
    return &cache->job;
}

static Value
parsed_once(JobCache *cache, Text json, Value *value)
{
    if (!value->kind)
        *value = stored_json(cache->arena, json, VALUE_NONE);
    return *value;
}

Value
job_cache_sdk(Ledger *ledger, JobCache *cache, Seq job)
{
    return parsed_once(cache, cached_job(ledger, cache, job)->sdk, &cache->sdk);
}

Value
record_answer(Ledger *ledger, JobCache *cache, const Record *record)
{
    const Job *job = cached_job(ledger, cache, record->state.target_job);
    Value answers = parsed_once(cache, job->answers, &cache->answers);
    if (answers.kind == VALUE_LIST && (uint32_t)record->state.slot < answers.size) {
        Value answer = answers.items[record->state.slot];
        return value_is_absent(answer) ? VALUE_NONE : answer;
    }
    return parsed_once(cache, job->response, &cache->response);
}

static Value
id_view(Ledger *ledger, Arena *arena, Collection collection, Seq seq)
{
    return value_string(seq > 0 ? ledger_object_id(ledger, arena, collection, seq) : NULL);
}

static Value
span_view(Arena *arena, Micros begin, Micros end)
{
    return value_seconds(arena, begin > 0 && end > begin ? end - begin : 0);
}

static Value
or_null(Value value)
{
    return value.kind ? value : value_null();
}

/* An entry for each step that was accepted, then one for what stands in the way. */
static Value
results_view(Arena *arena, const Record *record, const Job *job, Value answer)
{
    const RecordState *state = &record->state;
    Builder results = { arena };
    Value steps = stored_json(arena, state->steps, VALUE_NONE);
    for (size_t i = 0; steps.kind == VALUE_OBJECT && i < steps.size; i++)
        builder_add(&results, value_object_of(
                                  arena, MEMBER("step", value_text(member_key(&steps.members[i]))),
                                  MEMBER("output", steps.members[i].value)));

    if (job->seq && (state->status == RECORD_FINISHED || state->status == RECORD_REPEAT)) {
        Value step = value_get(stored_json(arena, job->sdk, VALUE_NONE), "step");
        builder_add(&results, value_object_of(arena, MEMBER("step", step),
                                              MEMBER("output", or_null(answer))));
    }
    if (state->problem.data)
        builder_add(&results,
                    value_object_of(arena, MEMBER("problem", value_text(state->problem))));
    return builder_list(&results);
}

static Value
if_any(Text text)
{
    return text.data ? value_text(text) : VALUE_NONE;
}

Value
record_view(Ledger *ledger, Arena *arena, JobCache *cache, const Record *record)
{
    const RecordState *state = &record->state;
    Value answer = record_answer(ledger, cache, record);
    const Job *job = &cache->job;
    RecordStatus status = shown_status(state->status);
    return value_object_of(
        arena, MEMBER("_id", id_view(ledger, arena, IN_ADATA, record->seq)),
        MEMBER("id", value_text(record->id)), MEMBER("number", value_text(record->number)),
        MEMBER("content", or_null(record->content)), MEMBER("status", value_integer(arena, status)),
        MEMBER("relation_id", value_text(record->relation_id)), MEMBER("response", or_null(answer)),
        MEMBER("response_at",
               value_seconds(arena, answer.kind || job->response.data ? job->active_end : 0)),
        MEMBER("created_at", value_seconds(arena, record->created_at)),
        MEMBER("source_job_id", id_view(ledger, arena, IN_SJOB, record->source_job)),
        MEMBER("target_job_id", id_view(ledger, arena, IN_TJOB, state->target_job)),
        MEMBER("dispatch_begin", value_seconds(arena, job->dispatch_begin)),
        MEMBER("dispatch_end", value_seconds(arena, job->active_end)),
        MEMBER("dispatch_time", span_view(arena, job->dispatch_begin, job->active_end)),
        MEMBER("result", results_view(arena, record, job, answer)),
        MEMBER("status_name", value_string(record_status_names[status])),
        MEMBER("problem", if_any(record_problem(record))), MEMBER("group", if_any(state->group)));
}

static Value
ids_view(Ledger *ledger, Arena *arena, Text ranges)
{
    Builder ids = { arena };
    for (Seq first = 0, last = 0; ranges_next(&ranges, &first, &last);) {
        for (Seq seq = first; seq <= last; seq++)
            builder_add(&ids, id_view(ledger, arena, IN_ADATA, seq));
    }
    return builder_list(&ids);
}

static Value
history_view(Arena *arena, const Job *job, Value response)
{
    Value earlier = stored_json(arena, job->history, value_list(NULL, 0));
    Builder history = { arena };
    for (size_t i = 0; earlier.kind == VALUE_LIST && i < earlier.size; i++)
        builder_add(&history, earlier.items[i]);
    if (job->status != JOB_RUNNING && job->status != JOB_TO_RETRY)
        builder_add(&history, value_object_of(
                                  arena, MEMBER("handle_at", value_seconds(arena, job->handle_at)),
                                  MEMBER("response", response)));
    return builder_list(&history);
}

Value
job_view(Ledger *ledger, Arena *arena, const Job *job)
{
    bool is_target = job->kind == TARGET_JOB;
    Value nothing = value_object(NULL, 0);
    Value response = stored_json(arena, job->response, value_null());
    Value result = stored_json(arena, job->result, value_list(NULL, 0));
    Value summary = result.kind == VALUE_LIST && result.size > 0 ? result.items[0] : VALUE_NONE;
    return value_object_of(
        arena, MEMBER("_id", id_view(ledger, arena, is_target ? IN_TJOB : IN_SJOB, job->seq)),
        MEMBER("status", value_integer(arena, job->status)), MEMBER("api", value_string(job->api)),
        MEMBER("params", stored_json(arena, job->params, nothing)),
        MEMBER("ids", is_target ? ids_view(ledger, arena, job->records) : VALUE_NONE),
        MEMBER("data_range",
               is_target ? stored_json(arena, job->data_range, value_null()) : VALUE_NONE),
        MEMBER("response", is_target ? response : VALUE_NONE),
        MEMBER("history", history_view(arena, job, response)),
        MEMBER("created_at", value_seconds(arena, job->created_at)),
        MEMBER("handle_at", value_seconds(arena, job->handle_at)),
        MEMBER("retries", value_integer(arena, job->retries)),
        MEMBER("active_begin", value_seconds(arena, job->active_begin)),
        MEMBER("active_end", value_seconds(arena, job->active_end)),
        MEMBER("active_time", span_view(arena, job->active_begin, job->active_end)),
        MEMBER("result", result),
        MEMBER("dispatch_begin", value_seconds(arena, job->dispatch_begin)),
        MEMBER("dispatch_end", value_seconds(arena, job->dispatch_end)),
        MEMBER("dispatch_time", span_view(arena, job->dispatch_begin, job->dispatch_end)),
        MEMBER("SDK", stored_json(arena, job->sdk, nothing)),
        MEMBER("count", is_target ? VALUE_NONE : value_integer(arena, job->retries + 1)),
        MEMBER("kind", value_string(is_target ? "target" : "source")),
        MEMBER("status_name", value_string(job_status_names[job->status])),
        MEMBER("records", value_get(summary, "records")),
        MEMBER("problem", value_get(summary, "problem")));
}

Value
log_view(Ledger *ledger, Arena *arena, const LogEntry *entry)
{
    return value_object_of(
        arena, MEMBER("_id", id_view(ledger, arena, IN_LOG, entry->seq)),
        MEMBER("text", value_text(entry->text)),
        MEMBER("content", stored_json(arena, entry->content, value_object(NULL, 0))),
        MEMBER("status", value_integer(arena, entry->status)),
        MEMBER("created_at", value_seconds(arena, entry->created_at)),
        MEMBER("status_name", value_string(log_status_names[entry->status])));
}
