#include "data/xlsx/number.h"

#include "data/datetime.h"
#include "data/decimal.h"

#include <inttypes.h>
#include <math.h>

enum { DIGIT = '\1', MOST_PLACES = 30, EXCEL_DIGITS = 15 };

/* ECMA-376 part 1, 18.8.30. Those from 27 to 36 and 50 to 58 are East Asian. */
static const char *
built_in_code(int64_t id)
{
    if (id == 2 || id == 4 || id == 7 || id == 8 || id == 39 || id == 40 || id == 43 || id == 44)
        return "0.00";
    if (id == 9 || id == 10)
        return id == 9 ? "0%" : "0.00%";
    if (id == 22 || id == 46)
        return id == 22 ? "d h" : "[h]";
    if ((id >= 18 && id <= 21) || id == 32 || id == 33 || id == 45 || id == 47)
        return "h";
    return (id >= 14 && id <= 17) || (id >= 27 && id <= 36) || (id >= 50 && id <= 58) ? "d" : "";
}

/* Splits the part of a code that is for positive numbers into its signs, in lower case, and a mask
 * of what it shows as written. [h] and its like become the sign `[`. */
static void
scan_code(const char *at, GString *signs, GString *mask)
{
    while (*at && *at != ';') {
        const char *next = g_utf8_next_char(at);
        if (*at == '"' || *at == '[') {
            const char *end = strchrnul(next, *at == '"' ? '"' : ']');
            if (*at == '"')
                g_string_append_len(mask, next, end - next);
            else if (next + strspn(next, "hHmMsS") == end)
                g_string_append_c(signs, '[');
            next = end + (*end != '\0');
        } else if (strchr("\\_*", *at) && *next) {
            const char *end = g_utf8_next_char(next);
            g_string_append_len(mask, next, *at == '\\' ? end - next : 0);
            next = end;
        } else {
            g_string_append_c(signs, g_ascii_tolower(*at));
            g_string_append_len(mask, *at == '0' ? (char[]){ DIGIT } : at, next - at);
        }
        at = next;
    }
}

NumberFormat
number_format_of(Arena *arena, int64_t id, const char *code)
{
    g_autoptr(GString) scanned = g_string_new(NULL);
    g_autoptr(GString) mask = g_string_new(NULL);
    scan_code(code ? code : built_in_code(id), scanned, mask);
    const char *signs = scanned->str;
    bool has_time = strpbrk(signs, "hs");
    /* Letters after a digit's place are a unit, as in 0.00 RMB; a time's zeros follow its s. */
    bool has_digits = strcspn(signs, "0#?") < strcspn(signs, "ymdhs");
    if (strchr(signs, '['))
        return (NumberFormat){ SHOWS_DURATION };
    if (!has_digits && (strpbrk(signs, "yd") || (!has_time && strchr(signs, 'm'))))
        return (NumberFormat){ has_time ? SHOWS_DATE_TIME : SHOWS_DATE };
    if (!has_digits && has_time)
        return (NumberFormat){ SHOWS_TIME };
    if (strchr(signs, '0') != strrchr(signs, '0') && !strpbrk(signs, ".,#?%e/"))
        return (NumberFormat){ SHOWS_CODE, .mask = arena_strdup(arena, mask->str) };
    const char *point = strchr(signs, '.');
    size_t places = (point ? strspn(point + 1, "0") : 0) + (strchr(signs, '%') ? 2 : 0);
    return (NumberFormat){ SHOWS_NUMBER, strchr(signs, 'e') ? 0 : (int)MIN(places, MOST_PLACES) };
}

/* Fills the mask from the right; digits that it has no room for go before its first. */
static Value
code_of(Arena *arena, Text digits, const char *mask)
{
    size_t size = strlen(mask);
    const char *first = strchr(mask, DIGIT);
    char *at = (char *)arena_alloc0(arena, size + digits.size + 1) + size + digits.size;
    for (const char *sign = mask + size; sign-- > mask;) {
        *--at = *sign != DIGIT ? *sign : digits.size > 0 ? digits.data[--digits.size] : '0';
        while (sign == first && digits.size > 0)
            *--at = digits.data[--digits.size];
    }
    return value_string(at);
}

static const char *
clock_text(Arena *arena, int64_t millis)
{
    int64_t seconds = millis / 1000;
    return arena_printf(arena, "%02" PRId64 ":%02d:%02d%s", seconds / 3600,
                        (int)(seconds / 60 % 60), (int)(seconds % 60),
                        millis % 1000 ? arena_printf(arena, ".%03d", (int)(millis % 1000)) : "");
}

static const char *
time_value(Arena *arena, double days, NumberContext context, Value *value)
{
    enum { DAY_MILLIS = 86400000, MOST_DAYS = 2958466, FALSE_LEAP_DAY = 60 };
    enum { UNIX_EPOCH_FROM_1900 = 25569, UNIX_EPOCH_FROM_1904 = 24107 };
    static const char *const no_date = "is formatted as a date or a time, but its number is none";
    Shows shows = context.format->shows;
    if (fabs(days) >= MOST_DAYS)
        return no_date;
    int64_t millis = llround(fabs(days) * DAY_MILLIS), day = millis / DAY_MILLIS;
    if (shows == SHOWS_DURATION
        || (day == 0 && (shows == SHOWS_TIME || !context.counts_from_1904))) {
        *value = value_string(
            arena_printf(arena, "%s%s", days < 0 ? "-" : "", clock_text(arena, millis)));
        return NULL;
    }
    /* Excel counts a 29 February 1900. */
    if (days < 0 || (!context.counts_from_1904 && day == FALSE_LEAP_DAY))
        return no_date;
    day -= context.counts_from_1904 ? UNIX_EPOCH_FROM_1904
                                    : UNIX_EPOCH_FROM_1900 - (day < FALSE_LEAP_DAY);
    Text date = datetime_format(arena, day * DAY, NULL, "%Y-%m-%d");
    if (!date.data)
        return no_date;
    millis %= DAY_MILLIS;
    *value = shows == SHOWS_DATE && millis == 0
                 ? value_text(date)
                 : value_string(arena_printf(arena, "%s %s", date.data, clock_text(arena, millis)));
    return NULL;
}

/* A difference such as 100.1 - 100 has noise within its first fifteen digits. */
static double
without_formula_noise(double number, int places)
{
    double near = round(number * 1e6) / 1e6;
    return fabs(near - number) < 1e-9 && (near != 0 || places > 0) ? near : number;
}

static Value
with_places(Arena *arena, Value number, int places)
{
    const char *point = strchr(number.text, '.');
    if (places > (point ? number.text + number.size - point - 1 : 0))
        decimal_round(arena, number, places, ROUND_HALF_AWAY, &number, NULL);
    return number;
}

const char *
number_cell_value(Arena *arena, Text stored, NumberContext context, Value *value)
{
    const NumberFormat *format = context.format;
    const char *digits = stored.data + (stored.data[0] == '-');
    bool is_whole = digits[strspn(digits, G_CSET_DIGITS)] == '\0' && number_is_valid(stored);
    /* Excel turns the digits past its own into zeros. Other programs store them all. */
    bool may_be_cut = strlen(digits) > EXCEL_DIGITS && !strpbrk(digits + EXCEL_DIGITS, "123456789");
    if (is_whole && !may_be_cut && format->shows <= SHOWS_CODE) {
        *value = value_number(text_copy(arena, stored));
    } else {
        char *end = NULL, rounded[G_ASCII_DTOSTR_BUF_SIZE];
        double number = g_ascii_strtod(stored.data, &end);
        if (*end || !isfinite(number))
            return "is not a number, though it is stored as one";
        if (format->shows > SHOWS_CODE)
            return time_value(arena, number, context, value);
        if (fabs(number) >= 1e15)
            return "is a number of more than 15 digits, of which the workbook has lost the last; a long code must be typed as text";
        if (context.is_formula)
            number = without_formula_noise(number, format->places);
        g_ascii_formatd(rounded, sizeof rounded, "%.15g", number + 0.0);
        *value = value_number(text_copy(arena, text_of(rounded)));
        if (strchr(rounded, 'e'))
            decimal_shortest(arena, *value, value, NULL);
    }
    if (format->shows == SHOWS_CODE && strspn(value->text, G_CSET_DIGITS) == value->size)
        *value = code_of(arena, value_as_text(*value), format->mask);
    else if (format->places > 0)
        *value = with_places(arena, *value, format->places);
    return NULL;
}

Value
iso_cell_value(Arena *arena, Text stored, const NumberFormat *format)
{
    char *text = arena_copy(arena, stored.data, stored.size), *time = strchr(text, 'T');
    if (time && g_ascii_isdigit(text[0]))
        *time = format->shows == SHOWS_DATE && !strpbrk(time, "123456789") ? '\0' : ' ';
    return value_string(text);
}
