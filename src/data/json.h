/* JSON to and from Values. Numbers keep their text and objects their order. */
#pragma once

#include "base/error.h"
#include "data/value.h"

enum { JSON_DEFAULT_DEPTH = 256, JSON_MOST_DEPTH = 1000 };

/* Reads one JSON value, after a byte-order mark if there is one. `text` needs no padding, and the
 * result does not point into it. Refuses nesting deeper than `depth`, at most JSON_MOST_DEPTH. */
bool json_read_within(Arena *arena, Text text, int depth, Value *value, GError **error);

static inline bool
json_read(Arena *arena, Text text, Value *value, GError **error)
{
    return json_read_within(arena, text, JSON_DEFAULT_DEPTH, value, error);
}

/* Appends compact JSON. Missing is written as null. */
void json_write(GString *out, Value value);

/* Appends `text`, which is UTF-8, as a JSON string. */
void json_write_text(GString *out, Text text);

/* Appends indented JSON, for people. */
void json_write_pretty(GString *out, Value value);

/* Compact JSON in the arena, with a NUL after it. */
Text json_text(Arena *arena, Value value);
