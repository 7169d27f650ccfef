#include "api/series.h"

/* What came in a step, and the greatest level in it. */
struct Point {
    uint32_t step; /* since the epoch */
    float measures[MEASURES];
};

static const struct {
    Micros step;
    int64_t points;
} spans[SPANS] = { { 10 * SECOND, 360 }, { 5 * MINUTE, 288 } };

static bool
is_total(Measure measure)
{
    return measure <= MEASURE_DELIVERED;
}

/* What came between two samples is spread evenly over the time between them. */
static void
spread(Point *ring, Span span, Micros from, const Sample *change)
{
    Micros length = spans[span].step;
    int64_t last = change->at / length;
    for (int64_t step = MAX(from / length, last - spans[span].points + 1); step <= last; step++) {
        Point *point = &ring[step % spans[span].points];
        if (point->step != step)
            *point = (Point){ (uint32_t)step };
        double share = (double)(MIN(change->at, (step + 1) * length) - MAX(from, step * length))
                       / (double)MAX(change->at - from, 1);
        for (Measure i = 0; i < MEASURES; i++) {
            if (is_total(i))
                point->measures[i] += (float)(change->measures[i] * share);
            else
                point->measures[i] = MAX(point->measures[i], (float)change->measures[i]);
        }
    }
}

void
series_add(Series *series, Sample sample)
{
    Sample last = series->last.at ? series->last : sample;
    Sample change = sample;
    bool is_zero = true;
    for (Measure i = 0; i < MEASURES; i++) {
        if (is_total(i))
            change.measures[i] = MAX(sample.measures[i] - last.measures[i], 0);
        is_zero &= change.measures[i] == 0;
    }
    series->last = sample;
    for (Span span = 0; span < SPANS && !is_zero; span++) {
        if (!series->rings[span])
            series->rings[span] = g_new0(Point, spans[span].points);
        spread(series->rings[span], span, MIN(last.at, sample.at), &change);
    }
}

void
series_clear(Series *series)
{
    for (Span span = 0; span < SPANS; span++)
        g_free(series->rings[span]);
}

static double
combined(const GPtrArray *all, Span span, int64_t step, Measure measure)
{
    double result = 0;
    for (guint i = 0; i < all->len; i++) {
        const Point *ring = ((const Series *)all->pdata[i])->rings[span];
        const Point *point = ring ? &ring[step % spans[span].points] : NULL;
        double own = point && point->step == step ? point->measures[measure] : 0;
        result = measure == MEASURE_LAG ? MAX(result, own) : result + own;
    }
    return result;
}

Value
series_view(Arena *arena, const GPtrArray *all, Span span, Micros since, Micros until)
{
    static const char *const names[MEASURES] = { "read", "delivered", "errors", "lag" };
    Micros length = spans[span].step;
    int64_t last = clock_wall() / length;
    Builder times = { arena };
    Builder lists[MEASURES] = { { arena }, { arena }, { arena }, { arena } };
    for (int64_t step = last - spans[span].points + 1; step <= last; step++) {
        Micros sampled = MIN(until, (step + 1) * length) - MAX(since, step * length);
        builder_add(&times, value_integer(arena, step * length / SECOND));
        for (Measure i = 0; i < MEASURES; i++) {
            double value = combined(all, span, step, i);
            if (is_total(i))
                value /= (double)MAX(sampled, 1) / SECOND;
            builder_add(&lists[i], since && sampled >= 0
                                       ? value_number(text_of(arena_printf(arena, "%.6g", value)))
                                       : value_null());
        }
    }
    Builder view = { arena };
    builder_put(&view, TEXT("step"), value_integer(arena, length / SECOND));
    builder_put(&view, TEXT("time"), builder_list(&times));
    for (Measure i = 0; i < MEASURES; i++)
        builder_put(&view, text_of(names[i]), builder_list(&lists[i]));
    return builder_object(&view);
}
