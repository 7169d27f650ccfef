/* A command turns words into one call of an operation. Its table row feeds parsing and --help. */
#pragma once

#include "ops/ops.h"

typedef struct {
    const char *name;        /* without the dashes */
    const char *placeholder; /* NULL for a switch */
    const char *help;
} Flag;

typedef struct {
    Ops *ops;
    Report *report; /* prints JSON lines or tables */
    bool json;
    char **arguments; /* ends in NULL */
    size_t count;
    GHashTable *flags;
} Call;

enum { ANY_NUMBER = 1 << 20 };

typedef struct {
    const char *name;      /* "run", or "sync verify" */
    const char *arguments; /* as --help shows them */
    size_t fewest, most;   /* arguments */
    const char *help;      /* one line */
    const Flag *flags;     /* ends in a row with no name; may be NULL */
    bool (*run)(const Call *call, GError **error);
} Command;

/* A flag's value ("" for a switch), or NULL when it was not given. */
static inline const char *
call_flag(const Call *call, const char *name)
{
    return g_hash_table_lookup(call->flags, name);
}

/* Each ends in a row with no name, and is listed in main.c. */
extern const Command definition_commands[];
extern const Command flow_commands[];
extern const Command secret_commands[];
extern const Command sync_commands[];
