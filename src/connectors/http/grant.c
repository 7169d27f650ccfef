#include "connectors/http/grant.h"

#include "connectors/http/authorize.h"
#include "data/json.h"

#define EARLIEST_RENEWAL MINUTE
/* A session that has lapsed often meets a write with a redirect, which says nothing of its fate. */
#define UNSTATED_SESSION (10 * MINUTE)
#define LONGEST_LIFE (3650 * DAY)

static void
set_field(Draft *draft, Arena *arena, const char *name, const char *value)
{
    if (value && !value_get(draft->form, name).kind)
        draft->form = value_with(arena, draft->form, text_of(name), value_string(value));
}

static bool
draft_oauth(const HttpEndpoint *endpoint, const char *refresh_token, const Scope *scope,
            Draft *draft, GError **error)
{
    const OAuthConfig *oauth = endpoint->access->auth->oauth2;
    Arena *arena = scope->arena;
    RequestConfig request = { oauth->extra, .url = oauth->token_url, .method = "POST" };
    const char *id = NULL;
    const char *secret = NULL;
    const char *scopes = NULL;
    if (!endpoint_draft_aside(endpoint, &request, scope, draft, error)
        || !endpoint_text(endpoint, arena, oauth->client_id, &id, error)
        || !endpoint_text(endpoint, arena, oauth->client_secret, &secret, error)
        || !endpoint_text(endpoint, arena, oauth->scope, &scopes, error))
        return false;

    draft_set_header(draft, arena, "Content-Type", VALUE_NONE);
    draft_set_header(draft, arena, "Accept", value_string("application/json"));
    set_field(draft, arena, "grant_type", refresh_token ? "refresh_token" : "client_credentials");
    set_field(draft, arena, "refresh_token", refresh_token);
    set_field(draft, arena, "scope", scopes);
    if (secret && oauth->client_auth == CLIENT_AUTH_BASIC) {
        /* RFC 6749, 2.3.1: both are form-encoded first. */
        g_autofree char *user = g_uri_escape_string(id, NULL, false);
        g_autofree char *password = g_uri_escape_string(secret, NULL, false);
        authorize_basic(endpoint, user, password, draft, arena);
    } else {
        set_field(draft, arena, "client_id", id);
        set_field(draft, arena, "client_secret", secret);
    }
    return true;
}

static bool
draft_in(const HttpEndpoint *endpoint, const char *refresh_token, const Scope *scope, Draft *draft,
         GError **error)
{
    const AuthConfig *auth = endpoint->access->auth;
    if (auth->oauth2)
        return draft_oauth(endpoint, refresh_token, scope, draft, error);
    Scope inner = *scope;
    if (refresh_token)
        inner.names = value_with(scope->arena, scope->names, TEXT("refresh_token"),
                                 value_string(refresh_token));
    return endpoint_draft_aside(endpoint, &auth->login->request, &inner, draft, error);
}

bool
grant_draft(const HttpEndpoint *endpoint, const char *refresh_token, Arena *arena, Draft *draft,
            GError **error)
{
    Scope scope = endpoint_scope(endpoint, arena, VALUE_NONE);
    const LoginConfig *login = endpoint->access->auth->login;
    return draft_in(endpoint, refresh_token, &scope, draft, error)
           && (!login || !login->is_signed || authorize_sign(endpoint, draft, arena, error));
}

static const char *
digest_of(Arena *arena, Value value)
{
    Text json = json_text(arena, value);
    char *hex = g_compute_checksum_for_string(G_CHECKSUM_SHA256, json.data, (gssize)json.size);
    return arena_copy(arena, arena_adopt(arena, hex, g_free), 32);
}

bool
grant_identify(const HttpEndpoint *endpoint, Arena *arena, Grantee *grantee, GError **error)
{
    const AuthConfig *auth = endpoint->access->auth;
    const OAuthConfig *oauth = auth->oauth2;
    /* With the clock stopped, a login that signs the time is the same request each time. */
    ExprHost host = *endpoint->context->host;
    host.now = SECOND;
    Scope scope = endpoint_scope(endpoint, arena, VALUE_NONE);
    scope.host = &host;
    const char *first = NULL;
    const char *client = NULL;
    Draft draft;
    if (!endpoint_text(endpoint, arena, oauth ? oauth->refresh_token : auth->login->refresh_token,
                       &first, error)
        || (oauth && !endpoint_text(endpoint, arena, oauth->client_id, &client, error))
        || !draft_in(endpoint, first, &scope, &draft, error))
        return false;

    if (first) {
        /* Whoever starts from this refresh token follows one chain, whatever else is edited. */
        const char *chain = digest_of(arena, value_string(first));
        *grantee = (Grantee){ chain, chain, first };
        return true;
    }
    Value place[] = { value_string(endpoint->connection), value_string(draft.url.origin),
                      value_string(client) };
    Value account[] = { value_string(draft.url.address), value_string(draft_query(&draft, arena)),
                        draft.headers, value_text(draft_payload(&draft, arena)) };
    *grantee = (Grantee){ digest_of(arena, value_list(place, G_N_ELEMENTS(place))),
                          digest_of(arena, value_list(account, G_N_ELEMENTS(account))) };
    return true;
}

RequestConfig
grant_request(const HttpEndpoint *endpoint)
{
    const LoginConfig *login = endpoint->access->auth->login;
    RequestConfig request = login ? login->request : (RequestConfig){ 0 };
    request.timeout = endpoint_complete(endpoint, &request).timeout;
    return request;
}

static Micros
good_until(Value seconds, Micros otherwise)
{
    const char *text = value_as_text(seconds).data;
    double life = text ? g_ascii_strtod(text, NULL) * SECOND : 0;
    if (!(life > 0 && life < (double)LONGEST_LIFE))
        return otherwise;
    return clock_wall() + MAX(SECOND / 2, (Micros)life - MIN((Micros)life / 10, EARLIEST_RENEWAL));
}

static const char *
unless_blank(Value value)
{
    Text text = value_as_text(value);
    return text.size ? text.data : NULL;
}

static void
teach_cookies(Redactor *redactor, const char *cookies)
{
    /* Shorter ones are settings, such as a language. */
    enum { SHORTEST_SESSION = 8 };
    g_auto(GStrv) pairs = g_strsplit(cookies, "; ", -1);
    for (char **pair = pairs; *pair; pair++) {
        const char *value = strchr(*pair, '=');
        if (value && strlen(value + 1) >= SHORTEST_SESSION)
            redactor_add(redactor, text_of(value + 1), "***");
    }
}

void
grant_teach(const HttpEndpoint *endpoint, const Grant *grant)
{
    Redactor *redactor = endpoint->context->redactor;
    const LoginConfig *login = endpoint->access->auth->login;
    redactor_add(redactor, text_of(grant->token), "***");
    redactor_add(redactor, text_of(grant->refresh_token), "***");
    if (login && !login->token && grant->token)
        teach_cookies(redactor, grant->token);
}

/* Missing where the reply, or the definition, does not say. */
static Value
said(const Expr *expr, const Scope *scope)
{
    Value value;
    return expr && expr_eval_optional(expr, scope, &value, NULL) ? value : VALUE_NONE;
}

static Grant
grant_in(const LoginConfig *login, const Answer *answer)
{
    const Scope *scope = &answer->scope;
    if (!login)
        return (Grant){ unless_blank(value_get(scope->record, "access_token")),
                        unless_blank(value_get(scope->record, "refresh_token")),
                        good_until(value_get(scope->record, "expires_in"), NEVER) };
    Value token = login->token ? said(login->token, scope)
                               : value_string(http_reply_cookies(answer->reply, scope->arena));
    return (Grant){ unless_blank(token), unless_blank(said(login->next_refresh_token, scope)),
                    good_until(said(login->expires_in, scope), clock_wall() + UNSTATED_SESSION) };
}

/* Only its keys are shown, since the token may be in it under another name. */
static void
blame_missing_token(const Answer *answer, GError **error)
{
    Value body = answer->scope.record;
    g_autoptr(GString) keys = g_string_new(NULL);
    for (size_t i = 0; body.kind == VALUE_OBJECT && i < MIN(body.size, 20); i++)
        g_string_append_printf(keys, "%s%s", i ? ", " : "", body.members[i].key);
    error_set(error, ERROR_FAILED, "the reply holds no token; %s%s", keys->len ? "its keys are " : "",
              keys->len ? keys->str : answer->unreadable ?: "it has no keys");
    error_set_hint(
        error,
        "see to the credentials; for a login, \"ok\" and \"message\" show why it was refused");
}

Outcome
grant_read(const HttpEndpoint *endpoint, const Answer *answer, Grant *grant, GError **error)
{
    const LoginConfig *login = endpoint->access->auth->login;
    *grant = grant_in(login, answer);
    grant_teach(endpoint, grant);

    int status = answer->reply->status;
    /* A form that has signed someone in sends them on, with the cookie. */
    if (login && !login->token && grant->token && (status == 302 || status == 303))
        return OUTCOME_DONE;
    Outcome outcome = answer_status(answer, HTTP_READ, error);
    if (outcome != OUTCOME_DONE)
        return outcome;
    if (answer->request->ok && answer_judge(answer, false, error) != JUDGED_OK)
        return OUTCOME_FAILED;
    if (grant->token)
        return OUTCOME_DONE;
    blame_missing_token(answer, error);
    return OUTCOME_FAILED;
}
