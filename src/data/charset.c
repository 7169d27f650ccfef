#include "data/charset.h"

bool
charset_is_utf8(const char *encoding)
{
    return !encoding || g_ascii_strcasecmp(encoding, "utf-8") == 0
           || g_ascii_strcasecmp(encoding, "utf8") == 0;
}

static bool
convert(Arena *arena, Text from, const char *to_encoding, const char *from_encoding, Text *to)
{
    gsize size = 0;
    char *converted = g_convert(from.size > 0 ? from.data : "", (gssize)from.size, to_encoding,
                                from_encoding, NULL, &size, NULL);
    *to = (Text){ arena_adopt(arena, converted, g_free), size };
    return converted != NULL;
}

bool
charset_check(const char *encoding, GError **error)
{
    g_autoptr(Arena) arena = arena_new();
    Text nothing;
    /* After a slash, iconv takes orders such as //IGNORE, which drop characters. */
    if (charset_is_utf8(encoding)
        || (*encoding && !strchr(encoding, '/')
            && convert(arena, TEXT(""), "UTF-8", encoding, &nothing)))
        return true;
    error_set(error, ERROR_INVALID, "unknown encoding \"%s\"", encoding);
    return error_hint(error, "name one such as utf-8, gbk, gb18030, big5, utf-16 or windows-1252");
}

bool
charset_refuse(const char *encoding, GError **error)
{
    error_set(error, ERROR_FAILED, "the bytes are not %s text: check \"encoding\"",
              encoding ? encoding : "UTF-8");
    return error_hint(
        error, "set the one that they are in, as in encoding: gb18030, utf-16 or windows-1252");
}

bool
charset_decode(Arena *arena, Text bytes, const char *encoding, Text *text, GError **error)
{
    if (!charset_is_utf8(encoding) && !convert(arena, bytes, "UTF-8", encoding, &bytes))
        return charset_check(encoding, error) && charset_refuse(encoding, error);
    *text = text_without_bom(bytes);
    return g_utf8_validate_len(text->data, text->size, NULL) || charset_refuse(encoding, error);
}

bool
charset_encode(Arena *arena, Text text, const char *encoding, Text *bytes)
{
    *bytes = text;
    return charset_is_utf8(encoding) || convert(arena, text, encoding, "UTF-8", bytes);
}
