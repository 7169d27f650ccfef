/* The ways into an evaluation, and the message for what it found missing. */
#include "expr/eval.h"

static Eval
begin(const Expr *expr, const Scope *scope, GError **error)
{
    static const ExprHost no_host;
    return (Eval){ scope,
                   scope->host ? scope->host : &no_host,
                   scope->arena,
                   error,
                   *expr->ignores_case != NULL,
                   *expr->expects_xml != NULL,
                   .bytes_at_start = arena_size(scope->arena) };
}

static void
add_keys(GPtrArray *keys, Value object)
{
    for (size_t i = 0; object.kind == VALUE_OBJECT && i < object.size; i++)
        g_ptr_array_add(keys, (char *)object.members[i].key);
}

/* A key such as "order-id", which an expression reads as order minus id. */
static const char *
key_cut_short(const GPtrArray *keys, Text name)
{
    for (size_t i = 0; i < keys->len; i++) {
        const char *key = keys->pdata[i];
        if (strncmp(key, name.data, name.size) == 0 && key[name.size]
            && strchr("-./%", key[name.size]))
            return key;
    }
    return NULL;
}

static void
suggest_field(Eval *eval, const Missing *missing)
{
    Text name = value_as_text(missing->key);
    g_autoptr(GPtrArray) keys = g_ptr_array_new();
    add_keys(keys, missing->within);
    if (missing->node->kind == NODE_NAME) {
        add_keys(keys, eval->scope->names);
        add_keys(keys, eval->scope->fallbacks);
    }
    const char *longer = name.data ? key_cut_short(keys, name) : NULL;
    g_ptr_array_add(keys, NULL);
    error_set_hint(eval->error, "if it may be absent, add | default(…)");
    if (longer)
        error_set_hint(eval->error, "a name with a sign in it is read as record[\"%s\"]", longer);
    else if (name.data)
        error_suggest(eval->error, name.data, (const char *const *)keys->pdata);
}

/* Ends an evaluation that failed. */
static bool
report(Eval *eval)
{
    const Missing *missing = &eval->missing;
    if (!missing->node)
        return false;
    if (missing->message) {
        error_set(eval->error, ERROR_FAILED, "%s", missing->message);
        error_set_hint(eval->error, "to go on without it, add | default(…)");
        return eval_blame(eval, missing->node);
    }
    const char *cause = "";
    if (missing->node->kind == NODE_MEMBER && missing->within.kind != VALUE_OBJECT)
        cause = arena_printf(eval->arena, ": %s is %s",
                             text_excerpt(eval->arena, missing->node->parts[0]->source, 80),
                             missing->within.kind == VALUE_LIST
                                 ? arena_printf(eval->arena, "a list of %u", missing->within.size)
                                 : value_kind_name(missing->within));
    error_set(eval->error, ERROR_FAILED, "field \"%s\" is missing%s",
              text_excerpt(eval->arena, missing->node->source, 80), cause);
    suggest_field(eval, missing);
    return false;
}

bool
expr_eval(const Expr *expr, const Scope *scope, Value *value, GError **error)
{
    Eval eval = begin(expr, scope, error);
    Value result;
    if (!eval_node(&eval, expr->root, &result))
        return report(&eval);
    *value = result.kind ? result : value_null();
    return true;
}

/* Whether `node` is the path that `root` gives as its result, or a beginning of that path. */
static bool
is_on_path(const Node *root, const Node *node)
{
    while (root != node && (root->kind == NODE_PIECE || root->kind == NODE_MEMBER))
        root = root->parts[0];
    return root == node;
}

bool
expr_eval_optional(const Expr *expr, const Scope *scope, Value *value, GError **error)
{
    Eval eval = begin(expr, scope, error);
    Value result;
    bool succeeded = eval_node(&eval, expr->root, &result);
    *value = succeeded ? result : VALUE_NONE;
    return succeeded || (!eval.missing.message && is_on_path(expr->root, eval.missing.node))
           || report(&eval);
}

bool
expr_test(const Expr *expr, const Scope *scope, bool *truth, GError **error)
{
    Eval eval = begin(expr, scope, error);
    if (expr->root->kind == NODE_TEMPLATE) {
        error_set(error, ERROR_INVALID, "text around {{ }} makes a condition always true");
        error_set_hint(error, "leave the braces out, as in: status == 1");
        return eval_blame(&eval, expr->root);
    }
    return eval_condition(&eval, expr->root, truth) || report(&eval);
}

bool
expr_eval_text(const Expr *expr, const Scope *scope, Text *text, GError **error)
{
    Eval eval = begin(expr, scope, error);
    return eval_text(&eval, expr->root, text) || report(&eval);
}

bool
expr_eval_escaped(const Expr *expr, const Scope *scope, Escape escape, Text *text, GError **error)
{
    Eval eval = begin(expr, scope, error);
    const Node *root = expr->root;
    bool has_parts = root->kind == NODE_TEMPLATE;
    g_autoptr(GString) out = g_string_new(NULL);
    for (size_t i = 0; i < (has_parts ? root->count : 1); i++) {
        const Node *part = has_parts ? root->parts[i] : root;
        Text piece;
        if (!eval_text(&eval, part, &piece) || !text_size_check(out->len + piece.size, error))
            return report(&eval);
        if (part->kind == NODE_CONSTANT)
            buffer_append(out, piece);
        else
            escape(out, piece, part->kind != NODE_PIECE || part->is_data);
    }
    *text = text_copy(scope->arena, text_of_buffer(out));
    return true;
}

bool
expr_eval_pieces(const Expr *expr, const Scope *scope, Value *pieces, GError **error)
{
    Eval eval = begin(expr, scope, error);
    const Node *root = expr->root;
    bool has_parts = root->kind == NODE_TEMPLATE;
    Builder list = { scope->arena };
    for (size_t i = 0; i < (has_parts ? root->count : 1); i++) {
        const Node *part = has_parts ? root->parts[i] : root;
        Value value;
        if (!eval_node(&eval, part, &value))
            return report(&eval);
        if (part->kind != NODE_CONSTANT && list.count % 2 == 0)
            builder_add(&list, value_string(""));
        builder_add(&list, value.kind ? value : value_null());
    }
    if (list.count % 2 == 0)
        builder_add(&list, value_string(""));
    *pieces = builder_list(&list);
    return true;
}
