/* The publisher's record of what it has put in one tenant's stream. It removes its own entries one
 * by one, so that an instance that is away keeps its backlog while the others go on. */
#pragma once

#include "sync/channel/channel.h"

typedef struct {
    EntryId id;
    Position position;
    size_t size;
    int holders; /* instances that have yet to apply it; with none it is spent */
} Sent;

typedef struct {
    Channel *channel;
    const char *tenant;
    GQueue sent;
    size_t spent_count, spent_bytes;
    EntryId trimmed;
} Stream;

/* The entry starts with `holders`, and each lets go with stream_release(). */
Sent *stream_append(Stream *stream, Entry *entry, Position position, int holders, GError **error);
void stream_release(Stream *stream, Sent *sent);

/* Takes what earlier publishers left as spent. No entry may be held. */
bool stream_adopt(Stream *stream, GError **error);

/* Removes spent entries, except for a short tail that people can look at, unless `all`. */
bool stream_tidy(Stream *stream, bool all, GError **error);

/* Removes applications' own entries, given that every instance has dealt with all up to `done`. */
bool stream_trim(Stream *stream, EntryId done, GError **error);

void stream_clear(Stream *stream);
