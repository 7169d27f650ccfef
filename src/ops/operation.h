/* Everything that a user can ask for is declared once, as a row of a table in src/ops/table. The
 * row feeds the command line and its help, the API's route, who may call it, the OpenAPI document,
 * the audit trail and `--server`. */
#pragma once

#include "ops/ops.h"

enum {
    IS_ARGUMENT = 1 << 0, /* on a command line it goes by position, and not as --name */
    IS_REQUIRED = 1 << 1,
    IS_REPEATED = 1 << 2, /* a flag that may be given again, or the last argument */
    IS_NUMBER = 1 << 3,   /* whole, and not negative */
    IS_CHOICE = 1 << 4,   /* one of the placeholder's words, as in "source|target" */
    IS_SECRET = 1 << 5,   /* comes from standard input, and stays out of the audit trail */
    IS_FILE = 1 << 6,     /* a path for ops_read_file(); a remote caller sends the file itself */
    OR_NAME = 1 << 7,     /* with IS_FILE: or the name of an applied definition */
    IS_NEEDED = IS_ARGUMENT | IS_REQUIRED,
};

typedef struct {
    const char *name;        /* in the API, with _ for -. One named "tenant" sets ops->tenant. */
    const char *placeholder; /* NULL for a switch */
    const char *help;
    unsigned traits;
} Parameter;

#define PARAMETERS(...) ((const Parameter[]){ __VA_ARGS__, { 0 } })

/* For a list that is paged by key. It sets report->next when there is more. */
#define PAGING_PARAMETERS                                                                          \
    { "after", "CURSOR", "Go on after this, which an earlier page gave." },                        \
    {                                                                                              \
        "limit", "N", "The most rows to give. Default: 50, or all with --json.", IS_NUMBER         \
    }

/* A login that is limited to a tenant may call the routes under its own /tenants/{tenant}, and no
 * others. FOR_EVERY_LOGIN and NOT_FOR_TENANTS are the exceptions. */
enum {
    IS_LONG = 1 << 0,         /* the API runs it as a task, which shows ops->progress */
    CHANGES_NOTHING = 1 << 1, /* stays out of the audit trail, as every GET does */
    FOR_EVERY_LOGIN = 1 << 2, /* it gives a limited login only what is ops->tenant's */
    NOT_FOR_TENANTS = 1 << 3,
    NEEDS_NO_LOGIN = 1 << 4,
};

typedef struct Call Call;

typedef struct {
    const char *name; /* the command: "run", or "sync verify" */
    /* Under /api/v1, as in "POST /syncs/{sync}/verify"; each {name} but {tenant} is a parameter.
     * NULL for what makes sense only on the caller's own machine. */
    const char *route;
    Role role;                   /* the least that may call the route */
    const char *help;            /* one line */
    const Parameter *parameters; /* PARAMETERS(…), or NULL */
    bool (*run)(const Call *call, GError **error);
    unsigned traits;
} Operation;

struct Call {
    const Operation *operation;
    Ops *ops;
    Report *report;
    GHashTable *values; /* a parameter's name → GPtrArray of its texts */
    int64_t page_size;  /* for a "limit" that was not given; 0 for all */
    bool pages;         /* the caller follows report->next, so a list starts at its beginning */
};

/* NULL when it was not given. */
const char *call_text(const Call *call, const char *name);
bool call_switch(const Call *call, const char *name);
int64_t call_number(const Call *call, const char *name, int64_t fallback);

/* Ends in NULL, and is empty when none was given. */
char *const *call_texts(const Call *call, const char *name);

/* For the faces. A switch's text is "". */
void call_add(Call *call, const char *name, const char *text);
void call_clear(Call *call);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Call, call_clear)

/* Refuses values that the parameters rule out. `spell` gives a name as the caller knows it. */
bool call_check(const Call *call, char *(*spell)(const Parameter *parameter), GError **error);

/* Whether it belongs in the audit trail. */
bool call_changes_things(const Call *call);

/* NULL when it has none of that name. */
const Parameter *operation_parameter(const Operation *operation, const char *name);

/* Ends in NULL, and each table in a row with no name. */
extern const Operation *const operation_tables[];

#define FOR_EACH_OPERATION(tables, operation)                                                      \
    for (const Operation *const *table = tables; *table; table++)                                  \
        for (const Operation *operation = *table; (operation)->name; (operation)++)

#define FOR_EACH_PARAMETER(parameters, parameter)                                                  \
    for (const Parameter *parameter = parameters; (parameter) && (parameter)->name; (parameter)++)
