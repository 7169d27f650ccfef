#include "data/cron.h"

#include "data/datetime.h"

#include <time.h>

enum { EVERY_HOUR = (1 << 24) - 1, FIELDS = 5 };

typedef struct {
    const char *name;
    uint8_t first, last;
    const char *words; /* three letters for each value */
} Field;

static const Field fields[FIELDS] = {
    { "minute", 0, 59, "" },
    { "hour", 0, 23, "" },
    { "day of the month", 1, 31, "" },
    { "month", 1, 12, "janfebmaraprmayjunjulaugsepoctnovdec" },
    { "day of the week", 0, 7, "sunmontuewedthufrisat" },
};

static bool
read_number(const char **at, int least, int most, int *number)
{
    int64_t read = g_ascii_isdigit(**at) ? g_ascii_strtoll(*at, NULL, 10) : -1;
    if (read < least || read > most)
        return false;
    *at += strspn(*at, G_CSET_DIGITS);
    *number = (int)read;
    return true;
}

static bool
read_value(const char **at, const Field *field, int *value)
{
    for (const char *word = field->words; *word; word += 3) {
        if (g_ascii_strncasecmp(*at, word, 3) == 0) {
            *at += 3;
            *value = field->first + (int)(word - field->words) / 3;
            return true;
        }
    }
    return read_number(at, field->first, field->last, value);
}

static bool
accept_sign(const char **at, char sign)
{
    return **at == sign && ++*at;
}

static bool
read_field(const char *at, const Field *field, uint64_t *bits)
{
    do {
        int from = field->first, to = field->last, step = 1;
        if (!accept_sign(&at, '*') && !accept_sign(&at, '?')) {
            if (!read_value(&at, field, &from))
                return false;
            to = *at == '/' ? field->last : from;
            if (accept_sign(&at, '-') && !read_value(&at, field, &to))
                return false;
            /* Sunday also ends a week, as in fri-sun. */
            to = field->last == 7 && to == 0 && from > 0 ? 7 : to;
        }
        if (from > to || (accept_sign(&at, '/') && !read_number(&at, 1, field->last + 1, &step)))
            return false;
        for (int value = from; value <= to; value += step)
            *bits |= UINT64_C(1) << value;
    } while (accept_sign(&at, ','));
    return !*at;
}

static const char *
expand_nickname(const char *text)
{
    static const char *const nicknames[][2] = {
        { "@hourly", "0 * * * *" },   { "@daily", "0 0 * * *" },   { "@midnight", "0 0 * * *" },
        { "@weekly", "0 0 * * 0" },   { "@monthly", "0 0 1 * *" }, { "@yearly", "0 0 1 1 *" },
        { "@annually", "0 0 1 1 *" },
    };
    for (size_t i = 0; i < G_N_ELEMENTS(nicknames); i++) {
        if (g_ascii_strcasecmp(text, nicknames[i][0]) == 0)
            return nicknames[i][1];
    }
    return text;
}

bool
cron_parse(const char *text, Cron *cron, GError **error)
{
    g_autofree char *trimmed = g_strstrip(g_strdup(text));
    g_auto(GStrv) words = g_regex_split_simple("\\s+", expand_nickname(trimmed), 0, 0);
    if (g_strv_length(words) != FIELDS) {
        error_set(error, ERROR_INVALID, "a cron schedule has five fields, but \"%s\" has %u", text,
                  g_strv_length(words));
        return error_hint(error,
                          "they are minute, hour, day, month and weekday, as in \"30 2 * * *\"");
    }
    *cron = (Cron){ .takes_either_day = !strchr("*?", words[2][0]) && !strchr("*?", words[4][0]) };
    uint64_t *bits[] = { &cron->minutes, &cron->hours, &cron->days, &cron->months,
                         &cron->weekdays };
    for (size_t i = 0; i < FIELDS; i++) {
        if (!read_field(words[i], &fields[i], bits[i])) {
            error_set(error, ERROR_INVALID, "\"%s\" is no %s in a cron schedule", words[i],
                      fields[i].name);
            return error_hint(error,
                              "write *, a value from %d to %d, a range a-b, a step */n, or a list",
                              fields[i].first, fields[i].last);
        }
    }
    cron->weekdays |= cron->weekdays >> 7;
    return cron_next(cron, 0, NULL) != NEVER
           || fail(error, ERROR_INVALID, "the schedule \"%s\" names a date that never comes", text);
}

static bool
has(uint64_t bits, int value)
{
    return bits >> value & 1;
}

/* The first reading of the clocks after `local` that matches. */
static Micros
next_reading(const Cron *cron, Micros local)
{
    /* The longest wait is for 29 February on one day of the week. */
    enum { MOST_DAYS = 41 * 366 };
    time_t at = datetime_seconds(local) / 60 * 60 + 60;
    for (time_t end = at + MOST_DAYS * (DAY / SECOND); at < end;) {
        struct tm parts;
        gmtime_r(&at, &parts);
        bool on_day = has(cron->days, parts.tm_mday),
             on_weekday = has(cron->weekdays, parts.tm_wday);
        if (!has(cron->months, parts.tm_mon + 1)
            || !(cron->takes_either_day ? on_day || on_weekday : on_day && on_weekday))
            at += ((24 - parts.tm_hour) * 60 - parts.tm_min) * 60;
        else if (!has(cron->hours, parts.tm_hour))
            at += (60 - parts.tm_min) * 60;
        else if (!has(cron->minutes, parts.tm_min))
            at += 60;
        else
            return at * SECOND;
    }
    return NEVER;
}

static Micros
reading_at(Micros time, GTimeZone *zone)
{
    return time + datetime_offset(time, zone);
}

/* When the clocks first show `local` or jump past it. */
static Micros
first_reaching(Micros local, GTimeZone *zone)
{
    Micros time = datetime_from_local(local, zone);
    while (reading_at(time - MINUTE, zone) >= local)
        time -= MINUTE;
    return time;
}

Micros
cron_next(const Cron *cron, Micros after, GTimeZone *zone)
{
    bool keeps_pace = cron->hours == EVERY_HOUR;
    /* If the clocks are about to go back, earlier readings will come again. */
    Micros local = MIN(reading_at(after, zone), reading_at(after + DAY, zone) - DAY);
    Micros best = NEVER;
    while ((local = next_reading(cron, local)) != NEVER) {
        Micros first = first_reaching(local, zone);
        if (first >= best)
            break;
        if (first > after && (!keeps_pace || reading_at(first, zone) == local))
            return first;
        Micros again = local - datetime_offset(local + DAY, zone);
        if (keeps_pace && again > after && reading_at(again, zone) == local)
            best = MIN(best, again);
    }
    return best;
}
