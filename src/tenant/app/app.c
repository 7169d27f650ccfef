#include "tenant/app/app.h"

#include "base/log.h"
#include "net/http.h"
#include "tenant/app/process.h"

#include <signal.h>

#define FIRST_RESTART (250 * MILLISECOND)
#define SLOWEST_RESTART (30 * SECOND)
/* Healthy for this long, its earlier failures are forgotten. */
#define STEADY (30 * SECOND)
#define PROBE_INTERVAL (5 * SECOND)
#define PROBE_TIMEOUT (5 * SECOND)
#define EAGER_PROBE_INTERVAL (100 * MILLISECOND)
/* With no health check, running for this long counts as healthy. */
#define SETTLING SECOND

enum { PROBE_REPLY_LIMIT = 1 << 20 };

const char *const app_state_names[] = { "stopped",   "starting",   "healthy",
                                        "unhealthy", "restarting", NULL };

struct App {
    Store *store;
    HttpLoop *loop;
    char *name;
    Lease *lease;
    Arena *arena;
    const Launch *launch;
    int64_t directed; /* the version of the record that `launch` came from */

    AppStanding standing;
    char *last_exit;
    bool is_unsaved;

    pid_t group;
    uint64_t digest; /* of the launch that it was started with */
    Micros stop_timeout;
    Micros start_at, healthy_at, steady_at, probe_at;
    Micros kill_at;    /* 0 unless it has been asked to stop */
    const char *fault; /* why it was asked, if that counts as a failure */
    Arena *probe;      /* while a health check is under way */
    pid_t probed;
};

DocumentKey
app_key(const char *tenant)
{
    return (DocumentKey){ tenant, "app", tenant };
}

bool
app_standing_read(Store *store, Arena *arena, const char *tenant, AppStanding *standing,
                  GError **error)
{
    Document document;
    Value body;
    if (!store_get(store, arena, app_key(tenant), LATEST_VERSION, &document, error)
        || !stored_decode(arena, &document, &body, error))
        return false;
    *standing = (AppStanding){ .seen = value_get_integer(body, "seen", 0),
                               .failures = value_get_integer(body, "failures", 0),
                               .restarts = value_get_integer(body, "restarts", 0),
                               .pid = value_get_integer(body, "pid", 0),
                               .since = value_get_integer(body, "since", 0),
                               .last_exit = stored_text(body, "last_exit") };
    for (AppState state = 0; app_state_names[state]; state++) {
        if (g_strcmp0(stored_text(body, "state"), app_state_names[state]) == 0)
            standing->state = state;
    }
    return true;
}

static bool
save(const App *app)
{
    g_autoptr(Arena) arena = arena_new();
    const AppStanding *standing = &app->standing;
    Value body =
        value_object_of(arena, MEMBER("state", value_string(app_state_names[standing->state])),
                        MEMBER("seen", value_integer(arena, standing->seen)),
                        MEMBER("failures", value_integer(arena, standing->failures)),
                        MEMBER("restarts", value_integer(arena, standing->restarts)),
                        MEMBER("pid", value_integer(arena, app->group)),
                        MEMBER("since", value_integer(arena, standing->since)),
                        MEMBER("last_exit", value_string(app->last_exit)));
    Document before;
    return store_get(app->store, arena, app_key(app->name), LATEST_VERSION, &before, NULL)
           && store_put(app->store, app_key(app->name), before.version, stored_encode(arena, body),
                        DROP_HISTORY, NULL);
}

App *
app_new(Store *store, HttpLoop *loop, const char *tenant, GError **error)
{
    Lease *lease = store_lease(store, app_key(tenant), error);
    return lease ? g_memdup2(&(App){ store, loop, g_strdup(tenant), lease }, sizeof(App)) : NULL;
}

void
app_free(App *app)
{
    lease_release(app->lease);
    arena_unref(app->arena);
    g_free(app->last_exit);
    g_free(app->name);
    g_free(app);
}

static void
enter(App *app, AppState state)
{
    if (app->standing.state == state)
        return;
    app->standing.state = state;
    app->standing.since = clock_wall();
    app->is_unsaved = true;
    if (state == APP_HEALTHY) {
        app->steady_at = clock_monotonic() + STEADY;
        log_info("tenant %s: the application is healthy", app->name);
    }
}

static void
note_failure(App *app, const char *cause)
{
    if (g_strcmp0(cause, app->last_exit) != 0 || app->standing.failures == 0)
        log_warning("tenant %s: the application %s", app->name, cause);
    g_free(app->last_exit);
    app->last_exit = g_strdup(cause);
    app->standing.failures++;
    app->start_at = clock_monotonic()
                    + backoff_delay((int)app->standing.failures, FIRST_RESTART, SLOWEST_RESTART);
    app->is_unsaved = true;
}

void
app_direct(App *app, Arena *arena, const Launch *launch, int64_t seen, const char *problem)
{
    arena_unref(app->arena);
    app->arena = arena;
    app->launch = launch;
    app->directed = seen;
    app->start_at = 0;
    app->standing.failures = 0;
    app->is_unsaved = true;
    if (problem)
        note_failure(app, problem);
}

static void
start(App *app)
{
    g_autoptr(GError) error = NULL;
    const Launch *launch = app->launch;
    app->standing.restarts += app->standing.state == APP_RESTARTING;
    app->group = process_start(launch, launch->command, &error);
    app->digest = launch->digest;
    app->stop_timeout = launch->app->stop_timeout;
    app->healthy_at = clock_monotonic();
    app->probe_at = app->healthy_at + (launch->health ? 0 : SETTLING);
    enter(app, error ? APP_RESTARTING : APP_STARTING);
    if (error) {
        g_prefix_error(&error, "could not be started: ");
        note_failure(app, error->message);
    }
}

static void
ask_to_stop(App *app, const char *fault)
{
    process_signal(app->group, SIGTERM);
    app->kill_at = clock_monotonic() + app->stop_timeout;
    app->fault = fault;
}

static void
bury(App *app, int status)
{
    g_autofree char *ending = g_strdup_printf("ended with status %d", status);
    const char *fault = app->kill_at ? app->fault : ending;
    app->group = 0;
    app->kill_at = 0;
    if (fault)
        note_failure(app, fault);
    enter(app, fault ? APP_RESTARTING : APP_STOPPED);
}

static void
judge(App *app, bool is_healthy)
{
    Micros now = clock_monotonic();
    bool is_starting = app->standing.state == APP_STARTING && !is_healthy;
    app->probe_at = now + (is_starting ? EAGER_PROBE_INTERVAL : PROBE_INTERVAL);
    if (!is_starting)
        enter(app, is_healthy ? APP_HEALTHY : APP_UNHEALTHY);
    if (is_healthy)
        app->healthy_at = now;
    if (is_healthy && now >= app->steady_at)
        app->standing.failures = 0;
    if (!is_healthy && now - app->healthy_at > app->launch->app->start_timeout)
        ask_to_stop(app, "did not pass its health check in time");
}

static void
hear_probe(void *user, HttpReply *reply)
{
    App *app = user;
    if (app->probed == app->group && app->launch && !app->kill_at)
        judge(app, !reply->error && reply->status / 100 == 2);
    app->probed = 0;
}

static void
probe(App *app)
{
    if (!app->launch->health) {
        judge(app, true);
        return;
    }
    g_autoptr(GError) error = NULL;
    app->probe = arena_new();
    HttpRequest *request = arena_array(app->probe, HttpRequest, 1);
    *request = (HttpRequest){ "GET", .timeout = PROBE_TIMEOUT, .reply_limit = PROBE_REPLY_LIMIT,
                              .route = { .proxy = "" } };
    if (url_parse(app->probe, NULL, app->launch->health, &request->url, &error)
        && http_start(app->loop, request, hear_probe, app, &error))
        app->probed = app->group;
    else
        ask_to_stop(app, "has a \"health\" that is no http or https URL");
}

void
app_tend(App *app, bool may_start)
{
    Micros now = clock_monotonic();
    int status = 0;
    if (!app->probed)
        g_clear_pointer(&app->probe, arena_unref);
    if (app->group && process_has_ended(app->group, &status))
        bury(app, status);

    bool is_outdated = app->group && (!app->launch || app->launch->digest != app->digest);
    if (!app->group && !app->launch)
        enter(app, APP_STOPPED);
    else if (!app->group && may_start && now >= app->start_at)
        start(app);
    else if (app->kill_at && now >= app->kill_at)
        process_signal(app->group, SIGKILL);
    else if (is_outdated && !app->kill_at && (may_start || !app->launch))
        ask_to_stop(app, NULL);
    else if (app->group && !app->kill_at && !app->probe && now >= app->probe_at)
        probe(app);

    if (!is_outdated && app->standing.seen != app->directed) {
        app->standing.seen = app->directed;
        app->is_unsaved = true;
    }
    if (app->is_unsaved && !app_is_lost(app))
        app->is_unsaved = !save(app);
    if (app->launch)
        log_rotate(app->launch->log);
}

bool
app_is_lost(const App *app)
{
    return !lease_is_held(app->lease);
}

bool
app_is_changing(const App *app)
{
    return app->standing.state == APP_STARTING || app->kill_at;
}

bool
app_is_at_rest(const App *app)
{
    return !app->launch && !app->group && !app->probe;
}
