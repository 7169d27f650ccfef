/* An element as a Value, in which nothing is ever a number.
 *
 *   <code>007</code>                    "007"
 *   <price unit="kg">3</price>          { unit: "kg", text: "3" }
 *   <a><b>1</b><b>2</b><c/></a>         { b: ["1", "2"], c: "" }
 *   <note xsi:nil="true"/>              null
 *
 * An attribute whose name is taken is "@name", and text whose name is taken is "#text". */
#pragma once

#include "data/value.h"
#include "data/xml/parser.h"

/* Reads up to the end of the element that `opening` began. */
bool xml_read_element(XmlParser *parser, const XmlEvent *opening, Arena *arena, size_t most_bytes,
                      Value *value, GError **error);

/* XML cannot show that one element, or none, is a list. */
Value xml_as_list(Arena *arena, Value value);

/* The records, each with a list at `path`, which is a list of keys. */
Value xml_with_list_at(Arena *arena, Value records, Value path);
