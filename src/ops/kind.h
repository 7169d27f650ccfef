/* What the general operations (check, run, status) need from each kind of definition. */
#pragma once

#include "defs/definition.h"
#include "ops/ops.h"
#include "ops/report.h"

typedef struct {
    bool follow;           /* go on until ops->stop fires */
    bool is_served;        /* with `follow`: nobody asked for it to run just now */
    const char *from, *to; /* a past span to read again; flows only */
} RunOptions;

/* What becomes of what is known about the old endpoint, when a definition names another. */
typedef enum { STATE_ASK, STATE_KEEP, STATE_RESET } StatePolicy;

/* Running work. Its tasks run in a pool, and its hooks are called from the thread that waits. */
typedef struct Work Work;
struct Work {
    /* True once it has caught up, failed, or wound down after ops->stop. Call ops_notify() when
     * that changes, so that the waiter need not wait for its next look. */
    bool (*done)(Work *work);
    /* Appends one short line, for a terminal. */
    void (*progress)(Work *work, GString *line);
    /* Removes its tasks, reports the result and frees it. */
    bool (*finish)(Work *work, Report *report, GError **error);
    /* Its definition, or one of its companions, has changed in the store. Where this is NULL, the
     * service stops the work and starts it anew. */
    void (*reconsider)(Work *work);
};

/* Any hook may be NULL. Rows carry "kind" and "name". */
typedef struct {
    DefinitionType type;
    /* For `check`: looks at the files and the definitions that it names. */
    bool (*check)(Ops *ops, const Definition *definition, GError **error);
    /* For `check --connect`: tries each server, changes nothing, and logs warnings. */
    bool (*connect)(Ops *ops, const Definition *definition, GError **error);
    /* Before `next` is applied in place of `current`: may refuse. A dry run changes nothing. */
    bool (*replace)(Ops *ops, const Definition *current, const Definition *next, StatePolicy state,
                    bool dry_run, GError **error);
    bool (*preview)(Ops *ops, const Definition *definition, Report *report, GError **error);
    /* The definition outlives the work. */
    Work *(*start)(Ops *ops, const Definition *definition, const RunOptions *options,
                   GError **error);
    bool (*status)(Ops *ops, const Definition *definition, Report *report, GError **error);
    /* Kinds of documents that share a definition's tenant and name and bear on its running. */
    const char *const *companions;
} Kind;

/* Both end in NULL. */
extern const Kind *const kinds[];
const DefinitionType *const *definition_types(void);

static inline const Kind *
kind_of(const Definition *definition)
{
    return (const Kind *)definition->type;
}
