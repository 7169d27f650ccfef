/* A workbook's zip archive, whose parts are XML documents. */
#pragma once

#include "data/input.h"
#include "data/xml/parser.h"

typedef struct Package Package;

/* Lives as long as `arena`. Borrows `input`. */
Package *package_open(Arena *arena, Input *input, GError **error);

/* Unpacks the part as it is parsed. The parser lives as long as `arena`, which the package must
 * outlive. */
XmlParser *package_part(Package *package, Arena *arena, const char *name, GError **error);

/* The part that `from` ("" for the package itself) links to under this `id`, or else as this
 * `type`, such as "styles". `*name` is NULL when there is none. */
bool package_find_link(Package *package, Arena *arena, const char *from, const char *id,
                       const char *type, const char **name, GError **error);
