/* CSV as a table whose cells are all text, and the writing of its cells. */
#pragma once

#include "data/input.h"
#include "data/table.h"

/* Fills in `layout`, and passes the lines above the header. */
bool csv_find_layout(Input *input, TableLayout *layout, GError **error);

/* Reads up to the end of the header, and fills in `layout`. Borrows `input`. */
TableReader *csv_reader_new(Input *input, TableLayout *layout, size_t most_bytes, GError **error);

/* Whether a spreadsheet would run this text as a formula. A number is none. */
bool csv_is_formula(Value text);

/* Appends one cell, in quotes if it needs them. */
void csv_write_cell(GString *out, Text cell, char separator);
