/* A survey is one look at how things stand. It finds what is wrong now, and knows nothing of what
 * was wrong before or has been told. */
#pragma once

#include "ops/alert/config.h"
#include "ops/sync.h"

/* What a problem is about. */
typedef struct {
    const char *kind, *name;
    const char *tenant, *instance; /* each may be NULL */
    /* Problems that are learnt of together share a scope, so that a failed look ends none. */
    const char *scope;
} Subject;

/* Messages that differ only in their numbers, counted. */
typedef struct {
    Arena *arena;
    GPtrArray *all;
    int64_t counted;
} Causes;

/* Returns false once it has seen as many as are worth the time. `example` may be NULL. */
bool causes_add(Causes *causes, const char *text, const char *example);

typedef struct {
    Condition when;
    const char *topic; /* tells a subject's problems of one condition apart */
    const char *summary;
    int64_t count;
    const char *cause; /* the one, or else */
    Causes causes;
    const char *command; /* that shows more */
    /* It counts only once it has lasted for `patience` with the same `mark` of progress. */
    Micros patience;
    int64_t mark;
} Symptom;

typedef struct {
    const char *key, *scope;
    Value problem; /* as a webhook gets it */
    Micros patience;
    int64_t mark;
} Finding;

typedef struct {
    Ops *ops;
    const Definition *alert;
    const AlertConfig *config;
    Arena *arena;
    GPtrArray *findings;
    GHashTable *scopes; /* → whether the look at it succeeded */
    bool is_whole;      /* so that a scope which it did not meet is gone */
} Survey;

Survey survey_new(Ops *ops, const Definition *alert);
void survey_clear(Survey *survey);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Survey, survey_clear)

/* Looks at those of `definitions` that the alert may see or, with NULL, at all that are applied. */
bool survey_take(Survey *survey, const GPtrArray *definitions, GError **error);

/* Whether a problem of that scope which is not among the findings is over. */
bool survey_covers(const Survey *survey, const char *scope);

/* The dead letters and held rows in an instance's database. */
bool survey_parked(Survey *survey, const char *sync, const InstanceConfig *instance,
                   Postgres *tenant, GError **error);

/* For the files that look. */

void survey_flow(Survey *survey, DocumentKey key);
void survey_sync(Survey *survey, DocumentKey key);

void survey_note(Survey *survey, const Subject *subject, Symptom symptom);
void survey_note_look(Survey *survey, const char *scope, bool has_succeeded);

/* As `error` at once, and as `stalled` once it has lasted. */
void survey_note_failure(Survey *survey, const Subject *subject, const char *summary,
                         const char *cause, const char *command);

/* A failed look in words, for the operator; NULL for a tenant, since they may name its servers. */
const char *survey_cause_of(Survey *survey, GError *error);

/* "1 record" or "2 records". */
const char *counted(Arena *arena, int64_t count, const char *noun);

/* Such as "40 s", "12 min" or "3 h". */
const char *rough_duration(Arena *arena, Micros duration);
