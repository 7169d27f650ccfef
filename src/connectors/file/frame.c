#include "connectors/file/frame.h"

#include "data/charset.h"
#include "data/xml/write.h"

static bool
make_xml_frame(Arena *arena, const char *encoding, const char *path, Frame *frame)
{
    g_auto(GStrv) names = g_strsplit(path, ".", 0);
    size_t count = g_strv_length(names);
    if (count < 2)
        return false;
    const char *opener = arena_printf(arena, "<?xml version=\"1.0\" encoding=\"%s\"?>",
                                      charset_is_utf8(encoding) ? "UTF-8" : encoding);
    const char *closer = "\n";
    for (size_t i = 0; i < count; i++) {
        if (!xml_is_name(names[i]))
            return false;
        if (i + 1 < count) {
            opener = arena_printf(arena, "%s\n<%s>", opener, names[i]);
            closer = arena_printf(arena, "\n</%s>%s", names[i], closer);
        }
    }
    frame->record_name = text_copy(arena, text_of(names[count - 1]));
    frame->encoding = encoding;
    frame->description =
        arena_printf(arena, "XML in %s that ends in </%s>", encoding ?: "UTF-8", names[0]);
    return charset_encode(arena, text_of(opener), encoding, &frame->opener)
           && charset_encode(arena, text_of(closer), encoding, &frame->closer);
}

bool
frame_make(Arena *arena, const Place *place, const char *path, Frame *frame)
{
    *frame = place->format == FORMAT_JSON
                 ? (Frame){ TEXT("["), TEXT("\n]\n"), .description = "a whole JSON list" }
                 : (Frame){ TEXT(""), TEXT("") };
    return place->format != FORMAT_XML || make_xml_frame(arena, place->encoding, path, frame);
}

/* Records in one encoding would be garbled in a file that declares another. */
static bool
declares_own_encoding(const Frame *frame, const char *head)
{
    g_autoptr(GRegex) declaration =
        g_regex_new("^<\\?xml[^>]*encoding\\s*=\\s*[\"']([\\w.-]+)", G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    g_autofree char *declared =
        g_regex_match(declaration, head, 0, &match) ? g_match_info_fetch(match, 1) : NULL;
    return charset_is_utf8(declared) ? charset_is_utf8(frame->encoding)
                                     : g_ascii_strcasecmp(declared, frame->encoding ?: "") == 0;
}

static size_t
size_before_blanks(Text text, size_t size)
{
    while (size > 0 && g_ascii_isspace(text.data[size - 1]))
        size--;
    return size;
}

bool
frame_fits(const Frame *frame, Text head, Text tail, size_t *body_size)
{
    const char *start = text_without_bom(head).data;
    start += strspn(start, " \t\r\n");
    if (*start != frame->opener.data[0]
        || (frame->record_name.data && !declares_own_encoding(frame, start)))
        return false;
    size_t size = size_before_blanks(tail, tail.size);
    for (size_t left = frame->closer.size; left-- > 0;) {
        if (frame->closer.data[left] == '\n')
            size = size_before_blanks(tail, size);
        else if (size == 0 || tail.data[--size] != frame->closer.data[left])
            return false;
    }
    *body_size = size;
    return true;
}
