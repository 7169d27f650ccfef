/* What the stages of the compiler share. Whatever returns a Node returns NULL after an error, and
 * passes on a NULL that it is given, so that callers check once. */
#pragma once

#include "expr/node.h"

enum { MOST_NESTING = 200 };

typedef struct {
    Compiler *compiler;
    Arena *arena;
    const char *at;       /* the next token, in text that ends in a NUL */
    const char *last_end; /* of the token before */
    int nesting;
    Builder mentions;
    GError *error; /* the first */
} Parser;

/* scan.c */

/* Records an error, unless there is one already, and returns NULL. */
Node *parser_fail(Parser *parser, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* Fails with what was `wanted` and what stands there. */
Node *parser_expected(Parser *parser, const char *wanted);

/* Moves to the first token at or after `at`. */
void scan_from(Parser *parser, const char *at);

/* Whether the next token is this sign or word. scan_accept() also passes it, and scan_expect()
 * fails without it. */
bool scan_sees(const Parser *parser, const char *token);
bool scan_accept(Parser *parser, const char *token);
bool scan_expect(Parser *parser, const char *token);

/* Each passes its token and returns it, or returns missing where none is next. */
Value scan_name(Parser *parser);
Value scan_digits(Parser *parser);
Value scan_number(Parser *parser);
Value scan_string(Parser *parser);

/* node.c */

/* `start` is where its source began; it ends at the last token. */
Node *node_new(Parser *parser, NodeKind kind, const char *start, size_t count, Node *const *parts);
#define node_of(parser, kind, start, ...)                                                          \
    node_new(parser, kind, start, sizeof((Node *[]){ __VA_ARGS__ }) / sizeof(Node *),              \
             (Node *[]){ __VA_ARGS__ })
Node *node_leaf(Parser *parser, NodeKind kind, const char *start, Value value);
Node *node_constant(Parser *parser, Value value);

/* A list or an object; a constant if all its parts are. */
Node *node_collection(Parser *parser, NodeKind kind, const char *start, const GPtrArray *parts);

static inline bool
node_is_text(const Node *node)
{
    return node && node->kind == NODE_CONSTANT && node->value.kind == VALUE_TEXT;
}

/* Whether `name` was read since `mentions` had `mark` entries. */
bool parser_mentioned(const Parser *parser, size_t mark, const char *name);

/* parse.c */
Node *parse_expression(Parser *parser);

/* template.c */

/* Reads the ${NAME} that is next. */
Node *parse_environment(Parser *parser);

/* Text in which ${NAME}, and {{ }} if `has_expressions`, are replaced. */
Node *parse_text(Parser *parser, Value text, bool has_expressions);

/* bind.c */

typedef enum { FORM_FILTER, FORM_TEST, FORM_FUNCTION } Form;

typedef struct {
    Value name; /* missing for one that is given by position */
    Node *node;
    bool reads_item;
} Given;

/* Matches the arguments that were `given` with the parameters of the builtin called `name`. */
Node *bind_call(Parser *parser, Form form, const char *name, const char *start, Node *input,
                const Given *given, size_t count);

/* shorthand.c */

/* Jinja's way of naming what is done to each item, as in map('upper') and selectattr('a', '>', 1).
 * It is compiled as the expression of `item` that it stands for. */
bool is_jinja_shorthand(const char *name, const Given *given, size_t count);
Node *bind_jinja_shorthand(Parser *parser, const char *name, const char *start, Node *input,
                           const Given *given, size_t count);
