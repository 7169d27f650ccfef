/* CSV as records: objects whose keys are the header's names and whose values are text. */
#pragma once

#include "data/input.h"
#include "data/value.h"

/* For a row that is only a label such as "Total" and numbers. */
typedef enum { TOTALS_KEEP, TOTALS_SKIP, TOTALS_REFUSE } Totals;

/* A separator or a header's line that is zero is found from the start of the text. */
typedef struct {
    char separator;
    int64_t header_line;
    int64_t footer_rows; /* left out at the end; empty ones do not count */
    Totals totals;
    bool pads_rows; /* a short row ends in empty cells, and is no error */
    bool is_spaced; /* typed as `a, b`: those spaces are not part of the cells */
} CsvLayout;

/* Fills in `layout`, and passes the lines above the header. */
bool csv_find_layout(Input *input, CsvLayout *layout, GError **error);

typedef struct CsvReader CsvReader;

/* Reads up to the end of the header, and fills in `layout`. Borrows `input`. */
CsvReader *csv_reader_new(Input *input, CsvLayout *layout, size_t most_bytes, GError **error);
void csv_reader_free(CsvReader *reader);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CsvReader, csv_reader_free)

/* A list of the header's names, in which a column that has none is "". Empty for empty text. */
Value csv_reader_columns(const CsvReader *reader);

/* Missing at the end. The record's keys belong to `columns`, a copy of csv_reader_columns(). */
bool csv_reader_next(CsvReader *reader, Arena *arena, Value columns, Value *record, GError **error);

/* Whether a spreadsheet would run this text as a formula. A number is none. */
bool csv_is_formula(Value text);

/* Appends one cell, in quotes if it needs them. */
void csv_write_cell(GString *out, Text cell, char separator);
