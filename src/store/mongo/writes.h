/* Gathers durable writes of one kind to one collection, and sends them in few requests. */
#pragma once

#include "store/mongo/client.h"

typedef enum { INSERTS, UPDATES, ORDERED_UPDATES, DELETES } WriteKind;

/* `Writes writes = { place, kind };`, to be ended with writes_finish(). */
typedef struct {
    Place place;
    WriteKind kind;
    bson_t *waiting;
    size_t count;
    int64_t missed; /* how many met a duplicate key, or matched nothing */
    GError *failure;
} Writes;

/* A document to insert, or a statement. Does nothing after a failure. */
void writes_add(Writes *writes, const bson_t *write);
bool writes_finish(Writes *writes, GError **error);
