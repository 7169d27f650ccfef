#include "base/redact.h"

#include "base/lock.h"

#include <stdatomic.h>
#include <stdint.h>

enum { SHORTEST_SECRET = 3, SHORTEST_INSIDE_WORD = 8, BUCKETS = 256, FEW_SECRETS = 16 };

typedef struct Secret {
    struct Secret *next; /* in its bucket, longest first */
    Text text;
    const char *label;
} Secret;

struct Redactor {
    pthread_mutex_t lock;
    Arena *arena;
    Secret **buckets; /* by the first two bytes; NULL until there is a secret */
    Text first_few[FEW_SECRETS];
    size_t count;
};

Redactor *
redactor_new(void)
{
    Redactor *redactor = g_new0(Redactor, 1);
    pthread_mutex_init(&redactor->lock, NULL);
    return redactor;
}

void
redactor_free(Redactor *redactor)
{
    if (!redactor)
        return;
    arena_unref(redactor->arena);
    pthread_mutex_destroy(&redactor->lock);
    g_free(redactor);
}

Redactor *
redactor_global(void)
{
    static Redactor global = { .lock = PTHREAD_MUTEX_INITIALIZER };
    return &global;
}

static size_t
bucket_of(const char *start)
{
    return ((uint8_t)start[0] * 31U + (uint8_t)start[1]) % BUCKETS;
}

/* Returns whether the spelling is new to this redactor. */
static bool
learn(Redactor *redactor, Text text, const char *label)
{
    LOCKED(&redactor->lock);
    if (!redactor->buckets) {
        redactor->arena = arena_new();
        redactor->buckets = arena_array(redactor->arena, Secret *, BUCKETS);
    }
    Secret **place = &redactor->buckets[bucket_of(text.data)];
    for (; *place && (*place)->text.size >= text.size; place = &(*place)->next) {
        if (text_equal((*place)->text, text))
            return false;
    }
    Secret *secret = arena_array(redactor->arena, Secret, 1);
    *secret =
        (Secret){ *place, text_copy(redactor->arena, text), arena_strdup(redactor->arena, label) };
    *place = secret;
    if (redactor->count++ < FEW_SECRETS)
        redactor->first_few[redactor->count - 1] = secret->text;
    return true;
}

static bool
learn_everywhere(Redactor *redactor, Text text, const char *label)
{
    bool is_new = learn(redactor, text, label);
    if (is_new)
        learn(redactor_global(), text, label);
    return is_new;
}

bool
redactor_add(Redactor *redactor, Text secret, const char *label)
{
    if (secret.size < SHORTEST_SECRET || !learn_everywhere(redactor, secret, label))
        return false;

    g_autofree char *in_url = g_uri_escape_bytes((const guint8 *)secret.data, secret.size, NULL);
    learn_everywhere(redactor, text_of(in_url), label);

    g_autoptr(GString) in_json = g_string_new_len(secret.data, (gssize)secret.size);
    g_string_replace(in_json, "\\", "\\\\", 0);
    g_string_replace(in_json, "\"", "\\\"", 0);
    g_string_replace(in_json, "\n", "\\n", 0);
    learn_everywhere(redactor, text_of_buffer(in_json), label);
    g_string_replace(in_json, "/", "\\/", 0);
    learn_everywhere(redactor, text_of_buffer(in_json), label);
    return true;
}

static const Secret *
secret_at(const Redactor *redactor, Text text, size_t at)
{
    for (const Secret *secret = redactor->buckets[bucket_of(text.data + at)]; secret;
         secret = secret->next) {
        size_t end = at + secret->text.size;
        if (end > text.size || memcmp(text.data + at, secret->text.data, secret->text.size) != 0)
            continue;
        bool inside_word = (at > 0 && g_ascii_isalnum(text.data[at - 1]))
                           || (end < text.size && g_ascii_isalnum(text.data[end]));
        if (!inside_word || secret->text.size >= SHORTEST_INSIDE_WORD)
            return secret;
    }
    return NULL;
}

/* For a few secrets, a search for each is much quicker than a look at every byte. */
static bool
may_hold_secret(const Redactor *redactor, Text text)
{
    if (redactor->count > FEW_SECRETS)
        return true;
    for (const Text *secret = redactor->first_few; secret < redactor->first_few + redactor->count;
         secret++) {
        if (text.size >= secret->size && memmem(text.data, text.size, secret->data, secret->size))
            return true;
    }
    return false;
}

Text
redact(Redactor *redactor, Arena *arena, Text text)
{
    LOCKED(&redactor->lock);
    if (!may_hold_secret(redactor, text))
        return text;

    g_autoptr(GString) clean = NULL;
    size_t copied = 0;
    for (size_t at = 0; at + SHORTEST_SECRET <= text.size; at++) {
        const Secret *secret = secret_at(redactor, text, at);
        if (!secret)
            continue;
        if (!clean)
            clean = g_string_sized_new(text.size);
        buffer_append(clean, (Text){ text.data + copied, at - copied });
        g_string_append(clean, secret->label);
        copied = at + secret->text.size;
        at = copied - 1;
    }
    if (!clean)
        return text;
    buffer_append(clean, (Text){ text.data + copied, text.size - copied });
    return text_copy(arena, text_of_buffer(clean));
}

void
redact_error(Redactor *redactor, GError *error)
{
    if (!error)
        return;
    g_autoptr(Arena) arena = arena_new();
    char *message = g_strdup(redact(redactor, arena, text_of(error->message)).data);
    g_free(error->message);
    error->message = message;

    const char *hint = error_get_hint(error);
    if (hint)
        error_set_hint(&error, "%s", redact(redactor, arena, text_of(hint)).data);
}
