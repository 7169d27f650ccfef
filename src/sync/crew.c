#include "sync/crew.h"

#include "base/lock.h"
#include "base/log.h"
#include "base/redact.h"

void
crew_wake_publisher(Crew *crew)
{
    LOCKED(&crew->lock);
    if (crew->publisher)
        task_wake(crew->publisher);
}

void
crew_wake_receiver(Crew *crew, size_t instance)
{
    LOCKED(&crew->lock);
    if (crew->receivers[instance])
        task_wake(crew->receivers[instance]);
}

void
crew_call_roll(Crew *crew)
{
    crew->roll_calls++;
    for (size_t i = 0; i < crew->setup.config->instances.count; i++)
        crew_wake_receiver(crew, i);
}

void
crew_count_events(Crew *crew, size_t instance, size_t events)
{
    LOCKED(&crew->lock);
    crew->outcomes[instance].events += (int64_t)events;
}

void
crew_decide(Crew *crew, size_t instance, ParkedCounts parked, const char *failure)
{
    LOCKED(&crew->lock);
    Outcome *outcome = &crew->outcomes[instance];
    if (outcome->decided || crew->setup.follow)
        return;
    outcome->decided = true;
    outcome->parked = parked;
    outcome->failure = g_strdup(failure);
    if (--crew->undecided == 0)
        crew->setup.notify(crew->setup.user);
}

void
crew_fail(Crew *crew, const GError *failure)
{
    LOCKED(&crew->lock);
    if (!crew->failure)
        crew->failure = g_error_copy(failure);
    crew->setup.notify(crew->setup.user);
}

Micros
crew_leave(Crew *crew, bool *left)
{
    if (!*left) {
        crew->working--;
        crew_wake_publisher(crew);
        crew->setup.notify(crew->setup.user);
    }
    *left = true;
    return NEVER;
}

void
trouble_note(Trouble *trouble, const Crew *crew, const char *who, GError *error)
{
    redact_error(redactor_global(), error);
    const char *hint = error_get_hint(error);
    char *message =
        hint ? g_strdup_printf("%s. %s", error->message, hint) : g_strdup(error->message);
    bool is_news = g_strcmp0(message, trouble->message) != 0 && !error_is(error, ERROR_CANCELLED);
    if (is_news)
        log_write(crew->setup.follow ? LEVEL_WARNING : LEVEL_DEBUG, "sync \"%s\": %s: %s",
                  crew->setup.config->name, who, message);
    g_free(trouble->message);
    trouble->message = message;
    trouble->retry_at =
        clock_monotonic() + backoff_delay(++trouble->failures, 100 * MILLISECOND, 3 * SECOND);
}

void
trouble_end(Trouble *trouble, const Crew *crew, const char *who)
{
    if (trouble->message && crew->setup.follow && !crew->stopping)
        log_info("sync \"%s\": %s: working again", crew->setup.config->name, who);
    g_free(trouble->message);
    *trouble = (Trouble){ 0 };
}
