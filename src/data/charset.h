/* Text in other encodings, by their iconv names. A NULL encoding is UTF-8; none is ever guessed. */
#pragma once

#include "base/error.h"
#include "base/text.h"

bool charset_is_utf8(const char *encoding);

/* ERROR_INVALID for a name that is not known. */
bool charset_check(const char *encoding, GError **error);

/* Sets the error for bytes that do not decode, and returns false. */
bool charset_refuse(const char *encoding, GError **error);

/* UTF-8 with no byte-order mark. It points into `bytes` if they are that already. */
bool charset_decode(Arena *arena, Text bytes, const char *encoding, Text *text, GError **error);

/* False when the encoding lacks one of the characters. */
bool charset_encode(Arena *arena, Text text, const char *encoding, Text *bytes);
