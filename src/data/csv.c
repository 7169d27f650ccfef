#include "data/csv.h"

#include "data/csv_rows.h"
#include "data/decimal.h"

#include <csv.h>
#include <inttypes.h>

struct CsvReader {
    Arena *arena;
    CsvRows *rows;
    Value columns;
    size_t named_width; /* up to the last column that has a name */
    CsvLayout layout;
    GQueue ahead; /* of HeldRow: those that may turn out to be the footer */
};

typedef struct {
    Arena *arena;
    CsvRow row;
} HeldRow;

static void
held_row_free(void *held)
{
    arena_unref(((HeldRow *)held)->arena);
}

#define HEADER_ADVICE "if the header is on another line, give its number as \"header\""

static bool
read_header(CsvReader *reader, GError **error)
{
    CsvRow row;
    if (!csv_rows_next(reader->rows, reader->arena, &row, error))
        return false;
    g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
    Builder columns = { reader->arena };
    for (size_t i = 0; i < row.count; i++) {
        Text name = text_copy(reader->arena, text_trimmed(row.cells[i]));
        builder_add(&columns, value_text(name));
        if (name.size > 0 && !g_hash_table_add(seen, (char *)name.data)) {
            error_set(error, ERROR_FAILED, "the header names \"%s\" twice",
                      text_excerpt(reader->arena, name, 60));
            error_set_hint(error, "rename one of the columns; " HEADER_ADVICE);
            return input_blame_line(row.line, error);
        }
        reader->named_width = name.size > 0 ? i + 1 : reader->named_width;
    }
    reader->columns = builder_list(&columns);
    reader->layout.header_line = row.line;
    return true;
}

CsvReader *
csv_reader_new(Input *input, CsvLayout *layout, size_t most_bytes, GError **error)
{
    if (!csv_find_layout(input, layout, error))
        return NULL;
    g_autoptr(CsvReader) reader = g_new0(CsvReader, 1);
    reader->arena = arena_new();
    reader->layout = *layout;
    reader->rows = csv_rows_new(input, layout->separator, layout->is_spaced, most_bytes);
    return read_header(reader, error) ? g_steal_pointer(&reader) : NULL;
}

void
csv_reader_free(CsvReader *reader)
{
    if (!reader)
        return;
    g_queue_clear_full(&reader->ahead, held_row_free);
    csv_rows_free(reader->rows);
    arena_unref(reader->arena);
    g_free(reader);
}

Value
csv_reader_columns(const CsvReader *reader)
{
    return reader->columns;
}

static bool
refuse_width(const CsvReader *reader, const CsvRow *row, GError **error)
{
    error_set(error, ERROR_FAILED,
              "the row has %zu cell%s, but the header on line %" PRId64 " has %zu", row->count,
              row->count == 1 ? "" : "s", reader->layout.header_line, reader->named_width);
    error_set_hint(error, "%s; " HEADER_ADVICE,
                   row->count < reader->named_width
                       ? "complete the row, set pad_rows: true, or count it in \"footer\""
                       : "put quotes around a cell that holds the separator");
    return input_blame_line(row->line, error);
}

static bool
refuse_unnamed(const CsvReader *reader, const CsvRow *row, size_t column, GError **error)
{
    if (column >= reader->columns.size)
        return refuse_width(reader, row, error);
    error_set(error, ERROR_FAILED,
              "column %zu has a value, but no name in the header on line %" PRId64, column + 1,
              reader->layout.header_line);
    error_set_hint(error, "name the column; " HEADER_ADVICE);
    return input_blame_line(row->line, error);
}

/* As where files were joined end to end. */
static bool
repeats_header(const CsvReader *reader, const CsvRow *row)
{
    for (size_t i = 0; i < reader->named_width; i++) {
        if (!text_equal(text_without_bom(row->cells[i]), value_as_text(reader->columns.items[i])))
            return false;
    }
    return row->filled > 1;
}

static bool
is_total(const CsvRow *row)
{
    static const char *const labels[] = { "total", "totals", "subtotal", "grand total", "sum",
                                          "合计",  "总计",   "小计",     "合計",        "總計" };
    size_t first = 0;
    while (csv_cell_is_blank(row->cells[first]))
        first++;
    Text label = text_trimmed(row->cells[first]);
    label.size -= g_str_has_suffix(label.data, ":")    ? 1
                  : g_str_has_suffix(label.data, "：") ? strlen("：")
                                                       : 0;
    bool matches = false;
    for (size_t i = 0; i < G_N_ELEMENTS(labels) && !matches; i++)
        matches = label.size == strlen(labels[i])
                  && g_ascii_strncasecmp(label.data, labels[i], label.size) == 0;
    for (size_t i = first + 1; i < row->count && matches; i++)
        matches = !strpbrk(row->cells[i].data, G_CSET_A_2_Z G_CSET_a_2_z);
    return matches && row->filled > 1;
}

static bool
refuse_total(const CsvRow *row, GError **error)
{
    error_set(error, ERROR_FAILED, "the row looks like a total, and not a record");
    error_set_hint(error, "set totals: skip, or totals: keep if it is a record");
    return input_blame_line(row->line, error);
}

/* The next row above the footer. */
static bool
next_row(CsvReader *reader, Arena *arena, CsvRow *row, GError **error)
{
    if (reader->layout.footer_rows == 0)
        return csv_rows_next(reader->rows, arena, row, error);
    while (reader->ahead.length <= reader->layout.footer_rows) {
        if (!csv_rows_next(reader->rows, arena, row, error))
            return false;
        if (row->filled == 0)
            return true;
        Arena *own = arena_new();
        HeldRow *held = arena_array(own, HeldRow, 1);
        *held = (HeldRow){ own, csv_row_copy(own, *row) };
        g_queue_push_tail(&reader->ahead, held);
    }
    HeldRow *held = g_queue_pop_head(&reader->ahead);
    *row = csv_row_copy(arena, held->row);
    held_row_free(held);
    return true;
}

/* The next row that is a record, or an empty one at the end. */
static bool
next_record_row(CsvReader *reader, Arena *arena, CsvRow *row, GError **error)
{
    while (next_row(reader, arena, row, error)) {
        if (row->filled == 0)
            return true;
        if (reader->layout.totals != TOTALS_KEEP && is_total(row)) {
            if (reader->layout.totals == TOTALS_REFUSE)
                return refuse_total(row, error);
        } else if (row->count < reader->named_width) {
            return reader->layout.pads_rows || refuse_width(reader, row, error);
        } else if (!repeats_header(reader, row)) {
            return true;
        }
    }
    return false;
}

bool
csv_reader_next(CsvReader *reader, Arena *arena, Value columns, Value *record, GError **error)
{
    CsvRow row;
    *record = VALUE_NONE;
    if (!next_record_row(reader, arena, &row, error))
        return false;
    if (row.filled == 0)
        return true;
    Member *members = arena_alloc(arena, reader->named_width * sizeof(Member));
    size_t count = 0;
    for (size_t i = 0; i < MAX(row.count, reader->named_width); i++) {
        Text cell = i < row.count ? row.cells[i] : TEXT("");
        if (i < columns.size && columns.items[i].size > 0)
            members[count++] =
                (Member){ columns.items[i].text, columns.items[i].size, 0, value_text(cell) };
        else if (!csv_cell_is_blank(cell))
            return refuse_unnamed(reader, &row, i, error);
    }
    *record = value_object(members, count);
    return true;
}

bool
csv_is_formula(Value text)
{
    if (text.kind != VALUE_TEXT || text.size < 2)
        return false;
    const char *at = text.text + strspn(text.text, " \t\r\n");
    bool has_sign = *at && g_utf8_strchr("=+-@＝＋－＠", -1, g_utf8_get_char(at));
    return (has_sign || text.text[0] == '\t' || text.text[0] == '\r') && !decimal_is_numeric(text);
}

void
csv_write_cell(GString *out, Text cell, char separator)
{
    /* Any separator, since a spreadsheet may split at another than ours. */
    if (cell.size == 0
        || (strcspn(cell.data, "\",;\t|\r\n") == cell.size && !strchr(cell.data, separator)
            && cell.data[0] != ' ' && cell.data[cell.size - 1] != ' ')) {
        buffer_append(out, cell);
        return;
    }
    size_t room = 2 * cell.size + 2;
    buffer_advance(out, csv_write(buffer_reserve(out, room), room, cell.data, cell.size));
}
