/* A line is the publisher's side of one channel. One that fails holds up no other. */
#pragma once

#include "sync/crew.h"

enum { FULL_BUDGET = 12 << 20 };

typedef struct {
    Crew *crew;
    Channel *channel;
    Trouble trouble;
    /* A server that may hang is tried by a task of its own until it answers or refuses at once. */
    Task *probe;
    atomic_bool may_hang;

    /* These last for one shift. */
    GPtrArray *feeds;
    size_t budget; /* bytes on their way to one instance */
    bool joined, has_failed;
} Line;

Line *line_new(Crew *crew, Channel *channel);
void line_free(Line *line);

/* For a new shift. */
void line_reset(Line *line);

void line_fail(Line *line, GError *failure);
bool line_may_join(const Line *line);

/* Once a second while it works. Returns whether that ends its trouble. */
bool line_recover(Line *line);
