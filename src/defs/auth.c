#include "defs/auth.h"

static const Option basic_rows[] = {
    { OPTION("user", OPT_TEMPLATE, BasicConfig, user), .required = true,
      .help = "The user's name." },
    { OPTION("password", OPT_TEMPLATE, BasicConfig, password), .secret = true,
      .help = "The password; empty when left out." },
    { 0 },
};

static const OptionTable basic_options = { basic_rows, sizeof(BasicConfig) };

static bool
check_api_key(OptionReader *reader, Value node, void *config, GError **error)
{
    const ApiKeyConfig *key = config;
    return !key->header != !key->query
           || option_fail(reader, node, error, "\"api_key\" needs either \"header\" or \"query\"");
}

static const Option api_key_rows[] = {
    { OPTION("value", OPT_TEMPLATE, ApiKeyConfig, value), .required = true, .secret = true,
      .help = "The key." },
    { OPTION("header", OPT_TEXT, ApiKeyConfig, header), .help = "The header that carries it." },
    { OPTION("query", OPT_TEXT, ApiKeyConfig, query),
      .help = "The URL parameter that carries it." },
    { 0 },
};

static const OptionTable api_key_options = { api_key_rows, sizeof(ApiKeyConfig),
                                             .check = check_api_key };

static bool
check_oauth(OptionReader *reader, Value node, void *config, GError **error)
{
    const OAuthConfig *oauth = config;
    if (!oauth->client_secret && !oauth->refresh_token)
        return option_fail(reader, node, error,
                           "\"oauth2\" needs \"client_secret\", \"refresh_token\" or both");
    return request_check_url(reader, value_get(node, "token_url"), error);
}

static const Option oauth_rows[] = {
    { OPTION("token_url", OPT_TEMPLATE, OAuthConfig, token_url), .required = true,
      .help = "Where tokens are issued." },
    { OPTION("client_id", OPT_TEMPLATE, OAuthConfig, client_id), .required = true,
      .help = "The client's ID." },
    { OPTION("client_secret", OPT_TEMPLATE, OAuthConfig, client_secret), .secret = true,
      .help = "The client's secret." },
    { OPTION("scope", OPT_TEMPLATE, OAuthConfig, scope),
      .help = "The scopes, with spaces between." },
    { OPTION("refresh_token", OPT_TEMPLATE, OAuthConfig, refresh_token), .secret = true,
      .help =
          "The first refresh token; its successors are kept in the store. Left out, the grant is client credentials." },
    { OPTION("client_auth", OPT_CHOICE, OAuthConfig, client_auth), .fallback = "basic",
      .choices = (const char *const[]){ "basic", "body", NULL },
      .help = "Whether the client's ID and secret go in a Basic header or in the form." },
    { 0 },
};

static const OptionTable oauth_options = { oauth_rows, sizeof(OAuthConfig),
                                           .base = &parameter_options, .check = check_oauth };

static bool
check_sent(OptionReader *reader, Value node, const Parameters *send, const char *name,
           GError **error)
{
    return !send || parameters_mention(send, name)
           || option_fail(reader, value_get(node, "send"), error, "\"send\" never uses {{ %s }}",
                          name);
}

static bool
check_login(OptionReader *reader, Value node, void *config, GError **error)
{
    const LoginConfig *login = config;
    if (!login->request.url)
        return option_fail(reader, node, error, "\"login\" needs \"url\"");
    return check_sent(reader, node, login->send, "token", error);
}

static const Option login_rows[] = {
    { OPTION("token", OPT_EXPR, LoginConfig, token),
      .help = "The token in the reply. Left out, the reply's cookies are sent back." },
    { OPTION("expires_in", OPT_EXPR, LoginConfig, expires_in),
      .help = "The seconds for which it lasts. Left out, ten minutes." },
    { OPTION("send", OPT_GROUP, LoginConfig, send), .table = &parameter_options,
      .help = "Where requests carry {{ token }}. Left out, it is a bearer token." },
    { OPTION("refresh_token", OPT_TEMPLATE, LoginConfig, refresh_token), .secret = true,
      .help = "The first value of {{ refresh_token }}, for a login that spends one." },
    { OPTION("next_refresh_token", OPT_EXPR, LoginConfig, next_refresh_token),
      .help = "Its successor in the reply, which is kept in the store." },
    { OPTION("signed", OPT_BOOL, LoginConfig, is_signed), .fallback = "false",
      .help = "Whether the login itself gets the signature of `hmac` or `sign`." },
    { 0 },
};

static const OptionTable login_options = { login_rows, sizeof(LoginConfig),
                                           .base = &request_options, .check = check_login };

static bool
check_signature(OptionReader *reader, Value node, void *config, GError **error)
{
    return check_sent(reader, node, ((const SignatureConfig *)config)->send, "signature", error);
}

static const Option hmac_rows[] = {
    { OPTION("key", OPT_TEMPLATE, SignatureConfig, key), .required = true, .secret = true,
      .help = "The signing key." },
    { OPTION("text", OPT_TEMPLATE, SignatureConfig, text), .required = true,
      .help =
          "What is signed, from method, path, query, params, body, timestamp, timestamp_ms and nonce." },
    { OPTION("algorithm", OPT_CHOICE, SignatureConfig, algorithm), .fallback = "sha256",
      .choices = (const char *const[]){ "sha256", "sha1", "sha512", "md5", NULL },
      .help = "The hash." },
    { OPTION("output", OPT_CHOICE, SignatureConfig, output), .fallback = "hex",
      .choices = (const char *const[]){ "hex", "upper_hex", "base64", NULL },
      .help = "How the signature is spelled." },
    { OPTION("send", OPT_GROUP, SignatureConfig, send), .required = true,
      .table = &parameter_options,
      .help = "Where requests carry {{ signature }}, and the timestamp and nonce." },
    { 0 },
};

static const OptionTable hmac_options = { hmac_rows, sizeof(SignatureConfig),
                                          .check = check_signature };

static const Option sign_rows[] = {
    { OPTION("value", OPT_EXPR, SignatureConfig, value), .required = true,
      .help =
          "The signature, from method, path, query, params, headers, body, timestamp and nonce." },
    { OPTION("send", OPT_GROUP, SignatureConfig, send), .required = true,
      .table = &parameter_options,
      .help = "Where requests carry {{ signature }}, and the timestamp and nonce." },
    { 0 },
};

static const OptionTable sign_options = { sign_rows, sizeof(SignatureConfig),
                                          .check = check_signature };

static bool
check_auth(OptionReader *reader, Value node, void *config, GError **error)
{
    AuthConfig *auth = config;
    auth->signature = auth->hmac ?: auth->sign;
    if (auth->hmac && auth->sign)
        return option_fail(reader, node, error, "\"auth\" takes \"hmac\" or \"sign\", not both");
    return !!auth->basic + !!auth->bearer + !!auth->oauth2 + !!auth->login <= 1
           || option_fail(
               reader, node, error,
               "\"auth\" takes only one of \"basic\", \"bearer\", \"oauth2\" and \"login\"");
}

static const Option auth_rows[] = {
    { OPTION("basic", OPT_GROUP, AuthConfig, basic), .table = &basic_options,
      .help = "A user and a password." },
    { OPTION("bearer", OPT_TEMPLATE, AuthConfig, bearer), .secret = true,
      .help = "A fixed bearer token." },
    { OPTION("oauth2", OPT_GROUP, AuthConfig, oauth2), .table = &oauth_options,
      .help = "OAuth 2 with client credentials or a refresh token." },
    { OPTION("login", OPT_GROUP, AuthConfig, login), .table = &login_options,
      .help = "A request whose reply gives a token or a cookie." },
    { OPTION("api_key", OPT_GROUP, AuthConfig, api_key), .table = &api_key_options,
      .help = "A key in a header or in the URL." },
    { OPTION("hmac", OPT_GROUP, AuthConfig, hmac), .table = &hmac_options,
      .help = "A signature, made afresh for each attempt." },
    { OPTION("sign", OPT_GROUP, AuthConfig, sign), .table = &sign_options,
      .help = "The same, for a signature that is any expression." },
    { 0 },
};

const OptionTable auth_options = { auth_rows, sizeof(AuthConfig), .check = check_auth };
