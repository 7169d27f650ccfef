/* Walks a compiled tree. */
#include "expr/eval.h"

const char *
eval_source(Eval *eval, const Node *node)
{
    return text_excerpt(eval->arena, node->source, 80);
}

bool
eval_blame(Eval *eval, const Node *node)
{
    return node->source.size > 0 && error_prefix(eval->error, "%s: ", eval_source(eval, node));
}

bool
text_size_check(size_t size, GError **error)
{
    return size <= MOST_TEXT_BYTES
           || fail(error, ERROR_FAILED, "the text would be longer than %d MiB",
                   MOST_TEXT_BYTES >> 20);
}

bool
eval_check_budget(Eval *eval, size_t rounds)
{
    eval->rounds += rounds;
    if (eval->rounds > MOST_EVAL_ROUNDS)
        return fail(eval->error, ERROR_FAILED, "an expression visits more than %d items",
                    MOST_EVAL_ROUNDS);
    return arena_size(eval->arena) - eval->bytes_at_start <= MOST_EVAL_BYTES
           || fail(eval->error, ERROR_FAILED, "an expression takes more than %d MiB of memory",
                   MOST_EVAL_BYTES >> 20);
}

/* Ends every read of a field. */
static inline bool
found(Eval *eval, const Node *node, Value within, Value key, Value value)
{
    if (G_UNLIKELY(value.kind == VALUE_BAD_TEXT))
        return fail(eval->error, ERROR_FAILED,
                    "field \"%s\" holds broken text: half of a surrogate pair, or a masked secret",
                    eval_source(eval, node));
    if (G_UNLIKELY(!value.kind))
        eval->missing = (Missing){ node, within, key };
    return value.kind;
}

static Value
field_in_other_case(const Eval *eval, Text name)
{
    Value record = eval->scope->record, match = VALUE_NONE;
    for (size_t i = 0; eval->ignores_case && record.kind == VALUE_OBJECT && i < record.size; i++) {
        const Member *member = &record.members[i];
        if (name.data && member->key_size == name.size
            && g_ascii_strcasecmp(member->key, name.data) == 0) {
            if (match.kind)
                return VALUE_NONE;
            match = member->value;
        }
    }
    return match;
}

static bool
eval_name(Eval *eval, const Node *node, Value *value)
{
    Text name = { node->value.text, node->value.size };
    const Local *local = eval->locals;
    while (local && !text_equal(local->name, name))
        local = local->outer;
    const Scope *scope = eval->scope;
    *value = local ? local->value : scope->names.size ? value_find(scope->names, name) : VALUE_NONE;
    if (!value->kind)
        *value = value_find(scope->record, name);
    if (!value->kind)
        *value = value_find(scope->fallbacks, name);
    if (!value->kind)
        *value = field_in_other_case(eval, name);
    return found(eval, node, scope->record, node->value, *value);
}

static bool
eval_outside(Eval *eval, const Node *node, Value *value)
{
    const ExprHost *host = eval->host;
    typeof(host->secret) fetch = node->kind == NODE_SECRET ? host->secret : host->environment;
    if (!fetch)
        return fail(eval->error, ERROR_INVALID, "%s cannot be read here", eval_source(eval, node));
    return fetch(host->user, eval->arena, node->value.text, value, eval->error)
           && found(eval, node, VALUE_NONE, node->value, *value);
}

static inline bool
eval_pair(Eval *eval, const Node *node, Value *left, Value *right)
{
    return eval_node(eval, node->parts[0], left) && eval_node(eval, node->parts[1], right);
}

static bool
eval_member(Eval *eval, const Node *node, Value *value)
{
    Value container, key;
    if (!eval_pair(eval, node, &container, &key))
        return false;
    *value = value_member(eval->arena, container, key);
    if (!value->kind && node->parts[0]->kind == NODE_RECORD)
        *value = field_in_other_case(eval, value_as_text(key));
    return found(eval, node, container, key, *value);
}

static bool
eval_slice(Eval *eval, const Node *node, Value *value)
{
    Value whole, start, stop;
    return eval_pair(eval, node, &whole, &start) && eval_node(eval, node->parts[2], &stop)
           && (value_slice(eval->arena, whole, start, stop, value, eval->error)
               || eval_blame(eval, node));
}

static bool
explain_arithmetic(Eval *eval, const Node *node, Value left, Value right)
{
    bool is_left = !decimal_is_numeric(left);
    Value culprit = is_left ? left : right;
    const Node *operand = node->parts[is_left ? 0 : 1];
    if (decimal_is_numeric(culprit))
        return eval_blame(eval, node);
    if (operand->kind != NODE_CONSTANT) {
        g_clear_error(eval->error);
        error_set(eval->error, ERROR_FAILED, "%s is %s, not a number", eval_source(eval, operand),
                  value_describe(eval->arena, culprit));
    }
    if (!value_is_true(culprit))
        return error_hint(eval->error, "to count a blank as zero, add | default(0, true)");
    if (culprit.kind == VALUE_TEXT && strchr(culprit.text, ',')
        && strpbrk(culprit.text, G_CSET_DIGITS))
        return error_hint(
            eval->error,
            "read 1,234.5 with | parse_number, and 1.234,5 with | parse_number('.', ',')");
    return node->operation == decimal_add && culprit.kind == VALUE_TEXT
           && error_hint(eval->error, "text is joined with ~");
}

static bool
eval_arithmetic(Eval *eval, const Node *node, Value *value)
{
    Value left, right;
    if (!eval_pair(eval, node, &left, &right))
        return false;
    if (left.kind != VALUE_LIST || right.kind != VALUE_LIST || node->operation != decimal_add)
        return node->operation(eval->arena, left, right, value, eval->error)
               || explain_arithmetic(eval, node, left, right);

    size_t count = (size_t)left.size + right.size;
    if (!eval_check_budget(eval, count))
        return false;
    Value *items = arena_alloc(eval->arena, count * sizeof(Value));
    for (size_t i = 0; i < count; i++)
        items[i] = i < left.size ? left.items[i] : right.items[i - left.size];
    *value = value_list(items, count);
    return true;
}

static bool
eval_comparison(Eval *eval, const Node *node, Value *value)
{
    Value left, right;
    *value = value_bool(false);
    return eval_pair(eval, node, &left, &right)
           && (values_compare(node->comparison, left, right, &value->truth, eval->error)
               || eval_blame(eval, node));
}

bool
eval_text(Eval *eval, const Node *node, Text *text)
{
    Value value;
    return eval_node(eval, node, &value)
           && (value_to_text(value, text, eval->error) || eval_blame(eval, node));
}

static bool
eval_join(Eval *eval, const Node *node, Value *value)
{
    Text few[8];
    Text *pieces =
        node->count <= G_N_ELEMENTS(few) ? few : arena_array(eval->arena, Text, node->count);
    size_t count = node->count, size = 0;
    for (size_t i = 0; i < count; i++) {
        if (!eval_text(eval, node->parts[i], &pieces[i]))
            return false;
        size += pieces[i].size;
    }
    if (!text_size_check(size, eval->error) || !eval_check_budget(eval, 0))
        return false;
    char *at = arena_alloc(eval->arena, size + 1);
    *value = value_text((Text){ at, size });
    for (size_t i = 0; i < count; i++)
        at = mempcpy(at, pieces[i].data, pieces[i].size);
    *at = '\0';
    return true;
}

static bool
eval_list(Eval *eval, const Node *node, Value *value)
{
    Value *items = arena_alloc(eval->arena, node->count * sizeof(Value));
    size_t count = 0;
    for (size_t i = 0; i < node->count; i++) {
        if (!eval_node(eval, node->parts[i], &items[count]))
            return false;
        count += items[count].kind != VALUE_MISSING;
    }
    *value = value_list(items, count);
    return true;
}

static bool
eval_object(Eval *eval, const Node *node, Value *value)
{
    Member *members = arena_alloc(eval->arena, node->count / 2 * sizeof(Member));
    size_t count = 0;
    for (size_t i = 0; i < node->count; i += 2) {
        Text key = { node->parts[i]->value.text, node->parts[i]->value.size };
        if (node->computes_keys && !eval_text(eval, node->parts[i], &key))
            return false;
        Member *member = &members[count];
        *member = (Member){ key.data, (uint32_t)key.size };
        if (!eval_node(eval, node->parts[i + 1], &member->value))
            return false;
        if (!member->value.kind)
            continue;
        if (node->computes_keys && value_find(value_object(members, count), key).kind)
            return fail(eval->error, ERROR_FAILED, "the key \"%s\" comes twice", key.data);
        count++;
    }
    *value = value_object(members, count);
    return true;
}

bool
eval_condition(Eval *eval, const Node *node, bool *truth)
{
    Value value;
    if (!eval_node(eval, node, &value))
        return false;
    *truth = value_is_true(value);
    return true;
}

static bool
eval_logic(Eval *eval, const Node *node, Value *value)
{
    if (!eval_node(eval, node->parts[0], value))
        return false;
    bool truth = value_is_true(*value);
    if (node->kind == NODE_CHOICE)
        return eval_node(eval, node->parts[truth ? 1 : 2], value);
    if (node->kind == NODE_NOT)
        *value = value_bool(!truth);
    return node->kind != (truth ? NODE_AND : NODE_OR) || eval_node(eval, node->parts[1], value);
}

static bool
eval_constant(Eval *eval G_GNUC_UNUSED, const Node *node, Value *value)
{
    *value = node->value;
    return true;
}

static bool
eval_reserved(Eval *eval, const Node *node, Value *value)
{
    *value = node->kind == NODE_RECORD ? eval->scope->record : eval->host->vars;
    if (node->kind == NODE_VARS && !value->kind)
        *value = value_object(NULL, 0);
    return found(eval, node, VALUE_NONE, node->value, *value);
}

bool
eval_node(Eval *eval, const Node *node, Value *value)
{
    static bool (*const steps[])(Eval *, const Node *, Value *) = {
        [NODE_CONSTANT] = eval_constant,
        [NODE_NAME] = eval_name,
        [NODE_RECORD] = eval_reserved,
        [NODE_VARS] = eval_reserved,
        [NODE_ENVIRONMENT] = eval_outside,
        [NODE_SECRET] = eval_outside,
        [NODE_MEMBER] = eval_member,
        [NODE_SLICE] = eval_slice,
        [NODE_NOT] = eval_logic,
        [NODE_AND] = eval_logic,
        [NODE_OR] = eval_logic,
        [NODE_CHOICE] = eval_logic,
        [NODE_ARITHMETIC] = eval_arithmetic,
        [NODE_COMPARISON] = eval_comparison,
        [NODE_JOIN] = eval_join,
        [NODE_TEMPLATE] = eval_join,
        [NODE_LIST] = eval_list,
        [NODE_OBJECT] = eval_object,
        [NODE_EACH] = eval_each,
        [NODE_CALL] = eval_call,
    };
    while (node->kind == NODE_PIECE)
        node = node->parts[0];
    return steps[node->kind](eval, node, value);
}

bool
eval_or_missing(Eval *eval, const Node *node, Value *value)
{
    if (eval_node(eval, node, value))
        return true;
    *value = VALUE_NONE;
    return g_steal_pointer(&eval->missing.node) != NULL;
}
