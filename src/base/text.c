#include "base/text.h"

#include <xxhash.h>

Text
text_trimmed(Text text)
{
    const char *start = text.data, *end = start + text.size;
    while (start < end && g_unichar_isspace(g_utf8_get_char(start)))
        start = g_utf8_next_char(start);
    while (start < end && g_unichar_isspace(g_utf8_get_char(g_utf8_prev_char(end))))
        end = g_utf8_prev_char(end);
    return (Text){ start, end - start };
}

guint
text_hash_key(gconstpointer text)
{
    const Text *key = text;
    return (guint)XXH3_64bits(key->data, key->size);
}

gboolean
text_equal_keys(gconstpointer a, gconstpointer b)
{
    return text_equal(*(const Text *)a, *(const Text *)b);
}

const char *
text_excerpt(Arena *arena, Text text, size_t characters)
{
    if (text.size == 0)
        return "";
    /* Four bytes hold any character; one more shows whether the text goes on. */
    size_t size = MIN(text.size, (characters + 1) * 4);
    g_autofree char *valid = g_utf8_make_valid(text.data, (gssize)size);
    g_autoptr(GString) excerpt = g_string_new(NULL);

    const char *at = valid;
    for (size_t count = 0; *at && count < characters; count++, at = g_utf8_next_char(at)) {
        gunichar character = g_utf8_get_char(at);
        g_string_append_unichar(excerpt, g_unichar_iscntrl(character) ? ' ' : character);
    }
    if (*at)
        g_string_append(excerpt, "…");
    return arena_strdup(arena, excerpt->str);
}
