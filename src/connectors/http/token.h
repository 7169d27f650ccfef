/* An endpoint's token, shared through the store by all that have the same credentials. */
#pragma once

#include "connectors/http/endpoint.h"

typedef struct Token Token;

/* Lives in the endpoint's arena. */
Token *token_new(const HttpEndpoint *endpoint);

/* Waits for a refresh that is under way, since its reply cannot be had again. */
void token_close(Token *token);

typedef enum {
    TOKEN_READY,
    TOKEN_COMING,    /* this endpoint is obtaining one: ask again in a moment */
    TOKEN_ELSEWHERE, /* another thread or process is */
    TOKEN_FAILED,    /* the exchange's outcome, error and retry_after say how */
} TokenState;

/* Never waits. `text` is copied into the exchange's arena. */
TokenState token_get(Token *token, Exchange *exchange, const char **text);

/* The server has refused `text`. */
void token_refuse(Token *token, const char *text);
