/* Finds the separator and the header, from a sample of rows. The separator is the one under which
 * most rows have one width. */
#include "data/csv.h"

#include "data/csv_rows.h"

enum { SAMPLE_BYTES = 256 * 1024 };

static void
take_sample(Arena *arena, const Input *whole, char separator, bool trims, RowSample *sample)
{
    g_autoptr(Input) input = input_of_bytes(whole->rest, NULL);
    g_autoptr(CsvRows) rows = csv_rows_new(input, separator, trims, SIZE_MAX);
    input->line = whole->line;
    *sample = (RowSample){ 0 };
    for (Row row;
         sample->count < SAMPLE_ROWS && csv_rows_next(rows, arena, &row, NULL) && row.filled;)
        sample->rows[sample->count++] = row_copy(arena, row);
    for (size_t i = 0; i < sample->count; i++) {
        size_t width = sample->rows[i].count, agreeing = 0;
        for (size_t j = 0; j < sample->count; j++)
            agreeing += sample->rows[j].count == width;
        if (agreeing > sample->agreeing
            || (agreeing == sample->agreeing && width > sample->width)) {
            sample->width = width;
            sample->agreeing = agreeing;
        }
    }
}

/* Positive when `a` reads the text better than `b`. */
static int64_t
compare_samples(const RowSample *a, const RowSample *b)
{
    if ((a->width > 1) != (b->width > 1))
        return a->width > 1 ? 1 : -1;
    return a->agreeing != b->agreeing ? (int64_t)a->agreeing - (int64_t)b->agreeing
                                      : (int64_t)a->width - (int64_t)b->width;
}

static bool
choose_separator(Arena *arena, const Input *input, TableLayout *layout, RowSample *best,
                 GError **error)
{
    const char *candidates = layout->separator ? (char[]){ layout->separator, '\0' } : ",;\t|";
    char rival = '\0';
    layout->separator = *candidates;
    take_sample(arena, input, *candidates, true, best);
    while (*++candidates) {
        RowSample sample;
        take_sample(arena, input, *candidates, true, &sample);
        int64_t order = compare_samples(&sample, best);
        if (sample.width > 1 && order >= 0)
            rival = order == 0 ? *candidates : '\0';
        if (sample.width > 1 && order > 0) {
            *best = sample;
            layout->separator = *candidates;
        }
    }
    if (!rival)
        return true;
    error_set(error, ERROR_FAILED, "the cells could be separated by \"%c\" or by \"%c\"",
              layout->separator, rival);
    return error_hint(error, "say which with \"separator\"");
}

/* Whether every name after the first has a space before it. */
static bool
is_spaced(Arena *arena, const Input *input, const TableLayout *layout)
{
    g_autoptr(Input) copy = input_of_bytes(input->rest, NULL);
    g_autoptr(CsvRows) rows = csv_rows_new(copy, layout->separator, false, SIZE_MAX);
    Row row;
    if (!csv_rows_next(rows, arena, &row, NULL))
        return true; /* a space follows a closing quote */
    for (size_t i = 1; i < row.count; i++) {
        if (row.cells[i].size > 0 && row.cells[i].data[0] != ' ')
            return false;
    }
    return row.filled > 1;
}

/* Excel's way of naming the separator, in a first line such as sep=; */
static bool
read_separator_line(Input *input, TableLayout *layout, GError **error)
{
    if (!input_need(input, sizeof "\"sep=;\"\n", error))
        return false;
    const char *line = input->rest.data + (input->rest.data[0] == '"');
    if (g_ascii_strncasecmp(line, "sep=", 4) != 0 || !line[4] || !strchr(",;\t|", line[4])
        || !strchr("\"\r\n", line[5]))
        return true;
    if (!layout->separator)
        layout->separator = line[4];
    return csv_pass_lines(input, input->line + 1, error);
}

bool
csv_find_layout(Input *input, TableLayout *layout, GError **error)
{
    g_autoptr(Arena) arena = arena_new();
    RowSample sample;
    if (!read_separator_line(input, layout, error)
        || !csv_pass_lines(input, layout->header_line, error)
        || !input_need(input, SAMPLE_BYTES, error)
        || !choose_separator(arena, input, layout, &sample, error))
        return false;
    if (!layout->header_line && sample.count > 0)
        layout->header_line = sample.rows[table_find_header(&sample)].line;
    if (!csv_pass_lines(input, layout->header_line, error))
        return false;
    layout->is_spaced = is_spaced(arena, input, layout);
    return true;
}
