#include "sync/master/line.h"

static Micros
probe_step(void *state)
{
    Line *line = state;
    Micros start = clock_monotonic();
    if (!line->may_hang)
        return NEVER;
    line->channel->claim(line->channel, "", false, NULL);
    line->may_hang = clock_monotonic() - start > SECOND / 2;
    return line->may_hang ? clock_monotonic() + SECOND / 2 : NEVER;
}

Line *
line_new(Crew *crew, Channel *channel)
{
    Line *line = g_new0(Line, 1);
    *line = (Line){ crew, channel, .feeds = g_ptr_array_new(), .budget = FULL_BUDGET };
    line->probe = pool_add(crew->setup.pool, probe_step, line, NULL, "redis");
    return line;
}

void
line_free(Line *line)
{
    task_remove(line->probe);
    g_ptr_array_unref(line->feeds);
    g_free(line->trouble.message);
    g_free(line);
}

void
line_reset(Line *line)
{
    g_ptr_array_set_size(line->feeds, 0);
    line->budget = FULL_BUDGET;
    line->joined = line->has_failed = false;
}

void
line_fail(Line *line, GError *failure)
{
    trouble_note(&line->trouble, line->crew, "publisher", failure);
    if (strstr(failure->message, "OOM"))
        line->budget = MAX(line->budget / 2, 1);
    line->joined = false;
    line->has_failed = true;
    if (error_is(failure, ERROR_UNAVAILABLE) && line->crew->setup.follow) {
        line->may_hang = true;
        task_wake(line->probe);
    }
}

bool
line_may_join(const Line *line)
{
    return !line->may_hang && clock_monotonic() >= line->trouble.retry_at;
}

bool
line_recover(Line *line)
{
    line->budget = MIN(line->budget + FULL_BUDGET / 64, FULL_BUDGET);
    if (!line->trouble.message || clock_monotonic() < line->trouble.retry_at + SECOND)
        return false;
    trouble_end(&line->trouble, line->crew, "publisher");
    return true;
}
