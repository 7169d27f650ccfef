#include "data/xlsx/strings.h"

#include <errno.h>
#include <stdio.h>
#include <unistd.h>

/* Strings are numbered by first use, so those that many rows share are among the first. */
enum { KEPT_BYTES = 4 * 1024 * 1024, MOST_STRINGS = 64 * 1024 * 1024, AHEAD_BYTES = 16 * 1024 };

struct SharedStrings {
    GArray *ends; /* of uint32_t, counting through `kept` and then `spilled` */
    GString *kept;
    FILE *spilled;
    char ahead[AHEAD_BYTES]; /* of `spilled`, where the strings that are still unused begin */
    size_t ahead_start, ahead_end;
};

/* The code unit of an escape such as _x000D_, or 0. */
static gunichar
escape_at(const char *at)
{
    return at[0] == '_' && at[1] == 'x' && strspn(at + 2, "0123456789ABCDEFabcdef") == 4
                   && at[6] == '_'
               ? (gunichar)g_ascii_strtoull(at + 2, NULL, 16)
               : 0;
}

static void
unescape(GString *text, size_t from)
{
    enum { SIZE = sizeof "_x000D_" - 1 };
    char *to = strstr(text->str + from, "_x");
    if (!to)
        return;
    for (const char *at = to; *at;) {
        gunichar first = escape_at(at);
        gunichar2 units[] = { first, first >= 0xD800 && first < 0xDC00 ? escape_at(at + SIZE) : 0,
                              0 };
        g_autofree char *character = first ? g_utf16_to_utf8(units, -1, NULL, NULL, NULL) : NULL;
        if (character) {
            to = mempcpy(to, character, strlen(character));
            at += units[1] ? 2 * SIZE : SIZE;
        } else {
            *to++ = *at++;
        }
    }
    g_string_truncate(text, to - text->str);
}

bool
string_read(XmlParser *parser, const XmlEvent *opening, size_t most_bytes, GString *out,
            GError **error)
{
    int level = opening->level;
    size_t start = out->len;
    bool is_text = xml_opens(opening, "v"), is_phonetic = false;
    for (const XmlEvent *event; (event = xml_next(parser, error));) {
        if (event->kind == XML_CLOSE && event->level == level) {
            unescape(out, start);
            return true;
        }
        if (event->kind != XML_TEXT) {
            if (event->level == level + 1)
                is_phonetic = xml_opens(event, "rPh");
            is_text = xml_opens(event, "t") && !is_phonetic;
        } else if (is_text) {
            buffer_append(out, event->text);
        }
        if (out->len > most_bytes)
            return fail(error, ERROR_FAILED,
                        "a cell is larger than the limit of %zu bytes (limits.record)", most_bytes);
    }
    return false;
}

static void
release(void *state)
{
    SharedStrings *strings = state;
    g_array_unref(strings->ends);
    g_string_free(strings->kept, true);
    if (strings->spilled)
        fclose(strings->spilled);
}

SharedStrings *
shared_strings_new(Arena *arena)
{
    SharedStrings *strings = arena_array(arena, SharedStrings, 1);
    *strings = (SharedStrings){ g_array_new(false, false, sizeof(uint32_t)), g_string_new(NULL) };
    return arena_adopt(arena, strings, release);
}

static uint32_t
start_of(const SharedStrings *strings, size_t index)
{
    return index > 0 ? g_array_index(strings->ends, uint32_t, index - 1) : 0;
}

static bool
fail_to_spill(GError **error)
{
    return fail(error, ERROR_FAILED, "cannot keep its text in a temporary file: %s",
                g_strerror(errno));
}

static bool
add_string(SharedStrings *strings, Text text, GError **error)
{
    uint64_t end = start_of(strings, strings->ends->len) + text.size;
    if (end > UINT32_MAX || strings->ends->len == MOST_STRINGS)
        return fail(error, ERROR_FAILED, "it has more than 4 GiB of text, or %d different texts",
                    MOST_STRINGS);
    g_array_append_vals(strings->ends, &(uint32_t){ end }, 1);
    if (end <= KEPT_BYTES) {
        buffer_append(strings->kept, text);
        return true;
    }
    if (!strings->spilled)
        strings->spilled = tmpfile();
    return (strings->spilled && fwrite(text.data, 1, text.size, strings->spilled) == text.size)
           || fail_to_spill(error);
}

bool
shared_strings_read(SharedStrings *strings, XmlParser *parser, size_t most_bytes, GError **error)
{
    g_autoptr(GString) text = g_string_new(NULL);
    const XmlEvent *event;
    while ((event = xml_next(parser, error)) && event->kind != XML_END) {
        if (xml_opens(event, "si")
            && !(string_read(parser, event, most_bytes, g_string_truncate(text, 0), error)
                 && add_string(strings, text_of_buffer(text), error)))
            return false;
    }
    return event && (!strings->spilled || fflush(strings->spilled) == 0 || fail_to_spill(error));
}

static bool
read_spilled(SharedStrings *strings, size_t start, size_t size, char *to)
{
    int fd = fileno(strings->spilled);
    if (start < strings->ahead_start || size > AHEAD_BYTES)
        return pread(fd, to, size, (off_t)start) == (ssize_t)size;
    if (start + size > strings->ahead_end) {
        ssize_t got = pread(fd, strings->ahead, AHEAD_BYTES, (off_t)start);
        if (got < (ssize_t)size)
            return false;
        strings->ahead_start = start;
        strings->ahead_end = start + got;
    }
    memcpy(to, strings->ahead + (start - strings->ahead_start), size);
    return true;
}

bool
shared_strings_get(SharedStrings *strings, Arena *arena, const char *index, Text *text,
                   GError **error)
{
    char *rest = NULL;
    uint64_t number = strtoull(index, &rest, 10);
    if (rest == index || *rest || number >= strings->ends->len)
        return fail(error, ERROR_FAILED, "the workbook is damaged: a cell's text is not in it");
    size_t start = start_of(strings, number), size = start_of(strings, number + 1) - start;
    if (start + size <= strings->kept->len) {
        *text = text_copy(arena, (Text){ strings->kept->str + start, size });
        return true;
    }
    char *copy = arena_alloc(arena, size + 1);
    copy[size] = '\0';
    *text = (Text){ copy, size };
    return read_spilled(strings, start - strings->kept->len, size, copy) || fail_to_spill(error);
}
