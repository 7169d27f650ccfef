#include "data/xml/write.h"

#include <libxml/tree.h>

bool
xml_is_name(const char *name)
{
    return xmlValidateNCName((const xmlChar *)name, false) == 0;
}

static const char *
check_name(Arena *arena, Text name)
{
    return strlen(name.data) == name.size && xml_is_name(name.data)
               ? NULL
               : arena_printf(arena, "the key \"%s\" cannot be a name in XML",
                              text_excerpt(arena, name, 60));
}

/* Line breaks and tabs too, which a reader would otherwise turn into others or into spaces. */
static const char *
write_text(GString *out, Value value)
{
    static const char *const escapes[UINT8_MAX + 1] = {
        ['&'] = "&amp;", ['<'] = "&lt;",   ['>'] = "&gt;",   ['"'] = "&quot;",
        ['\t'] = "&#9;", ['\n'] = "&#10;", ['\r'] = "&#13;",
    };
    if (value.kind == VALUE_LIST || value.kind == VALUE_OBJECT)
        return "an attribute or a #text cannot be a list or an object";
    Text text = value.kind == VALUE_NULL ? TEXT("") : value_as_text(value);
    const char *plain = text.data, *end = text.data + text.size;
    for (const char *at = plain; at < end; at++) {
        uint8_t byte = *at;
        if (escapes[byte]) {
            buffer_append(out, (Text){ plain, at - plain });
            buffer_append(out, text_of(escapes[byte]));
            plain = at + 1;
        } else if (byte < ' ' || (byte == 0xEF && g_utf8_get_char(at) >= 0xFFFE)) {
            return "it has a control character, which XML cannot hold";
        }
    }
    buffer_append(out, (Text){ plain, end - plain });
    return NULL;
}

static const char *
write_attributes(Arena *arena, GString *out, Value object)
{
    const char *refusal = NULL;
    for (size_t i = 0; object.kind == VALUE_OBJECT && i < object.size && !refusal; i++) {
        const Member *member = &object.members[i];
        if (member->key[0] != '@' || member->value.kind == VALUE_NULL)
            continue;
        g_string_append_printf(out, " %s=\"", member->key + 1);
        refusal = check_name(arena, (Text){ member->key + 1, member->key_size - 1 })
                      ?: write_text(out, member->value);
        g_string_append_c(out, '"');
    }
    return refusal;
}

static const char *
write_member(Arena *arena, GString *out, const Member *member)
{
    Text key = member_key(member);
    if (key.data[0] == '@')
        return NULL;
    if (text_equal(key, TEXT("#text")))
        return write_text(out, member->value);
    Value items = member->value.kind == VALUE_LIST ? member->value : value_list(&member->value, 1);
    const char *refusal = check_name(arena, key);
    for (size_t i = 0; i < items.size && !refusal; i++)
        refusal = xml_write(arena, out, key, items.items[i]);
    return refusal;
}

const char *
xml_write(Arena *arena, GString *out, Text name, Value value)
{
    if (value.kind == VALUE_LIST)
        return "XML cannot hold a list whose items have no name";
    g_string_append_c(out, '<');
    buffer_append(out, name);
    const char *refusal = write_attributes(arena, out, value);
    g_string_append_c(out, '>');
    if (value.kind != VALUE_OBJECT)
        refusal = write_text(out, value);
    for (size_t i = 0; value.kind == VALUE_OBJECT && i < value.size && !refusal; i++)
        refusal = write_member(arena, out, &value.members[i]);
    buffer_append(out, TEXT("</"));
    buffer_append(out, name);
    g_string_append_c(out, '>');
    return refusal;
}
