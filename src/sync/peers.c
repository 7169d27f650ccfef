#include "sync/peers.h"

#include "base/lock.h"
#include "base/log.h"
#include "sync/catalog.h"

#define LOOK_INTERVAL SECOND
#define LONGEST_SILENCE "8s"
/* What others need to be listed again after the master was away. */
#define GRACE (5 * SECOND)

#define PRESENT "hashtext('tenon present ' || $1)"
#define SHARING "hashtext('tenon sharing ' || $1 || $2)"

struct Peers {
    Crew *crew;
    Task *task;
    Postgres *master;
    char *id;
    char *instances; /* a digest: only processes with the same ones can deal them out */

    pthread_mutex_t lock; /* for the rest */
    char *present;        /* IDs, as an array for SQL; NULL when that is not known */
    Micros joined, looked;
    size_t place, sharers; /* none before the first look */
};

static bool
receives(const Peers *peers)
{
    const SyncSetup *setup = &peers->crew->setup;
    return setup->config->redis && setup->config->instances.count > 0 && setup->database_urls[0];
}

static bool
join(Peers *peers, Arena *arena, GError **error)
{
    const SyncSetup *setup = &peers->crew->setup;
    peers->master = postgres_connect(setup->master_url, peers->crew->cancel, error);
    return peers->master
           && postgres_query(peers->master, arena,
                             "SELECT set_config('idle_session_timeout', '" LONGEST_SILENCE
                             "', false), pg_advisory_lock_shared(" PRESENT ", $3),"
                             " CASE WHEN $4 THEN pg_advisory_lock_shared(" SHARING ", $3) END",
                             PARAMS(param_string(setup->config->name),
                                    param_string(peers->instances), param_string(peers->id),
                                    param_bool(receives(peers))),
                             error);
}

static const PGresult *
look(Peers *peers, Arena *arena, GError **error)
{
    if (!peers->master && !join(peers, arena, error))
        return NULL;
    return postgres_query_prepared(
        peers->master, arena,
        "SELECT array_agg(objid ORDER BY objid) FILTER (WHERE classid = " PRESENT "::oid),"
        "  count(*) FILTER (WHERE classid = " SHARING "::oid AND objid < $3),"
        "  count(*) FILTER (WHERE classid = " SHARING "::oid)"
        " FROM pg_locks l JOIN pg_database d ON d.oid = l.database"
        " WHERE locktype = 'advisory' AND datname = current_database()",
        PARAMS(param_string(peers->crew->setup.config->name), param_string(peers->instances),
               param_string(peers->id)),
        error);
}

/* Returns whether it is news. Without the master, each process goes on with what it has. */
static bool
take_note(Peers *peers, const PGresult *row, Micros asked)
{
    LOCKED(&peers->lock);
    g_autofree char *before = g_steal_pointer(&peers->present);
    if (!row) {
        bool is_first = peers->sharers == 0;
        peers->sharers += is_first;
        return is_first;
    }
    peers->present = g_strdup(result_string(row, 0, 0));
    peers->joined = before ? peers->joined : asked;
    peers->looked = asked;
    peers->place = result_integer(row, 0, 1);
    peers->sharers = MAX(result_integer(row, 0, 2), 1);
    return g_strcmp0(before, peers->present) != 0;
}

static Micros
peers_step(void *state)
{
    Peers *peers = state;
    g_autoptr(Arena) arena = arena_new();
    Micros asked = clock_monotonic();
    /* The publisher reports what is wrong with the master. */
    const PGresult *row = look(peers, arena, NULL);
    if (!row)
        g_clear_pointer(&peers->master, postgres_close);
    if (take_note(peers, row, asked))
        crew_call_roll(peers->crew);
    return clock_monotonic() + LOOK_INTERVAL;
}

Peers *
peers_new(Crew *crew)
{
    const SyncConfig *config = crew->setup.config;
    g_autoptr(GString) ids = g_string_new(NULL);
    for (size_t i = 0; i < config->instances.count; i++)
        g_string_append_printf(ids, "%s\n", config_instance(config, i)->id);
    Peers *peers = g_new0(Peers, 1);
    *peers = (Peers){ crew, .id = g_strdup_printf("%d", g_random_int_range(1, INT32_MAX)),
                      .instances = g_compute_checksum_for_string(G_CHECKSUM_SHA1, ids->str, -1),
                      .lock = PTHREAD_MUTEX_INITIALIZER };
    peers->task = pool_add(crew->setup.pool, peers_step, peers, NULL, NULL);
    return peers;
}

void
peers_free(Peers *peers)
{
    if (!peers)
        return;
    task_remove(peers->task);
    postgres_close(peers->master);
    g_free(peers->id);
    g_free(peers->instances);
    g_free(peers->present);
    g_free(peers);
}

bool
peers_assign(Peers *peers, size_t instance)
{
    if (!peers || !receives(peers))
        return true;
    LOCKED(&peers->lock);
    return peers->sharers > 0 && instance % peers->sharers == peers->place;
}

/* PostgreSQL keeps 63 bytes of the name, and only ASCII. */
#define SESSION_PREFIX "'tenon ' || left(md5($1), 8) || ' #'"

bool
peers_sign(const Peers *peers, Postgres *postgres, GError **error)
{
    g_autoptr(Arena) arena = arena_new();
    return !peers
           || postgres_query(
               postgres, arena,
               "SELECT set_config('application_name', " SESSION_PREFIX " || $2, false)",
               PARAMS(param_string(peers->crew->setup.config->name), param_string(peers->id)),
               error);
}

/* NULL unless the list is fresh and complete. */
static char *
trusted_list(Peers *peers)
{
    LOCKED(&peers->lock);
    Micros now = clock_monotonic();
    bool is_trusted = now - peers->joined > GRACE && now - peers->looked < 3 * LOOK_INTERVAL;
    return is_trusted ? g_strdup(peers->present) : NULL;
}

bool
peers_try_lock(Peers *peers, Postgres *postgres, const char *role, const char *sync, bool *taken,
               GError **error)
{
    if (!catalog_try_lock(postgres, role, sync, taken, error))
        return false;
    g_autofree char *present = peers && !*taken ? trusted_list(peers) : NULL;
    if (!present)
        return true;
    g_autoptr(Arena) arena = arena_new();
    /* A young session may belong to a process that has joined since the last look. */
    const PGresult *ended =
        postgres_query_prepared(postgres, arena,
                                "SELECT pg_terminate_backend(pid, 1000) FROM pg_stat_activity"
                                " WHERE datname = current_database() AND usename = session_user"
                                " AND starts_with(application_name, " SESSION_PREFIX ")"
                                " AND NOT split_part(application_name, '#', 2) = ANY ($2)"
                                " AND backend_start < now() - interval '4 s'",
                                PARAMS(param_string(sync), param_string(present)), error);
    if (!ended || PQntuples(ended) == 0)
        return ended != NULL;
    log_warning("sync \"%s\": a process has fallen silent, and this one takes over", sync);
    return catalog_try_lock(postgres, role, sync, taken, error);
}

bool
peers_ask_for_receipts(Postgres *master, const char *sync, GError **error)
{
    g_autoptr(Arena) arena = arena_new();
    return postgres_query(master, arena,
                          "SELECT pg_advisory_lock_shared(" PRESENT ", pg_backend_pid())",
                          PARAMS(param_string(sync)), error);
}
