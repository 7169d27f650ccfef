#include "data/json.h"

#include <stdio.h>

static inline bool
needs_escape(unsigned char byte)
{
    return byte < 0x20 || byte == '"' || byte == '\\';
}

/* needs_escape() for eight bytes at once. */
static inline bool
any_needs_escape(const char *bytes)
{
    const uint64_t ones = 0x0101010101010101;
    uint64_t word = 0;
    memcpy(&word, bytes, sizeof word);
    uint64_t borrows =
        (word - ones * 0x20) | ((word ^ ones * '"') - ones) | ((word ^ ones * '\\') - ones);
    return borrows & ~word & ones * 0x80;
}

static inline size_t
plain_prefix(Text text)
{
    size_t size = 0;
    while (size + 8 <= text.size && !any_needs_escape(text.data + size))
        size += 8;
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

void
json_write_text(GString *out, Text text)
{
    if (text.size == 0 || plain_prefix(text) < text.size) {
        write_escaped(out, text);
        return;
    }
    char *at = buffer_reserve(out, text.size + 2);
    at[0] = '"';
    memcpy(at + 1, text.data, text.size);
    at[text.size + 1] = '"';
    buffer_advance(out, text.size + 2);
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
                json_write_text(out, member_key(&value.members[i]));
                g_string_append_c(out, ':');
                if (level != COMPACT)
                    g_string_append_c(out, ' ');
            }
            write_value(out, is_list ? value.items[i] : value.members[i].value, inner);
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
