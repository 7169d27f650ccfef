/* Times and durations are microseconds. Deadlines are on the monotonic clock. */
#pragma once

#include <glib.h>
#include <stdint.h>

typedef int64_t Micros;

#define MILLISECOND ((Micros)1000)
#define SECOND (1000 * MILLISECOND)
#define MINUTE (60 * SECOND)
#define HOUR (60 * MINUTE)
#define DAY (24 * HOUR)
#define NEVER INT64_MAX

static inline Micros
clock_monotonic(void)
{
    return g_get_monotonic_time();
}

/* Since the Unix epoch. */
static inline Micros
clock_wall(void)
{
    return g_get_real_time();
}

/* Milliseconds until a deadline, rounded up, as poll() takes them. */
static inline int
clock_wait_ms(Micros deadline)
{
    Micros left = deadline - clock_monotonic();
    return (int)CLAMP(left / MILLISECOND + (left > 0), 0, INT32_MAX);
}

/* The wait after `failures` failures in a row (1 or more): `first`, doubling up to `most`, with up
 * to a tenth added so that many waiters do not return at once. */
static inline Micros
backoff_delay(int failures, Micros first, Micros most)
{
    Micros delay = first;
    for (int i = 1; i < failures && delay < most; i++)
        delay *= 2;
    delay = MIN(delay, most);
    return delay + (Micros)(g_random_double() * 0.1 * (double)delay);
}
