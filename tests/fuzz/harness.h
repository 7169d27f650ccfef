/* A harness gives one parser any bytes, and aborts where the parser breaks a promise. */
#pragma once

#include "base/error.h"
#include "data/value.h"

/* `input` has a NUL after it. */
typedef void Harness(Arena *arena, Text input);

Harness fuzz_json, fuzz_csv, fuzz_xml, fuzz_xlsx;
Harness fuzz_expression, fuzz_definition, fuzz_cron, fuzz_entry, fuzz_api;

/* Takes the input up to the next line that is only `%%`. The part has a NUL after it. */
Text next_part(Arena *arena, Text *input);

/* A failure has a message in UTF-8, and a success has none. Clears it, and returns `succeeded`. */
bool check_outcome(bool succeeded, GError **error);

/* The value keeps the rules of value.h, and comes back from JSON as it is. */
void check_value(Arena *arena, Value value);
