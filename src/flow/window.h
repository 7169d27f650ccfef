/* Cuts the time between a flow's cursor and the present into the spans that it asks for. Pure. */
#pragma once

#include "flow/config.h"

typedef struct {
    Micros start, end;
} Span;

/* What a run has to cover. `cursor` and `rechecked_at` are 0 when there is none yet. */
Span window_due(const Window *window, Micros cursor, Micros rechecked_at, Micros now,
                bool *rechecks);

/* The first span to ask for out of `due`. */
Span window_first(const Window *window, Span due);

/* { start, end }, as the request's templates see it. */
Value window_value(Arena *arena, const Window *window, GTimeZone *zone, Span span);
