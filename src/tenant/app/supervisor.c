#include "tenant/app/supervisor.h"

#include <pthread.h>

#define LOOK_INTERVAL (500 * MILLISECOND)
#define EAGER_INTERVAL (25 * MILLISECOND)
/* A secret or a variable that was missing may have been set. */
#define DESCRIBE_AGAIN (10 * SECOND)

/* So that a changed template, or a start of many, takes a few at a time. */
enum { MOST_CHANGING = 8 };

static const DocumentKey presence_key = { "", "supervisor", "all" };

typedef struct {
    App *app;
    uint64_t stamp; /* of the record and the templates, when it was last described */
    Micros describe_at;
    bool is_wanted;
} Ward;

struct Supervisor {
    SupervisorSetup setup;
    pthread_t thread;
    Cancel *stop;
    HttpLoop *loop;
    Lease *presence;
    GHashTable *wards; /* by tenant */
};

bool
supervisor_is_running(Store *store)
{
    g_autoptr(GError) error = NULL;
    lease_release(store_lease(store, presence_key, &error));
    return error_is(error, ERROR_CONFLICT);
}

static void
describe(const Supervisor *supervisor, Ward *ward, const TenantRecord *tenant)
{
    g_autoptr(GError) error = NULL;
    Arena *arena = arena_new();
    Launch *launch = arena_array(arena, Launch, 1);
    bool is_known =
        supervisor->setup.describe(supervisor->setup.user, arena, tenant, launch, &error);
    ward->describe_at = is_known ? NEVER : clock_monotonic() + DESCRIBE_AGAIN;
    /* What runs goes on running when the store is merely slow. */
    if (error_is(error, ERROR_UNAVAILABLE)) {
        arena_unref(arena);
        return;
    }
    g_prefix_error(&error, "could not be started: ");
    app_direct(ward->app, arena, is_known && launch->app ? launch : NULL, tenant->version,
               error ? error->message : NULL);
}

static void
consider(Supervisor *supervisor, const TenantRecord *tenant, uint64_t templates)
{
    Ward *ward = g_hash_table_lookup(supervisor->wards, tenant->name);
    if (!ward) {
        App *app = app_new(supervisor->setup.store, supervisor->loop, tenant->name, NULL);
        if (!app)
            return;
        ward = g_memdup2(&(Ward){ app }, sizeof(Ward));
        g_hash_table_insert(supervisor->wards, g_strdup(tenant->name), ward);
    }
    uint64_t stamp = templates * 31 + (uint64_t)tenant->version;
    if (stamp != ward->stamp || clock_monotonic() >= ward->describe_at)
        describe(supervisor, ward, tenant);
    ward->stamp = stamp;
    ward->is_wanted = true;
}

static void
dismiss_unless_in(void *name, void *value, void *wanted)
{
    Ward *ward = value;
    if (!ward->is_wanted || (wanted && g_hash_table_contains(wanted, name)))
        return;
    app_direct(ward->app, NULL, NULL, 0, NULL);
    *ward = (Ward){ ward->app };
}

/* While the store cannot be read, what is running goes on; `tenon serve` reports the store. */
static void
look(Supervisor *supervisor)
{
    g_autoptr(Arena) arena = arena_new();
    const SupervisorSetup *setup = &supervisor->setup;
    Document *templates = NULL;
    TenantRecord *tenants = NULL;
    size_t template_count = 0, count = 0;
    if (supervisor->presence && !lease_is_held(supervisor->presence))
        g_clear_pointer(&supervisor->presence, lease_release);
    if (!setup->only && !supervisor->presence)
        supervisor->presence = store_lease(setup->store, presence_key, NULL);
    if (!store_list(setup->store, arena, (DocumentKey){ "", "template" }, &templates,
                    &template_count, NULL)
        || !tenants_read(setup->store, arena, &tenants, &count, NULL))
        return;
    uint64_t stamp = 0;
    for (size_t i = 0; i < template_count; i++)
        stamp += (uint64_t)templates[i].saved_at;

    g_autoptr(GHashTable) wanted = g_hash_table_new(g_str_hash, g_str_equal);
    for (const TenantRecord *tenant = tenants; tenant < tenants + count; tenant++) {
        const Ward *ward = g_hash_table_lookup(supervisor->wards, tenant->name);
        if (!tenant->runs_app || (ward && app_is_lost(ward->app))
            || (setup->only && !g_str_equal(setup->only, tenant->name)))
            continue;
        g_hash_table_add(wanted, (char *)tenant->name);
        consider(supervisor, tenant, stamp);
    }
    g_hash_table_foreach(supervisor->wards, dismiss_unless_in, wanted);
}

static void
count_changing(void *name G_GNUC_UNUSED, void *ward, void *changing)
{
    *(int *)changing += app_is_changing(((Ward *)ward)->app);
}

static gboolean
tend(void *name G_GNUC_UNUSED, void *value, void *user)
{
    Ward *ward = value;
    int *changing = user;
    *changing -= app_is_changing(ward->app);
    app_tend(ward->app, *changing < MOST_CHANGING);
    *changing += app_is_changing(ward->app);
    if (ward->is_wanted || !app_is_at_rest(ward->app))
        return false;
    app_free(ward->app);
    return true;
}

/* Returns whether one is starting or stopping. */
static bool
tend_all(Supervisor *supervisor)
{
    int changing = 0;
    g_hash_table_foreach(supervisor->wards, count_changing, &changing);
    g_hash_table_foreach_remove(supervisor->wards, tend, &changing);
    return changing > 0;
}

static void *
supervise(void *argument)
{
    Supervisor *supervisor = argument;
    for (Micros look_at = 0; !cancel_fired(supervisor->stop);) {
        if (clock_monotonic() >= look_at) {
            look(supervisor);
            look_at = clock_monotonic() + LOOK_INTERVAL;
        }
        Micros until = tend_all(supervisor) ? clock_monotonic() + EAGER_INTERVAL : look_at;
        http_loop_run(supervisor->loop, until, supervisor->stop);
    }
    g_hash_table_foreach(supervisor->wards, dismiss_unless_in, NULL);
    for (tend_all(supervisor); g_hash_table_size(supervisor->wards) > 0; tend_all(supervisor))
        http_loop_run(supervisor->loop, clock_monotonic() + EAGER_INTERVAL, NULL);
    return NULL;
}

Supervisor *
supervisor_start(SupervisorSetup setup)
{
    Supervisor *supervisor = g_new(Supervisor, 1);
    *supervisor =
        (Supervisor){ setup, .stop = cancel_new(), .loop = http_loop_new(),
                      .presence = setup.only ? NULL : store_lease(setup.store, presence_key, NULL),
                      .wards = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free) };
    if (pthread_create(&supervisor->thread, NULL, supervise, supervisor) != 0)
        g_error("cannot start the supervisor's thread");
    pthread_setname_np(supervisor->thread, "supervisor");
    return supervisor;
}

void
supervisor_stop(Supervisor *supervisor)
{
    cancel_fire(supervisor->stop);
    pthread_join(supervisor->thread, NULL);
    g_clear_pointer(&supervisor->presence, lease_release);
    g_hash_table_unref(supervisor->wards);
    http_loop_free(supervisor->loop);
    cancel_free(supervisor->stop);
    g_free(supervisor);
}
