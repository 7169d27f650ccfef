/* The publisher moves changes from the outbox to the journal and from there to the channel. Any
 * number may run; a lock on the master lets one work, and the others stand by. */
#pragma once

#include "sync/crew.h"

typedef struct Publisher Publisher;

Publisher *publisher_new(Crew *crew);
void publisher_free(Publisher *publisher);

/* A TaskStep. */
Micros publisher_step(void *publisher);
