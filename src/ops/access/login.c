#include "ops/access/login.h"

#include "data/json.h"

#include <sodium.h>

enum { BODY_FORMAT = 1, ID_BYTES = 6, SECRET_BYTES = 24 };

/* So that a scanner for leaked keys can know one. */
#define KEY_PREFIX "tenon_"

static const char *
hex_of(Arena *arena, const unsigned char *bytes, size_t size)
{
    return sodium_bin2hex(arena_alloc(arena, 2 * size + 1), 2 * size + 1, bytes, size);
}

const char *
digest_hex(Arena *arena, const char *text)
{
    unsigned char digest[crypto_generichash_BYTES];
    crypto_generichash(digest, sizeof digest, (const unsigned char *)text, strlen(text), NULL, 0);
    return hex_of(arena, digest, sizeof digest);
}

bool
secrets_match(const char *given, const char *known)
{
    return given && known && strlen(given) == strlen(known)
           && sodium_memcmp(given, known, strlen(known)) == 0;
}

static const char *
text_at(Value body, const char *key)
{
    return value_as_text(value_get(body, key)).data;
}

static bool
decode(Arena *arena, const Document *document, Login *login, GError **error)
{
    *login = (Login){ document->key, document->version };
    Value body;
    if (!document->version)
        return true;
    if (!json_read(arena, document->body, &body, error))
        return error_prefix(error, "the stored %s \"%s\": ", login->key.kind, login->key.name);
    if (value_get_integer(body, "format", 0) != BODY_FORMAT)
        return fail(error, ERROR_FAILED, "%s \"%s\" was saved by a newer tenon", login->key.kind,
                    login->key.name);
    login->role = role_named(text_at(body, "role"));
    login->tenant = text_at(body, "tenant");
    login->hash = text_at(body, "hash");
    login->label = text_at(body, "label");
    login->stamp = text_at(body, "stamp");
    login->created_at = value_get_integer(body, "created_at", 0);
    login->expires_at = value_get_integer(body, "expires_at", 0);
    return true;
}

bool
login_get(Store *store, Arena *arena, DocumentKey key, Login *login, GError **error)
{
    Document document;
    return store_get(store, arena, key, LATEST_VERSION, &document, error)
           && decode(arena, &document, login, error);
}

bool
login_list(Store *store, Arena *arena, const char *kind, Login **logins, size_t *count,
           GError **error)
{
    Document *documents = NULL;
    if (!store_list(store, arena, login_key(kind, NULL), &documents, count, error))
        return false;
    *logins = arena_array(arena, Login, *count);
    for (size_t i = 0; i < *count; i++) {
        if (!decode(arena, &documents[i], &(*logins)[i], error))
            return false;
    }
    return true;
}

bool
login_save(Store *store, const Login *login, GError **error)
{
    g_autoptr(Arena) arena = arena_new();
    Value body = value_object_of(
        arena, MEMBER("format", value_integer(arena, BODY_FORMAT)),
        MEMBER("role", value_string(role_names[login->role])),
        MEMBER("tenant", value_string(login->tenant)), MEMBER("hash", value_string(login->hash)),
        MEMBER("label", value_string(login->label)), MEMBER("stamp", value_string(login->stamp)),
        MEMBER("created_at", value_integer(arena, login->created_at)),
        MEMBER("expires_at", value_integer(arena, login->expires_at)));
    return store_put(store, login->key, login->version, json_text(arena, body), DROP_HISTORY,
                     error);
}

const char *
login_issue(Store *store, Arena *arena, Login *login, GError **error)
{
    login->key.name = random_hex(arena, ID_BYTES);
    const char *key =
        arena_printf(arena, KEY_PREFIX "%s_%s", login->key.name, random_hex(arena, SECRET_BYTES));
    login->hash = digest_hex(arena, key);
    login->created_at = clock_wall();
    return login_save(store, login, error) ? key : NULL;
}

bool
login_open(Store *store, Arena *arena, const char *kind, const char *key, Login *login,
           GError **error)
{
    *login = (Login){ 0 };
    const char *id = g_str_has_prefix(key, KEY_PREFIX) ? key + strlen(KEY_PREFIX) : "";
    id = arena_copy(arena, id, strspn(id, "0123456789abcdef"));
    if (*id && !login_get(store, arena, login_key(kind, id), login, error))
        return false;
    const char *what = g_str_equal(kind, TOKEN_KIND) ? "token" : "session";
    if (!secrets_match(digest_hex(arena, key), login->hash))
        return refuse(error, CALLER_UNKNOWN, "the %s is wrong, or has been ended", what);
    return !login->expires_at || login->expires_at > clock_wall()
           || refuse(error, CALLER_UNKNOWN, "the %s has expired", what);
}

bool
logins_remove_tenant(Store *store, const char *tenant, GError **error)
{
    g_autoptr(Arena) arena = arena_new();
    static const char *const kinds[] = { USER_KIND, TOKEN_KIND };
    for (size_t kind = 0; kind < G_N_ELEMENTS(kinds); kind++) {
        Login *logins = NULL;
        size_t count = 0;
        if (!login_list(store, arena, kinds[kind], &logins, &count, error))
            return false;
        for (size_t i = 0; i < count; i++) {
            if (g_strcmp0(logins[i].tenant, tenant) == 0
                && !store_delete(store, logins[i].key, error))
                return false;
        }
    }
    return true;
}
