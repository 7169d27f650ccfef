#include "base/log_sink.h"

#include "base/lock.h"
#include "base/redact.h"

#include <stdatomic.h>
#include <stdio.h>

#define ERASE_LINE "\r\033[K"

enum { LONGEST_MESSAGE = 4000 };

static atomic_int threshold = LEVEL_INFO;
static pthread_mutex_t output_lock = PTHREAD_MUTEX_INITIALIZER;
static char *progress;
static LogSink *process_sink;
static _Thread_local LogSink *thread_sink;

const char *const log_level_names[] = { "debug", "info", "warning", "error" };

void
log_set_sink(LogSink *sink)
{
    process_sink = sink;
}

void
log_set_thread_sink(LogSink *sink)
{
    thread_sink = sink;
}

void
log_set_level(LogLevel level)
{
    threshold = (int)level;
}

bool
log_enabled(LogLevel level)
{
    return (int)level >= threshold;
}

/* Messages quote replies and records, whose control characters must not reach a terminal. */
static const char *
printable(Arena *arena, const char *message)
{
    return text_excerpt(arena, redact(redactor_global(), arena, text_of(message)), LONGEST_MESSAGE);
}

static void
print(LogLevel level, const char *message, const char *hint)
{
    static const char *const labels[] = { "debug: ", "", "warning: ", "error: " };
    if (!log_enabled(level))
        return;
    g_autoptr(Arena) arena = arena_new();
    const char *line = printable(arena, message);
    hint = hint ? printable(arena, hint) : NULL;
    LogSink *sink = thread_sink ? thread_sink : process_sink;
    if (sink) {
        sink->write(sink, level, line, hint);
        return;
    }

    const char *advice = hint ? arena_printf(arena, "  hint: %s\n", hint) : "";
    LOCKED(&output_lock);
    (void)fprintf(stderr, "%s%s%s\n%s%s", progress ? ERASE_LINE : "", labels[level], line, advice,
                  progress ? progress : "");
}

void
log_write(LogLevel level, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *message = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    print(level, message, NULL);
}

void
log_failure(LogLevel level, const GError *error)
{
    print(level, error->message, error_get_hint(error));
}

void
log_unless_first(GError **first, GError *error)
{
    if (!*first) {
        *first = error;
        return;
    }
    if (error && !g_str_equal(error->message, (*first)->message))
        log_failure(LEVEL_ERROR, error);
    g_clear_error(&error);
}

void
log_progress(const char *line)
{
    LOCKED(&output_lock);
    if (progress || line)
        (void)fprintf(stderr, ERASE_LINE "%s", line ? line : "");
    g_free(progress);
    progress = g_strdup(line);
}
