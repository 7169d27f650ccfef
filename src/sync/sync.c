#include "sync/sync.h"

#include "base/lock.h"
#include "sync/master/publisher.h"
#include "sync/peers.h"
#include "sync/tenant/receiver.h"

#include <inttypes.h>

/* For a step to finish, before its waits are cancelled. Nothing is lost either way. */
#define GRACE (2 * SECOND)

struct Sync {
    Crew crew;
    Publisher *publisher;
    Receiver **receivers;
    Micros cancel_at;
};

/* Instances on one server share its limit in the pool, so a server that hangs holds few workers. */
static char *
server_of(const char *url)
{
    g_autoptr(GUri) parsed = g_uri_parse(url, G_URI_FLAGS_NONE, NULL);
    return parsed && g_uri_get_host(parsed)
               ? g_strdup_printf("%s:%d", g_uri_get_host(parsed), g_uri_get_port(parsed))
               : NULL;
}

Sync *
sync_start(const SyncSetup *setup)
{
    size_t count = setup->config->instances.count;
    Sync *sync = g_new0(Sync, 1);
    Crew *crew = &sync->crew;
    *crew = (Crew){
        .setup = *setup,
        .cancel = cancel_new(),
        .connections = lru_new(IDLE_CONNECTIONS, (GDestroyNotify)postgres_close),
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .receivers = g_new0(Task *, count),
        .outcomes = g_new0(Outcome, count),
    };
    crew->channels = channels_new(setup->config, setup->redis_urls, crew->cancel);
    sync->receivers = g_new0(Receiver *, count);

    LOCKED(&crew->lock);
    if (setup->master_url && setup->follow)
        crew->peers = peers_new(crew);
    if (setup->master_url) {
        crew->working++;
        /* With no instance to wait for, the run lasts until the publisher leaves. */
        crew->undecided += count == 0;
        sync->publisher = publisher_new(crew);
        crew->publisher = pool_add(setup->pool, publisher_step, sync->publisher, NULL, NULL);
    }
    for (size_t i = 0; i < count; i++) {
        crew->outcomes[i].decided = !setup->database_urls[i];
        if (!setup->database_urls[i])
            continue;
        crew->undecided++;
        g_autofree char *server = server_of(setup->database_urls[i]);
        crew->working++;
        sync->receivers[i] = receiver_new(crew, i);
        crew->receivers[i] = pool_add(setup->pool, receiver_step, sync->receivers[i],
                                      config_instance(setup->config, i)->tenant, server);
    }
    return sync;
}

static bool
has_ended(Crew *crew)
{
    LOCKED(&crew->lock);
    return crew->failure || (!crew->setup.follow && crew->undecided == 0) || crew->working == 0;
}

bool
sync_poll(Sync *sync, bool stop)
{
    Crew *crew = &sync->crew;
    if (!crew->stopping && (stop || has_ended(crew))) {
        sync->cancel_at = clock_monotonic() + GRACE;
        crew->stopping = true;
        crew_call_roll(crew);
        crew_wake_publisher(crew);
    }
    if (crew->stopping && clock_monotonic() >= sync->cancel_at)
        cancel_fire(crew->cancel);
    return crew->stopping && crew->working == 0;
}

void
sync_progress(Sync *sync, GString *line)
{
    Crew *crew = &sync->crew;
    size_t count = crew->setup.config->instances.count, decided = 0;
    int64_t events = 0;
    LOCKED(&crew->lock);
    for (size_t i = 0; i < count; i++) {
        events += crew->outcomes[i].events;
        decided += crew->outcomes[i].decided;
    }
    g_string_append_printf(line, "%s: %" PRId64 " events applied", crew->setup.config->name,
                           events);
    if (!crew->setup.follow)
        g_string_append_printf(line, ", %zu of %zu instances done", decided, count);
}

const Outcome *
sync_outcome(const Sync *sync, size_t instance)
{
    return &sync->crew.outcomes[instance];
}

const GError *
sync_failure(const Sync *sync)
{
    return sync->crew.failure;
}

/* Once it is out of the crew, no other task can wake it. */
static Task *
withdraw(Crew *crew, Task **task)
{
    LOCKED(&crew->lock);
    return g_steal_pointer(task);
}

void
sync_free(Sync *sync)
{
    Crew *crew = &sync->crew;
    size_t count = crew->setup.config->instances.count;
    cancel_fire(crew->cancel);
    task_remove(withdraw(crew, &crew->publisher));
    for (size_t i = 0; i < count; i++)
        task_remove(withdraw(crew, &crew->receivers[i]));
    for (size_t i = 0; i < count; i++) {
        g_clear_pointer(&sync->receivers[i], receiver_free);
        g_free(crew->outcomes[i].failure);
    }
    g_clear_pointer(&sync->publisher, publisher_free);
    lru_free(crew->connections);
    peers_free(crew->peers);
    channels_free(crew->channels);
    cancel_free(crew->cancel);
    g_clear_error(&crew->failure);
    g_free(crew->outcomes);
    g_free(crew->receivers);
    g_free(sync->receivers);
    g_free(sync);
}
