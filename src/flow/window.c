#include "flow/window.h"

#include "data/datetime.h"

Span
window_due(const Window *window, Micros cursor, Micros rechecked_at, Micros now, bool *rechecks)
{
    const Recheck *recheck = window->recheck;
    Micros start = cursor ? cursor - window->overlap : window->earliest;
    *rechecks = recheck && cursor && now - rechecked_at >= recheck->every;
    if (*rechecks)
        start = MIN(start, now - recheck->back);
    /* Whole seconds, since most formats carry no more. */
    return (Span){ MAX(start, window->earliest) / SECOND * SECOND,
                   (now - window->delay) / SECOND * SECOND };
}

Span
window_first(const Window *window, Span due)
{
    return (Span){ due.start, window->span ? MIN(due.start + window->span, due.end) : due.end };
}

static Value
time_value(Arena *arena, const char *format, GTimeZone *zone, Micros time)
{
    if (g_str_equal(format, "unix"))
        return value_integer(arena, datetime_seconds(time));
    if (g_str_equal(format, "unix_ms"))
        return value_integer(arena, time / MILLISECOND);
    return value_text(g_str_equal(format, "iso") ? datetime_iso(arena, time, zone)
                                                 : datetime_format(arena, time, zone, format));
}

static bool
is_zoneless(const char *format)
{
    return strchr(format, '%') && !strstr(format, "z") && !strstr(format, "%s");
}

Value
window_value(Arena *arena, const Window *window, GTimeZone *zone, Span span)
{
    /* When clocks go back, what happens in the repeated hour is stamped before the span's start. */
    Micros set_back = datetime_offset(span.start, zone) - datetime_offset(span.end, zone);
    if (set_back > 0 && is_zoneless(window->format))
        span.start -= set_back;
    return value_object_of(arena,
                           MEMBER("start", time_value(arena, window->format, zone, span.start)),
                           MEMBER("end", time_value(arena, window->format, zone, span.end)));
}
