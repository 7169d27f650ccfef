#include "data/xlsx/sheet.h"

#include "data/xlsx/workbook.h"

#include <inttypes.h>

enum { MOST_COLUMNS = 16384, LETTERS = 26 };

typedef struct {
    Arena *arena;
    Workbook workbook;
    ErrorCells error_cells;
    size_t most_bytes;
    int64_t line, filled_line; /* of the last row, and of the last that was not empty */
    size_t row_bytes;
    GString *stored; /* the current cell's value, as it is written */
    Text cells[MOST_COLUMNS];
    uint8_t kinds[MOST_COLUMNS];
} Sheet;

typedef enum { CELL_NUMBER, CELL_SHARED, CELL_TEXT, CELL_BOOL, CELL_DATE, CELL_ERROR } CellType;

typedef struct {
    size_t column; /* from 1 */
    CellType type;
    NumberContext number;
    bool has_value;
} Cell;

static CellType
type_of(const char *name)
{
    switch (name ? name[0] : 'n') {
    case 'n':
        return CELL_NUMBER;
    case 's':
        return name[1] ? CELL_TEXT : CELL_SHARED;
    case 'b':
        return CELL_BOOL;
    case 'd':
        return CELL_DATE;
    case 'e':
        return CELL_ERROR;
    default:
        return CELL_TEXT;
    }
}

/* A cell that names no place follows the one before it. */
static Cell
begin_cell(const Sheet *sheet, const XmlEvent *event, size_t previous)
{
    static const NumberFormat general;
    const GArray *formats = sheet->workbook.formats;
    const char *place = xml_attribute(event, "r"), *style = xml_attribute(event, "s");
    size_t column = 0, index = style ? strtoul(style, NULL, 10) : 0;
    for (; place && g_ascii_isalpha(*place) && column <= MOST_COLUMNS; place++)
        column = column * LETTERS + g_ascii_toupper(*place) - 'A' + 1;
    return (Cell){ column ? column : previous + 1,
                   type_of(xml_attribute(event, "t")),
                   { index < formats->len ? &g_array_index(formats, NumberFormat, index) : &general,
                     .counts_from_1904 = sheet->workbook.counts_from_1904 } };
}

static bool
read_content(Sheet *sheet, int level, Cell *cell, GError **error)
{
    XmlParser *parser = sheet->workbook.sheet;
    g_string_truncate(sheet->stored, 0);
    const XmlEvent *event;
    while ((event = xml_next(parser, error))
           && !(event->kind == XML_CLOSE && event->level == level)) {
        cell->number.is_formula |= xml_opens(event, "f");
        if (!xml_opens(event, "v") && !xml_opens(event, "is"))
            continue;
        if (!string_read(parser, event, sheet->most_bytes, g_string_truncate(sheet->stored, 0),
                         error))
            return false;
        cell->has_value = sheet->stored->len > 0 || cell->type == CELL_TEXT;
    }
    return event != NULL;
}

/* Returns NULL, or what is wrong with the cell. */
static const char *
own_value(Arena *arena, const Cell *cell, Text stored, Value *value)
{
    if (!cell->has_value)
        return cell->number.is_formula
                   ? "is a formula whose result was never saved; opening the workbook in a spreadsheet and saving it stores one"
                   : NULL;
    if (cell->type == CELL_ERROR)
        return arena_printf(arena, "holds the error %s", text_excerpt(arena, stored, 20));
    if (cell->type == CELL_NUMBER)
        return number_cell_value(arena, stored, cell->number, value);
    *value = cell->type == CELL_BOOL   ? value_bool(strchr("1tT", stored.data[0]))
             : cell->type == CELL_DATE ? iso_cell_value(arena, stored, cell->number.format)
                                       : value_text(text_copy(arena, stored));
    return NULL;
}

static const char *
column_name(Arena *arena, size_t column)
{
    return column == 0 ? ""
                       : arena_printf(arena, "%s%c", column_name(arena, (column - 1) / LETTERS),
                                      (int)('A' + (column - 1) % LETTERS));
}

static void
put_cell(Sheet *sheet, Row *row, size_t column, Value value)
{
    Text text = value_as_text(value);
    if (text.size == 0)
        return;
    for (; row->count < column; row->count++) {
        sheet->cells[row->count] = TEXT("");
        sheet->kinds[row->count] = VALUE_TEXT;
    }
    sheet->cells[column - 1] = text;
    sheet->kinds[column - 1] = value.kind;
    sheet->row_bytes += text.size;
    row->filled += !cell_is_blank(text);
}

static bool
add_cell(Sheet *sheet, Arena *arena, const Cell *cell, Row *row, GError **error)
{
    Value value = VALUE_NONE;
    if (cell->type == CELL_SHARED && cell->has_value) {
        Text text;
        if (!shared_strings_get(sheet->workbook.strings, arena, sheet->stored->str, &text, error))
            return false;
        value = value_text(text);
    }
    const char *problem =
        value.kind ? NULL : own_value(arena, cell, text_of_buffer(sheet->stored), &value);
    if (problem && sheet->error_cells == ERROR_CELLS_REFUSE) {
        value = value_text(TEXT("#"));
        if (!row->problem)
            row->problem = arena_printf(arena, "the cell %s%" PRId64 " of \"%s\" %s",
                                        column_name(arena, cell->column), row->line,
                                        sheet->workbook.sheet_name, problem);
    }
    put_cell(sheet, row, cell->column, value);
    return sheet->row_bytes <= sheet->most_bytes
           || fail(error, ERROR_FAILED,
                   "a record is larger than the limit of %zu bytes (limits.record)",
                   sheet->most_bytes);
}

static bool
read_row(Sheet *sheet, const XmlEvent *event, Arena *arena, Row *row, GError **error)
{
    const char *number = xml_attribute(event, "r");
    int level = event->level;
    sheet->line = number ? (uint32_t)strtoul(number, NULL, 10) : sheet->line + 1;
    sheet->row_bytes = 0;
    *row = (Row){ sheet->cells, .line = sheet->line,
                  .follows_gap = sheet->line > sheet->filled_line + 1, .kinds = sheet->kinds };
    Cell cell = { 0 };
    while ((event = xml_next(sheet->workbook.sheet, error))
           && !(event->kind == XML_CLOSE && event->level == level)) {
        if (!xml_opens(event, "c"))
            continue;
        cell = begin_cell(sheet, event, cell.column);
        if (cell.column > MOST_COLUMNS)
            return fail(error, ERROR_FAILED,
                        "the workbook is damaged: a cell lies past the last column");
        if (!read_content(sheet, event->level, &cell, error)
            || !add_cell(sheet, arena, &cell, row, error))
            return false;
    }
    return event != NULL;
}

static bool
next_row(void *state, Arena *arena, Row *row, GError **error)
{
    enum { ROW_LEVEL = 3 }; /* worksheet, sheetData, row */
    Sheet *sheet = state;
    const XmlEvent *event;
    while ((event = xml_next(sheet->workbook.sheet, error)) && event->kind != XML_END) {
        if (event->level != ROW_LEVEL || !xml_opens(event, "row"))
            continue;
        if (!read_row(sheet, event, arena, row, error))
            return error_prefix(error, "row %" PRId64 ": ", sheet->line);
        if (row->filled > 0) {
            sheet->filled_line = row->line;
            return true;
        }
    }
    *row = (Row){ 0 };
    return event != NULL;
}

static void
release(void *state)
{
    Sheet *sheet = state;
    g_string_free(sheet->stored, true);
    arena_unref(sheet->arena);
    g_free(sheet);
}

TableReader *
sheet_reader_new(Input *input, const TableLayout *layout, size_t most_bytes, GError **error)
{
    Sheet *sheet = g_new0(Sheet, 1);
    sheet->arena = arena_new();
    sheet->error_cells = layout->error_cells;
    sheet->most_bytes = most_bytes;
    sheet->stored = g_string_new(NULL);
    if (workbook_open(sheet->arena, input, layout->sheet, most_bytes, &sheet->workbook, error))
        return table_reader_new((RowSource){ sheet, next_row, release, .is_sheet = true }, layout,
                                error);
    release(sheet);
    return NULL;
}
