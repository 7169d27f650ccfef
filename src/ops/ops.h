/* What every operation works with: the store, the pools and the signal to stop. */
#pragma once

#include "base/cancel.h"
#include "base/pool.h"
#include "defs/definition.h"
#include "ops/report.h"
#include "store/store.h"

typedef struct Work Work;

typedef struct Ops {
    Store *store;       /* touches no file until it is used */
    const char *tenant; /* the one that the caller named, or NULL */
    bool all_tenants;
    Pool *flow_pool, *sync_pool;
    Cancel *stop;
    int wake_fd;
    GPtrArray *unapplied; /* definitions under check or preview, which hide the applied ones */
    Presets *vendors;
    /* Shows a line of progress, or removes it when given NULL. May be NULL. */
    void (*progress)(const char *line);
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
