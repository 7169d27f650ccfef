/* The request that obtains a token, by OAuth 2 or by a login, and what its reply grants. */
#pragma once

#include "connectors/http/answer.h"

typedef struct {
    const char *token;
    const char *refresh_token; /* or NULL */
    Micros good_until;         /* on the wall clock, a little before it expires; or NEVER */
} Grant;

/* What makes two grants interchangeable, as digests that can be stored. */
typedef struct {
    const char *place;   /* names the stored grant */
    const char *account; /* changes when the stored grant is no longer this definition's */
    const char *first_refresh_token; /* as the definition gives it, or NULL */
} Grantee;

bool grant_identify(const HttpEndpoint *endpoint, Arena *arena, Grantee *grantee, GError **error);

/* How the reply is read. */
RequestConfig grant_request(const HttpEndpoint *endpoint);

/* `refresh_token` is NULL unless the definition gives a first one. */
bool grant_draft(const HttpEndpoint *endpoint, const char *refresh_token, Arena *arena,
                 Draft *draft, GError **error);

/* Sets the error unless it gives OUTCOME_DONE. A refresh token is set even then, if one came. */
Outcome grant_read(const HttpEndpoint *endpoint, const Answer *answer, Grant *grant,
                   GError **error);

/* Tells the redactor. */
void grant_teach(const HttpEndpoint *endpoint, const Grant *grant);
