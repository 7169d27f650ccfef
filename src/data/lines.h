/* A line of a document: the document, with one item of a nested list in place of that list. */
#pragma once

#include "data/value.h"

/* The list of the keys in a path such as a.b.c. */
Value path_keys(Arena *arena, const char *path);

/* What stands at `path`, a list of keys; missing if there is nothing. */
Value value_at_path(Value document, Value path);

/* A shallow copy of `document` with `line` at `path`, which must lead somewhere. */
Value line_place(Arena *arena, Value document, Value path, Value line);

/* The items of a list. A lone object counts as a list of one. */
static inline Value
lines_in(const Value *list)
{
    return list->kind == VALUE_LIST ? *list : value_list(list, list->kind == VALUE_OBJECT);
}

/* Places one line for each position in `lines`, such as "0.2", at the matching one of `paths`. */
Value line_pick(Arena *arena, Value document, Value paths, Text lines);
