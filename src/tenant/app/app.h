/* One supervised application: started, watched, and started again with back-off. What becomes of
 * it is written to the store, for other processes to read. One thread uses it. */
#pragma once

#include "net/http_loop.h"
#include "tenant/app/launch.h"

typedef enum { APP_STOPPED, APP_STARTING, APP_HEALTHY, APP_UNHEALTHY, APP_RESTARTING } AppState;

/* By AppState; ends in NULL. */
extern const char *const app_state_names[];

typedef struct {
    AppState state;
    int64_t seen;     /* the version of the tenant's record that this answers */
    int64_t failures; /* in a row */
    int64_t restarts, pid;
    Micros since;          /* on the wall clock */
    const char *last_exit; /* or NULL */
} AppStanding;

/* Its lease, and the document with its standing. */
DocumentKey app_key(const char *tenant);

bool app_standing_read(Store *store, Arena *arena, const char *tenant, AppStanding *standing,
                       GError **error);

typedef struct App App;

/* NULL, with ERROR_CONFLICT, while another process runs it. */
App *app_new(Store *store, HttpLoop *loop, const char *tenant, GError **error);

/* For one that is at rest. */
void app_free(App *app);

/* Takes `arena`, which holds `launch`. With no launch the application stops, and `problem`, if
 * there is one, says why. */
void app_direct(App *app, Arena *arena, const Launch *launch, int64_t seen, const char *problem);

/* Does what is due. It is started, or stopped for a new launch, only with `may_start`. */
void app_tend(App *app, bool may_start);

/* True once another process may have taken it over. */
bool app_is_lost(const App *app);

/* Whether it is starting or stopping. */
bool app_is_changing(const App *app);

/* Whether it has no launch, no process and no health check under way. */
bool app_is_at_rest(const App *app);
