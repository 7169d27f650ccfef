/* Times to and from text. A NULL zone is UTC. Years run from 1 to 9999. */
#pragma once

#include "base/clock.h"
#include "base/error.h"
#include "base/text.h"

/* The zone of a name such as Asia/Shanghai, UTC or +08:00, or NULL with ERROR_INVALID. */
GTimeZone *datetime_zone(const char *name, GError **error);

/* Reads a time as people and programs write it: 2026-01-31T08:00:00+08:00, 2026/1/31 8:00,
 * 2026年1月31日, 31 Jan 2026, 20260131, or epoch seconds, milliseconds or microseconds. One that
 * names no offset is in `zone`. A day and a month that could be either way round are refused.
 * Failures are ERROR_FAILED. */
bool datetime_parse(Text text, GTimeZone *zone, Micros *time, GError **error);

/* Reads a time in exactly this strptime() format. */
bool datetime_parse_as(Text text, const char *format, GTimeZone *zone, Micros *time,
                       GError **error);

/* `format` is g_date_time_format()'s: strftime's, with %f for microseconds and %:z for +08:00.
 * Gives no text for a wrong format or a time out of range. */
Text datetime_format(Arena *arena, Micros time, GTimeZone *zone, const char *format);

/* ISO 8601 with the zone's offset, and with a fraction only if there is one. */
Text datetime_iso(Arena *arena, Micros time, GTimeZone *zone);

/* How far the zone's clocks are ahead of UTC at `time`. */
Micros datetime_offset(Micros time, GTimeZone *zone);

/* When the zone's clocks show `local`, which is counted as if it were UTC. Of a reading that they
 * show twice, the first; one that they skip moves on by the length of the gap. */
Micros datetime_from_local(Micros local, GTimeZone *zone);

/* The seconds since the epoch, rounded down. */
static inline int64_t
datetime_seconds(Micros time)
{
    return time / SECOND - (time % SECOND < 0);
}
