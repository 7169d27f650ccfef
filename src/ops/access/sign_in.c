#include "ops/access/sign_in.h"

#include "base/lock.h"

#include <sodium.h>

enum { SHORTEST_PASSWORD = 10, LONGEST_PASSWORD = 1024, STAMP_BYTES = 8 };

/* A hash takes 64 MiB, so they take turns. */
static pthread_mutex_t hashing = PTHREAD_MUTEX_INITIALIZER;

/* Keyboards differ in how they spell an accent, and a Chinese one may give full-width letters. */
static const char *
normalized(Arena *arena, const char *password)
{
    char *normal = g_utf8_validate(password, -1, NULL) && strlen(password) <= LONGEST_PASSWORD
                       ? g_utf8_normalize(password, -1, G_NORMALIZE_NFKC)
                       : NULL;
    return normal ? arena_adopt(arena, normal, g_free) : "";
}

static const char *
hash_of(Arena *arena, const char *password)
{
    char *hash = arena_alloc(arena, crypto_pwhash_STRBYTES);
    LOCKED(&hashing);
    return crypto_pwhash_str(hash, password, strlen(password), crypto_pwhash_OPSLIMIT_INTERACTIVE,
                             crypto_pwhash_MEMLIMIT_INTERACTIVE)
                   == 0
               ? hash
               : NULL;
}

static bool
is_hash_of(const char *hash, const char *password)
{
    LOCKED(&hashing);
    return crypto_pwhash_str_verify(hash, password, strlen(password)) == 0;
}

bool
password_set(Arena *arena, Login *user, const char *password, GError **error)
{
    password = normalized(arena, password);
    if (g_utf8_strlen(password, -1) < SHORTEST_PASSWORD)
        return fail(error, ERROR_INVALID,
                    "a password has at least %d characters, in at most %d bytes of UTF-8",
                    SHORTEST_PASSWORD, LONGEST_PASSWORD);
    user->hash = hash_of(arena, password);
    user->stamp = random_hex(arena, STAMP_BYTES);
    return user->hash || fail(error, ERROR_UNAVAILABLE, "there is no memory to hash a password");
}

bool
password_check(Store *store, Arena *arena, const char *name, const char *password, Login *user,
               GError **error)
{
    password = normalized(arena, password);
    if (!login_get(store, arena, login_key(USER_KIND, name), user, error))
        return false;
    if (!user->hash)
        hash_of(arena, password);
    return (user->hash && is_hash_of(user->hash, password))
           || refuse(error, CALLER_UNKNOWN, "the name or the password is wrong");
}

const char *
session_open(Store *store, Arena *arena, const Login *user, GError **error)
{
    Login *sessions = NULL;
    size_t count = 0;
    if (!login_list(store, arena, SESSION_KIND, &sessions, &count, error))
        return NULL;
    for (size_t i = 0; i < count; i++) {
        if (sessions[i].expires_at <= clock_wall() && !store_delete(store, sessions[i].key, error))
            return NULL;
    }
    Login session = { login_key(SESSION_KIND, NULL), .label = user->key.name, .stamp = user->stamp,
                      .expires_at = clock_wall() + SESSION_LIFE };
    return login_issue(store, arena, &session, error);
}

bool
session_close(Store *store, const char *key, GError **error)
{
    g_autoptr(Arena) arena = arena_new();
    Login session;
    return login_open(store, arena, SESSION_KIND, key, &session, error)
           && store_delete(store, session.key, error);
}

void
caller_of_user(const Login *user, Caller *caller)
{
    *caller = (Caller){ user->key.name, user->role, user->tenant, caller->address };
}

/* The user is read each time, so that a change of role, or a removal, counts at once. */
bool
caller_of_session(Store *store, Arena *arena, const char *key, Caller *caller, GError **error)
{
    Login session;
    Login user;
    if (!login_open(store, arena, SESSION_KIND, key, &session, error)
        || !login_get(store, arena, login_key(USER_KIND, session.label), &user, error))
        return false;
    if (!secrets_match(session.stamp, user.stamp))
        return refuse(error, CALLER_UNKNOWN, "the session has been ended");
    caller_of_user(&user, caller);
    return true;
}

bool
caller_of_token(Store *store, Arena *arena, const char *key, Caller *caller, GError **error)
{
    Login token;
    if (!login_open(store, arena, TOKEN_KIND, key, &token, error))
        return false;
    *caller = (Caller){ arena_printf(arena, "token %s", token.key.name), token.role, token.tenant,
                        caller->address };
    return true;
}

bool
users_exist(Store *store, bool *exist, GError **error)
{
    g_autoptr(Arena) arena = arena_new();
    Login *users = NULL;
    size_t count = 0;
    bool ok = login_list(store, arena, USER_KIND, &users, &count, error);
    *exist = count > 0;
    return ok;
}
