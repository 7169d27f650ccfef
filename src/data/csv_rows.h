/* Cuts text into rows of cells, with libcsv. What the rows mean is for table.c. */
#pragma once

#include "data/input.h"
#include "data/table.h"

typedef struct CsvRows CsvRows;

/* With `trims`, the spaces around a cell are not part of it. Borrows `input`. */
CsvRows *csv_rows_new(Input *input, char separator, bool trims, size_t most_bytes);
void csv_rows_free(CsvRows *rows);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CsvRows, csv_rows_free)

/* Reads the next row that is not empty. */
bool csv_rows_next(CsvRows *rows, Arena *arena, Row *row, GError **error);

/* Passes the text up to the start of `line`, whatever it holds. */
bool csv_pass_lines(Input *input, int64_t line, GError **error);
