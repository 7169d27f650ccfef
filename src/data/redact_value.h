/* Redaction that leaves JSON valid, which replacing inside its text would not. */
#pragma once

#include "base/redact.h"
#include "data/value.h"

/* A copy without secrets. Short numbers and keys stay: one that equals a setting from the
 * environment is a coincidence, and may be an ID that is needed later. */
Value redact_value(Redactor *redactor, Arena *arena, Value value);

/* `json` is `value` as json_write() gives it. Returns `json` itself when it holds no secret. */
Text redact_json(Redactor *redactor, Arena *arena, Value value, Text json);
