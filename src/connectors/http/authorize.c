#include "connectors/http/authorize.h"

#include "data/json.h"

void
authorize_basic(const HttpEndpoint *endpoint, const char *user, const char *password, Draft *draft,
                Arena *arena)
{
    const char *pair = arena_printf(arena, "%s:%s", user, password);
    g_autofree char *encoded = g_base64_encode((const guchar *)pair, strlen(pair));
    redactor_add(endpoint->context->redactor, text_of(encoded), "***");
    draft_set_header(draft, arena, "Authorization",
                     value_string(arena_printf(arena, "Basic %s", encoded)));
}

static void
add_bearer(Draft *draft, Arena *arena, const char *token)
{
    draft_set_header(draft, arena, "Authorization",
                     value_string(arena_printf(arena, "Bearer %s", token)));
}

static bool
add_fixed(const HttpEndpoint *endpoint, const Scope *scope, Draft *draft, GError **error)
{
    const AuthConfig *auth = endpoint->access->auth;
    Text secret = TEXT("");
    if (auth->basic) {
        Text user;
        if (!expr_eval_text(auth->basic->user, scope, &user, error)
            || (auth->basic->password
                && !expr_eval_text(auth->basic->password, scope, &secret, error)))
            return false;
        authorize_basic(endpoint, user.data, secret.data, draft, scope->arena);
    }
    if (auth->bearer) {
        if (!expr_eval_text(auth->bearer, scope, &secret, error))
            return false;
        redactor_add(endpoint->context->redactor, secret, "***");
        add_bearer(draft, scope->arena, secret.data);
    }
    if (auth->api_key) {
        if (!expr_eval_text(auth->api_key->value, scope, &secret, error))
            return false;
        redactor_add(endpoint->context->redactor, secret, "***");
        if (auth->api_key->header)
            draft_set_header(draft, scope->arena, auth->api_key->header, value_text(secret));
        else
            draft_set_query(draft, scope->arena, text_of(auth->api_key->query), value_text(secret));
    }
    return true;
}

static bool
add_token(const LoginConfig *login, const char *token, const Scope *scope, Draft *draft,
          GError **error)
{
    if (login && login->send)
        return draft_add(draft, login->send, scope, error);
    if (login && !login->token)
        draft_set_header(draft, scope->arena, "Cookie", value_string(token));
    else
        add_bearer(draft, scope->arena, token);
    return true;
}

static Value
hmac_of(const SignatureConfig *hmac, Text key, Text text, Arena *arena)
{
    static const GChecksumType hashes[] = { [HMAC_SHA256] = G_CHECKSUM_SHA256,
                                            [HMAC_SHA1] = G_CHECKSUM_SHA1,
                                            [HMAC_SHA512] = G_CHECKSUM_SHA512,
                                            [HMAC_MD5] = G_CHECKSUM_MD5 };
    g_autoptr(GHmac) state =
        g_hmac_new(hashes[hmac->algorithm], (const guchar *)key.data, key.size);
    g_hmac_update(state, (const guchar *)text.data, (gssize)text.size);
    char *spelled = NULL;
    if (hmac->output == OUTPUT_BASE64) {
        guint8 digest[64];
        gsize size = sizeof digest;
        g_hmac_get_digest(state, digest, &size);
        spelled = g_base64_encode(digest, size);
    } else {
        const char *hex = g_hmac_get_string(state);
        spelled = hmac->output == OUTPUT_HEX ? g_strdup(hex) : g_ascii_strup(hex, -1);
    }
    return value_string(arena_adopt(arena, spelled, g_free));
}

static Value
signed_parts(const SignatureConfig *config, const Draft *draft, Arena *arena)
{
    Value params = draft->query.kind ? draft->query : value_object(NULL, 0);
    for (size_t i = 0; i < draft->form.size; i++) {
        Value field = draft->form.members[i].value;
        params =
            value_with(arena, params, member_key(&draft->form.members[i]),
                       value_as_text(field).data ? field : value_text(json_text(arena, field)));
    }
    /* Encoding a large form takes as long as signing it. */
    bool skips_body = config->value && !expr_mentions(config->value, "body");
    Text body = skips_body ? TEXT("") : draft_payload(draft, arena);
    return value_object_of(arena, MEMBER("method", value_string(draft->method)),
                           MEMBER("path", value_string(draft->url.path)),
                           MEMBER("query", value_string(draft_query(draft, arena))),
                           MEMBER("params", params), MEMBER("headers", draft->headers),
                           MEMBER("body", value_text(body.data ? body : TEXT(""))));
}

/* `send` is applied twice: first with a null signature, so that its timestamp is signed too. */
static bool
add_signature(const SignatureConfig *config, Scope scope, Draft *draft, GError **error)
{
    Arena *arena = scope.arena;
    Micros now = clock_wall();
    char *nonce = arena_adopt(arena, g_uuid_string_random(), g_free);
    scope.names =
        value_object_of(arena, MEMBER("token", value_get(scope.names, "token")),
                        MEMBER("inputs", value_get(scope.names, "inputs")),
                        MEMBER("timestamp", value_integer(arena, now / SECOND)),
                        MEMBER("timestamp_ms", value_integer(arena, now / MILLISECOND)),
                        MEMBER("nonce", value_string(nonce)), MEMBER("signature", value_null()));
    if (!draft_add(draft, config->send, &scope, error))
        return false;

    scope.fallbacks = signed_parts(config, draft, arena);
    Text key = { 0 };
    Text text;
    if ((config->key && !expr_eval_text(config->key, &scope, &key, error))
        || !expr_eval_text(config->value ?: config->text, &scope, &text, error))
        return false;
    Value signature = config->value ? value_text(text) : hmac_of(config, key, text, arena);
    scope.names = value_with(arena, scope.names, TEXT("signature"), signature);
    return draft_add(draft, config->send, &scope, error);
}

bool
authorize_sign(const HttpEndpoint *endpoint, Draft *draft, Arena *arena, GError **error)
{
    const SignatureConfig *config = endpoint->access->auth->signature;
    return !config
           || add_signature(config, endpoint_scope(endpoint, arena, VALUE_NONE), draft, error);
}

bool
authorize(const HttpEndpoint *endpoint, const char *token, Draft *draft, Arena *arena,
          GError **error)
{
    const AuthConfig *auth = endpoint->access->auth;
    if (!auth || draft->is_foreign)
        return true;
    Scope scope = endpoint_scope(endpoint, arena,
                                 value_object_of(arena, MEMBER("token", value_string(token))));
    return (add_fixed(endpoint, &scope, draft, error)
            && (!token || add_token(auth->login, token, &scope, draft, error))
            && (!auth->signature || add_signature(auth->signature, scope, draft, error)))
           || error_prefix(error, "auth: ");
}

static const char *
without_sent(const Parameters *send, const char *query, Arena *arena)
{
    Value names = send && send->query ? expr_source(send->query) : VALUE_NONE;
    for (size_t i = 0; names.kind == VALUE_OBJECT && i < names.size; i++)
        query = query_without(arena, query, names.members[i].key);
    return query;
}

const char *
authorize_strip(const HttpEndpoint *endpoint, const char *query, Arena *arena)
{
    const AuthConfig *auth = endpoint->access->auth;
    if (!auth)
        return query;
    if (auth->api_key && auth->api_key->query)
        query = query_without(arena, query, auth->api_key->query);
    query = without_sent(auth->login ? auth->login->send : NULL, query, arena);
    return without_sent(auth->signature ? auth->signature->send : NULL, query, arena);
}
