/* What the cells of a sheet refer to in the rest of their workbook (ECMA-376, SpreadsheetML). */
#pragma once

#include "data/xlsx/number.h"
#include "data/xlsx/package.h"
#include "data/xlsx/strings.h"

typedef struct {
    XmlParser *sheet;
    const char *sheet_name;
    SharedStrings *strings;
    GArray *formats; /* of NumberFormat, by a cell's style */
    bool counts_from_1904;
} Workbook;

/* `sheet` is a name, a number from 1, or NULL for the one visible sheet with data. All that is in
 * `workbook` lives as long as `arena`. Borrows `input`. */
bool workbook_open(Arena *arena, Input *input, const char *sheet, size_t most_bytes,
                   Workbook *workbook, GError **error);
