/* The text of cells: a workbook's shared strings, and the markup that any string is written in. */
#pragma once

#include "data/xml/parser.h"

/* Appends the text of the <si>, <is> or <v> that `opening` began, reading up to its end. */
bool string_read(XmlParser *parser, const XmlEvent *opening, size_t most_bytes, GString *out,
                 GError **error);

/* The first few megabytes stay in memory, and the rest go to a temporary file with no name. */
typedef struct SharedStrings SharedStrings;

/* Lives as long as `arena`. */
SharedStrings *shared_strings_new(Arena *arena);

bool shared_strings_read(SharedStrings *strings, XmlParser *parser, size_t most_bytes,
                         GError **error);

/* Copies the string whose number is spelled by `index`. */
bool shared_strings_get(SharedStrings *strings, Arena *arena, const char *index, Text *text,
                        GError **error);
