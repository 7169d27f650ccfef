/* The rows of a CSV file or a worksheet as records: objects whose keys are the header's names.
 * Titles, totals, footers and repeated headers are told from records here, for both. */
#pragma once

#include "base/error.h"
#include "data/value.h"

typedef struct {
    const Text *cells; /* in the arena; the array itself lasts until the next row is read */
    size_t count;
    size_t filled; /* cells that are not blank; 0 at the end of the input */
    int64_t line;
    bool follows_gap;     /* an empty row came before it */
    const uint8_t *kinds; /* each cell's ValueKind, or NULL when all are text */
    const char *problem;  /* why a cell has no value, which matters only in a record */
} Row;

/* A deep copy. */
Row row_copy(Arena *arena, Row row);

static inline bool
cell_is_blank(Text cell)
{
    return !cell.data || strspn(cell.data, " \t") == cell.size;
}

/* For a row that is only a label such as "Total" and numbers. */
typedef enum { TOTALS_KEEP, TOTALS_SKIP, TOTALS_REFUSE } Totals;

typedef enum { ERROR_CELLS_REFUSE, ERROR_CELLS_EMPTY } ErrorCells;

/* A separator or a header's line that is zero is found from the start of the table. */
typedef struct {
    char separator;
    int64_t header_line;
    int64_t footer_rows; /* left out at the end; empty ones do not count */
    Totals totals;
    bool pads_rows;    /* a short row ends in empty cells, and is no error */
    bool is_spaced;    /* typed as `a, b`: those spaces are not part of the cells */
    const char *sheet; /* a name, or a number from 1; NULL for the one that has data */
    ErrorCells error_cells;
} TableLayout;

enum { SAMPLE_ROWS = 64 };

/* The first rows that are not empty. */
typedef struct {
    Row rows[SAMPLE_ROWS];
    size_t count;
    size_t width, agreeing; /* the table's width, and how many rows have it */
} RowSample;

/* The position of the header among the rows. */
size_t table_find_header(const RowSample *sample);

typedef struct {
    void *state;
    bool (*next)(void *state, Arena *arena, Row *row, GError **error); /* that is not empty */
    GDestroyNotify release;
    bool is_sheet; /* its rows end at their last value, and start above the header */
} RowSource;

typedef struct TableReader TableReader;

/* Takes `source`, and reads up to the end of the header. */
TableReader *table_reader_new(RowSource source, const TableLayout *layout, GError **error);
void table_reader_free(TableReader *reader);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(TableReader, table_reader_free)

/* A list of the header's names, in which a column that has none is "". Empty for an empty table. */
Value table_reader_columns(const TableReader *reader);

/* Missing at the end. The record's keys belong to `columns`, a copy of table_reader_columns(). */
bool table_reader_next(TableReader *reader, Arena *arena, Value columns, Value *record,
                       GError **error);
