/* The operations that work on any kind of definition. A `target` is a file or an applied name. */
#pragma once

#include "ops/kind.h"

/* Writes a sample flow and its data into `folder`, overwriting nothing. */
bool ops_init(const char *folder, Report *report, GError **error);

/* A row for each key under `path`, such as "flow.source"; or, for NULL, for each kind. */
bool ops_explain(const char *path, Report *report, GError **error);

bool ops_check(Ops *ops, char *const *paths, bool connect, Report *report, GError **error);
bool ops_preview(Ops *ops, const char *target, Report *report, GError **error);

typedef struct {
    bool dry_run;
    StatePolicy state;
    int64_t base_version; /* unless 0, the version that the store must be at */
} ApplyOptions;

/* Saves those that differ from the store's, and sets each one's version. `report` may be NULL. */
bool ops_apply(Ops *ops, GPtrArray *definitions, ApplyOptions options, Report *report,
               GError **error);

/* Applies the version before the current one again, as a new version. */
bool ops_rollback(Ops *ops, const char *name, StatePolicy state, Report *report, GError **error);

/* Names applied definitions. Either may be NULL for all. */
typedef struct {
    const char *kind, *name;
} Naming;

/* A row for each, with its text in "source". */
bool ops_export(Ops *ops, Naming naming, Report *report, GError **error);

/* The same for each of their versions, the latest first. */
bool ops_versions(Ops *ops, Naming naming, Report *report, GError **error);

/* Takes a definition out of the store, with its versions. A flow's records stay. */
bool ops_remove(Ops *ops, Naming naming, Report *report, GError **error);

/* One row: the JSON Schema of a definition. */
bool ops_schema(Report *report);

bool ops_run(Ops *ops, const char *target, const RunOptions *options, StatePolicy state,
             Report *report, GError **error);

/* `type` and `name` may be NULL for all. */
bool ops_status(Ops *ops, const DefinitionType *type, const char *name, Report *report,
                GError **error);

/* The members that every row about a definition starts with. */
#define DEFINITION_MEMBERS(definition)                                                             \
    MEMBER("kind", value_string((definition)->type->key)),                                         \
        MEMBER("name", value_string((definition)->name)),                                          \
        MEMBER("tenant", value_string((definition)->tenant))
