/* Puts credentials and a signature on a draft. */
#pragma once

#include "connectors/http/endpoint.h"

/* `token` is the endpoint's, where it has one. A foreign draft is left as it is. */
bool authorize(const HttpEndpoint *endpoint, const char *token, Draft *draft, Arena *arena,
               GError **error);

/* The signature alone, for a login. */
bool authorize_sign(const HttpEndpoint *endpoint, Draft *draft, Arena *arena, GError **error);

void authorize_basic(const HttpEndpoint *endpoint, const char *user, const char *password,
                     Draft *draft, Arena *arena);

/* `query` without the parameters that authorize() adds. */
const char *authorize_strip(const HttpEndpoint *endpoint, const char *query, Arena *arena);
