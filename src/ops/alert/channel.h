/* Takes a message to the connection that an alert names. */
#pragma once

#include "ops/ops.h"

typedef struct {
    Ops *ops;
    const Definition *alert;
    bool keeps_nothing; /* no quota or token goes into the store */
    Micros retry_after; /* set by a failure: how long the other side asked us to wait, or 0 */
} Dispatch;

/* One try, which gives ERROR_UNAVAILABLE if another might do better. Errors are redacted. */
bool channel_send(Dispatch *dispatch, Value message, GError **error);

/* Whether the connection is there and can take messages. Nothing is sent. */
bool channel_check(Dispatch *dispatch, GError **error);
