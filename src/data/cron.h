/* Schedules in cron's five fields: minute, hour, day of the month, month, day of the week. */
#pragma once

#include "base/clock.h"
#include "base/error.h"

/* A bit for each value that is allowed. Sunday is 0. */
typedef struct {
    uint64_t minutes, hours, days, months, weekdays;
    bool takes_either_day; /* neither field of days starts with *, so matching one is enough */
} Cron;

/* Takes lists, ranges, steps, English names, and @hourly, @daily, @weekly, @monthly and @yearly.
 * A schedule that is wrong, or that never comes, is ERROR_INVALID. */
bool cron_parse(const char *text, Cron *cron, GError **error);

/* The first wall time later than `after`; a NULL zone is UTC.
 *
 * When the clocks change, a schedule for every hour keeps its pace in real time. Any other runs
 * once for a reading that comes twice, and as the clocks jump for one that they skip. */
Micros cron_next(const Cron *cron, Micros after, GTimeZone *zone);
