#include "connectors/sql/cells.h"

#include "data/decimal.h"
#include "data/json.h"

Value
cell_save(Arena *arena, const SqlColumn *column, Text cell)
{
    if (column->kind != SQL_BYTES || !cell.data)
        return value_text(cell);
    return value_string(
        arena_adopt(arena, g_base64_encode((const guchar *)cell.data, cell.size), g_free));
}

Text
cell_restore(Arena *arena, const SqlColumn *column, Value saved)
{
    Text text = value_as_text(saved);
    if (column->kind != SQL_BYTES || text.size == 0)
        return text;
    gsize size = 0;
    const char *bytes = arena_adopt(arena, g_base64_decode(text.data, &size), g_free);
    return (Text){ bytes, size };
}

/* NaN and Infinity stay text. */
static Value
number_of(Arena *arena, Text cell)
{
    Value number = value_number(cell);
    return number_is_valid(cell) || decimal_plain(arena, value_text(cell), &number, NULL)
               ? number
               : value_text(cell);
}

/* From -$1,234.50. */
static Text
amount_of(Arena *arena, Text money)
{
    char *digits = arena_alloc0(arena, money.size + 1);
    size_t size = 0;
    for (size_t i = 0; i < money.size; i++) {
        if (money.data[i] != '$' && money.data[i] != ',')
            digits[size++] = money.data[i];
    }
    return (Text){ digits, size };
}

/* Every database's instants end in the same way. */
static Value
instant_of(const Session *session, Arena *arena, Text cell)
{
    if (session->omits_offsets && session->offset == 0)
        return value_string(arena_printf(arena, "%s+00:00", cell.data));
    return g_str_has_suffix(cell.data, "+00")
               ? value_string(arena_printf(arena, "%s:00", cell.data))
               : value_text(cell);
}

static bool
is_utf8(Text text)
{
    const char *end = text.data + text.size;
    for (const char *at = text.data; !g_utf8_validate_len(at, end - at, &at); at++) {
        if (*at)
            return false;
    }
    return true;
}

bool
cell_to_value(const Session *session, Arena *arena, const SqlColumn *column, Text cell,
              Value *value, GError **error)
{
    *value = value_text(cell);
    if (!cell.data)
        return true;
    switch (column->kind) {
    case SQL_INTEGER:
    case SQL_DECIMAL:
    case SQL_FLOAT:
    case SQL_DOUBLE:
        *value = number_of(arena, cell);
        return true;
    case SQL_MONEY:
        *value = number_of(arena, amount_of(arena, cell));
        return true;
    case SQL_BOOL:
        *value = value_bool(*cell.data == 't' || *cell.data == '1');
        return true;
    case SQL_BYTES:
        *value = cell_save(arena, column, cell);
        return true;
    case SQL_INSTANT:
        *value = instant_of(session, arena, cell);
        return true;
    case SQL_JSON:
        return json_read_within(arena, cell, (int)session->context->limits.depth, value, error);
    default:
        return is_utf8(cell) || fail(error, ERROR_FAILED, "its text is not UTF-8");
    }
}
