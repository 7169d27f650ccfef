/* Both databases round numbers and times to fit a column without a word, however strict their
 * mode, so a value is measured against its column before it is sent. */
#include "connectors/sql/cells.h"

#include "data/datetime.h"
#include "data/decimal.h"
#include "data/json.h"
#include "net/postgres_values.h"

#include <math.h>
#include <stdio.h>
#include <time.h>

enum { MICROSECOND_PLACES = 6 };

static bool
is_not(Arena *arena, Value value, const char *wanted, GError **error)
{
    return fail(error, ERROR_FAILED, "%s is not %s",
                text_excerpt(arena, json_text(arena, value), 60), wanted);
}

static bool
would_round(Arena *arena, Value value, GError **error)
{
    return fail(error, ERROR_FAILED, "%s would be rounded",
                text_excerpt(arena, value_as_text(value), 60));
}

/* The digits after the point, without the zeros that end them. */
static int
places_of(Text text)
{
    const char *point = memchr(text.data, '.', text.size);
    size_t count = point ? strspn(point + 1, G_CSET_DIGITS) : 0;
    while (count > 0 && point[count] == '0')
        count--;
    return (int)count;
}

static bool
is_one_of(Value value, const char *const *words)
{
    for (; value.kind == VALUE_TEXT && *words; words++) {
        if (g_ascii_strcasecmp(value.text, *words) == 0)
            return true;
    }
    return false;
}

static bool
is_same_number(Value a, Value b)
{
    int order = 1;
    return decimal_compare(a, b, &order, NULL) && order == 0;
}

static bool
survives_as_float(Arena *arena, Value number, SqlKind kind)
{
    double kept = g_ascii_strtod(number.text, NULL);
    if (kind == SQL_FLOAT)
        kept = (float)kept;
    char longest[G_ASCII_DTOSTR_BUF_SIZE];
    return isfinite(kept)
           && (is_same_number(number, value_text(sql_float_text(arena, kept, kind)))
               || is_same_number(number,
                                 value_string(g_ascii_dtostr(longest, sizeof longest, kept))));
}

static bool
number_cell(const Session *session, Arena *arena, const SqlColumn *column, Value value, Text *cell,
            GError **error)
{
    if (value.kind == VALUE_BOOL && column->kind == SQL_INTEGER)
        value = value_number(value.truth ? TEXT("1") : TEXT("0"));
    *cell = value_as_text(value);
    if (session->dialect->has_infinities
        && is_one_of(value, (const char *[]){ "NaN", "Infinity", "-Infinity", NULL }))
        return true;
    Value number = value;
    bool is_plain = cell->data && number_is_valid(*cell) && !strpbrk(cell->data, "eE");
    if (!is_plain && !decimal_plain(arena, value, &number, NULL))
        return is_not(arena, value, "a number", error);

    const char *point = strchr(number.text, '.');
    if (column->places < 0 || (point && (int)strlen(point + 1) > column->places)) {
        Value exact = number;
        if (!decimal_round(arena, exact, column->places, ROUND_TOWARD_ZERO, &number, NULL)
            || !is_same_number(exact, number))
            return would_round(arena, value, error);
    }
    *cell = value_as_text(number);
    bool floats = column->kind == SQL_FLOAT || column->kind == SQL_DOUBLE;
    return !floats || survives_as_float(arena, number, column->kind)
           || would_round(arena, value, error);
}

static bool
bool_cell(Arena *arena, Value value, Text *cell, GError **error)
{
    Value word = value_text(value_as_text(value));
    bool truth = is_one_of(word, (const char *[]){ "true", "1", "t", "yes", "y", NULL });
    *cell = truth ? TEXT("1") : TEXT("0");
    return truth || is_one_of(word, (const char *[]){ "false", "0", "f", "no", "n", NULL })
           || is_not(arena, value, "true or false", error);
}

static bool
bytes_cell(Arena *arena, const SqlColumn *column, Value value, Text *cell, GError **error)
{
    if (value.kind == VALUE_TEXT) {
        *cell = cell_restore(arena, column, value);
        if (text_equal(value_as_text(cell_save(arena, column, *cell)), value_as_text(value)))
            return true;
    }
    return is_not(arena, value, "base64", error);
}

/* GLib would write the year 0001 as 1, which a database takes for 2001. */
Text
cell_from_time(const Session *session, Arena *arena, const SqlColumn *column, Micros time)
{
    bool is_instant = column->kind == SQL_INSTANT;
    time += is_instant && session->omits_offsets ? session->offset : 0;
    time_t seconds = datetime_seconds(time);
    struct tm parts;
    if (!gmtime_r(&seconds, &parts) || parts.tm_year < 1 - 1900 || parts.tm_year > 9999 - 1900)
        return (Text){ 0 };
    char text[64];
    size_t size = strftime(text, sizeof text,
                           column->kind == SQL_DATE ? "%4Y-%m-%d" : "%4Y-%m-%d %T", &parts);
    if (column->kind != SQL_DATE)
        size += snprintf(text + size, sizeof text - size, ".%06d%s", (int)(time - seconds * SECOND),
                         is_instant && !session->omits_offsets ? "+00" : "");
    return text_copy(arena, (Text){ text, size });
}

static bool
has_shape(Text text, const char *shape)
{
    size_t i = 0;
    while (i < text.size && shape[i]
           && (shape[i] == '0' ? g_ascii_isdigit(text.data[i]) : text.data[i] == shape[i]))
        i++;
    return i == text.size && !shape[i];
}

/* A time that names an offset goes into a column without one as the flow's clocks showed it. */
static bool
read_time(const Session *session, const SqlColumn *column, Text text, Micros *time, GError **error)
{
    GTimeZone *zone = session->context->host->zone;
    Micros in_utc = 0;
    if (!datetime_parse(text, zone, time, error))
        return false;
    if (column->kind != SQL_INSTANT && datetime_parse(text, NULL, &in_utc, NULL))
        *time = in_utc == *time ? in_utc + datetime_offset(in_utc, zone) : in_utc;
    return true;
}

static bool
time_cell(const Session *session, Arena *arena, const SqlColumn *column, Value value, Text *cell,
          GError **error)
{
    *cell = value_as_text(value);
    if ((column->kind == SQL_DATE && has_shape(*cell, "0000-00-00"))
        || (column->kind == SQL_LOCAL_TIME && has_shape(*cell, "0000-00-00 00:00:00"))
        || (session->dialect->has_infinities
            && is_one_of(value, (const char *[]){ "infinity", "-infinity", NULL })))
        return true;
    Micros time = 0;
    if (!cell->data)
        return is_not(arena, value, "a time", error);
    if (!read_time(session, column, *cell, &time, error))
        return false;
    Micros step = column->kind == SQL_DATE ? DAY : SECOND;
    for (int i = 0; column->kind != SQL_DATE && i < MIN(column->places, MICROSECOND_PLACES); i++)
        step /= 10;
    if (time % step != 0 || places_of(*cell) > MICROSECOND_PLACES)
        return would_round(arena, value, error);
    *cell = cell_from_time(session, arena, column, time);
    return cell->data || is_not(arena, value, "a time between the years 1 and 9999", error);
}

static bool
text_cell(Arena *arena, const SqlColumn *column, Value value, Text *cell, GError **error)
{
    *cell = value.kind == VALUE_LIST || value.kind == VALUE_OBJECT ? json_text(arena, value)
                                                                   : value_as_text(value);
    /* Spaces beyond the length would be cut off in silence. */
    if ((int64_t)cell->size > column->length && column->length != SQL_UNBOUNDED
        && g_utf8_strlen(cell->data, (gssize)cell->size) > column->length)
        return fail(error, ERROR_FAILED, "\"%s\" is longer than %" G_GINT64_FORMAT " characters",
                    text_excerpt(arena, *cell, 60), column->length);
    if (column->most_bytes && cell->size > column->most_bytes)
        return fail(error, ERROR_FAILED, "\"%s\" is longer than %zu bytes",
                    text_excerpt(arena, *cell, 60), column->most_bytes);
    if (column->drops_offset && strpbrk(cell->data, "+-Zz"))
        return is_not(arena, value, "a time of day without a date or an offset", error);
    /* A number that is not among the choices would pick one by its place. */
    if (column->kind == SQL_CHOICE && decimal_is_numeric(value_text(*cell))
        && !strstr(column->type_name, arena_printf(arena, "'%s'", cell->data)))
        return is_not(arena, value, column->type_name, error);
    return true;
}

static bool
scalar_cell(const Session *session, Arena *arena, const SqlColumn *column, Value value, Text *cell,
            GError **error)
{
    switch (column->kind) {
    case SQL_INTEGER:
    case SQL_DECIMAL:
    case SQL_MONEY:
    case SQL_FLOAT:
    case SQL_DOUBLE:
        return number_cell(session, arena, column, value, cell, error);
    case SQL_BOOL:
        return bool_cell(arena, value, cell, error);
    case SQL_BYTES:
        return bytes_cell(arena, column, value, cell, error);
    case SQL_DATE:
    case SQL_LOCAL_TIME:
    case SQL_INSTANT:
        return time_cell(session, arena, column, value, cell, error);
    case SQL_JSON:
        *cell = json_text(arena, value);
        return true;
    case SQL_TIME_OF_DAY:
        return text_cell(arena, column, value, cell, error)
               && (places_of(*cell) <= MIN(column->places, MICROSECOND_PLACES)
                   || would_round(arena, value, error));
    default:
        return text_cell(arena, column, value, cell, error);
    }
}

/* As PostgreSQL spells an array. */
static bool
append_array(const Session *session, Arena *arena, const SqlColumn *column, Value list,
             GString *out, GError **error)
{
    g_string_append_c(out, '{');
    for (size_t i = 0; i < list.size; i++) {
        Value item = list.items[i];
        Text cell;
        g_string_append(out, i ? "," : "");
        if (value_is_absent(item)) {
            g_string_append(out, "NULL");
        } else if (item.kind == VALUE_LIST && column->kind != SQL_JSON) {
            if (!append_array(session, arena, column, item, out, error))
                return false;
        } else if (scalar_cell(session, arena, column, item, &cell, error)) {
            g_string_append_c(out, '"');
            for (size_t j = 0; j < cell.size; j++) {
                if (cell.data[j] == '"' || cell.data[j] == '\\')
                    g_string_append_c(out, '\\');
                g_string_append_c(out, cell.data[j]);
            }
            g_string_append_c(out, '"');
        } else {
            return false;
        }
    }
    g_string_append_c(out, '}');
    return true;
}

bool
cell_from_value(const Session *session, Arena *arena, const SqlColumn *column, Value value,
                Text *cell, GError **error)
{
    *cell = (Text){ 0 };
    /* An empty cell of a spreadsheet is no number, truth or time. */
    bool is_blank = value.kind == VALUE_TEXT && value.size == 0 && column->kind != SQL_TEXT
                    && column->kind != SQL_CHOICE && column->kind != SQL_BYTES
                    && column->kind != SQL_JSON;
    if (value_is_absent(value) || is_blank)
        return true;
    if (!column->is_array)
        return scalar_cell(session, arena, column, value, cell, error);
    if (value.kind != VALUE_LIST)
        return is_not(arena, value, "a list", error);
    GString *array = sql_buffer(arena, "");
    bool fits = append_array(session, arena, column, value, array, error);
    *cell = text_of_buffer(array);
    return fits;
}
