#include "flow/inquiry.h"

#include "data/json.h"
#include "defs/secrets.h"
#include "flow/attempts.h"
#include "flow/doubt.h"

/* A longer settling time is left to a later run. */
static const Micros longest_wait = 5 * MINUTE;

typedef enum { RESTING, READY, ASKED } Phase;

typedef struct {
    Seq job;
    const Step *step;
    Phase phase;
    Micros due;
    Arena *arena; /* for one question and its retries */
    Write write;
    Attempts attempts;
    bool is_timely; /* asked after the settling time */
} Inquiry;

struct Inquiries {
    const Targets *targets;
    FlowContext *context;
    Backlog *backlog;
    GQueue
        open; /* only the first that is due is asked about, so that a slow target is not swamped */
    Inquiry *current;
};

static void
drop_question(Inquiry *inquiry)
{
    g_clear_error(&inquiry->write.exchange.error);
    g_clear_pointer(&inquiry->arena, arena_unref);
}

static void
inquiry_free(void *inquiry)
{
    drop_question(inquiry);
    g_free(inquiry);
}

Inquiries *
inquiries_new(const Targets *targets, Backlog *backlog)
{
    Inquiries *inquiries = g_new(Inquiries, 1);
    *inquiries = (Inquiries){ targets, targets->context, backlog };
    return inquiries;
}

void
inquiries_free(Inquiries *inquiries)
{
    if (!inquiries)
        return;
    g_queue_clear_full(&inquiries->open, inquiry_free);
    g_clear_pointer(&inquiries->current, inquiry_free);
    g_free(inquiries);
}

static DocumentKey
keepsake_key(const FlowContext *context)
{
    return (DocumentKey){ context->connectors.tenant, "outputs", context->config->name };
}

bool
inquiry_keepsake(FlowContext *context, const Step *step, const Write *write, Text *kept,
                 GError **error)
{
    if (!delivery_of(step)->can_confirm)
        return true;
    Arena *arena = write->exchange.arena;
    *kept = json_text(arena, write->records);
    /* Records that hold a secret might not be found once redacted, so they are encrypted. */
    return redact(context->connectors.redactor, arena, *kept).data == kept->data
           || sealed_make(context->connectors.store, arena, keepsake_key(context), *kept, kept,
                          error);
}

static Value
sent_by(FlowContext *context, Arena *arena, const Job *job)
{
    Document sealed = { keepsake_key(context), .body = job->outputs };
    Text json = job->outputs;
    g_autoptr(GError) error = NULL;
    if (json.size > 0 && json.data[0] != '['
        && !sealed_open(context->connectors.store, arena, &sealed, &json, &error)) {
        context_note(context, LOG_NOTICE, VALUE_NONE, "cannot confirm a write: %s", error->message);
        return VALUE_NONE;
    }
    return stored_json(arena, json, VALUE_NONE);
}

static int
compare_due(gconstpointer a, gconstpointer b, gpointer unused G_GNUC_UNUSED)
{
    return ((const Inquiry *)a)->due <= ((const Inquiry *)b)->due ? -1 : 1;
}

static void
rest(Inquiries *inquiries, Inquiry *inquiry, Micros due)
{
    inquiry->phase = RESTING;
    inquiry->due = due;
    g_queue_insert_sorted(&inquiries->open, inquiry, compare_due, NULL);
}

void
inquiries_add(Inquiries *inquiries, Seq seq)
{
    g_autoptr(Arena) arena = arena_new();
    Job job;
    if (!ledger_job(inquiries->context->ledger, arena, TARGET_JOB, seq, JOB_BRIEF, &job))
        return;
    const Step *step = doubt_step(inquiries->context->config, arena, &job);
    if (!step || !delivery_of(step)->can_confirm)
        return;
    Inquiry *inquiry = g_new(Inquiry, 1);
    *inquiry = (Inquiry){ seq, step };
    rest(inquiries, inquiry, clock_monotonic());
}

Micros
inquiries_due(const Inquiries *inquiries)
{
    if (inquiries->current)
        return inquiries->current->write.exchange.done ? 0 : NEVER;
    return inquiries->open.head ? ((Inquiry *)inquiries->open.head->data)->due : NEVER;
}

/* False when there is nothing to ask, or nothing to ask with. */
static bool
put_question(Inquiries *inquiries, Inquiry *inquiry)
{
    FlowContext *context = inquiries->context;
    Arena *arena = inquiry->arena = arena_new();
    Job job;
    if (!ledger_job(context->ledger, arena, TARGET_JOB, inquiry->job, JOB_WHOLE, &job))
        return false;
    Value sent = sent_by(context, arena, &job);
    Records records = doubt_records(context->ledger, arena, &job);
    if (sent.kind != VALUE_LIST || records.count == 0)
        return false;

    Value steps = steps_value(arena, records.items->state.steps);
    inquiry->write =
        (Write){ { arena, value_object_of(arena, MEMBER("steps", steps)), job.api, job.params },
                 sent,
                 arena_array(arena, Verdict, sent.size) };
    inquiry->is_timely = clock_wall() >= job.active_end + delivery_of(inquiry->step)->confirm_after;
    attempts_init(&inquiry->attempts, context, arena, TARGET_JOB, &inquiry->step->endpoint, NULL);
    return true;
}

/* Returns when to ask again, or NEVER. */
static Micros
apply_answer(Inquiries *inquiries, Inquiry *inquiry)
{
    FlowContext *context = inquiries->context;
    const Write *write = &inquiry->write;
    Job job;
    if (!ledger_job(context->ledger, inquiry->arena, TARGET_JOB, inquiry->job, JOB_BRIEF, &job))
        return NEVER;

    for (size_t i = 0; !inquiry->is_timely && i < write->records.size; i++) {
        if (write->verdicts[i].kind == VERDICT_REJECTED)
            write->verdicts[i].kind = VERDICT_UNKNOWN;
    }
    const int64_t *by_status = ledger_tally(context->ledger)->by_status;
    int64_t finished = by_status[RECORD_FINISHED];
    if (doubt_settle(context->ledger, context->config, &job, write->verdicts, write->records.size,
                     "confirm", context->config->retry->times))
        backlog_rewind(inquiries->backlog);
    context->counts.delivered += by_status[RECORD_FINISHED] - finished;

    Micros wait = job.active_end + delivery_of(inquiry->step)->confirm_after - clock_wall();
    bool is_early = !inquiry->is_timely && job.status == JOB_UNKNOWN;
    return is_early && wait <= longest_wait ? clock_monotonic() + wait + MILLISECOND : NEVER;
}

static bool
take_answer(Inquiries *inquiries, Inquiry *inquiry)
{
    Exchange *exchange = &inquiry->write.exchange;
    if (attempts_again(&inquiry->attempts, inquiries->context, exchange, true)) {
        rest(inquiries, inquiry, inquiry->attempts.due);
        return false;
    }
    bool is_answered = exchange->outcome == OUTCOME_DONE;
    if (!is_answered)
        context_note(inquiries->context, LOG_NOTICE, VALUE_NONE,
                     "cannot confirm a write, so its records stay UNKNOWN: %s",
                     exchange->error->message);
    Micros again = is_answered ? apply_answer(inquiries, inquiry) : NEVER;
    drop_question(inquiry);
    if (again == NEVER)
        inquiry_free(inquiry);
    else
        rest(inquiries, inquiry, again);
    return is_answered;
}

bool
inquiries_transact(Inquiries *inquiries)
{
    bool is_answered = inquiries->current && inquiries->current->write.exchange.done
                       && take_answer(inquiries, g_steal_pointer(&inquiries->current));
    while (!inquiries->current && inquiries_due(inquiries) <= clock_monotonic()) {
        Inquiry *inquiry = g_queue_pop_head(&inquiries->open);
        if (!inquiry->arena && !put_question(inquiries, inquiry)) {
            inquiry_free(inquiry);
            continue;
        }
        attempts_begin(&inquiry->attempts, &inquiry->write.exchange);
        memset(inquiry->write.verdicts, 0, inquiry->write.records.size * sizeof(Verdict));
        inquiry->phase = READY;
        inquiries->current = inquiry;
    }
    return is_answered;
}

void
inquiries_send(Inquiries *inquiries)
{
    Inquiry *inquiry = inquiries->current;
    if (!inquiry || inquiry->phase != READY)
        return;
    inquiry->phase = ASKED;
    connector_of(inquiry->step)
        ->confirm(inquiries->targets->open[inquiry->step->index], &inquiry->write);
}

bool
inquiries_are_busy(const Inquiries *inquiries)
{
    return inquiries->current != NULL;
}

bool
inquiries_are_over(const Inquiries *inquiries)
{
    return !inquiries->current && inquiries->open.length == 0;
}
