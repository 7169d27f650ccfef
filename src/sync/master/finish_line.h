/* Decides, in a run that is to end, when each instance has what the master held at the start. */
#pragma once

#include "sync/master/feed.h"

typedef struct {
    Crew *crew;
    int64_t *targets; /* by instance: a number in its journal; NULL until the line is drawn */
    Micros started;
    int64_t last_logged; /* for a spare: the outbox's last row at the start, or -1 */
    bool has_asked;      /* for receipts */
} FinishLine;

FinishLine finish_line_new(Crew *crew);
void finish_line_clear(FinishLine *line);

/* After a complete window. Only the first call since finish_line_clear() counts. */
void finish_line_draw(FinishLine *line, const Feeds *feeds);

void finish_line_judge(const FinishLine *line, const Feeds *feeds);

/* Does both for a spare publisher, from what the working one saves on the master. */
bool finish_line_watch(FinishLine *line, Postgres *master, GError **error);
