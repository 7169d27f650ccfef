/* Option tables. Each component declares its keys once, and the table fills its configuration from
 * a definition, refuses what is wrong with file, line and hint, and documents the keys. */
#pragma once

#include "expr/expr.h"

#include <stddef.h>

/* With the type of the field at the option's offset. */
typedef enum {
    OPT_TEXT,     /* const char * */
    OPT_NAME,     /* const char *: letters, digits, - and _, so that it is safe in a file's name */
    OPT_BOOL,     /* bool */
    OPT_INTEGER,  /* int64_t, from `min` to `max` (0 for no upper bound) */
    OPT_DURATION, /* Micros, from 500ms, 10s, 5m, 2h, 7d or 1h30m; at least `min` */
    OPT_SIZE,     /* int64_t bytes, from 4096, 64KB or 1GiB; bounded like an integer */
    OPT_CHOICE,   /* int (or an enum): the position in `choices` */
    OPT_TEXTS,    /* Texts, from a list or from one text */
    OPT_EXPR,     /* const Expr *, from a bare expression */
    OPT_TEMPLATE, /* const Expr *, from any tree with {{ }} and ${ } */
    OPT_VALUE,    /* Value, as written */
    OPT_GROUP,    /* a pointer to `table`'s struct; NULL when left out with no fallback */
    OPT_LIST,     /* Items of `table`'s struct, from a list or from one item */
    OPT_MAP,      /* Items of `table`'s struct, from a mapping whose keys name them */
} OptionType;

typedef struct {
    const char *const *items; /* ends in NULL; NULL itself when left out */
    size_t count;
} Texts;

typedef struct {
    void *items;        /* an array of the table's struct */
    const char **names; /* for OPT_MAP */
    size_t count;
} Items;

typedef struct OptionTable OptionTable;

typedef struct {
    const char *name;
    OptionType type;
    size_t offset;
    bool required;
    bool secret;          /* a credential: its value is never shown or saved in a definition */
    const char *fallback; /* the default, as a user would write it in YAML */
    int64_t min, max;
    const char *const *choices; /* ends in NULL */
    const OptionTable *table;
    const char *help;
} Option;

/* For a row: { OPTION("url", OPT_TEMPLATE, HttpConfig, url), .required = true, .help = "…" } */
#define OPTION(key, kind, Struct, field)                                                           \
    .name = (key), .type = (kind), .offset = offsetof(Struct, field)

/* What a mapping is, where a vendor's presets may complete it. */
typedef enum {
    PRESET_NONE,
    PRESET_CONNECTION,
    PRESET_SOURCE,
    PRESET_CALL,
    PRESET_TARGET
} PresetRole;

typedef struct Presets Presets;

typedef struct {
    Compiler compiler;  /* its arena holds the configuration */
    const char *file;   /* for messages */
    const char *folder; /* absolute: what relative paths start from */
    Builder secrets;    /* the values, as written, of the options that are marked secret */
    Presets *presets;   /* may be NULL */
} OptionReader;

struct Presets {
    /* Rewrites a mapping that names a vendor into the keys of `table`. */
    bool (*expand)(Presets *presets, OptionReader *reader, const OptionTable *table, Value *node,
                   GError **error);
    /* Is shown each definition of a file, so that the later ones can use a vendor among them. */
    void (*note)(Presets *presets, const char *kind, Value tree);
};

struct OptionTable {
    const Option *options; /* ends in a row with no name */
    size_t size;           /* of the struct */
    const char *shorthand; /* the key that a value which is no mapping stands for, or NULL */
    /* More keys, read into the struct at `base_offset`; its check runs too. */
    const OptionTable *base;
    size_t base_offset;
    /* Runs last, for rules that span keys. `node` is the mapping as written. May be NULL. */
    bool (*check)(OptionReader *reader, Value node, void *config, GError **error);
    PresetRole role;
};

/* Both look in its bases too. The row is NULL when there is none. */
const Option *options_find(const OptionTable *table, const char *key);
void options_list(const OptionTable *table, GPtrArray *keys);

/* Returns a new configuration in the reader's arena, or NULL with ERROR_INVALID. `what` names the
 * mapping in messages. */
void *options_read(OptionReader *reader, const OptionTable *table, const char *what, Value node,
                   GError **error);

/* Sets ERROR_INVALID at the line of `node`, and yields false. */
#define option_fail(reader, node, error, ...)                                                      \
    (error_set(error, ERROR_INVALID, __VA_ARGS__), option_locate(reader, node, error),             \
     error_false())

/* Puts "file:line: " before an error that is set, and makes it ERROR_INVALID. */
void option_locate(const OptionReader *reader, Value node, GError **error);

/* For checks that read an OPT_VALUE themselves. Errors are located. */
const Expr *option_compile(OptionReader *reader, OptionType type, Value node, GError **error);

/* What OPT_NAME accepts. */
bool name_is_valid(const char *name);

/* What OPT_DURATION accepts. */
bool duration_parse(const char *text, Micros *duration);
