/* The compiled form: a tree that never changes once it is built. */
#pragma once

#include "data/decimal.h"
#include "expr/expr.h"

/* With what `parts` holds. */
typedef enum {
    NODE_CONSTANT, /* `value`, which is missing for `omit` */
    NODE_NAME,     /* `value` is the name */
    NODE_RECORD,
    NODE_VARS,
    NODE_ENVIRONMENT, /* `value` is the name */
    NODE_SECRET,      /* the same */
    NODE_MEMBER,      /* container, key or index */
    NODE_SLICE,       /* container, start, stop */
    NODE_NOT,         /* operand */
    NODE_AND,         /* left, right */
    NODE_OR,          /* the same */
    NODE_CHOICE,      /* condition, if true, if false */
    NODE_ARITHMETIC,  /* left, right */
    NODE_COMPARISON,  /* the same */
    NODE_JOIN,        /* the operands of ~ */
    NODE_TEMPLATE,    /* text that is written as it is, and NODE_PIECEs */
    NODE_PIECE,       /* what one {{ }} or ${ } holds */
    NODE_LIST,        /* items */
    NODE_OBJECT,      /* key, value, key, value… */
    NODE_EACH,        /* list, condition or NULL, body; `value` is the item's name */
    NODE_CALL,        /* input or NULL, then an argument or NULL for each parameter */
} NodeKind;

typedef enum {
    COMPARE_EQUAL,
    COMPARE_UNEQUAL,
    COMPARE_AT_MOST,
    COMPARE_AT_LEAST,
    COMPARE_LESS,
    COMPARE_GREATER,
    COMPARE_IN,
} Comparison;

typedef struct Node {
    NodeKind kind;
    int depth;
    Text source; /* for messages */
    Value value;
    struct Node **parts;
    size_t count;
    union {
        DecimalOperation *operation;
        Comparison comparison;
        bool is_data;       /* NODE_PIECE: see Escape */
        bool reads_loop;    /* NODE_EACH */
        bool computes_keys; /* NODE_OBJECT */
        struct Binding *binding;
    };
} Node;

struct Expr {
    const Node *root;
    Value source;
    Value mentions;            /* a list of names */
    void *const *ignores_case; /* set if compiler_ignore_case() was called */
    void *const *expects_xml;
};
