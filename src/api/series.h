/* The recent past of one flow or sync instance, for charts: a fine ring and a coarse one. */
#pragma once

#include "base/clock.h"
#include "data/value.h"

typedef enum { MEASURE_READ, MEASURE_DELIVERED, MEASURE_ERRORS, MEASURE_LAG, MEASURES } Measure;
typedef enum { SPAN_HOUR, SPAN_DAY, SPANS } Span;

/* The first two measures are totals, and the others levels. */
typedef struct {
    Micros at; /* on the wall clock */
    double measures[MEASURES];
} Sample;

typedef struct Point Point;

typedef struct {
    Sample last;
    Point *rings[SPANS]; /* NULL while all has been 0 */
} Series;

void series_add(Series *series, Sample sample);
void series_clear(Series *series);

/* { step, time, read, delivered, errors, lag } for several together: sums, but the greatest lag.
 * Points outside the times `since` and `until`, between which samples were taken, are null. */
Value series_view(Arena *arena, const GPtrArray *all, Span span, Micros since, Micros until);
