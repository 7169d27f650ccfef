#include "sync/master/finish_line.h"

#include "sync/master/standing.h"
#include "sync/peers.h"

/* By then the working publisher has looked at the fingerprint and each receiver at its database. */
#define SETTLING_TIME (1500 * MILLISECOND)
#define LONGEST_SILENCE MINUTE

FinishLine
finish_line_new(Crew *crew)
{
    return (FinishLine){ crew, .started = clock_monotonic(), .last_logged = -1 };
}

void
finish_line_clear(FinishLine *line)
{
    g_clear_pointer(&line->targets, g_free);
}

void
finish_line_draw(FinishLine *line, const Feeds *feeds)
{
    if (line->targets)
        return;
    line->targets = g_new(int64_t, feeds->count + 1);
    for (size_t i = 0; i < feeds->count; i++)
        line->targets[i] = feeds->items[i].ledger->head.number;
}

void
finish_line_judge(const FinishLine *line, const Feeds *feeds)
{
    for (size_t i = 0; line->targets && i < feeds->count; i++) {
        const Feed *feed = &feeds->items[i];
        const Receipt *receipt = &feed->receipt;
        if (!feed->heard || !receipt->placed)
            continue;
        bool arrived = feed->loaded && feed->applied.number >= line->targets[i];
        if (receipt->error ? arrived || feed->failed_sends >= 2
                           : arrived && receipt->drained && !receipt->busy)
            crew_decide(line->crew, i, receipt->parked, receipt->error);
    }
}

static const char *
obstacle(const Standing *standing, const InstanceStanding *instance, Micros waited)
{
    if (standing->error)
        return standing->error;
    if (!instance->known)
        return "the publisher that is running has another definition, without this instance";
    if (instance->silence > LONGEST_SILENCE && waited > LONGEST_SILENCE)
        return "the publisher that is running does not hear from this instance";
    return instance->silence < waited - SETTLING_TIME ? instance->error : NULL;
}

bool
finish_line_watch(FinishLine *line, Postgres *master, GError **error)
{
    g_autoptr(Arena) arena = arena_new();
    const SyncConfig *config = line->crew->setup.config;
    Standing standing;
    if (!standing_read(master, arena, config, &standing, error))
        return false;
    if (line->last_logged < 0)
        line->last_logged = standing.outbox_last;
    Micros waited = clock_monotonic() - line->started;
    if (waited < SETTLING_TIME)
        return true;
    if (!line->has_asked && !peers_ask_for_receipts(master, config->name, error))
        return false;
    line->has_asked = true;

    if (!line->targets
        && (standing.outbox_rows == 0 || standing.outbox_first > line->last_logged)) {
        line->targets = g_new(int64_t, config->instances.count + 1);
        for (size_t i = 0; i < config->instances.count; i++)
            line->targets[i] = standing.instances[i].head;
    }
    for (size_t i = 0; i < config->instances.count; i++) {
        const InstanceStanding *instance = &standing.instances[i];
        const char *failure = obstacle(&standing, instance, waited);
        /* The head is lower than the target when history has started afresh. */
        bool arrived = line->targets && instance->loaded && !instance->busy
                       && instance->applied >= MIN(line->targets[i], instance->head)
                       && instance->silence < waited - SETTLING_TIME;
        if (arrived || failure)
            crew_decide(line->crew, i, instance->parked, failure);
    }
    return true;
}
