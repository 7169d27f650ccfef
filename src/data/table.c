#include "data/table.h"

#include <inttypes.h>

struct TableReader {
    Arena *arena;
    RowSource source;
    Value columns;
    size_t named_width; /* up to the last column that has a name */
    TableLayout layout;
    GQueue ahead; /* of HeldRow: read in search of the header, or in case they are the footer */
};

typedef struct {
    Arena *arena;
    Row row;
} HeldRow;

static void
held_row_free(void *held)
{
    arena_unref(((HeldRow *)held)->arena);
}

Row
row_copy(Arena *arena, Row row)
{
    Text *cells = arena_array(arena, Text, row.count);
    for (size_t i = 0; i < row.count; i++)
        cells[i] = text_copy(arena, row.cells[i]);
    row.cells = cells;
    row.kinds = row.kinds ? (uint8_t *)arena_copy(arena, row.kinds, row.count) : NULL;
    row.problem = arena_strdup(arena, row.problem);
    return row;
}

static const char *
line_word(const TableReader *reader)
{
    return reader->source.is_sheet ? "row" : "line";
}

static bool
blame(const TableReader *reader, const Row *row, GError **error)
{
    return error_prefix(error, "%s %" PRId64 ": ", line_word(reader), row->line);
}

/* Holds `count` rows ahead, or all that are left. */
static bool
read_ahead(TableReader *reader, size_t count, GError **error)
{
    while (reader->ahead.length < count) {
        g_autoptr(Arena) scratch = arena_new();
        Row row;
        if (!reader->source.next(reader->source.state, scratch, &row, error))
            return false;
        if (row.filled == 0)
            return true;
        HeldRow *held = arena_array(scratch, HeldRow, 1);
        *held = (HeldRow){ arena_ref(scratch), row_copy(scratch, row) };
        g_queue_push_tail(&reader->ahead, held);
    }
    return true;
}

/* The next row that has at least `spared` more below it. */
static bool
next_row(TableReader *reader, Arena *arena, size_t spared, Row *row, GError **error)
{
    if (spared == 0 && reader->ahead.length == 0)
        return reader->source.next(reader->source.state, arena, row, error);
    *row = (Row){ 0 };
    if (!read_ahead(reader, spared + 1, error))
        return false;
    if (reader->ahead.length > spared) {
        HeldRow *held = g_queue_pop_head(&reader->ahead);
        *row = row_copy(arena, held->row);
        held_row_free(held);
    }
    return true;
}

static bool
find_header_of_sheet(TableReader *reader, GError **error)
{
    if (!read_ahead(reader, SAMPLE_ROWS, error))
        return false;
    RowSample sample = { .agreeing = reader->ahead.length };
    for (GList *link = reader->ahead.head; link; link = link->next) {
        const HeldRow *held = link->data;
        sample.rows[sample.count++] = held->row;
        sample.width = MAX(sample.width, held->row.count);
    }
    reader->layout.header_line = sample.rows[table_find_header(&sample)].line;
    return true;
}

#define HEADER_ADVICE "if the header is on another line, give its number as \"header\""

static bool
read_header(TableReader *reader, GError **error)
{
    Row row;
    if (reader->source.is_sheet && !reader->layout.header_line
        && !find_header_of_sheet(reader, error))
        return false;
    do {
        if (!next_row(reader, reader->arena, 0, &row, error))
            return false;
    } while (row.filled > 0 && row.line < reader->layout.header_line);
    g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
    Builder columns = { reader->arena };
    for (size_t i = 0; i < row.count; i++) {
        Text name = text_copy(reader->arena, text_trimmed(row.cells[i]));
        builder_add(&columns, value_text(name));
        if (name.size > 0 && !g_hash_table_add(seen, (char *)name.data)) {
            error_set(error, ERROR_FAILED, "the header names \"%s\" twice",
                      text_excerpt(reader->arena, name, 60));
            error_set_hint(error, "rename one of the columns; " HEADER_ADVICE);
            return blame(reader, &row, error);
        }
        reader->named_width = name.size > 0 ? i + 1 : reader->named_width;
    }
    reader->columns = builder_list(&columns);
    reader->layout.header_line = row.line;
    return true;
}

TableReader *
table_reader_new(RowSource source, const TableLayout *layout, GError **error)
{
    g_autoptr(TableReader) reader = g_new0(TableReader, 1);
    reader->arena = arena_new();
    reader->layout = *layout;
    reader->source = source;
    return read_header(reader, error) ? g_steal_pointer(&reader) : NULL;
}

void
table_reader_free(TableReader *reader)
{
    if (!reader)
        return;
    g_queue_clear_full(&reader->ahead, held_row_free);
    reader->source.release(reader->source.state);
    arena_unref(reader->arena);
    g_free(reader);
}

Value
table_reader_columns(const TableReader *reader)
{
    return reader->columns;
}

static bool
refuse_width(const TableReader *reader, const Row *row, GError **error)
{
    error_set(error, ERROR_FAILED,
              "the row has %zu cell%s, but the header on line %" PRId64 " has %zu", row->count,
              row->count == 1 ? "" : "s", reader->layout.header_line, reader->named_width);
    error_set_hint(error, "%s; " HEADER_ADVICE,
                   row->count < reader->named_width
                       ? "complete the row, set pad_rows: true, or count it in \"footer\""
                       : "put quotes around a cell that holds the separator");
    return blame(reader, row, error);
}

static bool
refuse_unnamed(const TableReader *reader, const Row *row, size_t column, GError **error)
{
    if (column >= reader->columns.size && !reader->source.is_sheet)
        return refuse_width(reader, row, error);
    error_set(error, ERROR_FAILED,
              "column %zu has a value, but no name in the header on %s %" PRId64, column + 1,
              line_word(reader), reader->layout.header_line);
    error_set_hint(error, "name the column; " HEADER_ADVICE);
    return blame(reader, row, error);
}

/* As where files were joined end to end. */
static bool
repeats_header(const TableReader *reader, const Row *row)
{
    for (size_t i = 0; i < reader->named_width; i++) {
        if (i == row->count
            || !text_equal(text_without_bom(row->cells[i]),
                           value_as_text(reader->columns.items[i])))
            return false;
    }
    return row->filled > 1;
}

static bool
is_total(const Row *row)
{
    static const char *const labels[] = { "total", "totals", "subtotal", "grand total", "sum",
                                          "合计",  "总计",   "小计",     "合計",        "總計" };
    size_t first = 0;
    while (cell_is_blank(row->cells[first]))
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
refuse_total(const TableReader *reader, const Row *row, GError **error)
{
    error_set(error, ERROR_FAILED, "the row looks like a total, and not a record");
    error_set_hint(error, "set totals: skip, or totals: keep if it is a record");
    return blame(reader, row, error);
}

/* Any row of a sheet may be short, so there only a lone cell apart from the table is doubted. */
static bool
check_width(const TableReader *reader, const Row *row, GError **error)
{
    if (reader->layout.pads_rows)
        return true;
    if (!reader->source.is_sheet)
        return row->count >= reader->named_width || refuse_width(reader, row, error);
    if (row->filled > 1 || !row->follows_gap || reader->named_width <= 2)
        return true;
    error_set(error, ERROR_FAILED, "the row looks like a note, and not a record");
    error_set_hint(error, "count it in \"footer\", or set pad_rows: true if it is a record");
    return blame(reader, row, error);
}

static bool
check_cells(const TableReader *reader, const Row *row, GError **error)
{
    if (!row->problem)
        return true;
    error_set(error, ERROR_FAILED, "%s", row->problem);
    error_set_hint(error, "correct it, or set error_cells: empty to read such cells as empty");
    return blame(reader, row, error);
}

/* The next row that is a record, or an empty one at the end. */
static bool
next_record_row(TableReader *reader, Arena *arena, Row *row, GError **error)
{
    while (next_row(reader, arena, reader->layout.footer_rows, row, error)) {
        if (row->filled == 0)
            return true;
        if (reader->layout.totals != TOTALS_KEEP && is_total(row)) {
            if (reader->layout.totals == TOTALS_REFUSE)
                return refuse_total(reader, row, error);
        } else if (!repeats_header(reader, row)) {
            return check_width(reader, row, error) && check_cells(reader, row, error);
        }
    }
    return false;
}

static Value
cell_value(const Row *row, size_t column)
{
    if (column >= row->count)
        return value_text(TEXT(""));
    Text cell = row->cells[column];
    ValueKind kind = row->kinds ? row->kinds[column] : VALUE_TEXT;
    return kind == VALUE_TEXT     ? value_text(cell)
           : kind == VALUE_NUMBER ? value_number(cell)
                                  : value_bool(cell.data[0] == 't');
}

bool
table_reader_next(TableReader *reader, Arena *arena, Value columns, Value *record, GError **error)
{
    Row row;
    *record = VALUE_NONE;
    if (!next_record_row(reader, arena, &row, error))
        return false;
    if (row.filled == 0)
        return true;
    Member *members = arena_alloc(arena, reader->named_width * sizeof(Member));
    size_t count = 0;
    for (size_t i = 0; i < MAX(row.count, reader->named_width); i++) {
        Value cell = cell_value(&row, i);
        if (i < columns.size && columns.items[i].size > 0)
            members[count++] = (Member){ columns.items[i].text, columns.items[i].size, 0, cell };
        else if (!cell_is_blank(value_as_text(cell)))
            return refuse_unnamed(reader, &row, i, error);
    }
    *record = value_object(members, count);
    return true;
}
