#include "flow/batch.h"

#include "data/json.h"
#include "flow/doubt.h"
#include "flow/fate.h"
#include "flow/lookup.h"
#include "store/ranges.h"

Batch *
batch_new(FlowContext *context, const Step *step, GPtrArray *units)
{
    Arena *arena = arena_new();
    Batch *batch = arena_array(arena, Batch, 1);
    *batch = (Batch){ context, arena, step, units };
    for (guint i = 0; i < units->len; i++)
        batch->record_count += ((Unit *)units->pdata[i])->count;
    attempts_init(&batch->attempts, context, arena, TARGET_JOB, &step->endpoint, step->name);
    batch->attempts.job.step = step->index;
    batch->attempts.job.dispatch_begin = batch->attempts.job.created_at;
    return batch;
}

void
batch_free(Batch *batch)
{
    g_clear_error(&batch->write.exchange.error);
    g_ptr_array_unref(batch->units);
    arena_unref(batch->arena);
}

/* A move for each record, to the state that it has now. */
static Move *
moves_of(const Batch *batch)
{
    Move *moves = g_new0(Move, batch->record_count);
    Move *move = moves;
    for (guint i = 0; i < batch->units->len; i++) {
        const Unit *unit = batch->units->pdata[i];
        for (Record *record = unit->records; record < unit->records + unit->count; record++)
            *move++ = (Move){ record, record->state };
    }
    return moves;
}

static Text
data_range_of(const Batch *batch)
{
    Arena *arena = batch->arena;
    Builder ranges = { arena };
    for (guint i = 0; i < batch->units->len; i++) {
        const Unit *unit = batch->units->pdata[i];
        const Record *first = unit->records;
        builder_add(&ranges,
                    value_object_of(arena, MEMBER("group", value_text(first->state.group)),
                                    MEMBER("part", value_integer(arena, first->state.part)),
                                    MEMBER("from", value_text(first->id)),
                                    MEMBER("to", value_text(first[unit->count - 1].id)),
                                    MEMBER("count", value_integer(arena, (int64_t)unit->count))));
    }
    return json_text(arena, builder_list(&ranges));
}

static void
add_job(Batch *batch)
{
    Ledger *ledger = batch->context->ledger;
    Job *job = &batch->attempts.job;
    Seq seq = ledger_next_job(ledger, TARGET_JOB);
    Ranges ranges = { g_string_new(NULL) };
    g_autofree Move *moves = moves_of(batch);
    Move *move = moves;
    for (guint slot = 0; slot < batch->units->len; slot++) {
        const Unit *unit = batch->units->pdata[slot];
        for (size_t i = 0; i < unit->count; i++, move++) {
            move->to = fate_queued(move->to, batch->step, seq, (int)slot, unit->digest);
            ranges_add(&ranges, move->record->seq);
        }
    }
    job->api = batch->write.exchange.api;
    job->params = batch->write.exchange.params;
    job->records = ranges_finish(&ranges, batch->arena);
    if (batch->context->config->group)
        job->data_range = data_range_of(batch);
    ledger_begin_job(ledger, job, moves, batch->record_count);
    batch->context->counts.sent += (int64_t)batch->record_count;
}

void
batch_begin(Batch *batch)
{
    attempts_begin(&batch->attempts, &batch->write.exchange);
    memset(batch->write.verdicts, 0, batch->units->len * sizeof(Verdict));
    batch->is_to_send = true;
    if (batch->attempts.job.seq == 0)
        add_job(batch);
    else
        ledger_settle_job(batch->context->ledger, &batch->attempts.job, NULL, 0);
}

static Text
message_of(const Batch *batch, Arena *arena, const Verdict *verdict)
{
    const GError *error = batch->write.exchange.error;
    if (verdict->kind == VERDICT_ACCEPTED)
        return (Text){ 0 };
    if (error)
        return context_problem(batch->context, arena, error);
    if (verdict->message)
        return context_excerpt(batch->context, arena, verdict->message);
    return verdict->kind == VERDICT_UNKNOWN ? TEXT("the reply does not mention it")
                                            : TEXT("the target refused it");
}

/* Where the reply has no part of its own for a record, the whole of it stands in. */
static Value
answer_of(const Batch *batch, const Verdict *verdict, Value *reply)
{
    if (verdict->answer.kind || batch->step->is_last)
        return verdict->answer;
    if (!reply->kind)
        *reply = stored_json(batch->arena, batch->write.exchange.reply, value_null());
    return *reply;
}

static void
judge_unit(Batch *batch, const Unit *unit, const Verdict *verdict, Value answer, Move *moves,
           BatchCounts *counts)
{
    FlowContext *context = batch->context;
    /* Where the whole exchange stayed unknown, its retries have been used up already. */
    bool has_reply = batch->write.exchange.outcome != OUTCOME_UNKNOWN;
    Circumstances known = {
        batch->step, has_reply ? context->config->retry->times : 0, batch->maybe_sent,
        steps_with_answer(unit->arena, &unit->records->state, batch->step, answer),
        message_of(batch, unit->arena, verdict)
    };
    for (size_t i = 0; i < unit->count; i++) {
        moves[i].to = fate_of_verdict(moves[i].to, verdict->kind, &known);
        if (moves[i].to.delivered_digest)
            lookup_note_delivery(context, moves[i].record);
    }

    RecordStatus status = moves->to.status;
    bool is_unknown = verdict->kind == VERDICT_UNKNOWN;
    counts->unknown += is_unknown;
    bool is_refused = !is_unknown && (status == RECORD_ERROR || status == RECORD_CHANGED);
    counts->rejected += is_refused;
    counts->accepted += !is_unknown && !is_refused;
    counts->pending += status == RECORD_AWAIT;
    if (!counts->problem.data && (is_unknown || is_refused))
        counts->problem = known.message;
    context->counts.delivered +=
        status == RECORD_FINISHED || status == RECORD_REPEAT ? (int64_t)unit->count : 0;
    context->counts.failed += status == RECORD_ERROR ? (int64_t)unit->count : 0;
}

static Text
answers_of(const Batch *batch)
{
    Value *answers = arena_array(batch->arena, Value, batch->units->len);
    bool has_any = false;
    for (guint i = 0; i < batch->units->len; i++) {
        answers[i] = batch->write.verdicts[i].answer;
        has_any |= answers[i].kind != VALUE_MISSING;
    }
    return has_any ? json_text(batch->arena, value_list(answers, batch->units->len)) : (Text){ 0 };
}

static void
conclude(Batch *batch, const BatchCounts *counts)
{
    Arena *arena = batch->arena;
    bool in_doubt = counts->unknown > 0 && !delivery_of(batch->step)->idempotent;
    Value summary =
        value_object_of(arena, MEMBER("accepted", value_integer(arena, (int64_t)counts->accepted)),
                        MEMBER("rejected", value_integer(arena, (int64_t)counts->rejected)),
                        MEMBER("unknown", value_integer(arena, (int64_t)counts->unknown)));
    attempts_conclude(&batch->attempts, arena,
                      in_doubt               ? JOB_UNKNOWN
                      : counts->accepted > 0 ? JOB_FINISHED
                                             : JOB_FAILED,
                      batch->record_count, summary, counts->problem);
    if (!counts->problem.data)
        return;
    const char *job =
        ledger_object_id(batch->context->ledger, arena, IN_TJOB, batch->attempts.job.seq);
    context_note(batch->context, LOG_ERROR,
                 value_with(arena, summary, TEXT("job"), value_string(job)),
                 "%s: %zu of %u not accepted: %s", batch->step->name,
                 counts->rejected + counts->unknown, batch->units->len, counts->problem.data);
}

BatchCounts
batch_settle(Batch *batch)
{
    Outcome outcome = batch->write.exchange.outcome;
    BatchCounts counts = { 0 };
    Value reply = VALUE_NONE;
    g_autofree Move *moves = moves_of(batch);
    Move *move = moves;
    for (guint i = 0; i < batch->units->len; i++) {
        const Unit *unit = batch->units->pdata[i];
        Verdict *verdict = &batch->write.verdicts[i];
        if (outcome != OUTCOME_DONE)
            *verdict = (Verdict){ outcome == OUTCOME_REFUSED ? VERDICT_REJECTED : VERDICT_UNKNOWN };
        judge_unit(batch, unit, verdict, answer_of(batch, verdict, &reply), move, &counts);
        move += unit->count;
    }
    batch->attempts.job.answers = answers_of(batch);
    conclude(batch, &counts);
    ledger_settle_job(batch->context->ledger, &batch->attempts.job, moves, batch->record_count);
    return counts;
}

void
batch_return(Batch *batch)
{
    g_autofree Move *moves = moves_of(batch);
    for (size_t i = 0; i < batch->record_count; i++)
        moves[i].to = fate_returned(moves[i].to, batch->maybe_sent);
    attempts_conclude(&batch->attempts, batch->arena, JOB_FAILED, batch->record_count, VALUE_NONE,
                      context_problem(batch->context, batch->arena, batch->write.exchange.error));
    ledger_settle_job(batch->context->ledger, &batch->attempts.job, moves, batch->record_count);
}
