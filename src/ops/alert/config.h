/* An alert's definition. */
#pragma once

#include "defs/definition.h"
#include "store/store.h"

#define ALERT_KIND "alert"

typedef enum {
    WHEN_ERROR,
    WHEN_UNKNOWN,
    WHEN_CHANGED,
    WHEN_DEAD_LETTER,
    WHEN_LAG,
    WHEN_STALLED,
} Condition;

/* By Condition; ends in NULL. */
extern const char *const condition_names[];

typedef struct {
    const char *name, *tenant, *to;
    Texts when, only;
    Micros every, remind, lag_after, stalled_after;
} AlertConfig;

const OptionTable *alert_options(void);

static inline bool
alert_wants(const AlertConfig *config, Condition condition)
{
    return g_strv_contains(config->when.items, condition_names[condition]);
}

/* The operator's alert belongs to `default` without naming it, and sees every tenant. */
bool alert_sees_all(const Definition *alert);

/* Whether it watches that definition. Of a sync, a tenant's alert sees only some instances: */
bool alert_covers(const Definition *alert, DocumentKey key);

/* The ID that those have as their `tenant`; NULL for an alert that sees all. */
bool alert_tenant_id(Store *store, Arena *arena, const Definition *alert, const char **id,
                     GError **error);
