#pragma once

#include "data/value.h"

/* What differs between two trees, as a list of { path, from, to }. `from` or `to` is left out where
 * that side has nothing. Lists are compared whole. */
Value value_diff(Arena *arena, Value from, Value to);
