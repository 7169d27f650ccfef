/* Looking after parked rows from outside a batch: for the receiver's chores, and for people. */
#pragma once

#include "sync/tenant/books.h"

bool parked_count(Postgres *tenant, const char *sync, ParkedCounts *counts, GError **error);

/* The reason of the newest dead letter, or NULL. */
const char *parked_last_reason(Postgres *tenant, Arena *arena, const char *sync, GError **error);

/* Forgets the marks of applications' events, and entries that made no sense, after `age`. */
bool parked_prune(Postgres *tenant, const char *sync, Micros age, GError **error);

/* NULL matches all. */
typedef struct {
    const char *sync, *table, *key;
} ParkedFilter;

typedef enum {
    PARKED_RETRY_DEAD, /* at once */
    PARKED_RETRY,      /* all but the held */
    PARKED_APPROVE,    /* the held too */
    PARKED_DISCARD,    /* dead letters */
} ParkedAction;

bool parked_act(Postgres *tenant, ParkedFilter filter, ParkedAction action, size_t *count,
                GError **error);

typedef struct {
    const char *table, *key, *action, *status, *event_id, *reason;
    int64_t tries;
    Micros since;
} ParkedRow;

/* Stops when `each` returns false. */
bool parked_list(Postgres *tenant, ParkedFilter filter, bool (*each)(void *user, const ParkedRow *),
                 void *user, GError **error);
