/* Cuts text into rows of cells, with libcsv. What the rows mean is for csv.c. */
#pragma once

#include "data/input.h"
#include "data/value.h"

typedef struct {
    const Text *cells; /* in the arena; the array itself lasts until the next row is read */
    size_t count;
    size_t filled; /* cells that are not blank; 0 at the end of the input */
    int64_t line;
    bool follows_gap; /* an empty row came before it */
} CsvRow;

/* A deep copy. */
CsvRow csv_row_copy(Arena *arena, CsvRow row);

typedef struct CsvRows CsvRows;

/* With `trims`, the spaces around a cell are not part of it. Borrows `input`. */
CsvRows *csv_rows_new(Input *input, char separator, bool trims, size_t most_bytes);
void csv_rows_free(CsvRows *rows);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CsvRows, csv_rows_free)

/* Reads the next row that is not empty. */
bool csv_rows_next(CsvRows *rows, Arena *arena, CsvRow *row, GError **error);

/* Passes the text up to the start of `line`, whatever it holds. */
bool csv_pass_lines(Input *input, int64_t line, GError **error);

static inline bool
csv_cell_is_blank(Text cell)
{
    return !cell.data || strspn(cell.data, " \t") == cell.size;
}
