/* A Cancel ends waits in other threads. Once fired it stays fired. */
#pragma once

#include "base/clock.h"
#include "base/error.h"

typedef struct Cancel Cancel;

Cancel *cancel_new(void);
void cancel_free(Cancel *cancel);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Cancel, cancel_free)

/* Safe in a signal handler. */
void cancel_fire(Cancel *cancel);

/* False for NULL. */
bool cancel_fired(const Cancel *cancel);

/* Readable once fired. -1, which poll() ignores, for NULL. */
int cancel_fd(const Cancel *cancel);

/* Waits until `fd` is ready for the poll() `events`, or has failed. Gives ERROR_UNAVAILABLE at the
 * deadline, and ERROR_CANCELLED when `cancel` (which may be NULL) fires. */
bool wait_for_fd(int fd, short events, Micros deadline, const Cancel *cancel, GError **error);
