#include "flow/doubt.h"

#include "data/json.h"
#include "flow/fate.h"
#include "store/views.h"

const Step *
doubt_step(const FlowConfig *flow, Arena *arena, const Job *job)
{
    Value name = value_get(stored_json(arena, job->sdk, VALUE_NONE), "step");
    const Step *step = flow_step_named(flow, value_as_text(name).data);
    /* A flow's first step stays its first under any name. */
    return step || job->step > 0 ? step : flow->steps;
}

Text
steps_with_answer(Arena *arena, const RecordState *state, const Step *step, Value answer)
{
    if (!step || step->is_last)
        return (Text){ 0 };
    Value earlier = stored_json(arena, state->steps, VALUE_NONE);
    return json_text(arena, value_with(arena, earlier, text_of(step->name),
                                       answer.kind ? answer : value_null()));
}

static Records
records_with(Ledger *ledger, Arena *arena, const Job *job, RecordStatus status)
{
    Records records = ledger_job_records(ledger, arena, job);
    size_t kept = 0;
    for (size_t i = 0; i < records.count; i++) {
        const RecordState *state = &records.items[i].state;
        if (state->status == status && state->target_job == job->seq)
            records.items[kept++] = records.items[i];
    }
    return (Records){ records.items, kept };
}

Records
doubt_records(Ledger *ledger, Arena *arena, const Job *job)
{
    return records_with(ledger, arena, job, RECORD_UNKNOWN);
}

static void
add_result(Arena *arena, Job *job, Value entry)
{
    Value earlier = stored_json(arena, job->result, value_list(NULL, 0));
    Builder results = { arena };
    for (size_t i = 0; earlier.kind == VALUE_LIST && i < earlier.size; i++)
        builder_add(&results, earlier.items[i]);
    builder_add(&results, entry);
    job->result = json_text(arena, builder_list(&results));
}

static void
recover_job(Ledger *ledger, const FlowConfig *flow, Seq seq)
{
    g_autoptr(Arena) arena = arena_new();
    Job job;
    if (!ledger_job(ledger, arena, TARGET_JOB, seq, JOB_BRIEF, &job))
        return;
    bool may_have_left = job.status == JOB_RUNNING;
    Circumstances known = { doubt_step(flow, arena, &job), INT64_MAX,
                            .message = TEXT("tenon stopped before the reply was recorded") };
    bool repeats_safely = known.step && delivery_of(known.step)->idempotent;

    Records records = records_with(ledger, arena, &job, RECORD_QUEUE);
    Move *moves = arena_array(arena, Move, records.count);
    for (size_t i = 0; i < records.count; i++) {
        RecordState state = records.items[i].state;
        moves[i] = (Move){ &records.items[i], may_have_left && !repeats_safely
                                                  ? fate_of_verdict(state, VERDICT_UNKNOWN, &known)
                                                  : fate_returned(state, repeats_safely) };
    }
    job.status = may_have_left && !repeats_safely ? JOB_UNKNOWN : JOB_FAILED;
    job.active_end = clock_wall();
    add_result(
        arena, &job,
        value_object_of(
            arena, MEMBER("records", value_integer(arena, (int64_t)records.count)),
            MEMBER("problem", may_have_left ? value_text(known.message)
                                            : value_string("tenon stopped before the next try"))));
    ledger_settle_job(ledger, &job, moves, records.count);
}

int
doubt_recover(Ledger *ledger, const FlowConfig *flow)
{
    static const JobStatus unfinished[] = { JOB_RUNNING, JOB_TO_RETRY };
    int count = 0;
    for (size_t i = 0; i < G_N_ELEMENTS(unfinished); i++) {
        for (Seq seq = 0; (seq = ledger_job_after(ledger, TARGET_JOB, unfinished[i], seq)); count++)
            recover_job(ledger, flow, seq);
    }
    return count;
}

static void
merge_answers(Arena *arena, Job *job, const Verdict *by_slot, size_t slots)
{
    Value earlier = stored_json(arena, job->answers, VALUE_NONE);
    size_t known = earlier.kind == VALUE_LIST ? earlier.size : 0;
    Builder answers = { arena };
    for (size_t i = 0; i < MAX(slots, known); i++) {
        Value answer = i < known ? earlier.items[i] : VALUE_NONE;
        bool is_found = i < slots && by_slot[i].kind == VERDICT_ACCEPTED;
        builder_add(&answers, is_found && value_is_absent(answer) ? by_slot[i].answer : answer);
    }
    job->answers = json_text(arena, builder_list(&answers));
}

size_t
doubt_settle(Ledger *ledger, const FlowConfig *flow, Job *job, const Verdict *by_slot, size_t slots,
             const char *who, int64_t retries)
{
    g_autoptr(Arena) arena = arena_new();
    Circumstances known = { doubt_step(flow, arena, job) };
    Records records = doubt_records(ledger, arena, job);
    Move *moves = arena_array(arena, Move, records.count);
    size_t settled = 0;
    int64_t delivered = 0;
    for (Record *record = records.items; record < records.items + records.count; record++) {
        RecordState state = record->state;
        const Verdict *verdict = (size_t)state.slot < slots ? &by_slot[state.slot] : NULL;
        if (verdict && verdict->kind == VERDICT_ACCEPTED) {
            known.steps = steps_with_answer(arena, &state, known.step, verdict->answer);
            moves[settled++] = (Move){ record, fate_of_verdict(state, VERDICT_ACCEPTED, &known) };
            delivered++;
        } else if (verdict && verdict->kind == VERDICT_REJECTED) {
            moves[settled++] = (Move){ record, fate_not_delivered(state, retries) };
        }
    }
    Job saved = *job;
    if (settled == records.count)
        saved.status = job->status = delivered > 0 ? JOB_FINISHED : JOB_FAILED;
    if (settled == 0 && records.count > 0)
        return 0;
    merge_answers(arena, &saved, by_slot, slots);
    add_result(arena, &saved,
               value_object_of(
                   arena, MEMBER("settled_by", value_string(who)),
                   MEMBER("at", value_seconds(arena, clock_wall())),
                   MEMBER("delivered", value_integer(arena, delivered)),
                   MEMBER("not_delivered", value_integer(arena, (int64_t)settled - delivered))));
    ledger_settle_job(ledger, &saved, moves, settled);
    return settled;
}
