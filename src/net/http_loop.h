/* A loop carries HTTP transfers side by side, and keeps connections open between them. One thread
 * at a time uses it, and it makes progress only inside http_loop_run(). */
#pragma once

#include "base/cancel.h"

typedef struct HttpLoop HttpLoop;

/* Cheap: nothing is set up before the first transfer. */
HttpLoop *http_loop_new(void);

/* Drops the transfers and timers that are under way, without calling them back. */
void http_loop_free(HttpLoop *loop);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(HttpLoop, http_loop_free)

/* Returns once a transfer or a timer has been called back, the deadline has passed or `cancel`
 * (which may be NULL) has fired. With a deadline in the past it does what needs no waiting. */
void http_loop_run(HttpLoop *loop, Micros deadline, const Cancel *cancel);

/* Whether no transfer or timer is under way. */
bool http_loop_is_idle(const HttpLoop *loop);

/* Sends what can be sent without waiting, and calls nothing back. */
void http_loop_flush(HttpLoop *loop);
