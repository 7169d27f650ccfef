/* A grant is a sealed document: { "format": 1, "account", "token", "refresh_token", "good_until" }.
 *
 * Invariant: a token is obtained only under that document's lease, after reading it again, and is
 * durable before it is used. So a single-use refresh token is spent once, by one thread of one
 * process. The request has a loop of its own, which outlives a run that is stopped. */
#include "connectors/http/token.h"

#include "base/log.h"
#include "connectors/http/grant.h"
#include "data/json.h"
#include "defs/secrets.h"

enum { FORMAT = 1 };

/* Long enough for every request that waited for a token to learn why there is none. */
#define FAILURE_KEPT (100 * MILLISECOND)

struct Token {
    const HttpEndpoint *endpoint;
    Arena *arena; /* for the rest; emptied when the grant is no longer good */
    Grantee grantee;
    Grant grant;
    char *refused;

    Lease *lease;
    HttpLoop *loop;
    RequestConfig request;
    bool is_under_way;
    bool is_unsaved;

    GError *error;
    Outcome outcome;
    Micros retry_after, failed_at;
};

Token *
token_new(const HttpEndpoint *endpoint)
{
    Token *token = arena_array(endpoint->arena, Token, 1);
    *token = (Token){ endpoint, arena_new(), .loop = http_loop_new(),
                      .request = grant_request(endpoint) };
    return token;
}

static DocumentKey
place_of(const Token *token)
{
    return (DocumentKey){ token->endpoint->context->tenant, "grant", token->grantee.place };
}

/* A preview leaves the store alone, but a refresh token that it spends must have a successor. */
static bool
is_shared(const Token *token)
{
    return token->grantee.first_refresh_token || !token->endpoint->context->is_preview;
}

static bool
is_good(const Token *token)
{
    const Grant *grant = &token->grant;
    return grant->token && clock_wall() < grant->good_until
           && g_strcmp0(grant->token, token->refused) != 0;
}

static bool
load(Token *token, GError **error)
{
    Text plain;
    Value body = VALUE_NONE;
    g_autoptr(GError) failure = NULL;
    const char *first = token->grantee.first_refresh_token;
    token->grant = (Grant){ .refresh_token = first };
    if (!sealed_get(token->endpoint->context->store, token->arena, place_of(token), &plain,
                    &failure)
        || (plain.data && !json_read(token->arena, plain, &body, &failure))) {
        /* One that does not open can be replaced, unless it holds the only refresh token. */
        if (!first && error_is(failure, ERROR_INVALID))
            return true;
        g_propagate_error(error, g_steal_pointer(&failure));
        return false;
    }
    if (value_get_integer(body, "format", FORMAT) != FORMAT)
        return fail(error, ERROR_FAILED, "the token was saved by a later release");
    if (!text_equal(value_as_text(value_get(body, "account")), text_of(token->grantee.account)))
        return true;
    token->grant = (Grant){ value_as_text(value_get(body, "token")).data,
                            value_as_text(value_get(body, "refresh_token")).data,
                            value_get_integer(body, "good_until", 0) };
    grant_teach(token->endpoint, &token->grant);
    return true;
}

static bool
save(Token *token, GError **error)
{
    g_autoptr(Arena) arena = arena_new();
    const Grant *grant = &token->grant;
    Value body = value_object_of(arena, MEMBER("format", value_integer(arena, FORMAT)),
                                 MEMBER("account", value_string(token->grantee.account)),
                                 MEMBER("token", value_string(grant->token)),
                                 MEMBER("refresh_token", value_string(grant->refresh_token)),
                                 MEMBER("good_until", value_integer(arena, grant->good_until)));
    return !is_shared(token)
           || sealed_put(token->endpoint->context->store, place_of(token), json_text(arena, body),
                         error);
}

static void
note_failure(Token *token, Outcome outcome, GError *error)
{
    g_prefix_error(&error,
                   "cannot %s: ", token->endpoint->access->auth->login ? "log in" : "get a token");
    g_clear_error(&token->error);
    token->error = error;
    token->outcome = outcome;
    token->failed_at = clock_monotonic();
}

static Outcome
outcome_of_error(const GError *error)
{
    return error_is(error, ERROR_UNAVAILABLE) ? OUTCOME_RETRY : OUTCOME_FAILED;
}

/* The lease is kept until the grant is durable. */
static void
settle(Token *token)
{
    GError *error = NULL;
    token->is_unsaved = token->is_unsaved && !save(token, &error);
    if (error)
        note_failure(token, outcome_of_error(error), error);
    else
        g_clear_pointer(&token->lease, lease_release);
}

static void
receive(void *user, HttpReply *reply)
{
    Token *token = user;
    token->is_under_way = false;
    if (reply->error) {
        GError *error = g_steal_pointer(&reply->error);
        note_failure(token, outcome_of_error(error), error);
        settle(token);
        return;
    }
    Answer answer = answer_read(token->endpoint, &token->request, reply, token->arena, VALUE_NONE);
    Grant grant;
    GError *error = NULL;
    Outcome outcome = grant_read(token->endpoint, &answer, &grant, &error);
    if (grant.refresh_token && token->grantee.first_refresh_token) {
        token->grant.refresh_token = grant.refresh_token;
        token->is_unsaved = true;
    }
    if (outcome == OUTCOME_DONE) {
        token->grant = (Grant){ grant.token, token->grant.refresh_token, grant.good_until };
        token->is_unsaved = true;
        /* Some servers hand out the same token again. */
        g_clear_pointer(&token->refused, g_free);
    } else {
        bool is_throttled =
            reply->status == 429 || answer_shows(&answer, token->endpoint->throttled);
        note_failure(token, is_throttled ? OUTCOME_RETRY : outcome, error);
        token->retry_after = http_reply_retry_after(reply);
    }
    settle(token);
}

static bool
ask(Token *token, GError **error)
{
    const char *refresh_token = token->grant.refresh_token;
    /* Saving first shows that the successor can be saved, while this one is still good. */
    token->grant.token = NULL;
    Draft draft;
    if ((refresh_token && !save(token, error))
        || !grant_draft(token->endpoint, refresh_token, token->arena, &draft, error))
        return false;
    /* As a write, it is neither sent twice nor redirected. */
    HttpRequest request =
        endpoint_request(token->endpoint, &token->request, &draft, HTTP_WRITE, token->arena);
    log_debug("asking for a token: %s", draft_api(&draft, token->arena));
    token->is_under_way = http_start(token->loop, &request, receive, token, error);
    return token->is_under_way;
}

/* ERROR_CONFLICT while another holds the lease. */
static bool
renew(Token *token, GError **error)
{
    arena_reset(token->arena);
    token->grant = (Grant){ 0 };
    if (!grant_identify(token->endpoint, token->arena, &token->grantee, error))
        return false;
    if (!is_shared(token))
        return ask(token, error);

    token->lease = store_lease(token->endpoint->context->store, place_of(token), error);
    bool ok = token->lease && load(token, error) && (is_good(token) || ask(token, error));
    if (!token->is_under_way)
        g_clear_pointer(&token->lease, lease_release);
    return ok;
}

TokenState
token_get(Token *token, Exchange *exchange, const char **text)
{
    if (token->error && clock_monotonic() > token->failed_at + FAILURE_KEPT) {
        g_clear_error(&token->error);
        token->retry_after = 0;
        settle(token);
    }
    GError *error = NULL;
    if (!token->error && !token->is_under_way && !is_good(token) && !renew(token, &error)) {
        if (error_is(error, ERROR_CONFLICT)) {
            g_error_free(error);
            return TOKEN_ELSEWHERE;
        }
        note_failure(token, outcome_of_error(error), error);
    }
    if (token->is_under_way)
        http_loop_run(token->loop, 0, NULL);
    if (token->is_under_way)
        return TOKEN_COMING;
    if (token->error) {
        exchange->outcome = token->outcome;
        exchange->error = g_error_copy(token->error);
        exchange->retry_after = token->retry_after;
        return TOKEN_FAILED;
    }
    *text = arena_strdup(exchange->arena, token->grant.token);
    return TOKEN_READY;
}

void
token_refuse(Token *token, const char *text)
{
    if (g_strcmp0(text, token->grant.token) != 0)
        return;
    g_free(token->refused);
    token->refused = g_strdup(text);
}

void
token_close(Token *token)
{
    while (token->is_under_way && token->grantee.first_refresh_token)
        http_loop_run(token->loop, NEVER, NULL);
    settle(token);
    if (token->is_unsaved && token->grantee.first_refresh_token)
        log_warning("the new refresh token is lost: %s", token->error->message);
    http_loop_free(token->loop);
    g_clear_pointer(&token->lease, lease_release);
    g_clear_error(&token->error);
    g_free(token->refused);
    arena_unref(token->arena);
}
