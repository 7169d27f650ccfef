/* The receiver reads one instance's entries and keeps the publisher told. Any number may run; a
 * lock in the tenant's database lets one work, and the others stand by. */
#pragma once

#include "net/postgres.h"
#include "sync/crew.h"

typedef struct Receiver Receiver;

Receiver *receiver_new(Crew *crew, size_t instance);
void receiver_free(Receiver *receiver);

/* A TaskStep. */
Micros receiver_step(void *receiver);

/* A connection that is set up for applying changes. */
Postgres *tenant_connect(const char *url, const Cancel *cancel, GError **error);
