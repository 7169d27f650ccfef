/* Where the process's messages go, other than as plain lines on stderr. */
#pragma once

#include "base/log.h"

/* Indexed by LogLevel. */
extern const char *const log_level_names[];

/* Is given redacted UTF-8 with no control characters. `hint` may be NULL. */
typedef struct LogSink LogSink;
struct LogSink {
    void (*write)(LogSink *sink, LogLevel level, const char *message, const char *hint);
};

/* For every thread; call it before there are others. */
void log_set_sink(LogSink *sink);

/* For this thread alone, ahead of the other, until it is called with NULL. */
void log_set_thread_sink(LogSink *sink);
