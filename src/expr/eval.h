/* One evaluation. A step that fails either sets `error`, or notes in `missing` what was not there.
 * That becomes an error only if no `default` catches it, so the usual case costs no message. */
#pragma once

#include "expr/node.h"

enum {
    MOST_TEXT_BYTES = 256 << 20,
    MOST_EVAL_BYTES = 512 << 20,
    MOST_EVAL_ROUNDS = 20 * 1000 * 1000, /* items visited, in all its loops */
};

typedef struct Local {
    Text name;
    Value value;
    const struct Local *outer;
} Local;

typedef struct {
    const Node *node;    /* NULL when nothing is missing */
    Value within, key;   /* for a member */
    const char *message; /* for a call */
} Missing;

typedef struct {
    const Scope *scope;
    const ExprHost *host; /* never NULL */
    Arena *arena;
    GError **error;
    bool ignores_case, expects_xml;
    const Local *locals;
    Missing missing;
    size_t bytes_at_start, rounds;
} Eval;

/* eval.c. The result is VALUE_MISSING only for `omit`. */
bool eval_node(Eval *eval, const Node *node, Value *value);

/* Gives VALUE_MISSING in place of failing for what is missing. */
bool eval_or_missing(Eval *eval, const Node *node, Value *value);
bool eval_condition(Eval *eval, const Node *node, bool *truth);
bool eval_text(Eval *eval, const Node *node, Text *text);

/* each.c. Evaluates what is used as a list. `keeps_text` is for a use that suits text as well. */
bool eval_as_list(Eval *eval, const Node *node, bool keeps_text, Value *value);

/* Fails when the evaluation has taken too much, counting `rounds` more. */
bool eval_check_budget(Eval *eval, size_t rounds);

/* Fails for a size that no text may have. */
bool text_size_check(size_t size, GError **error);

/* Puts the node's source before the error, and returns false. */
bool eval_blame(Eval *eval, const Node *node);

/* The node's source, cut short for a message. */
const char *eval_source(Eval *eval, const Node *node);

/* each.c */
bool eval_each(Eval *eval, const Node *node, Value *value);

/* Evaluates `node` with `name` standing for `item`. */
bool eval_with(Eval *eval, const Node *node, Text name, Value item, Value *value);

/* call.c */
bool eval_call(Eval *eval, const Node *node, Value *value);

/* operators.c */

/* By Comparison; ends in NULL. */
extern const char *const comparison_signs[];

bool value_is_true(Value value);
bool values_equal(Value a, Value b);
bool values_compare(Comparison comparison, Value a, Value b, bool *holds, GError **error);

/* Numbers and numeric text go by amount, other text by code point. Anything else is an error. */
bool values_order(Value a, Value b, int *order, GError **error);

/* Null gives "". A list, an object or broken text is an error. */
bool value_to_text(Value value, Text *text, GError **error);

/* Characters, items or members. */
size_t value_length(Value value);

/* A member of an object, an item of a list or a character of a text; missing if there is none. */
Value value_member(Arena *arena, Value container, Value key);

/* As Python slices a list or a text. A null bound is the end. */
bool value_slice(Arena *arena, Value whole, Value start, Value stop, Value *part, GError **error);

/* For messages: text in quotes, a number, or the kind of anything else. */
const char *value_describe(Arena *arena, Value value);
