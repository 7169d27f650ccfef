/* Values as BSON that any client can query. */
#pragma once

#include "data/value.h"
#include "store/mongo/bson.h"

/* Returns whether value_of_field() will give the very same value. If not, the field is the nearest
 * that BSON has: a number that does not fit becomes text, say, and a value of more than `most`
 * bytes only a note of that. */
bool put_value(bson_t *document, const char *key, Value value, size_t most);

/* Missing if it holds a type that put_value() never writes. */
Value value_of_field(Arena *arena, const bson_iter_t *field);
