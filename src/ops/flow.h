/* Flows as a kind of definition. */
#pragma once

#include "flow/context.h"
#include "ops/kind.h"

extern const Kind flow_kind;
extern const Kind settings_kind;

/* A flow with its tenant's settings and connections: all that one run needs. */
typedef struct {
    Ops *ops;
    Definition *definition;
    GPtrArray *connections;
    GHashTable *versions; /* earlier definitions, as they are asked for */
    Value tenant_tables;
    FlowSetup setup;
} BoundFlow;

/* The flow under check or preview, or else the latest applied. */
BoundFlow *flow_bind(Ops *ops, const char *tenant, const char *name, GError **error);
void bound_flow_free(BoundFlow *flow);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(BoundFlow, bound_flow_free)

/* The hooks of flow_kind that have files of their own. */
bool flow_replace(Ops *ops, const Definition *current, const Definition *next, StatePolicy state,
                  bool dry_run, GError **error);
Work *flow_start(Ops *ops, const Definition *definition, const RunOptions *options, GError **error);
bool flow_status(Ops *ops, const Definition *definition, Report *report, GError **error);

/* The summary that the last run left in the log, with its time; or missing. */
Value flow_last_run(Ledger *ledger, Arena *arena);

/* How many of its records need a person. */
static inline int64_t
tally_attention(const Tally *tally)
{
    return tally->by_status[RECORD_ERROR] + tally->by_status[RECORD_UNKNOWN]
           + tally->by_status[RECORD_CHANGED];
}

/* A paused flow's schedule does not fire. */
bool flow_is_paused(Ops *ops, const char *tenant, const char *name, bool *paused, GError **error);
bool ops_pause(Ops *ops, const char *name, bool paused, Report *report, GError **error);

/* Asks whichever process schedules the flow for a run. */
bool ops_trigger(Ops *ops, const char *name, Report *report, GError **error);

/* Reads the value of --from or --to. Leaves `time` alone when `text` is NULL. */
bool time_argument(const char *flag, const char *text, GTimeZone *zone, Micros *time,
                   GError **error);

/* For a flow that is pointed at another endpoint: forgets its state under STATE_RESET, and sets
 * `must_ask` when it has sent records and the user has not said what becomes of that. */
bool flow_move_state(Ops *ops, const Definition *flow, StatePolicy state, bool dry_run,
                     bool *must_ask, GError **error);
