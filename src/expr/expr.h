/* Expressions and templates: compiled once into an arena, then evaluated from any thread.
 *
 * An expression reads like Jinja's: `price * num | round(2)`. A template is any tree of values in
 * whose texts `{{ expression }}` and `${VARIABLE}` stand for their results. */
#pragma once

#include "base/clock.h"
#include "base/error.h"
#include "data/value.h"

typedef struct Expr Expr;

/* What lies outside the record. Any callback may be NULL, and using it is then an error. An error
 * from a callback ends the evaluation with its code unchanged, even before `| default(…)`. */
typedef struct {
    void *user;
    bool (*environment)(void *user, Arena *arena, const char *name, Value *value, GError **error);
    bool (*secret)(void *user, Arena *arena, const char *name, Value *value, GError **error);
    /* lookup(flow, key). `member` is the name that is read from the result right after the call,
     * as in lookup(…).code, or NULL: it lets the host skip work. */
    bool (*lookup)(void *user, Arena *arena, const char *flow, Value key, const char *member,
                   Value *value, GError **error);
    Value vars;      /* {{ vars.x }} */
    GTimeZone *zone; /* of times that name none; NULL for UTC */
    Micros now;      /* what now() gives; 0 for the clock */
} ExprHost;

/* `record`, `vars` and `secret` are reserved. Any other name is sought in `names`, then among the
 * record's fields, then in `fallbacks`. Each may be missing. */
typedef struct {
    Arena *arena; /* for results, which may also point into the inputs and the Expr */
    const ExprHost *host;
    Value record;
    Value names;
    Value fallbacks;
} Scope;

/* What is known when compiling. */
typedef struct {
    Arena *arena;
    Value tables;       /* name → object, for translate(); missing when there are none */
    const char *script; /* Lua source whose functions script('name', …) calls, or NULL */
    uint32_t line;      /* after a failure: the line of the value at fault */
    void *shared;       /* the compiler's own, between calls; starts as NULL */
} Compiler;

/* Lets a name that no field of the record has match the one field that differs from it only in
 * letter case, as a typed header may. Holds for all that `compiler` compiles, before or after. */
void compiler_ignore_case(Compiler *compiler);

/* Lets one element, or none, stand for a list in $each and the filters for lists, since XML cannot
 * tell them apart. Holds in the same way. */
void compiler_expect_xml(Compiler *compiler);

/* Compiles `script`, if there is one, so that its mistakes show even if nothing calls it. */
bool script_check(Compiler *compiler, GError **error);

/* `source` is text that holds an expression, bare or in `{{ }}`; a number or a boolean is itself.
 * A list holds several. Both return NULL with ERROR_INVALID for a wrong one. */
const Expr *expr_compile(Compiler *compiler, Value source, GError **error);
const Expr *template_compile(Compiler *compiler, Value source, GError **error);

/* A missing field is an error (ERROR_FAILED, like all that the data causes). */
bool expr_eval(const Expr *expr, const Scope *scope, Value *value, GError **error);

/* The same, but where the result itself is a missing field, it is VALUE_MISSING. */
bool expr_eval_optional(const Expr *expr, const Scope *scope, Value *value, GError **error);

/* The result as a condition. */
bool expr_test(const Expr *expr, const Scope *scope, bool *truth, GError **error);

/* The result as text with a NUL after it. Null gives ""; a list or an object is an error. */
bool expr_eval_text(const Expr *expr, const Scope *scope, Text *text, GError **error);

/* Appends one interpolated `piece` to `out`, which holds the text so far. `is_data` is false for
 * what the author controls: constants, ${NAME}, secret.x and vars.x, and whatever ends in
 * `| urlencode` or `| safe`. */
typedef void (*Escape)(GString *out, Text piece, bool is_data);

/* expr_eval_text(), with every {{ }} and ${ } of a template passed through `escape`. */
bool expr_eval_escaped(const Expr *expr, const Scope *scope, Escape escape, Text *text,
                       GError **error);

/* For a template of text: a list of the text around each {{ }} or ${ } and the value of each, in
 * turn. It starts and ends with text, which may be empty. */
bool expr_eval_pieces(const Expr *expr, const Scope *scope, Value *pieces, GError **error);

/* Whether it reads the top-level `name`, or calls the function of that name. */
bool expr_mentions(const Expr *expr, const char *name);

/* What it was compiled from. */
Value expr_source(const Expr *expr);
