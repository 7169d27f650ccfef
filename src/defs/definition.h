/* A definition is one YAML document: a flow, a sync, a connection. Its first key gives its kind
 * and name, and its kind's option table reads the rest. */
#pragma once

#include "base/redact.h"
#include "defs/options.h"

#define DEFAULT_TENANT "default"

typedef struct {
    const char *key; /* "flow" */
    /* Has a row for `key`, and one for "tenant" unless the kind belongs to no tenant. */
    const OptionTable *(*options)(void);
    bool per_tenant;
} DefinitionType;

typedef struct {
    Arena *arena; /* holds the definition and all that it points to */
    const DefinitionType *type;
    const char *name;
    const char *tenant; /* NULL when it names none and has not been applied to one */
    const char *file;   /* as the user named it */
    const char *folder; /* absolute */
    int first_line;
    Text source;
    Value tree;
    void *config;       /* the struct of the kind's option table */
    Value secrets;      /* a list of what stands, as written, in options that are marked secret */
    int64_t version;    /* in the store; 0 when not applied */
    int64_t applied_at; /* that version, on the wall clock; set when it is read from the store */
    bool is_confined;   /* a tenant's user wrote it: see ops/confinement.h */
} Definition;

void definition_free(Definition *definition);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Definition, definition_free)

typedef struct {
    const char *file;
    const char *folder;
    int first_line;
    Value tables; /* a tenant's, which take the place of the definition's own */
    Presets *presets;
    bool is_file; /* and not the store */
    bool is_confined;
} Origin;

/* Each returns an array of Definitions, which frees them, or NULL. `types` ends in NULL. */
GPtrArray *definitions_parse(const DefinitionType *const *types, Origin origin, Text source,
                             GError **error);
GPtrArray *definitions_load(const DefinitionType *const *types, Presets *presets, const char *path,
                            GError **error);
