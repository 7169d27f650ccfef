/* A time is text or an epoch number. What yields a time gives ISO 8601 with its offset. */
#include "data/datetime.h"
#include "expr/builtin.h"

#define UNITS "seconds|minutes|hours|days|weeks|months|years"
typedef enum { SECONDS, MINUTES, HOURS, DAYS, WEEKS, MONTHS, YEARS } Unit;
static const Micros unit_lengths[] = { SECOND, MINUTE, HOUR, DAY, 7 * DAY };

/* The second argument names a zone. */
static bool
prepare_zone(Parser *parser, Node *node)
{
    if (!node->parts[2] || !node_is_text(node->parts[2]))
        return true;
    GTimeZone *zone = datetime_zone(node->parts[2]->value.text, &parser->error);
    if (zone)
        node->binding->prepared =
            arena_adopt(parser->arena, zone, (GDestroyNotify)g_time_zone_unref);
    return zone != NULL;
}

static bool
is_format(Arena *arena, const char *format)
{
    return strchr(format, '%') && datetime_format(arena, 0, NULL, format).data;
}

#define FORMAT_ADVICE "is not a format such as %%Y-%%m-%%d %%H:%%M:%%S"

static bool
prepare_format(Parser *parser, Node *node)
{
    const Node *format = node->parts[1];
    if (node_is_text(format) && !is_format(parser->arena, format->value.text))
        return parser_fail(parser, "\"%s\" " FORMAT_ADVICE, format->value.text);
    return prepare_zone(parser, node);
}

static GTimeZone *
zone_of(const Call *call)
{
    const void *named = call->node->binding->prepared;
    return named ? (GTimeZone *)named : call->eval->host->zone;
}

/* For a call whose second argument may name a zone, which need not be a constant. */
static bool
zone_given(Call *call, GTimeZone **zone)
{
    *zone = zone_of(call);
    if (!call->node->parts[2] || call->node->binding->prepared)
        return true;
    g_autoptr(GError) unknown = NULL;
    *zone = datetime_zone(call->args[1].text.data ?: "", &unknown);
    if (!*zone)
        return call_fail(call, "%s", unknown->message);
    arena_adopt(call->arena, *zone, (GDestroyNotify)g_time_zone_unref);
    return true;
}

static bool
return_written(Call *call, Text text)
{
    return text.data ? call_return(call, value_text(text))
                     : call_fail(call, "the time is outside the years 1 to 9999");
}

static bool
return_time(Call *call, Micros time)
{
    return return_written(call, datetime_iso(call->arena, time, zone_of(call)));
}

static bool
run_now(Call *call)
{
    Micros now = call->eval->host->now ? call->eval->host->now : clock_wall();
    bool is_date = call->variant;
    return is_date ? return_written(call, datetime_format(call->arena, now, zone_of(call), "%F"))
                   : return_time(call, now - now % MILLISECOND);
}

static bool
run_format(Call *call)
{
    const char *format = call->args[0].text.data;
    if (!node_is_text(call->node->parts[1]) && !is_format(call->arena, format))
        return call_fail(call, "\"%s\" " FORMAT_ADVICE, format);
    GTimeZone *zone = NULL;
    return zone_given(call, &zone)
           && return_written(call, datetime_format(call->arena, call->input.integer, zone, format));
}

static bool
run_iso(Call *call)
{
    return return_time(call, call->input.integer);
}

static bool
run_parse(Call *call)
{
    Text text = call->input.text;
    const char *format = call->args[0].text.data;
    Micros time = 0;
    if (text.size == 0)
        return true;
    GTimeZone *zone = NULL;
    return zone_given(call, &zone)
           && (format ? datetime_parse_as(text, format, zone, &time, call->error)
                      : datetime_parse(text, zone, &time, call->error))
           && return_written(call, datetime_iso(call->arena, time, zone));
}

static int64_t
floor_to(int64_t number, int64_t unit)
{
    return number - (number % unit + unit) % unit;
}

static bool
run_timestamp(Call *call)
{
    Micros unit = (Micros[]){ SECOND, MILLISECOND, 1 }[call->args[0].integer];
    return call_return(call,
                       value_integer(call->arena, floor_to(call->input.integer, unit) / unit));
}

static Micros
local_reading(const Call *call, Micros time)
{
    return time + datetime_offset(time, zone_of(call));
}

/* A reading of the clocks, on a calendar that knows no clock changes. NULL when out of range. */
static GDateTime *
calendar_at(Micros local)
{
    return g_date_time_new_from_unix_utc(datetime_seconds(local));
}

static bool
run_add(Call *call)
{
    enum { MOST_YEARS = 10000 };
    int64_t amount = call->args[0].integer;
    Unit unit = call->args[1].integer;
    int64_t most = unit >= MONTHS ? MOST_YEARS * 12 : 366 * DAY / unit_lengths[unit] * MOST_YEARS;
    if (amount < -most || amount > most)
        return return_written(call, (Text){ 0 });
    if (unit < DAYS)
        return return_time(call, call->input.integer + amount * unit_lengths[unit]);

    Micros local = local_reading(call, call->input.integer);
    if (unit < MONTHS)
        return return_time(call,
                           datetime_from_local(local + amount * unit_lengths[unit], zone_of(call)));
    g_autoptr(GDateTime) from = calendar_at(local);
    int64_t months = amount * (unit == YEARS ? 12 : 1);
    g_autoptr(GDateTime) to =
        from && ABS(months) <= most ? g_date_time_add_months(from, (int)months) : NULL;
    return to ? return_time(
               call, datetime_from_local(local + g_date_time_difference(to, from), zone_of(call)))
              : return_written(call, (Text){ 0 });
}

static bool
run_difference(Call *call)
{
    Unit unit = call->args[1].integer;
    Micros end = call->input.integer, start = call->args[0].integer;
    Micros span = unit < DAYS ? end - start : local_reading(call, end) - local_reading(call, start);
    return call_return(call, value_integer(call->arena, span / unit_lengths[unit]));
}

static bool
run_start_of(Call *call)
{
    Unit unit = call->args[0].integer;
    Micros local = local_reading(call, call->input.integer);
    Micros start = floor_to(local, unit_lengths[MIN(unit, DAYS)]);
    if (unit < DAYS)
        return return_time(call, call->input.integer - (local - start));
    g_autoptr(GDateTime) date = calendar_at(local);
    if (!date)
        return return_written(call, (Text){ 0 });
    int day = unit == WEEKS    ? g_date_time_get_day_of_week(date)
              : unit == MONTHS ? g_date_time_get_day_of_month(date)
              : unit == YEARS  ? g_date_time_get_day_of_year(date)
                               : 1;
    return return_time(call, datetime_from_local(start - (day - 1) * DAY, zone_of(call)));
}

const Builtin time_builtins[] = {
    { "now", TAKES_NOTHING, "", run_now, "The present time, to the millisecond." },
    { "today", TAKES_NOTHING, "", run_now, "The present date.", true },
    { "date", TAKES_TIME, "format:text='%Y-%m-%d', zone:text?", run_format,
      "A time's date, as text.", .prepare = prepare_format },
    { "datetime", TAKES_TIME, "format:text='%Y-%m-%d %H:%M:%S', zone:text?", run_format,
      "A time's date and clock time, as text.", .prepare = prepare_format },
    { "strftime", TAKES_TIME, "format:text, zone:text?", run_format, "A time in this format.",
      .prepare = prepare_format },
    { "isoformat", TAKES_TIME, "", run_iso, "A time in ISO 8601, with its offset." },
    { "timestamp", TAKES_TIME, "unit:s|ms|us='s'", run_timestamp,
      "A time as a whole number since 1970." },
    { "parse_date", TAKES_TEXT, "format:text?, zone:text?", run_parse,
      "The time in a text of this format, or of this zone.", .prepare = prepare_zone },
    { "date_add", TAKES_TIME, "amount:int, unit:" UNITS "='days'", run_add,
      "A later time, or an earlier one for a negative amount." },
    { "date_diff", TAKES_TIME, "since:time, unit:seconds|minutes|hours|days|weeks='days'",
      run_difference, "The whole units that have passed since another time." },
    { "start_of", TAKES_TIME, "unit:second|minute|hour|day|week|month|year", run_start_of,
      "When its day, month or other unit began. Weeks begin on Monday." },
    { 0 },
};
