/* All the feeds of a publisher, and their rows on the master. */
#pragma once

#include "sync/master/feed.h"

/* The arena owns them. Each is added to the one of `lines` that has its channel. */
Feeds *feeds_open(Arena *arena, Crew *crew, Postgres *master, const Capture *capture,
                  Journal *journal, const GPtrArray *lines, GError **error);

/* Starts using a line, for the first time or after it failed. */
bool feeds_join(Feeds *feeds, const Line *line, GError **error);

/* Acts on the receipts that have come. Sets *progress if an instance has moved on. */
bool feeds_listen(Feeds *feeds, const Line *line, bool *progress, GError **error);

bool feeds_send(Feeds *feeds, const Line *line, bool *more, GError **error);

/* A feed whose load can start now, or NULL. */
Feed *feeds_next_load(const Feeds *feeds);

/* Saves what has changed, and prunes the journal. */
bool feeds_save(Feeds *feeds, GError **error);

/* Marks for a load the instances that are further behind than the retention. */
bool feeds_expire(Feeds *feeds, GError **error);

/* Trims the line's streams, and asks for the receipts that are overdue. */
bool feeds_tend(const Line *line, GError **error);
