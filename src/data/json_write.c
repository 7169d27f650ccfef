#include "data/json.h"

#include <stdio.h>

static inline bool
needs_escape(unsigned char byte)
{
    return byte < 0x20 || byte == '"' || byte == '\\';
}

/* needs_escape() for eight bytes at once. */
static inline uint64_t
escapes_in(uint64_t word)
{
    const uint64_t ones = 0x0101010101010101;
    uint64_t borrows =
        (word - ones * 0x20) | ((word ^ ones * '"') - ones) | ((word ^ ones * '\\') - ones);
    return borrows & ~word & ones * 0x80;
}

/* Copies a word of `size` bytes, 4 or 8, and returns nonzero if any of them needs an escape. */
static inline uint64_t
copy_word(char *to, const char *from, size_t size)
{
    uint64_t word = 0x2020202020202020;
    memcpy(&word, from, size);
    memcpy(to, from, size);
    return escapes_in(word);
}

/* Copies the text, and returns whether it was right to. The last word overlaps the one before. */
static inline bool
copy_if_plain(char *to, Text text)
{
    uint64_t escapes = 0;
    if (text.size >= 8) {
        for (size_t i = 0; i + 8 < text.size; i += 8)
            escapes |= copy_word(to + i, text.data + i, 8);
        return !(escapes | copy_word(to + text.size - 8, text.data + text.size - 8, 8));
    }
    if (text.size >= 4)
        return !(copy_word(to, text.data, 4)
                 | copy_word(to + text.size - 4, text.data + text.size - 4, 4));
    for (size_t i = 0; i < text.size; i++)
        escapes |= needs_escape(to[i] = text.data[i]);
    return !escapes;
}

static size_t
plain_prefix(Text text)
{
    size_t size = 0;
    while (size < text.size && !needs_escape(text.data[size]))
        size++;
    return size;
}

static void
write_escaped(GString *out, Text text)
{
    static const char plain[] = "\"\\\b\f\n\r\t";
    static const char letters[] = "\"\\bfnrt";
    g_string_append_c(out, '"');
    for (;;) {
        size_t size = plain_prefix(text);
        buffer_append(out, (Text){ text.data, size });
        if (size == text.size)
            break;
        const char *known = memchr(plain, text.data[size], sizeof plain - 1);
        if (known)
            buffer_append(out, (Text){ (char[]){ '\\', letters[known - plain] }, 2 });
        else
            g_string_append_printf(out, "\\u%04x", text.data[size]);
        text = (Text){ text.data + size + 1, text.size - size - 1 };
    }
    g_string_append_c(out, '"');
}

/* With `mark` after it, unless that is NUL. */
G_ALWAYS_INLINE static inline void
write_text(GString *out, Text text, char mark)
{
    char *at = buffer_reserve(out, text.size + 3);
    if (G_LIKELY(copy_if_plain(at + 1, text))) {
        at[0] = at[text.size + 1] = '"';
        at[text.size + 2] = mark;
        buffer_advance(out, text.size + 2 + (mark != 0));
        return;
    }
    write_escaped(out, text);
    if (mark)
        g_string_append_c(out, mark);
}

void
json_write_text(GString *out, Text text)
{
    write_text(out, text, 0);
}

enum { COMPACT = -1 };

static inline void
break_line(GString *out, int level)
{
    if (level != COMPACT)
        g_string_append_printf(out, "\n%*s", level * 2, "");
}

static void
write_value(GString *out, Value value, int level)
{
    if (value.kind == VALUE_TEXT) {
        json_write_text(out, (Text){ value.text, value.size });
    } else if (value.kind == VALUE_LIST || value.kind == VALUE_OBJECT) {
        bool is_list = value.kind == VALUE_LIST;
        int inner = level == COMPACT ? COMPACT : level + 1;
        g_string_append_c(out, is_list ? '[' : '{');
        for (size_t i = 0; i < value.size; i++) {
            if (i > 0)
                g_string_append_c(out, ',');
            break_line(out, inner);
            if (!is_list) {
                write_text(out, member_key(&value.members[i]), ':');
                if (level != COMPACT)
                    g_string_append_c(out, ' ');
            }
            const Value *item = is_list ? &value.items[i] : &value.members[i].value;
            if (item->kind == VALUE_TEXT)
                write_text(out, (Text){ item->text, item->size }, 0);
            else
                write_value(out, *item, inner);
        }
        if (value.size > 0)
            break_line(out, level);
        g_string_append_c(out, is_list ? ']' : '}');
    } else if (value.kind == VALUE_BAD_TEXT) {
        buffer_append(out, (Text){ value.text, value.size });
    } else {
        buffer_append(out, value_is_absent(value) ? TEXT("null") : value_as_text(value));
    }
}

void
json_write(GString *out, Value value)
{
    write_value(out, value, COMPACT);
}

void
json_write_pretty(GString *out, Value value)
{
    write_value(out, value, 0);
}

Text
json_text(Arena *arena, Value value)
{
    g_autoptr(GString) out = g_string_sized_new(256);
    json_write(out, value);
    return text_copy(arena, text_of_buffer(out));
}
