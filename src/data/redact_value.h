/* Redaction that leaves JSON valid, which replacing inside its text would not. */
#pragma once

#include "base/redact.h"
#include "data/value.h"

/* A copy without secrets. Short numbers and keys stay: one that equals a setting from the
 * environment is a coincidence, and may be an ID that is needed later. */
Value redact_value(Redactor *redactor, Arena *arena, Value value);

/* For a redacted value that expressions are about to read: a copy in which each text that had a
 * secret taken out is VALUE_BAD_TEXT, so that a label never passes for data. */
Value spoil_redacted(Arena *arena, Value value);

/* `json` is `value` as json_write() gives it. Returns `json` itself when it holds no secret. */
Text redact_json(Redactor *redactor, Arena *arena, Value value, Text json);
