/* Evaluates for each item of a list. */
#include "data/json.h"
#include "data/xml/tree.h"
#include "expr/eval.h"

/* Results share memory, so a loop could cheaply make one that is vast when it is written out. */
static bool
weigh(Eval *eval, Value value, int depth)
{
    enum { BYTES_PER_ROUND = 32 };
    if (depth > JSON_MOST_DEPTH)
        return fail(eval->error, ERROR_FAILED, "the result is nested more than %d deep",
                    JSON_MOST_DEPTH);
    if (value.kind != VALUE_LIST && value.kind != VALUE_OBJECT)
        return eval_check_budget(eval, 1 + value.size / BYTES_PER_ROUND);
    for (size_t i = 0; i < value.size; i++) {
        eval->rounds +=
            value.kind == VALUE_OBJECT ? value.members[i].key_size / BYTES_PER_ROUND : 0;
        if (!weigh(eval, value.kind == VALUE_LIST ? value.items[i] : value.members[i].value,
                   depth + 1))
            return false;
    }
    return eval_check_budget(eval, 1);
}

bool
eval_with(Eval *eval, const Node *node, Text name, Value item, Value *value)
{
    Local local = { name, item, eval->locals };
    eval->locals = &local;
    bool succeeded = eval_node(eval, node, value) && weigh(eval, *value, 0);
    eval->locals = local.outer;
    return succeeded;
}

/* Whether an element that is not there is a list with no items, and not a mistyped name. */
static bool
is_absent_element(Arena *arena, const Missing *missing)
{
    Value within = missing->within;
    if (!missing->node || missing->message || missing->key.kind != VALUE_TEXT)
        return false;
    if (within.kind != VALUE_OBJECT)
        return within.kind == VALUE_NULL || (within.kind == VALUE_TEXT && within.size == 0);
    const char **keys = arena_array(arena, const char *, within.size + 1);
    for (size_t i = 0; i < within.size; i++)
        keys[i] = within.members[i].key;
    bool wraps_another = within.size == 1 && within.members[0].value.kind != VALUE_TEXT;
    return !wraps_another && !name_meant(missing->key.text, keys);
}

bool
eval_as_list(Eval *eval, const Node *node, bool keeps_text, Value *value)
{
    bool is_found = eval_node(eval, node, value);
    if (!eval->expects_xml || (!is_found && !is_absent_element(eval->arena, &eval->missing)))
        return is_found;
    if (!is_found) {
        eval->missing = (Missing){ 0 };
        *value = VALUE_NONE;
    }
    if (!keeps_text || value->kind == VALUE_OBJECT || !value->kind
        || (value->kind == VALUE_TEXT && value->size == 0))
        *value = xml_as_list(eval->arena, *value);
    return true;
}

/* The items that $each visits. */
static bool
eval_chosen_items(Eval *eval, const Node *node, Value *list)
{
    if (!eval_as_list(eval, node->parts[0], false, list))
        return false;
    if (list->kind != VALUE_LIST && !value_is_absent(*list)) {
        error_set(eval->error, ERROR_FAILED, "$each needs a list, but %s is %s",
                  eval_source(eval, node->parts[0]), value_describe(eval->arena, *list));
        return error_hint(eval->error,
                          "| list makes a list of one value, and | items of an object");
    }
    if (!node->parts[1])
        return true;
    Builder chosen = { eval->arena };
    for (size_t i = 0; i < list->size; i++) {
        Value verdict;
        if (!eval_with(eval, node->parts[1], value_as_text(node->value), list->items[i], &verdict))
            return false;
        if (value_is_true(verdict))
            builder_add(&chosen, list->items[i]);
    }
    *list = builder_list(&chosen);
    return true;
}

static Value
loop_state(Arena *arena, int64_t index, int64_t length)
{
    return value_object_of(arena, MEMBER("length", value_integer(arena, length)),
                           MEMBER("first", value_bool(index == 0)),
                           MEMBER("last", value_bool(index == length - 1)),
                           MEMBER("index0", value_integer(arena, index)),
                           MEMBER("index", value_integer(arena, index + 1)));
}

bool
eval_each(Eval *eval, const Node *node, Value *value)
{
    Value list;
    if (!eval_chosen_items(eval, node, &list))
        return false;
    Value *items = arena_alloc(eval->arena, list.size * sizeof(Value));
    size_t count = 0;
    Local loop = { TEXT("loop"), VALUE_NONE, eval->locals };
    eval->locals = &loop;
    bool succeeded = true;
    for (uint32_t i = 0; i < list.size && succeeded; i++) {
        if (node->reads_loop)
            loop.value = loop_state(eval->arena, i, list.size);
        succeeded = eval_with(eval, node->parts[2], value_as_text(node->value), list.items[i],
                              &items[count]);
        count += succeeded && items[count].kind;
    }
    eval->locals = loop.outer;
    *value = value_list(items, count);
    return succeeded;
}
