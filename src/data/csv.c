#include "data/csv.h"

#include "data/csv_rows.h"
#include "data/decimal.h"

#include <csv.h>

static bool
next_row(void *rows, Arena *arena, Row *row, GError **error)
{
    return csv_rows_next(rows, arena, row, error);
}

TableReader *
csv_reader_new(Input *input, TableLayout *layout, size_t most_bytes, GError **error)
{
    if (!csv_find_layout(input, layout, error))
        return NULL;
    CsvRows *rows = csv_rows_new(input, layout->separator, layout->is_spaced, most_bytes);
    return table_reader_new((RowSource){ rows, next_row, (GDestroyNotify)csv_rows_free }, layout,
                            error);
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
