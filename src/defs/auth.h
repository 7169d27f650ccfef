/* The keys under `auth`. */
#pragma once

#include "defs/request.h"

typedef struct {
    const Expr *user, *password;
} BasicConfig;

typedef struct {
    const Expr *value;
    const char *header, *query; /* one of them */
} ApiKeyConfig;

typedef enum { CLIENT_AUTH_BASIC, CLIENT_AUTH_BODY } ClientAuth;

typedef struct {
    Parameters extra;
    const Expr *token_url, *client_id, *client_secret, *scope, *refresh_token;
    ClientAuth client_auth;
} OAuthConfig;

typedef struct {
    RequestConfig request;
    const Expr *token; /* NULL: the reply's cookies */
    const Expr *expires_in;
    const Expr *refresh_token, *next_refresh_token;
    const Parameters *send;
    bool is_signed;
} LoginConfig;

typedef enum { HMAC_SHA256, HMAC_SHA1, HMAC_SHA512, HMAC_MD5 } HmacAlgorithm;
typedef enum { OUTPUT_HEX, OUTPUT_UPPER_HEX, OUTPUT_BASE64 } SignatureOutput;

/* `value`, or else an HMAC. */
typedef struct {
    const Expr *value;
    const Expr *key, *text;
    HmacAlgorithm algorithm;
    SignatureOutput output;
    const Parameters *send;
} SignatureConfig;

/* At most one of basic, bearer, oauth2 and login is set. */
typedef struct {
    const BasicConfig *basic;
    const Expr *bearer;
    const OAuthConfig *oauth2;
    const LoginConfig *login;
    const ApiKeyConfig *api_key;
    const SignatureConfig *hmac, *sign;
    const SignatureConfig *signature; /* whichever of the two is set */
} AuthConfig;

extern const OptionTable auth_options;
