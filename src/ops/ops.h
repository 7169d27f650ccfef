/* What every operation works with: the store, the pools and the signal to stop. */
#pragma once

#include "base/cancel.h"
#include "base/pool.h"
#include "defs/definition.h"
#include "ops/caller.h"
#include "ops/report.h"
#include "store/store.h"

typedef struct Work Work;
typedef struct Service Service;

typedef struct Ops {
    Store *store;       /* touches no file until it is used */
    const char *tenant; /* the one that the caller named, or NULL */
    bool all_tenants;
    Pool *flow_pool, *sync_pool, *alert_pool;
    Cancel *stop;
    int wake_fd;
    GPtrArray *unapplied; /* definitions under check or preview, which hide the applied ones */
    Presets *vendors;
    /* Shows a line of progress, or removes it when given NULL. May be NULL. */
    void (*progress)(const char *line);
    const Caller *caller; /* who asks through the API; NULL for the process's own user */
    GHashTable *uploads;  /* the files that the caller sent: name → GBytes */
    bool trusts;          /* what the caller applies is not confined, whatever it replaces */
    Service *service;     /* what `tenon serve` runs, in that process; otherwise NULL */
} Ops;

Ops *ops_new(const char *store_location);
void ops_free(Ops *ops);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Ops, ops_free)

/* A copy that shares the store, the pools and `stop`, for another thread to wait with. */
Ops ops_for_thread(const Ops *ops);
void ops_leave_thread(Ops *ops);

/* The tenant that the caller means. */
static inline const char *
ops_tenant(const Ops *ops)
{
    return ops->tenant ? ops->tenant : DEFAULT_TENANT;
}

/* Whether the caller may see only ops->tenant. */
static inline bool
ops_is_limited(const Ops *ops)
{
    return ops->caller && ops->caller->tenant;
}

/* The caller's name, for the record. */
static inline const char *
ops_user(const Ops *ops)
{
    return ops->caller ? ops->caller->name : g_get_user_name();
}

/* For a call that needs more than its operation's role: refuses with "only an admin may `what`". */
bool ops_require(const Ops *ops, Role role, const char *what, GError **error);

/* A file that the caller named. One who asks through the API reaches only what they sent, and never
 * the server's disk. The text has a NUL after it. */
bool ops_read_file(const Ops *ops, Arena *arena, const char *path, Text *text, GError **error);

/* Wakes ops_await(). Safe from any thread. */
void ops_notify(Ops *ops);

/* Waits until all are done, then finishes each. Returns the first failure and logs the others. */
bool ops_await(Ops *ops, Work **works, size_t count, Report *report, GError **error);

/* For evaluating a definition's templates: reads `${NAME}` and `{{ secret.name }}` and teaches
 * their values to the redactor. Safe between threads; lives in the definition's arena. */
const ExprHost *ops_host(Ops *ops, const Definition *definition, Redactor **redactor);

/* The definitions that `target` stands for: those in the file of that name or else the applied
 * ones, of `type` if that is not NULL. Applies nothing. Returns an array that frees them, or NULL.
 */
GPtrArray *ops_find(Ops *ops, const char *target, const DefinitionType *type, GError **error);
