/* What the parts of one run of a flow share. */
#pragma once

#include "flow/config.h"
#include "store/views.h"

/* What the caller supplies. `connectors.host` is the definition's own host. */
typedef struct {
    const FlowConfig *config;
    ConnectorContext connectors;
    Value vars;
    int64_t version;          /* of the definition */
    int64_t settings_version; /* grows with each edit of the tenant's settings */
    /* An earlier version, or NULL. Takes `connectors.user`. */
    const FlowConfig *(*config_at)(void *user, int64_t version);
    uint64_t source_digest; /* of the source as written: a run resumes only under the same one */
    Micros from, to;        /* a past span to read, or both 0 */
    bool is_polling;        /* a run that finds nothing to do leaves no log entry */
} FlowSetup;

typedef struct {
    int64_t read, added, changed, missing;
    int64_t sent, delivered, failed, skipped;
} RunCounts;

typedef struct {
    FlowSetup setup;
    const FlowConfig *config;
    ConnectorContext connectors;
    ExprHost host;
    Ledger *ledger;
    RunCounts counts;
    GError *failure; /* the first that stopped reading or sending */

    GPtrArray *notes;          /* log entries that wait for a transaction */
    GHashTable *answer_caches; /* of looked-up flows */
    Text waits_for;            /* set by a look-up that found nothing */
    bool notes_deliveries;     /* all waits have been looked at since reading ended */
    GPtrArray *ended_waits;    /* that this run's own deliveries have ended */
    bool is_trial;             /* what is being mapped will not be sent */
} FlowContext;

void context_init(FlowContext *context, const FlowSetup *setup, Ledger *ledger);
void context_clear(FlowContext *context);

static inline Scope
scope_of(const FlowContext *context, Arena *arena, Value record)
{
    return (Scope){ arena, &context->host, record };
}

/* Writes to the flow's log and, for a notice, to the process's. */
void context_note(FlowContext *context, LogStatus status, Value content, const char *format, ...)
    G_GNUC_PRINTF(4, 5);
void context_write_notes(FlowContext *context);

/* Takes the error and logs it. The first becomes the run's. */
void context_fail(FlowContext *context, GError *error);

/* An error's message and hint as a record's or a job's problem: redacted, and of bounded size. */
Text context_problem(const FlowContext *context, Arena *arena, const GError *error);
Text context_excerpt(const FlowContext *context, Arena *arena, const char *message);

/* A record's earlier answers, for `steps`. */
Value steps_value(Arena *arena, Text answers);

/* A field, or a list of fields, as one text that no other list gives. */
bool key_text(const Expr *expr, const Scope *scope, Text *key, GError **error);
bool key_of_value(Arena *arena, Value value, Text *key, GError **error);
