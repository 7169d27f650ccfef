/* The process's own messages: redacted, one line each, on stderr. Safe from any thread. */
#pragma once

#include "base/error.h"

typedef enum { LEVEL_DEBUG, LEVEL_INFO, LEVEL_WARNING, LEVEL_ERROR } LogLevel;

/* Messages below the level are dropped. The default is LEVEL_INFO. */
void log_set_level(LogLevel level);
bool log_enabled(LogLevel level);

void log_write(LogLevel level, const char *format, ...) G_GNUC_PRINTF(2, 3);
#define log_debug(...) (log_enabled(LEVEL_DEBUG) ? log_write(LEVEL_DEBUG, __VA_ARGS__) : (void)0)
#define log_info(...) log_write(LEVEL_INFO, __VA_ARGS__)
#define log_warning(...) log_write(LEVEL_WARNING, __VA_ARGS__)

/* The error's message, then its hint. */
void log_failure(LogLevel level, const GError *error);

/* Takes `error`, which may be NULL: it becomes `*first`, or is logged if there is one already. */
void log_unless_first(GError **first, GError *error);

/* Shows a line that the next call replaces and that messages appear above. NULL removes it.
 * For terminals only. */
void log_progress(const char *line);
