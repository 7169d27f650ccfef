#include "sync/roster.h"

#include "base/lock.h"
#include "base/log.h"
#include "sync/catalog.h"

#define LOOK_INTERVAL SECOND
#define LONGEST_SILENCE "8s"
/* What others need to be listed again after the master was away. */
#define GRACE (5 * SECOND)

#define PRESENT "hashtext('tenon present ' || $1)"
#define SHARING "hashtext('tenon sharing ' || $1 || $2)"

struct Roster {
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
receives(const Roster *roster)
{
    const SyncSetup *setup = &roster->crew->setup;
    return setup->config->redis && setup->config->instances.count > 0 && setup->database_urls[0];
}

static bool
join(Roster *roster, Arena *arena, GError **error)
{
    const SyncSetup *setup = &roster->crew->setup;
    roster->master = postgres_connect(setup->master_url, roster->crew->cancel, error);
    return roster->master
           && postgres_query(roster->master, arena,
                             "SELECT set_config('idle_session_timeout', '" LONGEST_SILENCE
                             "', false), pg_advisory_lock_shared(" PRESENT ", $3),"
                             " CASE WHEN $4 THEN pg_advisory_lock_shared(" SHARING ", $3) END",
                             PARAMS(param_string(setup->config->name),
                                    param_string(roster->instances), param_string(roster->id),
                                    param_bool(receives(roster))),
                             error);
}

static const PGresult *
look(Roster *roster, Arena *arena, GError **error)
{
    if (!roster->master && !join(roster, arena, error))
        return NULL;
    return postgres_query_prepared(
        roster->master, arena,
        "SELECT array_agg(objid ORDER BY objid) FILTER (WHERE classid = " PRESENT "::oid),"
        "  count(*) FILTER (WHERE classid = " SHARING "::oid AND objid < $3),"
        "  count(*) FILTER (WHERE classid = " SHARING "::oid)"
        " FROM pg_locks l JOIN pg_database d ON d.oid = l.database"
        " WHERE locktype = 'advisory' AND datname = current_database()",
        PARAMS(param_string(roster->crew->setup.config->name), param_string(roster->instances),
               param_string(roster->id)),
        error);
}

/* Returns whether it is news. Without the master, each process goes on with what it has. */
static bool
take_note(Roster *roster, const PGresult *row, Micros asked)
{
    LOCKED(&roster->lock);
    g_autofree char *before = g_steal_pointer(&roster->present);
    if (!row) {
        bool is_first = roster->sharers == 0;
        roster->sharers += is_first;
        return is_first;
    }
    roster->present = g_strdup(result_string(row, 0, 0));
    roster->joined = before ? roster->joined : asked;
    roster->looked = asked;
    roster->place = result_integer(row, 0, 1);
    roster->sharers = MAX(result_integer(row, 0, 2), 1);
    return g_strcmp0(before, roster->present) != 0;
}

static Micros
roster_step(void *state)
{
    Roster *roster = state;
    g_autoptr(Arena) arena = arena_new();
    Micros asked = clock_monotonic();
    /* The publisher reports what is wrong with the master. */
    const PGresult *row = look(roster, arena, NULL);
    if (!row)
        g_clear_pointer(&roster->master, postgres_close);
    if (take_note(roster, row, asked))
        crew_call_roll(roster->crew);
    return clock_monotonic() + LOOK_INTERVAL;
}

Roster *
roster_new(Crew *crew)
{
    const SyncConfig *config = crew->setup.config;
    g_autoptr(GString) ids = g_string_new(NULL);
    for (size_t i = 0; i < config->instances.count; i++)
        g_string_append_printf(ids, "%s\n", config_instance(config, i)->id);
    Roster *roster = g_new0(Roster, 1);
    *roster = (Roster){ crew, .id = g_strdup_printf("%d", g_random_int_range(1, INT32_MAX)),
                        .instances = g_compute_checksum_for_string(G_CHECKSUM_SHA1, ids->str, -1),
                        .lock = PTHREAD_MUTEX_INITIALIZER };
    roster->task = pool_add(crew->setup.pool, roster_step, roster, NULL, NULL);
    return roster;
}

void
roster_free(Roster *roster)
{
    if (!roster)
        return;
    task_remove(roster->task);
    postgres_close(roster->master);
    g_free(roster->id);
    g_free(roster->instances);
    g_free(roster->present);
    g_free(roster);
}

bool
roster_assigns(Roster *roster, size_t instance)
{
    if (!roster || !receives(roster))
        return true;
    LOCKED(&roster->lock);
    return roster->sharers > 0 && instance % roster->sharers == roster->place;
}

/* PostgreSQL keeps 63 bytes of the name, and only ASCII. */
#define SESSION_PREFIX "'tenon ' || left(md5($1), 8) || ' #'"

bool
roster_sign(const Roster *roster, Postgres *postgres, GError **error)
{
    g_autoptr(Arena) arena = arena_new();
    return !roster
           || postgres_query(
               postgres, arena,
               "SELECT set_config('application_name', " SESSION_PREFIX " || $2, false)",
               PARAMS(param_string(roster->crew->setup.config->name), param_string(roster->id)),
               error);
}

/* NULL unless the list is fresh and complete. */
static char *
trusted_list(Roster *roster)
{
    LOCKED(&roster->lock);
    Micros now = clock_monotonic();
    bool is_trusted = now - roster->joined > GRACE && now - roster->looked < 3 * LOOK_INTERVAL;
    return is_trusted ? g_strdup(roster->present) : NULL;
}

bool
roster_try_lock(Roster *roster, Postgres *postgres, const char *role, const char *sync, bool *taken,
                GError **error)
{
    if (!catalog_try_lock(postgres, role, sync, taken, error))
        return false;
    g_autofree char *present = roster && !*taken ? trusted_list(roster) : NULL;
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
roster_ask_for_receipts(Postgres *master, const char *sync, GError **error)
{
    g_autoptr(Arena) arena = arena_new();
    return postgres_query(master, arena,
                          "SELECT pg_advisory_lock_shared(" PRESENT ", pg_backend_pid())",
                          PARAMS(param_string(sync)), error);
}
