/* How a sync stands, as its publisher last saved it on the master. */
#pragma once

#include "sync/channel/protocol.h"
#include "sync/master/capture.h"

typedef struct {
    bool known; /* a publisher has seen it in the definition */
    bool loaded, busy;
    int64_t applied, head;
    Micros lag;     /* the age of the oldest change that it lacks */
    Micros silence; /* since its receiver was last heard; NEVER if it has not been */
    ParkedCounts parked;
    const char *error;
} InstanceStanding;

typedef struct {
    bool publishing;
    const char *error;
    int64_t outbox_rows, outbox_first, outbox_last;
    Micros outbox_age;
    int64_t journal_events;
    int64_t bytes; /* of outbox and journal */
    InstanceStanding *instances;
} Standing;

bool standing_read(Postgres *master, Arena *arena, const SyncConfig *config, Standing *standing,
                   GError **error);
