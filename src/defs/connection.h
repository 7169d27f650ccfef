/* A connection: an endpoint with its authentication and its quota, which flows name. */
#pragma once

#include "defs/auth.h"

typedef struct {
    const Expr *ca, *certificate, *key, *password;
} TlsConfig;

typedef struct {
    int64_t requests; /* 0 for no limit */
    Micros per;
    Micros pause;
} QuotaConfig;

/* What a connection holds, and a flow that has none may hold itself. */
typedef struct {
    RequestConfig request;
    const AuthConfig *auth;
    const TlsConfig *tls;
    const Expr *proxy;
    const QuotaConfig *quota;
    const Expr *throttled, *expired, *retry_after;
    const Expr *inputs;
    const char *vendor;
} EndpointConfig;

extern const OptionTable endpoint_options;

typedef struct {
    const char *from;
    Texts to;
    bool plain;
} MailConfig;

typedef struct {
    EndpointConfig endpoint;
    const char *name, *tenant;
    const RequestConfig *check;
    const MailConfig *mail;
} ConnectionConfig;

const OptionTable *connection_options(void);
