#include "data/csv_rows.h"

#include <csv.h>

struct CsvRows {
    struct csv_parser parser;
    Input *input;
    size_t most_bytes;
    GArray *cells; /* of Text */
    Arena *arena;
    size_t filled;
    bool is_row_ended;
};

enum { STRICT = CSV_STRICT | CSV_STRICT_FINI | CSV_REPALL_NL, CELL_GROWTH = 64 * 1024 };

static int
is_never_space(unsigned char byte G_GNUC_UNUSED)
{
    return false;
}

CsvRows *
csv_rows_new(Input *input, char separator, bool trims, size_t most_bytes)
{
    CsvRows *rows = g_new(CsvRows, 1);
    *rows = (CsvRows){ .input = input,
                       .most_bytes = most_bytes,
                       .cells = g_array_new(false, false, sizeof(Text)) };
    csv_init(&rows->parser, STRICT);
    csv_set_delim(&rows->parser, separator);
    csv_set_blk_size(&rows->parser, CELL_GROWTH);
    if (!trims || separator == '\t')
        csv_set_space_func(&rows->parser, is_never_space);
    return rows;
}

void
csv_rows_free(CsvRows *rows)
{
    if (!rows)
        return;
    csv_free(&rows->parser);
    g_array_unref(rows->cells);
    g_free(rows);
}

static void
end_cell(void *data, size_t size, void *state)
{
    CsvRows *rows = state;
    Text cell = size > 0 ? text_copy(rows->arena, (Text){ data, size }) : TEXT("");
    rows->filled += !cell_is_blank(cell);
    g_array_append_val(rows->cells, cell);
}

static void
end_row(int terminator G_GNUC_UNUSED, void *state)
{
    ((CsvRows *)state)->is_row_ended = true;
}

/* The size of the next line with its break, or of as much of it as has been read. */
static bool
measure_line(Input *input, size_t *size, GError **error)
{
    if (!input_need(input, 1, error))
        return false;
    *size = strcspn(input->rest.data, "\r\n");
    if (input->rest.data[*size] == '\r' && !input_need(input, *size + 2, error))
        return false;
    const char *end = input->rest.data + *size;
    *size += (end[0] != '\0') + (end[0] == '\r' && end[1] == '\n');
    return true;
}

static void
pass_line(Input *input, size_t size)
{
    input->line += input->rest.data[size - 1] == '\r';
    input_pass(input, size);
}

bool
csv_pass_lines(Input *input, int64_t line, GError **error)
{
    for (size_t size = 1; input->line < line && size > 0;) {
        if (!measure_line(input, &size, error))
            return false;
        if (size > 0)
            pass_line(input, size);
    }
    return true;
}

/* Lenient parsing lets a stray quote swallow the rows after it, so it is allowed only where it is
 * harmless: inside a cell that is not quoted, as in 5" pipe. */
static bool
feed(CsvRows *rows, Text line)
{
    struct csv_parser *parser = &rows->parser;
    for (size_t done = 0;; done++) {
        done += csv_parse(parser, line.data + done, line.size - done, end_cell, end_row, rows);
        if (done == line.size)
            return true;
        if (parser->quoted || line.data[done] != '"')
            return false;
        csv_set_opts(parser, CSV_REPALL_NL);
        csv_parse(parser, line.data + done, 1, end_cell, end_row, rows);
        csv_set_opts(parser, STRICT);
    }
}

static bool
refuse_quote(int64_t line, GError **error)
{
    error_set(error, ERROR_FAILED,
              "a quoted cell is not closed, or text follows its closing quote");
    error_set_hint(error, "inside a quoted cell, a quote is written twice");
    return input_blame_line(line, error);
}

/* Reads one row, which may be empty. At the end of the input, `is_row_ended` stays false. */
static bool
read_row(CsvRows *rows, GError **error)
{
    Input *input = rows->input;
    int64_t line = input->line;
    g_array_set_size(rows->cells, 0);
    rows->filled = 0;
    rows->is_row_ended = false;
    for (size_t total = 0, size = 0; !rows->is_row_ended; pass_line(input, size)) {
        if (!measure_line(input, &size, error)
            || !input_check_size(total += size, rows->most_bytes, line, error))
            return false;
        if (size == 0)
            return csv_fini(&rows->parser, end_cell, end_row, rows) == 0
                   || refuse_quote(line, error);
        if (!feed(rows, (Text){ input->rest.data, size }))
            return refuse_quote(line, error);
    }
    return true;
}

bool
csv_rows_next(CsvRows *rows, Arena *arena, Row *row, GError **error)
{
    rows->arena = arena;
    for (bool follows_gap = false;; follows_gap = true) {
        int64_t line = rows->input->line;
        if (!read_row(rows, error))
            return false;
        *row =
            (Row){ (Text *)rows->cells->data, rows->cells->len, rows->filled, line, follows_gap };
        if (rows->filled > 0 || !rows->is_row_ended)
            return true;
    }
}
