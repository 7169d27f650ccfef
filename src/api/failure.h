/* The one shape in which the API tells of an error, and the way back from it. */
#pragma once

#include "net/http_server.h"

/* { code, message, hint, file, line }, redacted. */
Value failure_view(Arena *arena, const GError *error);

/* Sets the error that a view stands for. */
void failure_restore(Value view, GError **error);

unsigned failure_status(const GError *error);
Outgoing failure_reply(Arena *arena, const GError *error);

/* Every code that there is, as a list. */
Value failure_codes(Arena *arena);

static inline Outgoing
json_reply(unsigned status, Text json)
{
    return (Outgoing){ status, "application/json", json };
}
