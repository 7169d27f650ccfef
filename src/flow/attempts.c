#include "flow/attempts.h"

#include "data/json.h"

enum { LONGEST_HISTORY = 100 };

void
attempts_init(Attempts *attempts, const FlowContext *context, Arena *arena, JobKind kind,
              const Endpoint *endpoint, const char *step)
{
    const Connector *connector = endpoint->connector;
    Value sdk = value_object_of(
        arena, MEMBER("connector", value_string(connector->name)),
        MEMBER("version", value_string("tenon/" TENON_VERSION)),
        MEMBER("library", connector->library ? value_string(connector->library()) : VALUE_NONE),
        MEMBER("flow_version", value_integer(arena, context->setup.version)),
        MEMBER("settings_version", value_integer(arena, context->setup.settings_version)),
        MEMBER("step", step ? value_string(step) : VALUE_NONE));
    *attempts = (Attempts){
        .job = { .kind = kind, .created_at = clock_wall(), .sdk = json_text(arena, sdk) },
        .history = { arena },
    };
}

void
attempts_begin(Attempts *attempts, Exchange *exchange)
{
    g_clear_error(&exchange->error);
    exchange->done = false;
    exchange->outcome = OUTCOME_DONE;
    exchange->retry_after = 0;
    exchange->reply = (Text){ 0 };

    Job *job = &attempts->job;
    job->status = JOB_RUNNING;
    job->handle_at = clock_wall();
    if (!job->active_begin)
        job->active_begin = job->handle_at;
    attempts->due = 0;
}

static void
remember_try(Attempts *attempts, FlowContext *context, const Exchange *exchange)
{
    Arena *arena = exchange->arena;
    Job *job = &attempts->job;
    job->retries++;
    if (attempts->history.count == LONGEST_HISTORY)
        return;
    Text problem = context_problem(context, arena, exchange->error);
    builder_add(
        &attempts->history,
        value_object_of(arena, MEMBER("handle_at", value_seconds(arena, job->handle_at)),
                        MEMBER("response", stored_json(arena, exchange->reply, value_null())),
                        MEMBER("problem", value_text(problem))));
    job->history = json_text(arena, builder_list(&attempts->history));
}

/* NEVER when its tries are used up. */
static Micros
wait_before_next(Attempts *attempts, const Retry *retry, const Exchange *exchange)
{
    if (exchange->outcome == OUTCOME_WAIT) {
        Micros wait = exchange->retry_after;
        if (wait <= 0)
            wait = backoff_delay(attempts->job.retries + 1, retry->wait, MINUTE);
        attempts->throttled += wait;
        return attempts->throttled <= retry->max_wait ? wait : NEVER;
    }
    if (attempts->failures++ == retry->times || exchange->retry_after > retry->max_wait)
        return NEVER;
    return MAX(exchange->retry_after,
               backoff_delay(attempts->failures, retry->wait, retry->max_wait));
}

bool
attempts_again(Attempts *attempts, FlowContext *context, Exchange *exchange, bool repeats_safely)
{
    Job *job = &attempts->job;
    job->active_end = clock_wall();
    job->api = exchange->api;
    job->params = exchange->params;
    job->response = exchange->reply;

    Outcome outcome = exchange->outcome;
    if (outcome != OUTCOME_WAIT && outcome != OUTCOME_RETRY
        && !(outcome == OUTCOME_UNKNOWN && repeats_safely))
        return false;
    Micros wait = wait_before_next(attempts, context->config->retry, exchange);
    if (wait == NEVER) {
        if (outcome == OUTCOME_WAIT)
            error_set_hint(&exchange->error, "that is a longer wait than retry.max_wait allows");
        return false;
    }

    /* Waiting for our own quota is no try at all. */
    if (outcome != OUTCOME_WAIT || exchange->reply.data) {
        remember_try(attempts, context, exchange);
        context_note(context,
                     outcome == OUTCOME_WAIT && wait < 5 * SECOND ? LOG_RECORD : LOG_NOTICE,
                     VALUE_NONE, "%s; trying again in %.1f s", exchange->error->message,
                     (double)wait / SECOND);
    }
    job->status = JOB_TO_RETRY;
    attempts->due = clock_monotonic() + wait;
    return true;
}

void
attempts_conclude(Attempts *attempts, Arena *arena, JobStatus status, size_t records, Value counts,
                  Text problem)
{
    Value result =
        value_with(arena, counts, TEXT("records"), value_integer(arena, (int64_t)records));
    if (problem.data)
        result = value_with(arena, result, TEXT("problem"), value_text(problem));
    attempts->job.status = status;
    attempts->job.result = json_text(arena, value_list(&result, 1));
}
