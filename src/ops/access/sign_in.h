/* Finds out who calls: by a token, by a password, or by the session that a password opened. */
#pragma once

#include "ops/access/login.h"

#define SESSION_LIFE (12 * HOUR)

/* Refuses one that is too short or too long. Sets the user's hash, and a new stamp. */
bool password_set(Arena *arena, Login *user, const char *password, GError **error);

/* Finds the user. CALLER_UNKNOWN says, and shows in its time, nothing of which was wrong. */
bool password_check(Store *store, Arena *arena, const char *name, const char *password, Login *user,
                    GError **error);

/* Gives the new session's key. */
const char *session_open(Store *store, Arena *arena, const Login *user, GError **error);
bool session_close(Store *store, const char *key, GError **error);

/* Each leaves the caller's address alone. */
void caller_of_user(const Login *user, Caller *caller);
bool caller_of_session(Store *store, Arena *arena, const char *key, Caller *caller, GError **error);
bool caller_of_token(Store *store, Arena *arena, const char *key, Caller *caller, GError **error);

/* Whether a user has been made yet. */
bool users_exist(Store *store, bool *exist, GError **error);
