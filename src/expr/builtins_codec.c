/* Digests and encodings. Text is hashed and encoded as UTF-8. */
#include "data/json.h"
#include "expr/builtin.h"

#include <sodium.h>

#define OUTPUT "output:hex|base64='hex'"
enum { LONGEST_DIGEST = 64 };

static bool
return_base64(Call *call, const void *bytes, size_t size)
{
    g_autofree char *text = g_base64_encode(bytes, size);
    return call_return_text(call, text_of(text));
}

static bool
return_digest(Call *call, const uint8_t *digest, size_t size, bool is_base64)
{
    if (is_base64)
        return return_base64(call, digest, size);
    char hex[2 * LONGEST_DIGEST + 1];
    return call_return_text(call, text_of(sodium_bin2hex(hex, sizeof hex, digest, size)));
}

static bool
run_digest(Call *call)
{
    g_autoptr(GChecksum) checksum = g_checksum_new(call->variant);
    uint8_t digest[LONGEST_DIGEST];
    gsize size = sizeof digest;
    g_checksum_update(checksum, (const guchar *)call->input.text.data,
                      (gssize)call->input.text.size);
    g_checksum_get_digest(checksum, digest, &size);
    return return_digest(call, digest, size, call->args[0].integer);
}

static bool
run_hmac(Call *call)
{
    static const GChecksumType algorithms[] = { G_CHECKSUM_MD5, G_CHECKSUM_SHA1, G_CHECKSUM_SHA256,
                                                G_CHECKSUM_SHA512 };
    Text key = call->args[0].text;
    g_autoptr(GHmac) hmac =
        g_hmac_new(algorithms[call->args[1].integer], (const guchar *)key.data, key.size);
    uint8_t digest[LONGEST_DIGEST];
    gsize size = sizeof digest;
    g_hmac_update(hmac, (const guchar *)call->input.text.data, (gssize)call->input.text.size);
    g_hmac_get_digest(hmac, digest, &size);
    return return_digest(call, digest, size, call->args[2].integer);
}

static bool
run_base64(Call *call)
{
    return return_base64(call, call->input.text.data, call->input.text.size);
}

/* GLib's decoder would pass over what is not base64. */
static bool
decode_base64(Call *call, char **decoded, size_t *size)
{
    Text text = call->input.text;
    char *standard = arena_copy(call->arena, text.data, text.size);
    g_strdelimit(g_strdelimit(standard, "-", '+'), "_", '/');
    char *bytes = *decoded = arena_alloc(call->arena, text.size + 1);
    if (sodium_base642bin((unsigned char *)bytes, text.size, standard, text.size, "= \r\n", size,
                          NULL, sodium_base64_VARIANT_ORIGINAL_NO_PADDING)
        != 0)
        return call_fail(call, "the text is not base64");
    return true;
}

static bool
run_from_base64(Call *call)
{
    char *bytes = NULL;
    size_t size = 0;
    return decode_base64(call, &bytes, &size) && call_return_decoded(call, (Text){ bytes, size });
}

static bool
run_base64_xor(Call *call)
{
    Text key = call->args[0].text;
    char *bytes = NULL;
    size_t size = 0;
    if (!decode_base64(call, &bytes, &size))
        return false;
    if (size > key.size)
        return call_fail(call, "it has %zu bytes, and the key only %zu", size, key.size);
    for (size_t i = 0; i < size; i++)
        bytes[i] = (char)(bytes[i] ^ key.data[i]);
    return return_base64(call, bytes, size);
}

static bool
append_escaped(Call *call, GString *out, Value value)
{
    Text text;
    if (!value_to_text(value, &text, call->error))
        return false;
    g_autofree char *escaped = g_uri_escape_bytes((const guint8 *)text.data, text.size, NULL);
    g_string_append(out, escaped);
    return text_size_check(out->len, call->error);
}

static bool
run_urlencode(Call *call)
{
    Value input = call->input.value;
    g_autoptr(GString) out = g_string_new(NULL);
    if (input.kind != VALUE_OBJECT && !append_escaped(call, out, input))
        return false;
    for (size_t i = 0; input.kind == VALUE_OBJECT && i < input.size; i++) {
        g_string_append(out, i > 0 ? "&" : "");
        if (!append_escaped(call, out, value_text(member_key(&input.members[i])))
            || !append_escaped(call, g_string_append_c(out, '='), input.members[i].value))
            return false;
    }
    return call_return_text(call, text_of_buffer(out));
}

static bool
run_urldecode(Call *call)
{
    g_autofree char *text = g_uri_unescape_segment(
        call->input.text.data, call->input.text.data + call->input.text.size, NULL);
    return text ? call_return_decoded(call, text_of(text))
                : call_fail(call, "the text has a %% that is no escape");
}

static bool
run_safe(Call *call)
{
    return call_return(call, call->input.value);
}

static bool
run_escape(Call *call)
{
    g_autofree char *text =
        g_markup_escape_text(call->input.text.data, (gssize)call->input.text.size);
    return call_return_text(call, text_of(text));
}

static void
append_unit(GString *out, gunichar unit)
{
    g_string_append(out, "\\u");
    for (int shift = 12; shift >= 0; shift -= 4)
        g_string_append_c(out, "0123456789abcdef"[(unit >> shift) & 0xF]);
}

static Text
escape_beyond_ascii(Arena *arena, Text json)
{
    g_autoptr(GString) out = g_string_sized_new(json.size);
    for (const char *at = json.data; *at; at = g_utf8_next_char(at)) {
        if ((guchar)*at < 0x80) {
            g_string_append_c(out, *at);
            continue;
        }
        gunichar code = g_utf8_get_char(at);
        if (code > 0xFFFF)
            append_unit(out, 0xD7C0 + (code >> 10));
        append_unit(out, code > 0xFFFF ? 0xDC00 + (code & 0x3FF) : code);
    }
    return text_copy(arena, text_of_buffer(out));
}

static bool
run_to_json(Call *call)
{
    if (value_find_bad_text(call->input.value).kind)
        return call_fail(call, "it holds broken text, such as half of a surrogate pair");
    Text json = json_text(call->arena, call->input.value);
    if (value_is_true(call->args[0].value))
        json = escape_beyond_ascii(call->arena, json);
    return text_size_check(json.size, call->error) && call_return(call, value_text(json));
}

static bool
run_from_json(Call *call)
{
    return json_read(call->arena, call->input.text, &call->result, call->error);
}

static bool
run_uuid(Call *call)
{
    g_autofree char *uuid = g_uuid_string_random();
    return call_return_text(call, text_of(uuid));
}

const Builtin codec_builtins[] = {
    { "md5", TAKES_TEXT, OUTPUT, run_digest, "Its MD5 digest.", G_CHECKSUM_MD5 },
    { "sha1", TAKES_TEXT, OUTPUT, run_digest, "Its SHA-1 digest.", G_CHECKSUM_SHA1 },
    { "sha256", TAKES_TEXT, OUTPUT, run_digest, "Its SHA-256 digest.", G_CHECKSUM_SHA256 },
    { "sha512", TAKES_TEXT, OUTPUT, run_digest, "Its SHA-512 digest.", G_CHECKSUM_SHA512 },
    { "hmac", TAKES_TEXT, "key:text, algorithm:md5|sha1|sha256|sha512='sha256', " OUTPUT, run_hmac,
      "Its HMAC under a key." },
    { "base64", TAKES_TEXT, "", run_base64, "In base64." },
    { "b64encode", TAKES_TEXT, "", run_base64, "The same as base64." },
    { "b64decode", TAKES_TEXT, "", run_from_base64, "The text that this base64 stands for." },
    { "b64xor", TAKES_TEXT, "key:text", run_base64_xor,
      "The bytes of this base64, XORed with the start of a key, in base64." },
    { "urlencode", TAKES_VALUE, "", run_urlencode,
      "Text escaped for a URL, or an object as a query.", .is_escaped = true },
    { "urldecode", TAKES_TEXT, "", run_urldecode, "With %XX escapes undone." },
    { "safe", TAKES_ANY, "", run_safe, "Unchanged; in a URL, it is not escaped.",
      .is_escaped = true },
    { "escape", TAKES_TEXT, "", run_escape, "Escaped for XML or HTML." },
    { "tojson", TAKES_ANY, "ascii=false", run_to_json,
      "As compact JSON text; with ascii, other characters are escaped." },
    { "fromjson", TAKES_TEXT, "", run_from_json, "The value that this JSON text holds." },
    { "uuid", TAKES_NOTHING, "", run_uuid, "A random UUID, new each time." },
    { 0 },
};
