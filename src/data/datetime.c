#include "data/datetime.h"

#include <time.h>

enum { LONGEST_TIME = 96 };

/* What a clock and a calendar show. */
typedef struct {
    int year, month, day, hour, minute, second;
    Micros fraction;
    bool has_offset, is_ambiguous;
    Micros offset;
} Reading;

GTimeZone *
datetime_zone(const char *name, GError **error)
{
    /* GLib would also open any file, and read UTC+8 as POSIX does: eight hours behind. */
    bool is_name =
        g_regex_match_simple("^([A-Za-z_]+(/[A-Za-z0-9_+-]+)*|[+-][0-9:]+)$", name, 0, 0);
    GTimeZone *zone = is_name ? g_time_zone_new_identifier(name) : NULL;
    if (!zone) {
        error_set(error, ERROR_INVALID, "unknown time zone \"%s\"", name);
        error_set_hint(error, "name one such as Asia/Shanghai or UTC, or an offset such as +08:00");
    }
    return zone;
}

Micros
datetime_offset(Micros time, GTimeZone *zone)
{
    if (!zone)
        return 0;
    int interval = g_time_zone_find_interval(zone, G_TIME_TYPE_UNIVERSAL, datetime_seconds(time));
    return g_time_zone_get_offset(zone, interval) * SECOND;
}

Micros
datetime_from_local(Micros local, GTimeZone *zone)
{
    Micros before = datetime_offset(local - DAY, zone);
    Micros after = datetime_offset(local + DAY, zone);
    bool is_after = before != after && datetime_offset(local - before, zone) != before
                    && datetime_offset(local - after, zone) == after;
    return local - (is_after ? after : before);
}

static bool
accept(const char **at, const char *word)
{
    bool matches = g_ascii_strncasecmp(*at, word, strlen(word)) == 0;
    *at += matches ? strlen(word) : 0;
    return matches;
}

static bool
skip(const char **at, const char *signs)
{
    size_t count = strspn(*at, signs);
    *at += count;
    return count > 0;
}

static size_t
count_digits(const char *at)
{
    size_t count = 0;
    while (g_ascii_isdigit(at[count]))
        count++;
    return count;
}

static bool
read_digits(const char **at, size_t fewest, size_t most, int *number)
{
    size_t count = MIN(count_digits(*at), most);
    *number = 0;
    for (size_t i = 0; i < count; i++)
        *number = *number * 10 + *(*at)++ - '0';
    return count >= fewest;
}

static Micros
read_fraction(const char **at, Micros unit)
{
    Micros fraction = 0;
    if ((**at == '.' || **at == ',') && g_ascii_isdigit((*at)[1])) {
        for (++*at; g_ascii_isdigit(**at); ++*at)
            fraction += (**at - '0') * (unit /= 10);
    }
    return fraction;
}

/* Passes an English name, whole or cut to three letters or more, and gives its place from 1. */
static int
read_name(const char **at, const char *const *names)
{
    size_t size = 0;
    while (g_ascii_isalpha((*at)[size]))
        size++;
    for (int i = 0; size >= 3 && names[i]; i++) {
        if (g_ascii_strncasecmp(*at, names[i], size) == 0) {
            *at += size;
            return i + 1;
        }
    }
    return 0;
}

static bool
read_month(const char **at, int *month)
{
    static const char *const months[] = { "january",  "february", "march",  "april",     "may",
                                          "june",     "july",     "august", "september", "october",
                                          "november", "december", NULL };
    *month = read_name(at, months);
    return *month > 0;
}

static bool
skip_separator(const char **at, const char *chinese)
{
    bool skipped = skip(at, "-/., ");
    if (accept(at, chinese)) {
        skip(at, " ");
        return true;
    }
    return skipped;
}

static bool
read_year_first(const char **at, Reading *reading)
{
    if (count_digits(*at) >= 8)
        return read_digits(at, 4, 4, &reading->year) && read_digits(at, 2, 2, &reading->month)
               && read_digits(at, 2, 2, &reading->day);
    if (!(read_digits(at, 4, 4, &reading->year) && skip_separator(at, "年")
          && (read_month(at, &reading->month) || read_digits(at, 1, 2, &reading->month))
          && skip_separator(at, "月") && read_digits(at, 1, 2, &reading->day)
          && !g_ascii_isdigit(**at)))
        return false;
    skip(at, " ");
    if (!accept(at, "日"))
        accept(at, "号");
    return true;
}

static bool
read_year_last(const char **at, Reading *reading)
{
    static const char *const days[] = { "monday", "tuesday",  "wednesday", "thursday",
                                        "friday", "saturday", "sunday",    NULL };
    if (read_name(at, days))
        skip(at, ", ");
    bool is_month_first = read_month(at, &reading->month);
    skip(at, "-/. ");
    if (!read_digits(at, 1, 2, &reading->day) || !skip(at, "-/., "))
        return false;
    if (!is_month_first && !read_month(at, &reading->month)) {
        int first = reading->day, second = 0;
        if (!read_digits(at, 1, 2, &second))
            return false;
        reading->day = MAX(first, second);
        reading->month = MIN(first, second);
        reading->is_ambiguous = first != second && reading->day <= 12;
    }
    return (skip(at, "-/., ") || is_month_first) && read_digits(at, 4, 4, &reading->year)
           && !g_ascii_isdigit(**at);
}

static bool
read_hours_to_seconds(const char **at, Reading *reading)
{
    bool is_compact = count_digits(*at) >= 4;
    if (!read_digits(at, 1, 2, &reading->hour))
        return false;
    bool is_marked = accept(at, "时") || accept(at, "点");
    if (is_compact || is_marked || accept(at, ":") || accept(at, "：")) {
        if (!read_digits(at, is_marked ? 0 : is_compact ? 2 : 1, 2, &reading->minute))
            return false;
        if (is_compact || accept(at, ":") || accept(at, "：") || accept(at, "分")) {
            if (read_digits(at, 1, 2, &reading->second))
                reading->fraction = read_fraction(at, SECOND);
            accept(at, "秒");
        }
    }
    return !g_ascii_isdigit(**at);
}

static bool
read_clock(const char **at, Reading *reading)
{
    bool is_morning = accept(at, "上午"), is_afternoon = accept(at, "下午");
    skip(at, " ");
    if (!g_ascii_isdigit(**at))
        return !is_morning && !is_afternoon;
    if (!read_hours_to_seconds(at, reading))
        return false;
    skip(at, " ");
    is_morning = is_morning || accept(at, "am");
    is_afternoon = is_afternoon || accept(at, "pm");
    if (is_morning && reading->hour > 12)
        return false;
    if (is_morning || (is_afternoon && reading->hour <= 12))
        reading->hour = reading->hour % 12 + (is_morning ? 0 : 12);
    return true;
}

static bool
read_offset(const char **at, Reading *reading)
{
    skip(at, " ");
    reading->has_offset = accept(at, "z") || accept(at, "utc") || accept(at, "gmt");
    bool is_behind = accept(at, "-");
    if (!is_behind && !accept(at, "+"))
        return true;
    int hours = 0, minutes = 0;
    if (!read_digits(at, reading->has_offset ? 1 : 2, 2, &hours)
        || !read_digits(at, accept(at, ":") ? 2 : 0, 2, &minutes))
        return false;
    reading->has_offset = true;
    reading->offset = (hours * HOUR + minutes * MINUTE) * (is_behind ? -1 : 1);
    return hours < 24 && minutes < 60;
}

static bool
read_calendar(const char *at, Reading *reading)
{
    if (!(count_digits(at) >= 4 ? read_year_first : read_year_last)(&at, reading))
        return false;
    skip(&at, "Tt, ");
    /* An offset needs a time before it, or 2026-01-31-08:00 would be read as midnight. */
    return !*at || (*at != '-' && read_clock(&at, reading) && read_offset(&at, reading) && !*at);
}

static bool
reading_to_time(const Reading *reading, GTimeZone *zone, Micros *time)
{
    Micros clock = reading->hour * HOUR + reading->minute * MINUTE + reading->second * SECOND
                   + reading->fraction;
    if (reading->year < 1 || reading->year > 9999
        || !g_date_valid_dmy(reading->day, reading->month, reading->year) || clock > DAY
        || reading->minute > 59 || reading->second > 59)
        return false;
    enum { DAYS_TO_EPOCH = 719163 };
    GDate date = { 0 };
    g_date_set_dmy(&date, reading->day, reading->month, reading->year);
    Micros local = ((int64_t)g_date_get_julian(&date) - DAYS_TO_EPOCH) * DAY + clock;
    *time = reading->has_offset ? local - reading->offset : datetime_from_local(local, zone);
    return true;
}

/* The length tells the unit. Eight and fourteen digits are always a date, as 20260131. */
static bool
read_epoch(const char *at, Micros *time)
{
    bool is_dotnet = accept(&at, "/Date(");
    bool is_negative = accept(&at, "-");
    size_t count = count_digits(at);
    Micros unit = is_dotnet || count == 12 || count == 13             ? MILLISECOND
                  : count == 9 || count == 10 || g_str_equal(at, "0") ? SECOND
                  : count == 16                                       ? 1
                                                                      : 0;
    if (unit == 0 || count == 0 || (is_dotnet && count > 15))
        return false;
    *time = g_ascii_strtoll(at, NULL, 10) * unit;
    at += count;
    *time = (*time + read_fraction(&at, unit)) * (is_negative ? -1 : 1);
    if (is_dotnet && skip(&at, "+-"))
        skip(&at, G_CSET_DIGITS);
    return g_str_equal(at, is_dotnet ? ")/" : "");
}

static bool
copy_trimmed(Text text, char copy[LONGEST_TIME])
{
    if (text.size == 0 || text.size >= LONGEST_TIME || memchr(text.data, '\0', text.size))
        return false;
    *(char *)mempcpy(copy, text.data, text.size) = '\0';
    g_strstrip(copy);
    return true;
}

static bool
refuse(Text text, const char *why, GError **error)
{
    g_autoptr(Arena) arena = arena_new();
    return fail(error, ERROR_FAILED, "\"%s\" %s", text_excerpt(arena, text, 40), why);
}

bool
datetime_parse(Text text, GTimeZone *zone, Micros *time, GError **error)
{
    char copy[LONGEST_TIME];
    Reading reading = { 0 };
    if (copy_trimmed(text, copy)) {
        size_t digits = count_digits(copy);
        /* Twelve digits are a date and a time only in years that people write. */
        bool may_be_calendar =
            digits <= 8 || digits == 14
            || (digits == 12 && (g_str_has_prefix(copy, "19") || g_str_has_prefix(copy, "20")));
        bool is_read = may_be_calendar && read_calendar(copy, &reading)
                       && reading_to_time(&reading, zone, time);
        if (is_read && reading.is_ambiguous) {
            refuse(text, "is ambiguous: the day or the month could come first", error);
            return error_hint(error, "write the year first, or say which, as in "
                                     "| parse_date('%%d/%%m/%%Y')");
        }
        if (is_read || ((!may_be_calendar || digits < 2) && read_epoch(copy, time)))
            return true;
    }
    refuse(text, "is not a date or a time", error);
    if (text.size == 5 && copy_trimmed(text, copy) && count_digits(copy) == 5)
        return error_hint(error,
                          "for a spreadsheet's day number, write '1899-12-30' | date_add(NUMBER)");
    return error_hint(error, "write it as 2026-01-31 08:00:00, or give its form, as in "
                             "| parse_date('%%d.%%m.%%y')");
}

bool
datetime_parse_as(Text text, const char *format, GTimeZone *zone, Micros *time, GError **error)
{
    char copy[LONGEST_TIME];
    if (copy_trimmed(text, copy)) {
        /* strptime() would read %s in the zone of the process. */
        if (g_str_equal(format, "%s")
            && g_ascii_string_to_signed(copy, 10, -(INT64_C(1) << 40), INT64_C(1) << 40, time,
                                        NULL)) {
            *time *= SECOND;
            return true;
        }
        struct tm parts = { .tm_year = 70, .tm_mday = 1, .tm_gmtoff = LONG_MAX };
        const char *end = strstr(format, "%s") ? NULL : strptime(copy, format, &parts);
        Reading reading = { parts.tm_year + 1900, parts.tm_mon + 1, parts.tm_mday,
                            parts.tm_hour,        parts.tm_min,     parts.tm_sec };
        reading.has_offset = parts.tm_gmtoff != LONG_MAX;
        reading.offset = reading.has_offset ? parts.tm_gmtoff * SECOND : 0;
        if (end && strstr(format, "%S"))
            reading.fraction = read_fraction(&end, SECOND);
        if (end && !*end && reading_to_time(&reading, zone, time))
            return true;
    }
    g_autofree char *why = g_strdup_printf("is not a date of the form %s", format);
    return refuse(text, why, error);
}

Text
datetime_format(Arena *arena, Micros time, GTimeZone *zone, const char *format)
{
    g_autoptr(GDateTime) epoch = g_date_time_new_from_unix_utc(0);
    g_autoptr(GDateTime) utc = g_date_time_add(epoch, time);
    g_autoptr(GDateTime) local = utc && zone ? g_date_time_to_timezone(utc, zone) : NULL;
    GDateTime *shown = zone ? local : utc;
    g_autofree char *text = shown ? g_date_time_format(shown, format) : NULL;
    return text_copy(arena, text_of(text));
}

Text
datetime_iso(Arena *arena, Micros time, GTimeZone *zone)
{
    return datetime_format(arena, time, zone,
                           time % SECOND ? "%Y-%m-%dT%H:%M:%S.%f%:z" : "%Y-%m-%dT%H:%M:%S%:z");
}
