/* Text is a borrowed run of bytes, which may hold NULs. A NULL `data` means "none". */
#pragma once

#include "base/arena.h"

#include <stdbool.h>
#include <string.h>

typedef struct {
    const char *data;
    size_t size;
} Text;

#define TEXT(literal) ((Text){ "" literal, sizeof(literal) - 1 })

/* For printf: TEXT_FORMAT in the format, TEXT_ARGS(text) among the arguments. */
#define TEXT_FORMAT "%.*s"
#define TEXT_ARGS(text) (int)(text).size, (text).data

static inline Text
text_of(const char *string)
{
    return (Text){ string, string ? strlen(string) : 0 };
}

static inline Text
text_of_buffer(const GString *buffer)
{
    return (Text){ buffer->str, buffer->len };
}

static inline bool
text_equal(Text a, Text b)
{
    return a.size == b.size && (a.size == 0 || memcmp(a.data, b.data, a.size) == 0);
}

static inline Text
text_without_bom(Text text)
{
    bool has_mark = text.size >= 3 && memcmp(text.data, "\xEF\xBB\xBF", 3) == 0;
    return has_mark ? (Text){ text.data + 3, text.size - 3 } : text;
}

/* The copy has a NUL after it. */
static inline Text
text_copy(Arena *arena, Text text)
{
    return (Text){ text.data ? arena_copy(arena, text.data, text.size) : NULL, text.size };
}

/* Makes room for `size` more bytes and returns where they go; buffer_advance() then keeps them. */
static inline char *
buffer_reserve(GString *buffer, size_t size)
{
    if (G_UNLIKELY(buffer->len + size >= buffer->allocated_len)) {
        size_t length = buffer->len;
        g_string_set_size(buffer, length + size);
        buffer->len = length;
    }
    return buffer->str + buffer->len;
}

static inline void
buffer_advance(GString *buffer, size_t size)
{
    buffer->len += size;
    buffer->str[buffer->len] = '\0';
}

/* g_string_append_len(), inlined for hot loops. */
static inline void
buffer_append(GString *buffer, Text text)
{
    if (text.size == 0)
        return;
    memcpy(buffer_reserve(buffer, text.size), text.data, text.size);
    buffer_advance(buffer, text.size);
}

/* The part of valid UTF-8 between the white space at its ends. */
Text text_trimmed(Text text);

/* For a GHashTable whose keys point to Texts. */
guint text_hash_key(gconstpointer text);
gboolean text_equal_keys(gconstpointer a, gconstpointer b);

/* For messages: valid UTF-8 on one line, cut to `characters` with an ellipsis. */
const char *text_excerpt(Arena *arena, Text text, size_t characters);
