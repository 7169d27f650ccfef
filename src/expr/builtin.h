/* Filters, tests and functions. Each is one row, from which its arguments are checked and its
 * help is shown. */
#pragma once

#include "expr/eval.h"
#include "expr/parser.h"

/* What an argument that is evaluated for each item calls that item. */
#define ITEM_NAME "item"

enum { MOST_PARAMETERS = 4 };

/* What stands before the | or the `is`. Unless said otherwise, a filter gives null for null. */
typedef enum {
    TAKES_NOTHING,  /* a function */
    TAKES_OPTIONAL, /* anything, even what is missing */
    TAKES_ANY,      /* anything, even null */
    TAKES_VALUE,
    TAKES_TEXT, /* a number or a boolean counts as its text */
    TAKES_LIST, /* null counts as an empty one */
    TAKES_OBJECT,
    TAKES_TIME, /* blank text counts as null */
} Takes;

typedef struct {
    Value value;     /* missing when left out */
    Text text;       /* for `text` and `name` */
    int64_t integer; /* for `int`; for a choice, its position; for `time`, Micros */
} Argument;

typedef struct Binding Binding;

typedef struct {
    Eval *eval;
    const Node *node;
    Arena *arena;
    GError **error;
    int variant;
    Argument input;
    Argument args[MOST_PARAMETERS];
    Value result;
    bool is_blamed; /* the error needs no context from this call */
} Call;

typedef struct {
    const char *name;
    Takes takes;
    /* Separated by ", ": NAME[:TYPE], then ? if it may be left out or =DEFAULT. The types:
     *   text, int, time   converted before the call
     *   a|b|c             one of these words
     *   name              text that is known when compiling
     *   each              a field's name, or an expression of `item`: see call_pick()
     *   lazy              evaluated only by call_argument()
     *   rest              a list of the remaining arguments */
    const char *parameters;
    bool (*run)(Call *call); /* sets `result` */
    const char *help;
    int variant; /* tells apart the rows that share `run` */
    /* Work done once, when compiling. May be NULL. */
    bool (*prepare)(Parser *parser, Node *node);
    bool is_escaped;  /* its result goes into a URL as it is */
    bool suits_lists; /* it takes other values too, but in XML an element is a list of one */
} Builtin;

typedef enum {
    PARAMETER_ANY,
    PARAMETER_TEXT,
    PARAMETER_INT,
    PARAMETER_TIME,
    PARAMETER_NAME,
    PARAMETER_EACH,
    PARAMETER_LAZY,
    PARAMETER_REST,
    PARAMETER_CHOICE,
} ParameterType;

typedef struct {
    const char *name;
    ParameterType type;
    char **choices;
    const char *fallback; /* an expression */
    bool is_optional;
    bool is_fixed; /* `fixed` was converted when compiling */
    Argument fixed;
} Parameter;

struct Binding {
    const Builtin *builtin;
    Parameter parameters[MOST_PARAMETERS];
    size_t count;
    const char *member;   /* the name that is read from the result, or NULL */
    const void *prepared; /* by prepare() */
};

/* Each ends in a row with no name. */
extern const Builtin general_builtins[], number_builtins[], text_builtins[], pattern_builtins[],
    time_builtins[], list_builtins[], object_builtins[], codec_builtins[], test_builtins[];

/* All of those; ends in NULL. */
extern const Builtin *const builtin_tables[];

/* Converts `argument->value` to the parameter's type. */
bool argument_convert(Arena *arena, const Parameter *parameter, GTimeZone *zone, Argument *argument,
                      GError **error);

/* Evaluates a `lazy` argument. */
bool call_argument(Call *call, size_t index, Value *value);

/* What the `each` argument gives for `item`; the item itself if that was left out. */
bool call_pick(Call *call, size_t index, Value item, Value *value);

/* Fails in a way that `default` catches. */
bool call_missing(Call *call, const char *message);

/* Sets the result to a copy of `text`, which must be UTF-8. */
bool call_return_text(Call *call, Text text);

/* The same for bytes that may not be. */
bool call_return_decoded(Call *call, Text bytes);

static inline bool
call_return(Call *call, Value result)
{
    call->result = result;
    return true;
}

#define call_fail(call, ...) fail((call)->error, ERROR_FAILED, __VA_ARGS__)

/* The `item`, or the field of it that a dotted `path` names. */
Node *node_of_item(Parser *parser, const char *path);

/* A place, NULL at first, for what the compilations of one definition share. */
void **compiler_slot(Compiler *compiler, const char *key);
