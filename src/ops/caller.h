/* Who asks for an operation through the API. */
#pragma once

#include "base/error.h"

/* Each may do all that those before it may. */
typedef enum { ROLE_NONE, ROLE_VIEWER, ROLE_OPERATOR, ROLE_ADMIN } Role;

/* Indexed by Role, and ends in NULL. */
extern const char *const role_names[];

/* ROLE_NONE for NULL, or for a name that is none of them. */
Role role_named(const char *name);

typedef struct {
    const char *name; /* a user's, or "token ID" */
    Role role;
    const char *tenant;  /* the only one that they may see, or NULL */
    const char *address; /* that the request came from */
} Caller;

/* The domain of the errors that refuse a caller. */
GQuark caller_error_quark(void);
typedef enum {
    CALLER_UNKNOWN,
    CALLER_BEFORE_SETUP, /* unknown, and there is no user yet */
    CALLER_FORBIDDEN,
    CALLER_TOO_FAST,
    CALLER_TOO_LARGE,
    CALLER_WRONG_METHOD,
    CALLER_WRONG_TYPE,
} CallerError;

#define refuse(error, code, ...)                                                                   \
    (g_set_error(error, caller_error_quark(), code, __VA_ARGS__), error_false())
