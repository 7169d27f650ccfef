/* Rows above the header are passed over only if they look like a title and the row below them
 * looks like a header. Otherwise the first row is the header, so that a wrong file gives an error
 * about its rows and loses none. */
#include "data/table.h"

#include "data/datetime.h"
#include "data/decimal.h"

static bool
is_title(const RowSample *sample, size_t index)
{
    const Row *row = &sample->rows[index];
    if (row->filled <= 1
        || (g_str_has_prefix(row->cells[0].data, "#") && row->count != sample->width))
        return true;
    if (row->filled >= sample->width)
        return false;
    if (g_str_has_suffix(row->cells[0].data, ":") || g_str_has_suffix(row->cells[0].data, "："))
        return true;
    /* Other short rows count when an empty row sets them apart from the table. */
    for (size_t i = index + 1; i < sample->count && sample->rows[i - 1].filled < sample->width;
         i++) {
        if (sample->rows[i].follows_gap && sample->rows[i].filled > row->filled)
            return true;
    }
    return false;
}

static bool
looks_like_header(const Row *row)
{
    for (size_t i = 0; i < row->count; i++) {
        Micros time = 0;
        if (decimal_is_numeric(value_text(row->cells[i]))
            || datetime_parse(row->cells[i], NULL, &time, NULL))
            return false;
    }
    return true;
}

size_t
table_find_header(const RowSample *sample)
{
    size_t index = 0;
    while (index < sample->count && is_title(sample, index))
        index++;
    if (index == 0 || index == sample->count || sample->width < 2)
        return 0;
    const Row *row = &sample->rows[index];
    return looks_like_header(row) && (sample->agreeing > 1 || row->follows_gap) ? index : 0;
}
