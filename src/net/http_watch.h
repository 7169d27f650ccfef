/* Keeps slow and silent clients from using up a listener's connections.
 *
 * A time-out on silence is not enough, since a byte now and then defeats it. So a connection that
 * waits for its client has a deadline, and when connections run short the one that has waited for
 * longest makes room. Safe between threads. */
#pragma once

#include "base/clock.h"

typedef struct Watch Watch;
typedef struct Watched Watched;

Watch *watch_new(unsigned most_connections);

/* Every connection must have been removed. */
void watch_free(Watch *watch);

/* Remove it before the socket is closed. */
Watched *watch_add(Watch *watch, int socket, Micros deadline);
void watch_remove(Watched *connection);

/* NEVER is for a connection that is being served, which is left alone. */
void watch_expect(Watched *connection, Micros deadline);
