/* Values as XML. A key is an element, "@name" an attribute and "#text" the text beside them; a list
 * repeats its element, and null is an empty one. */
#pragma once

#include "data/value.h"

bool xml_is_name(const char *name);

/* Appends the element. Returns why XML cannot hold the value, or NULL. */
const char *xml_write(Arena *arena, GString *out, Text name, Value value);
