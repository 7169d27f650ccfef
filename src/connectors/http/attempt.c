#include "connectors/http/attempt.h"

#include "base/log.h"
#include "connectors/http/authorize.h"
#include "connectors/http/quota.h"
#include "connectors/http/token.h"

/* The first new token may be another flow's, and have just expired too. */
enum { MOST_RENEWALS = 2 };

/* Longer waits go back to the engine, which gives the worker to another flow. */
#define LONGEST_PAUSE (250 * MILLISECOND)
#define TOKEN_POLL (5 * MILLISECOND)

void
attempt_end(Attempt *attempt, Outcome outcome, GError *error)
{
    Exchange *exchange = attempt->exchange;
    /* Refusals are grouped by their words, which a record's own URL would make all differ. */
    if (attempt->draft.method && outcome != OUTCOME_REFUSED)
        g_prefix_error(&error, "%s: ", draft_api(&attempt->draft, exchange->arena));
    exchange->outcome = outcome;
    exchange->error = error;
    exchange->done = true;
}

static void
end_unsent(Attempt *attempt, GError *error)
{
    attempt_end(attempt, error_is(error, ERROR_UNAVAILABLE) ? OUTCOME_RETRY : OUTCOME_FAILED,
                error);
}

static void
end_waiting(Attempt *attempt, Micros wait, const char *reason)
{
    GError *error = NULL;
    error_set(&error, ERROR_UNAVAILABLE, "%s", reason);
    attempt->exchange->retry_after = wait;
    attempt_end(attempt, OUTCOME_WAIT, error);
}

static void advance(void *user);

static void
advance_after(Attempt *attempt, Micros wait)
{
    http_loop_at(attempt->endpoint->context->http, clock_monotonic() + wait, advance, attempt);
}

static bool
is_throttle(const Attempt *attempt, const Answer *answer)
{
    int status = answer->reply->status;
    return status == 429 || (status == 503 && attempt->exchange->retry_after)
           || answer_shows(answer, attempt->endpoint->throttled);
}

/* 0 when the reply does not say. */
static Micros
wait_asked(const Expr *retry_after, const Answer *answer)
{
    Value said;
    int64_t seconds = 0;
    if (!retry_after || !expr_eval(retry_after, &answer->scope, &said, NULL)
        || !value_as_integer(said, &seconds))
        return 0;
    return CLAMP(seconds, 0, DAY / SECOND) * SECOND;
}

static void
end_throttled(Attempt *attempt, const Answer *answer)
{
    Exchange *exchange = attempt->exchange;
    const char *reason = arena_printf(exchange->arena, "throttled (HTTP %d): %s",
                                      answer->reply->status, answer_reason(answer));
    exchange->reply = answer_shown(answer);
    Micros wait = 0;
    GError *error = NULL;
    Micros asked = exchange->retry_after ?: wait_asked(attempt->endpoint->retry_after, answer);
    if (quota_hold(attempt->endpoint->quota, asked, &wait, &error))
        end_waiting(attempt, wait, reason);
    else
        end_unsent(attempt, error);
}

/* Returns whether the reply refused the credentials, and has been dealt with. */
static bool
renews(Attempt *attempt, const Answer *answer)
{
    HttpEndpoint *endpoint = attempt->endpoint;
    int status = answer->reply->status;
    bool is_expired = answer_shows(answer, endpoint->expired);
    bool met_login_page =
        attempt->effect == HTTP_READ && answer->is_web_page && status_is_success(status);
    if (attempt->token && (is_expired || status == 401 || met_login_page)
        && attempt->renewals++ < MOST_RENEWALS) {
        token_refuse(endpoint->token, attempt->token);
        advance(attempt);
        return true;
    }
    if (!is_expired)
        return false;
    GError *error = NULL;
    error_set(&error, ERROR_FAILED, "the credentials were refused: %s", answer_reason(answer));
    attempt->exchange->reply = answer_shown(answer);
    attempt_end(attempt, OUTCOME_FAILED, error);
    return true;
}

static void
receive(void *user, HttpReply *reply)
{
    Attempt *attempt = user;
    Exchange *exchange = attempt->exchange;
    log_debug("%s: %s", draft_api(&attempt->draft, exchange->arena),
              reply->error ? reply->error->message
                           : arena_printf(exchange->arena, "HTTP %d, %zu bytes", reply->status,
                                          reply->body.size));
    if (reply->error) {
        if (attempt->effect != HTTP_READ && reply->may_have_left)
            attempt_end(attempt, OUTCOME_UNKNOWN, g_steal_pointer(&reply->error));
        else
            end_unsent(attempt, g_steal_pointer(&reply->error));
        return;
    }
    Answer answer =
        answer_read(attempt->endpoint, attempt->request, reply, exchange->arena, attempt->names);
    exchange->retry_after = http_reply_retry_after(reply);
    if (is_throttle(attempt, &answer)) {
        end_throttled(attempt, &answer);
        return;
    }
    quota_passed(attempt->endpoint->quota);
    if (!renews(attempt, &answer))
        attempt->answered(attempt, &answer);
}

static bool
has_token(Attempt *attempt)
{
    Token *token = attempt->endpoint->token;
    attempt->token = NULL;
    TokenState state = !token || attempt->draft.is_foreign
                           ? TOKEN_READY
                           : token_get(token, attempt->exchange, &attempt->token);
    if (state == TOKEN_FAILED)
        attempt->exchange->done = true;
    else if (state == TOKEN_ELSEWHERE && clock_monotonic() > attempt->started_at + LONGEST_PAUSE)
        end_waiting(attempt, LONGEST_PAUSE, "waiting for the token that another run is getting");
    else if (state != TOKEN_READY)
        advance_after(attempt, TOKEN_POLL);
    return state == TOKEN_READY;
}

static bool
has_turn(Attempt *attempt)
{
    Micros wait = 0;
    GError *error = NULL;
    if (!quota_take(quota_of(attempt->endpoint, attempt->draft.url.origin), &wait, &error)) {
        end_unsent(attempt, error);
        return false;
    }
    if (wait > LONGEST_PAUSE)
        end_waiting(attempt, wait, "waiting for the quota, or for a throttle to end");
    else if (wait > 0)
        advance_after(attempt, wait);
    return wait == 0;
}

static void
advance(void *user)
{
    Attempt *attempt = user;
    HttpEndpoint *endpoint = attempt->endpoint;
    Arena *arena = attempt->exchange->arena;
    if (cancel_fired(endpoint->context->stop)) {
        end_waiting(attempt, 0, "stopped before it was sent");
        return;
    }
    if (!has_token(attempt) || !has_turn(attempt))
        return;

    Draft draft = attempt->draft;
    GError *error = NULL;
    if (!authorize(endpoint, attempt->token, &draft, arena, &error)) {
        end_unsent(attempt, error);
        return;
    }
    HttpRequest request =
        endpoint_request(endpoint, attempt->request, &draft, attempt->effect, arena);
    if (draft.is_foreign)
        request.route.certificate = NULL;
    if (!http_start(endpoint->context->http, &request, receive, attempt, &error))
        end_unsent(attempt, error);
}

void
attempt_start(Attempt *attempt)
{
    attempt->renewals = 0;
    attempt->started_at = clock_monotonic();
    advance(attempt);
}

bool
attempt_accepts(Attempt *attempt, const Answer *answer)
{
    GError *error = NULL;
    Outcome outcome = answer_status(answer, HTTP_READ, &error);
    if (outcome == OUTCOME_DONE && answer->reply->status != 204
        && answer_judge(answer, false, &error) != JUDGED_OK)
        outcome = OUTCOME_FAILED;
    if (outcome == OUTCOME_DONE)
        return true;
    attempt->exchange->reply = answer_shown(answer);
    attempt_end(attempt, outcome, error);
    return false;
}
