#include "tenant/directory/field.h"

#include <pthread.h>
#include <sodium.h>

/* The least that OWASP advises for Argon2id. */
enum { HASH_PASSES = 2, HASH_MEMORY = 19 << 20 };

/* A key must fit a page's cursor. */
enum { LONGEST_KEY = 100, LONGEST_TEXT = 1000 };

static const struct {
    const char *pattern, *wanted;
    size_t longest; /* bytes */
} rules[] = {
    [FIELD_FREE_TEXT] = { ".*", "one line of text", LONGEST_TEXT },
    [FIELD_KEY] = { "(?!\\d[.,]\\d+E\\+\\d+\\z).*",
                    "one line, and not a number that a spreadsheet has rounded", LONGEST_KEY },
    [FIELD_DEPARTMENT_NAME] = { "[^/]*", "one line with no /", LONGEST_TEXT },
    [FIELD_ROLE] = { "[^,;，；、]*", "one name", LONGEST_KEY },
    [FIELD_EMAIL] = { "[^@\\s]+@[^@\\s]+", "an e-mail address", LONGEST_TEXT },
    [FIELD_PHONE] = { "\\+?[0-9 ()-]*[0-9]( ?[x#] ?[0-9]+)?", "a telephone number", LONGEST_KEY },
    [FIELD_ORDER] = { "-?[0-9]{1,9}", "a whole number", LONGEST_KEY },
    [FIELD_PASSWORD] = { ".{8,}", "one line of 8 characters or more", LONGEST_TEXT },
};

static GRegex *patterns[G_N_ELEMENTS(rules)];

static void
compile_patterns(void)
{
    for (size_t i = 0; i < G_N_ELEMENTS(rules); i++) {
        g_autofree char *whole = g_strdup_printf("^(?!.*\\p{Cc})(?:%s)\\z", rules[i].pattern);
        patterns[i] = g_regex_new(whole, G_REGEX_DOTALL, 0, NULL);
    }
}

bool
field_clean(Arena *arena, FieldType type, const char *label, Text typed, const char **value,
            GError **error)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, compile_patterns);
    *value = NULL;
    if (typed.size == 0)
        return true;
    if (!g_utf8_validate_len(typed.data, typed.size, NULL))
        return fail(error, ERROR_INVALID, "the %s is not UTF-8 text", label);
    Text text = text_copy(arena, type == FIELD_PASSWORD ? typed : text_trimmed(typed));
    if (text.size > rules[type].longest)
        return fail(error, ERROR_INVALID, "the %s is longer than %zu bytes", label,
                    rules[type].longest);
    *value = text.size ? text.data : NULL;
    if (!*value || g_regex_match(patterns[type], text.data, 0, NULL))
        return true;
    if (type == FIELD_PASSWORD)
        return fail(error, ERROR_INVALID, "the %s must be %s", label, rules[type].wanted);
    return fail(error, ERROR_INVALID, "the %s \"%s\" must be %s", label,
                text_excerpt(arena, text, 60), rules[type].wanted);
}

const char *
password_hash(Arena *arena, const char *password, GError **error)
{
    char *hash = arena_alloc(arena, crypto_pwhash_STRBYTES);
    if (sodium_init() >= 0
        && crypto_pwhash_str_alg(hash, password, strlen(password), HASH_PASSES, HASH_MEMORY,
                                 crypto_pwhash_ALG_ARGON2ID13)
               == 0)
        return hash;
    error_set(error, ERROR_UNAVAILABLE, "there is too little memory to hash a password");
    return NULL;
}
