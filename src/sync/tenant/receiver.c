#include "sync/tenant/receiver.h"

#include "base/fault.h"
#include "base/log.h"
#include "sync/peers.h"
#include "sync/tenant/intake.h"
#include "sync/tenant/parked_admin.h"
#include "sync/tenant/upkeep.h"

#include <inttypes.h>

enum { BATCH_BYTES = 3 << 20, BATCH_ENTRIES = 1000 };

#define SPARE_POLL (250 * MILLISECOND)
#define LONGEST_READ (250 * MILLISECOND)
#define PRUNE_INTERVAL HOUR
#define ID_CACHE_IDLE_TIME (5 * SECOND)
/* Sooner than the server would close it. */
#define CONNECTION_IDLE_TIME (30 * SECOND)

struct Receiver {
    Crew *crew;
    size_t index;
    char *name; /* for messages */
    Channel *channel;
    Tenant tenant;
    bool active;  /* it held the lock when it last had a connection */
    bool started; /* it has been active */
    bool left;

    bool rereading; /* going through what was read and never acknowledged */
    EntryId reread_after, seen;
    bool drained;

    ParkedCounts counts;
    Upkeep upkeep;
    Trouble trouble;
    bool stuck; /* the trouble came from entries: only applying some, or a whole load, ends it */
    int roll_calls;
    Micros next_heartbeat, next_pruning, last_batch;
};

Postgres *
tenant_connect(const char *url, const Cancel *cancel, GError **error)
{
    g_autoptr(Arena) arena = arena_new();
    g_autoptr(Postgres) tenant = postgres_connect(url, cancel, error);
    /* Rows are joined by key, and a table that has just been loaded has no statistics to say so. */
    bool ready =
        tenant
        && postgres_script(tenant, arena,
                           "SET random_page_cost = 1.1; SET work_mem = '32MB';"
                           "SET tenon.receiver = on; SET max_parallel_workers_per_gather = 0",
                           error);
    return ready ? g_steal_pointer(&tenant) : NULL;
}

Receiver *
receiver_new(Crew *crew, size_t index)
{
    const InstanceConfig *instance = config_instance(crew->setup.config, index);
    Receiver *receiver = g_new0(Receiver, 1);
    *receiver = (Receiver){ crew, index, g_strdup_printf("instance \"%s\"", instance->id),
                            crew->channels->by_instance[index],
                            .tenant = { crew->setup.config, instance } };
    receiver->upkeep = upkeep_new(crew, index, receiver->name);
    return receiver;
}

void
receiver_free(Receiver *receiver)
{
    g_clear_pointer(&receiver->tenant.binding, binding_free);
    arena_unref(receiver->tenant.books_arena);
    upkeep_clear(&receiver->upkeep);
    g_free(receiver->trouble.message);
    g_free(receiver->name);
    g_free(receiver);
}

/* Intervals grow with the number of instances, so that many idle ones cost little. */
static Micros
scaled(const Receiver *receiver, Micros least, Micros each)
{
    const SyncSetup *setup = &receiver->crew->setup;
    Micros count = setup->master_url ? (Micros)setup->config->instances.count : 1;
    return CLAMP(count * each, least, 10 * SECOND);
}

/* Where a heartbeat needs a new connection, the process has under two a second, spread evenly. */
static Micros
heartbeat_interval(const Receiver *receiver, bool is_on_time)
{
    const SyncSetup *setup = &receiver->crew->setup;
    size_t count = setup->config->instances.count;
    if (!setup->master_url || count <= IDLE_CONNECTIONS)
        return scaled(receiver, SECOND, 50 * MILLISECOND);
    Micros interval = (Micros)count * 600 * MILLISECOND;
    return is_on_time ? interval : (Micros)(g_random_double() * (double)interval);
}

static void
start_rereading(Receiver *receiver)
{
    receiver->rereading = true;
    receiver->reread_after = (EntryId){ 0 };
    receiver->tenant.defers = false;
}

static bool
connect_database(Receiver *receiver, GError **error)
{
    const Crew *crew = receiver->crew;
    Postgres *database = receiver->tenant.database =
        tenant_connect(crew->setup.database_urls[receiver->index], crew->cancel, error);
    return database && peers_sign(crew->peers, database, error);
}

/* The position is read again whenever the lock may have been someone else's, and at each heartbeat
 * for the sake of a repair. */
static bool
attach(Receiver *receiver, bool heartbeat, GError **error)
{
    Crew *crew = receiver->crew;
    Tenant *tenant = &receiver->tenant;
    if (tenant->database)
        return true;
    tenant->database = lru_take(crew->connections, tenant->instance->id);
    if (tenant->database && !postgres_is_open(tenant->database))
        g_clear_pointer(&tenant->database, postgres_close);
    if (tenant->database && receiver->active)
        return !heartbeat || intake_refresh(tenant, error);

    bool was_active = receiver->active, locked = false;
    receiver->active = false;
    intake_forget_ids(tenant);
    if ((!tenant->database && !connect_database(receiver, error))
        || !peers_try_lock(crew->peers, tenant->database, "receive", tenant->config->name, &locked,
                           error))
        return false;
    /* The lock's holder may be another instance's receiver, through a wrong URL. */
    g_autoptr(Arena) arena = arena_new();
    if (!locked)
        return books_read(tenant->database, arena, tenant->config, tenant->instance, &(Books){ 0 },
                          error);
    ParkedFilter all = { tenant->config->name };
    if (!intake_refresh(tenant, error)
        || (!receiver->started && tenant->outlook.any
            && !(parked_act(tenant->database, all, PARKED_RETRY_DEAD, &(size_t){ 0 }, error)
                 && intake_refresh(tenant, error))))
        return false;
    if (!was_active)
        start_rereading(receiver);
    receiver->active = receiver->started = true;
    return true;
}

static bool
read_batch(Receiver *receiver, Arena *arena, Micros patience, Entries *batch, GError **error)
{
    Channel *channel = receiver->channel;
    *batch = (Entries){ 0 };
    receiver->drained = false;
    for (size_t bytes = 0;
         !receiver->drained && bytes < BATCH_BYTES && batch->count < BATCH_ENTRIES;) {
        Entries read;
        if (!channel->read(channel, arena, receiver->index,
                           receiver->rereading ? &receiver->reread_after : NULL,
                           batch->count || receiver->rereading ? 0 : patience, &read, error))
            return false;
        if (read.count > 0 && !batch->items)
            batch->items = arena_alloc(arena, (BATCH_ENTRIES + ENTRIES_A_READ) * sizeof(Entry));
        for (size_t i = 0; i < read.count; i++) {
            batch->items[batch->count++] = read.items[i];
            bytes += entry_size(&read.items[i]);
            receiver->reread_after = read.items[i].id;
        }
        receiver->drained = read.count < ENTRIES_A_READ && !receiver->rereading;
        receiver->rereading &= read.count == ENTRIES_A_READ;
    }
    return true;
}

/* The publisher's entries show a gap by themselves. Applications' events do not, so they are taken
 * from the list of unacknowledged entries, which also has any that another receiver has read. */
static bool
read_in_order(Receiver *receiver, Arena *arena, Micros patience, Entries *batch, GError **error)
{
    bool is_rereading = receiver->rereading, has_events = false;
    if (!read_batch(receiver, arena, patience, batch, error))
        return false;
    for (size_t i = 0; i < batch->count; i++)
        has_events |= batch->items[i].fields[FIELD_EVENT].data != NULL;
    if (!has_events || is_rereading || receiver->tenant.defers)
        return true;
    start_rereading(receiver);
    arena_reset(arena);
    return read_batch(receiver, arena, 0, batch, error);
}

static bool
take_batch(Receiver *receiver, Entries batch, GError **error)
{
    Channel *channel = receiver->channel;
    g_autoptr(GArray) done = g_array_new(false, false, sizeof(EntryId));
    FAULT_POINT("apply.after-read");
    bool taken = intake_entries(&receiver->tenant, batch, done, error);
    receiver->stuck |= !taken && !error_is(*error, ERROR_UNAVAILABLE);
    receiver->seen = batch.items[batch.count - 1].id;
    receiver->last_batch = clock_monotonic();
    bool acknowledged = !channel->acknowledge || done->len == 0
                        || channel->acknowledge(channel, receiver->index, (EntryId *)done->data,
                                                done->len, taken ? error : NULL);
    FAULT_POINT("apply.after-ack");
    return taken && acknowledged;
}

static bool
count_parked(Receiver *receiver, GError **error)
{
    g_autoptr(Arena) arena = arena_new();
    Tenant *tenant = &receiver->tenant;
    const char *sync = tenant->config->name;
    ParkedCounts before = receiver->counts;
    receiver->counts = (ParkedCounts){ 0 };
    tenant->counts_are_stale = false;
    if (tenant->outlook.any && !parked_count(tenant->database, sync, &receiver->counts, error))
        return false;
    if (receiver->counts.held > before.held)
        log_write(LEVEL_ERROR,
                  "sync \"%s\": %s: a load would delete most of a table, and %" PRId64
                  " deletes wait for `tenon sync retry --approve`",
                  sync, receiver->name, receiver->counts.held);
    if (receiver->counts.dead <= before.dead)
        return true;
    const char *reason = parked_last_reason(tenant->database, arena, sync, error);
    if (reason)
        log_write(LEVEL_ERROR, "sync \"%s\": %s: dead letter (%" PRId64 " in all): %s", sync,
                  receiver->name, receiver->counts.dead, reason);
    return reason != NULL;
}

static bool
send_receipt(Receiver *receiver, bool placed, GError **error)
{
    g_autoptr(Arena) arena = arena_new();
    Crew *crew = receiver->crew;
    const Tenant *tenant = &receiver->tenant;
    Builder floors = { arena };
    for (size_t i = 0; tenant->binding && i < tenant->binding->shape.count; i++) {
        const BoundTable *table = &tenant->binding->tables[i];
        if (table->floor > 0)
            builder_put(&floors, text_of(table->shape->name), value_integer(arena, table->floor));
    }
    /* One failure may be a deadlock or a restart, and is not worth anyone's attention. */
    const Trouble *trouble =
        receiver->trouble.failures > 0 ? &receiver->trouble : &receiver->upkeep.trouble;
    Receipt receipt = { placed,
                        tenant->books.position,
                        receiver->seen,
                        receiver->drained && !tenant->defers,
                        tenant->outlook.retrying || tenant->outlook.due <= clock_monotonic()
                            || trouble->failures > 0 || receiver->upkeep.is_behind,
                        receiver->counts,
                        builder_object(&floors),
                        trouble->failures > 1 ? trouble->message : NULL };
    if (!receiver->channel->report(receiver->channel, receiver->index,
                                   receipt_write(arena, &receipt), error))
        return false;
    crew->receipts++;
    crew_wake_publisher(crew);
    return true;
}

static bool
prune(Receiver *receiver, GError **error)
{
    Tenant *tenant = &receiver->tenant;
    Micros retention = tenant->config->retention;
    if (!tenant->binding || clock_monotonic() < receiver->next_pruning)
        return true;
    receiver->next_pruning = clock_monotonic() + MIN(PRUNE_INTERVAL, retention);
    return parked_prune(tenant->database, tenant->config->name, retention, error)
           && identities_prune(tenant->database, tenant->binding, retention, error);
}

/* When the tenant's tables do not fit the stored shape, a load with a new one may be on its way, so
 * entries are read all the same. */
static bool
apply_all(Receiver *receiver, Entries batch, bool heartbeat, GError **error)
{
    Tenant *tenant = &receiver->tenant;
    g_autoptr(GError) misfit = NULL;
    if (heartbeat && !intake_bind(tenant, &misfit))
        g_clear_pointer(&tenant->binding, binding_free);
    if (batch.count > 0 && !take_batch(receiver, batch, error))
        return false;
    if (misfit && !tenant->binding) {
        g_propagate_error(error, g_steal_pointer(&misfit));
        return false;
    }
    if (tenant->defers && intake_takes_events(tenant)) {
        start_rereading(receiver);
        receiver->drained = false;
    }
    if (tenant->binding && tenant->outlook.due <= clock_monotonic() && !intake_due(tenant, error))
        return false;
    bool rests = receiver->drained && tenant->outlook.due > clock_monotonic();
    return (!heartbeat || prune(receiver, error))
           && (!tenant->counts_are_stale || !(rests || heartbeat) || count_parked(receiver, error));
}

static Micros
next_wake(const Receiver *receiver, Micros patience)
{
    Micros now = clock_monotonic();
    if (!receiver->drained || patience > 0)
        return now;
    /* A publisher in this process wakes it, and only applications' own events need polling for. */
    Micros poll = receiver->crew->publishing ? scaled(receiver, 200 * MILLISECOND, 10 * MILLISECOND)
                                             : scaled(receiver, 20 * MILLISECOND, MILLISECOND);
    Micros due = receiver->tenant.binding ? receiver->tenant.outlook.due : NEVER;
    return MIN(MIN(now + poll, receiver->next_heartbeat), MIN(due, receiver->upkeep.due));
}

/* A tree that is half loaded is not worth working out. */
static void
tend_upkeep(Receiver *receiver, bool has_news)
{
    const Tenant *tenant = &receiver->tenant;
    if (has_news)
        upkeep_alert(&receiver->upkeep);
    upkeep_tend(&receiver->upkeep, tenant->database,
                books_loading(&tenant->books) ? NULL : tenant->binding);
}

static bool
work(Receiver *receiver, Micros *wake, GError **error)
{
    g_autoptr(Arena) arena = arena_new();
    Crew *crew = receiver->crew;
    Tenant *tenant = &receiver->tenant;
    Micros now = clock_monotonic();
    int roll_calls = crew->roll_calls;
    bool heartbeat = !receiver->active || now >= receiver->next_heartbeat
                     || roll_calls != receiver->roll_calls || receiver->trouble.failures > 0;
    *wake = now + scaled(receiver, SPARE_POLL, 5 * MILLISECOND);
    if (heartbeat && !(attach(receiver, true, error) && receiver->active))
        return !*error;
    if (heartbeat) {
        bool is_on_time = receiver->next_heartbeat && now >= receiver->next_heartbeat;
        receiver->roll_calls = roll_calls;
        receiver->next_heartbeat = now + heartbeat_interval(receiver, is_on_time);
        /* A receiver that has lost its lock may have read entries before it noticed. */
        if (!tenant->defers && !receiver->rereading)
            start_rereading(receiver);
    }

    /* With no publisher here, this task has the process to itself and may wait in the channel. */
    bool is_due = tenant->binding && tenant->outlook.due <= now;
    Micros patience = crew->setup.master_url ? 0 : LONGEST_READ;
    Entries batch;
    if (!read_in_order(receiver, arena, heartbeat || is_due || !receiver->drained ? 0 : patience,
                       &batch, error)) {
        receiver->seen = (EntryId){ 0 };
        return false;
    }
    if (batch.count > 0 || heartbeat || is_due || tenant->counts_are_stale
        || receiver->upkeep.due <= now) {
        if (!(attach(receiver, false, error) && receiver->active))
            return !*error;
        tenant->commits = 0;
        /* While entries keep failing, the end of this block is not reached. */
        tend_upkeep(receiver, receiver->trouble.failures > 0);
        if (!apply_all(receiver, batch, heartbeat, error))
            return false;
        tend_upkeep(receiver, heartbeat || tenant->commits > 0);
        receiver->stuck &= tenant->commits == 0 || books_loading(&tenant->books);
        if (!receiver->stuck)
            trouble_end(&receiver->trouble, crew, receiver->name);
        if (!send_receipt(receiver, true, error))
            return false;
    }
    *wake = receiver->stuck && receiver->drained ? now + SPARE_POLL : next_wake(receiver, patience);
    return true;
}

static Micros
recover(Receiver *receiver, GError *error)
{
    g_autoptr(Arena) arena = arena_new();
    Crew *crew = receiver->crew;
    Tenant *tenant = &receiver->tenant;
    trouble_note(&receiver->trouble, crew, receiver->name, error);
    g_clear_pointer(&tenant->binding, binding_free);
    start_rereading(receiver);
    /* A commit whose reply was lost may have moved the position, so it is read again. */
    bool placed = receiver->active && tenant->database && postgres_is_open(tenant->database)
                  && (*postgres_state(tenant->database) || !error_is(error, ERROR_UNAVAILABLE))
                  && !error_is(error, ERROR_CANCELLED)
                  && postgres_script(tenant->database, arena, "ROLLBACK", NULL)
                  && intake_refresh(tenant, NULL);
    if (!placed) {
        g_clear_pointer(&tenant->database, postgres_close);
        receiver->active = false;
    }
    bool reported = send_receipt(receiver, placed, NULL);
    if (!(placed && reported) && receiver->trouble.failures >= MOST_FAILURES)
        crew_decide(crew, receiver->index, receiver->counts, receiver->trouble.message);
    /* On its own, a receiver that was given the wrong database has nothing to wait for. */
    if (!crew->setup.master_url && !receiver->started
        && (error_is(error, ERROR_CONFLICT) || error_is(error, ERROR_INVALID))) {
        g_prefix_error(&error, "%s: ", receiver->name);
        crew_fail(crew, error);
    }
    return receiver->trouble.retry_at;
}

Micros
receiver_step(void *state)
{
    Receiver *receiver = state;
    Crew *crew = receiver->crew;
    Tenant *tenant = &receiver->tenant;
    if (crew->stopping)
        return crew_leave(crew, &receiver->left);
    lru_expire(crew->connections, CONNECTION_IDLE_TIME);
    if (clock_monotonic() - receiver->last_batch > ID_CACHE_IDLE_TIME)
        intake_forget_ids(tenant);
    /* Entries in memory reach only the process that publishes. */
    if (!(tenant->config->redis ? peers_assign(crew->peers, receiver->index) : crew->publishing)) {
        receiver->active = false;
        intake_forget_ids(tenant);
        postgres_close(lru_take(crew->connections, tenant->instance->id));
        return NEVER;
    }
    if (clock_monotonic() < receiver->trouble.retry_at)
        return receiver->trouble.retry_at;

    g_autoptr(GError) error = NULL;
    Micros wake = 0;
    if (!work(receiver, &wake, &error))
        wake = recover(receiver, error);
    if (tenant->database)
        lru_put(crew->connections, tenant->instance->id, g_steal_pointer(&tenant->database));
    crew_count_events(crew, receiver->index, tenant->events);
    tenant->events = 0;
    return wake;
}
