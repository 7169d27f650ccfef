/* Writes events as JSON. Values keep PostgreSQL's own spelling, so nothing is converted. */
#pragma once

#include "sync/master/source.h"

typedef struct {
    const SourceTable *table;
    const char *action;
    const Text *cells;
    const Text *passing; /* an earlier image whose unique values made room for others, or NULL */
    Micros time;
    Text user;
    const Text *previous; /* an image under the key that the row had before, or NULL */
} Event;

/* Makes IDs that no other writer makes. */
typedef struct {
    char prefix[20];
    uint64_t count;
} EventIds;

EventIds event_ids_new(void);

/* Starts the next event of an entry, as far as the tenant's ID. */
void event_open(GString *events, const char *tenant);

/* Appends the rest of it. */
void event_write(GString *out, const Event *event, EventIds *ids);

/* Makes a JSON array of what event_open() started, which may be nothing. */
Text events_close(GString *events);
