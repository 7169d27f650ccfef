/* One record's story, pieced together from the jobs that touched it. */

#include "ops/records.h"
#include "store/ranges.h"

/* How far apart the clocks of the processes that read and sent a record may be. */
static const Micros clock_doubt = MINUTE;

/* Where a record stands among a job's documents, and how many there are. */
typedef struct {
    int64_t slot; /* -1 when the job did not carry it */
    int64_t slots;
} Place;

static Place
place_in(Arena *arena, const Job *job, Seq seq)
{
    Place place = { -1 };
    Text ranges = job->records;
    for (Seq first = 0, last = 0; ranges_next(&ranges, &first, &last);
         place.slots += last - first + 1) {
        if (seq >= first && seq <= last)
            place.slot = place.slots + seq - first;
    }
    Value parts = place.slot < 0 ? VALUE_NONE : stored_json(arena, job->data_range, VALUE_NONE);
    for (size_t i = 0; parts.kind == VALUE_LIST && i < parts.size; i++) {
        place.slot -= value_get_integer(parts.items[i], "count", 1);
        if (place.slot < 0)
            return (Place){ (int64_t)i, parts.size };
    }
    return place;
}

/* The request with its list of documents, if one can be told, cut down to this record's. */
static Value
narrowed(Arena *arena, Value request, Place place, bool *is_found)
{
    if (request.kind == VALUE_LIST && request.size == place.slots) {
        *is_found = true;
        return value_list(&request.items[place.slot], 1);
    }
    for (size_t i = 0; request.kind == VALUE_OBJECT && i < request.size; i++) {
        Value inner = narrowed(arena, request.members[i].value, place, is_found);
        if (*is_found)
            return value_with(arena, request, member_key(&request.members[i]), inner);
    }
    return request;
}

static Value
item_at(Value list, Place place)
{
    return list.kind == VALUE_LIST && place.slot < list.size ? list.items[place.slot] : VALUE_NONE;
}

static Value
sending_view(Ledger *ledger, Arena *arena, const Job *job, Place place)
{
    Value whole = job_view(ledger, arena, job);
    Value answer = item_at(stored_json(arena, job->answers, VALUE_NONE), place);
    bool is_found = false;
    /* Outputs that hold a secret are kept encrypted, and are not shown. */
    bool has_outputs = job->outputs.size > 0 && job->outputs.data[0] == '[';
    return value_object_of(
        arena, MEMBER("job", value_get(whole, "_id")),
        MEMBER("step", value_get(value_get(whole, "SDK"), "step")),
        MEMBER("at", value_get(whole, "created_at")),
        MEMBER("job_status", value_get(whole, "status_name")),
        MEMBER("retries", value_get(whole, "retries")), MEMBER("api", value_get(whole, "api")),
        MEMBER("request", narrowed(arena, value_get(whole, "params"), place, &is_found)),
        MEMBER("output", has_outputs ? item_at(stored_json(arena, job->outputs, VALUE_NONE), place)
                                     : VALUE_NONE),
        MEMBER("answer", value_is_absent(answer) ? value_get(whole, "response") : answer),
        MEMBER("problem", value_is_absent(answer) ? value_get(whole, "problem") : VALUE_NONE));
}

static Value
reading_view(Ledger *ledger, Arena *arena, Seq seq)
{
    Job job;
    if (!ledger_job(ledger, arena, SOURCE_JOB, seq, JOB_WHOLE, &job))
        return value_null();
    Value whole = job_view(ledger, arena, &job);
    return value_object_of(
        arena, MEMBER("job", value_get(whole, "_id")), MEMBER("at", value_get(whole, "created_at")),
        MEMBER("api", value_get(whole, "api")), MEMBER("request", value_get(whole, "params")));
}

/* Each job that carried a record wrote it once as it began, though the first may have had no need
 * to, and once as it ended. */
static int64_t
most_sendings(const Record *record)
{
    return MAX(record->revision + (record->state.status == RECORD_QUEUE), 1);
}

/* No index leads from a record to its earlier jobs, so this looks back from its last. */
Value
record_story(Ledger *ledger, Arena *arena, const Record *record)
{
    Builder sendings = { arena };
    g_autoptr(Arena) scratch = arena_new();
    Job job;
    for (Seq seq = record->state.target_job;
         seq > 0 && (int64_t)sendings.count < most_sendings(record)
         && ledger_job(ledger, scratch, TARGET_JOB, seq, JOB_BRIEF, &job)
         && job.created_at > record->created_at - clock_doubt;
         seq--, arena_reset(scratch)) {
        Place place = place_in(scratch, &job, record->seq);
        if (place.slot >= 0 && ledger_job(ledger, arena, TARGET_JOB, seq, JOB_WHOLE, &job)
            && !job.is_pruned)
            builder_add(&sendings, sending_view(ledger, arena, &job, place));
    }
    Value *latest_first = sendings.entries;
    Builder in_order = { arena };
    for (size_t i = sendings.count; i-- > 0;)
        builder_add(&in_order, latest_first[i]);
    return value_object_of(arena, MEMBER("read", reading_view(ledger, arena, record->source_job)),
                           MEMBER("sent", builder_list(&in_order)));
}
