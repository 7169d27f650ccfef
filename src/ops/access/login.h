/* Logins as the store keeps them: users, their sessions, and tokens.
 *
 * Each is a document of no tenant, whose body is JSON with a "format". The store never holds what
 * would open one: a password is hashed with Argon2id, and a key, being random, with BLAKE2b. */
#pragma once

#include "base/random.h"
#include "ops/ops.h"

#define USER_KIND "user"
#define TOKEN_KIND "login_token"
#define SESSION_KIND "session"

typedef struct {
    DocumentKey key;
    int64_t version; /* 0 when there is no such login */
    Role role;
    const char *tenant; /* the one that it is limited to, or NULL */
    const char *hash;
    const char *label; /* a token's; of a session, its user's name */
    const char *stamp; /* a user's and their sessions': a new one ends those */
    Micros created_at;
    Micros expires_at; /* 0 for never */
} Login;

static inline DocumentKey
login_key(const char *kind, const char *name)
{
    return (DocumentKey){ "", kind, name };
}

bool login_get(Store *store, Arena *arena, DocumentKey key, Login *login, GError **error);
bool login_list(Store *store, Arena *arena, const char *kind, Login **logins, size_t *count,
                GError **error);

/* ERROR_CONFLICT if the stored one is no longer at `login->version`. */
bool login_save(Store *store, const Login *login, GError **error);

/* Saves a token or a session under a new random ID, and gives the key that opens it. */
const char *login_issue(Store *store, Arena *arena, Login *login, GError **error);

/* What `key` opens among that kind. CALLER_UNKNOWN when that is nothing, or has expired. */
bool login_open(Store *store, Arena *arena, const char *kind, const char *key, Login *login,
                GError **error);

/* Ends the users and tokens that are limited to a tenant, which a namesake must not inherit. */
bool logins_remove_tenant(Store *store, const char *tenant, GError **error);

const char *digest_hex(Arena *arena, const char *text);

/* Takes as long wherever they differ. False for NULL. */
bool secrets_match(const char *given, const char *known);
