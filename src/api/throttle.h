/* Slows down the guessing of passwords. Safe between threads.
 *
 * A try is counted against its address, its name, and the two together. The last is the tightest,
 * so that one who guesses does not lock the user out everywhere else. */
#pragma once

#include "base/error.h"

typedef struct Throttle Throttle;

Throttle *throttle_new(void);
void throttle_free(Throttle *throttle);

/* Counts a try before it is made, or gives CALLER_TOO_FAST. */
bool throttle_take(Throttle *throttle, const char *address, const char *name, GError **error);

/* For a try that turned out right. */
void throttle_give_back(Throttle *throttle, const char *address, const char *name);
