/* Errors are GErrors in one domain. The message names the object and the cause; advice goes in a
 * separate hint. Callers add context with g_prefix_error(), and the boundary reports once. */
#pragma once

#include <glib.h>
#include <stdbool.h>

typedef enum {
    ERROR_FAILED,      /* trying again as it is will not help */
    ERROR_INVALID,     /* a wrong call or definition */
    ERROR_NOT_FOUND,   /* a name that the caller gave matches nothing */
    ERROR_UNAVAILABLE, /* a server is down, busy or slow: try later */
    ERROR_CONFLICT,    /* someone else changed it first */
    ERROR_CANCELLED,
} ErrorCode;

GQuark tenon_error_quark(void);

void error_set(GError **error, ErrorCode code, const char *format, ...) G_GNUC_PRINTF(3, 4);

/* Sets the error and yields false, as in `return fail(error, ERROR_FAILED, "…")`. */
#define fail(error, ...) (error_set(error, __VA_ARGS__), error_false())

/* Attaches advice to an error that is set, and yields false. */
#define error_hint(error, ...) (error_set_hint(error, __VA_ARGS__), error_false())

/* Puts context before the message of an error that is set, and yields false. */
#define error_prefix(error, ...) (g_prefix_error(error, __VA_ARGS__), error_false())

void error_set_hint(GError **error, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* The one of `names` (ending in NULL) that `wrong` is a slip for, or NULL. */
const char *name_meant(const char *wrong, const char *const *names);

/* Hints at that name, or lists them all. */
void error_suggest(GError **error, const char *wrong, const char *const *names);

/* NULL when there is none. */
const char *error_get_hint(const GError *error);

bool error_is(const GError *error, ErrorCode code);

static inline bool
error_false(void)
{
    return false;
}
