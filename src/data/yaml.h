/* YAML to Values that know their lines.
 *
 * Only what JSON would call a number is one, so 007 and 2026-01-01 stay text; only true and false
 * are booleans. Repeated keys are refused. Anchors and `<<` merges work. */
#pragma once

#include "base/error.h"
#include "data/value.h"

typedef struct {
    Value root;
    Text source;    /* this document's lines, with the comments before it */
    int first_line; /* of `source`, in the file */
} YamlDocument;

/* Reads every document that is not empty. `text` starts on line `first_line` of `file`; errors are
 * ERROR_INVALID and begin "file:line: ". */
bool yaml_read(Arena *arena, const char *file, int first_line, Text text, YamlDocument **documents,
               size_t *count, GError **error);
