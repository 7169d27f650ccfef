/* A flow's definition, as its option tables read it. */
#pragma once

#include "data/cron.h"
#include "flow/connector.h"
#include "store/ledger.h"

enum { MOST_CONNECTORS = 32 };

/* The one connector that a mapping names. */
typedef struct {
    const Connector *connector;
    const void *config;
    Value node;                    /* the connector's mapping, as written */
    void *chosen[MOST_CONNECTORS]; /* what the option table fills */
} Endpoint;

typedef enum { EMPTY_SKIP, EMPTY_SEND } Lineless;

typedef struct {
    const char *path;
    const Expr *id;
    Lineless empty;
} Flatten;

typedef struct {
    Micros back, every;
} Recheck;

typedef struct {
    const char *from;
    Micros span, overlap, delay;
    Recheck *recheck;
    const char *format;
    bool verify;
    Micros earliest; /* `from`, in the flow's zone */
} Window;

typedef struct {
    Endpoint call; /* has no connector when `flow` is set */
    const char *flow;
    const Expr *where;
    const char *keep;
} ForEach;

typedef struct {
    Value root;
    const Expr *by, *when;
} Recurse;

typedef enum { ON_MISSING_IGNORE, ON_MISSING_FLAG, ON_MISSING_DELETE } OnMissing;

typedef struct {
    Endpoint endpoint;
    const Expr *id, *number;
    Items flatten;
    Value paths; /* for each Flatten, its keys from the top of the record */
    Window *window;
    ForEach *for_each;
    Recurse *recurse;
    OnMissing on_missing;
    int64_t concurrency;
} Source;

typedef enum { LATE_CHANGE, LATE_SEPARATE, LATE_IGNORE } Late;

typedef struct {
    const Expr *expr;
} Total;

typedef struct {
    const Expr *by, *lines;
    Items sum; /* of Total */
    int64_t max_lines;
    Value close_after;
    Late late;
    Micros quiet_period;   /* close_after as a duration, or 0 */
    const Expr *closes_at; /* close_after as an expression, or NULL */
} Grouping;

typedef struct {
    Endpoint endpoint;
    const char *name;
    const Expr *map;
    int index;
    bool is_last, is_removal;
} Step;

static inline const Delivery *
delivery_of(const Step *step)
{
    return step->endpoint.config;
}

typedef struct {
    int64_t times;
    Micros wait, max_wait;
} Retry;

typedef struct {
    Texts success, failure, always;
} Followers;

typedef struct {
    const char *name, *tenant, *description;
    const char *schedule, *timezone;
    Source *source;
    const Expr *filter, *map;
    Value tables, vars;
    const char *script;
    Grouping *group;
    Step *target, *removal;
    Value step_list;
    Retry *retry;
    Limits *limits;
    Retention *keep; /* ages, not times */
    Followers *then;

    GTimeZone *zone;
    Micros interval; /* `schedule` as a duration, or 0 */
    Cron *cron;      /* `schedule` as a cron line, or NULL */
    Step *steps;     /* `target` or `steps`, then `delete` if there is one */
    size_t step_count;
    Delivery change_policy; /* of all steps together: the most cautious, and never `auto` */
    bool has_later_maps;    /* so that the first step's output does not show every change */
    bool reads_clock;
} FlowConfig;

/* Call once. `connectors` ends in NULL. */
void flow_options_init(const Connector *const *connectors);
extern const OptionTable flow_options;

/* NULL when the definition no longer has it. */
const Step *flow_step_named(const FlowConfig *flow, const char *name);

/* Two definitions that differ in either of these do not describe the same records. */
const char *flow_source_identity(Arena *arena, const FlowConfig *flow);
const char *flow_target_identity(Arena *arena, const FlowConfig *flow);

/* For config.c and source_config.c. */
extern OptionTable source_endpoint_options;
extern const OptionTable source_options;
bool endpoint_require(OptionReader *reader, Value node, const Endpoint *endpoint,
                      const OptionTable *table, GError **error);
