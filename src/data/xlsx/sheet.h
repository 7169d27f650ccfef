/* A worksheet of an xlsx workbook as a table, unpacked and read a row at a time. */
#pragma once

#include "data/input.h"
#include "data/table.h"

/* Reads up to the end of the header. Borrows `input`. */
TableReader *sheet_reader_new(Input *input, const TableLayout *layout, size_t most_bytes,
                              GError **error);
