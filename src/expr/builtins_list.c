/* Filters of lists. An `attribute` is a field's name, or an expression of `item`. */
#include "data/json.h"
#include "expr/builtin.h"

/* What the argument at `index` gives for every item. */
static bool
pick_all(Call *call, size_t index, Value *picked)
{
    Value list = call->input.value;
    Value *items = arena_alloc(call->arena, list.size * sizeof(Value));
    *picked = value_list(items, list.size);
    for (size_t i = 0; i < list.size; i++) {
        if (!call_pick(call, index, list.items[i], &items[i]))
            return false;
    }
    return true;
}

static bool
run_length(Call *call)
{
    Value input = call->input.value;
    if (input.kind == VALUE_BOOL)
        return call_fail(call, "true and false have no length");
    return call_return(call, value_integer(call->arena, (int64_t)value_length(input)));
}

static bool
run_end(Call *call)
{
    Value input = call->input.value;
    if (input.kind != VALUE_LIST && input.kind != VALUE_TEXT)
        return call_fail(call, "%s is not a list", value_describe(call->arena, input));
    call->result = value_member(call->arena, input, value_integer(call->arena, call->variant));
    return call->result.kind || call_missing(call, "it is empty");
}

static bool
run_list(Call *call)
{
    Value input = call->input.value;
    Builder list = { call->arena };
    if (!value_is_absent(input))
        builder_add(&list, input);
    return call_return(call, input.kind == VALUE_LIST ? input : builder_list(&list));
}

static bool
run_join(Call *call)
{
    Value parts;
    if (!pick_all(call, 1, &parts))
        return false;
    g_autoptr(GString) out = g_string_new(NULL);
    for (size_t i = 0; i < parts.size; i++) {
        Text text;
        if (!value_to_text(parts.items[i], &text, call->error)
            || !text_size_check(out->len, call->error))
            return false;
        if (i > 0)
            buffer_append(out, call->args[0].text);
        buffer_append(out, text);
    }
    return call_return_text(call, text_of_buffer(out));
}

static bool
run_map(Call *call)
{
    Value list = call->input.value;
    Builder mapped = { call->arena };
    for (size_t i = 0; i < list.size; i++) {
        Value value;
        bool is_picked = call_pick(call, 0, list.items[i], &value);
        if (!is_picked && call->eval->missing.node && call->node->parts[2]) {
            call->eval->missing.node = NULL;
            is_picked = call_argument(call, 1, &value);
        }
        if (!is_picked)
            return false;
        if (value.kind)
            builder_add(&mapped, value);
    }
    return call_return(call, builder_list(&mapped));
}

static bool
run_select(Call *call)
{
    Value verdicts;
    if (!pick_all(call, 0, &verdicts))
        return false;
    Builder kept = { call->arena };
    for (size_t i = 0; i < verdicts.size; i++) {
        if (value_is_true(verdicts.items[i]) == call->variant)
            builder_add(&kept, call->input.value.items[i]);
    }
    return call_return(call, builder_list(&kept));
}

static bool
run_sum(Call *call)
{
    Value amounts;
    if (!pick_all(call, 0, &amounts))
        return false;
    call->result = value_number(TEXT("0"));
    for (size_t i = 0; i < amounts.size; i++) {
        if (!decimal_add(call->arena, call->result, amounts.items[i], &call->result, call->error)
            || !eval_check_budget(call->eval, 0))
            return false;
    }
    return true;
}

static bool
run_average(Call *call)
{
    if (call->input.value.size == 0)
        return call_missing(call, "the list is empty");
    return run_sum(call)
           && decimal_divide(call->arena, call->result,
                             value_integer(call->arena, call->input.value.size), &call->result,
                             call->error);
}

/* One rule for the whole list, since a mix of amounts and code points is no order at all. */
typedef struct {
    Value keys;
    bool is_numeric;
    int direction;
} Ranking;

static bool
rank_by(Call *call, int direction, Ranking *ranking)
{
    *ranking = (Ranking){ .is_numeric = true, .direction = direction };
    if (!pick_all(call, 0, &ranking->keys))
        return false;
    for (size_t i = 0; i < ranking->keys.size; i++) {
        Value key = ranking->keys.items[i];
        int order = 0;
        if (key.kind == VALUE_TEXT && !decimal_is_numeric(key))
            ranking->is_numeric = false;
        else if (key.kind != VALUE_TEXT && key.kind != VALUE_NUMBER)
            return call_fail(call, "%s has no place in an order", value_kind_name(key));
        else if (!decimal_compare(key, key, &order, call->error))
            return false;
    }
    return true;
}

static int
compare_ranks(const void *a, const void *b, void *state)
{
    const Ranking *ranking = state;
    Value left = ranking->keys.items[*(const uint32_t *)a];
    Value right = ranking->keys.items[*(const uint32_t *)b];
    int order = 0;
    if (ranking->is_numeric)
        decimal_compare(left, right, &order, NULL);
    else
        order = strcmp(left.text, right.text);
    return CLAMP(order, -1, 1) * ranking->direction;
}

static bool
run_extreme(Call *call)
{
    Ranking ranking;
    if (!rank_by(call, call->variant, &ranking))
        return false;
    if (ranking.keys.size == 0)
        return call_missing(call, "the list is empty");
    uint32_t best = 0;
    for (uint32_t i = 1; i < ranking.keys.size; i++)
        best = compare_ranks(&i, &best, &ranking) < 0 ? i : best;
    return call_return(call, call->input.value.items[best]);
}

static bool
run_sort(Call *call)
{
    Ranking ranking;
    if (!rank_by(call, value_is_true(call->args[1].value) ? -1 : 1, &ranking))
        return false;
    uint32_t count = ranking.keys.size;
    uint32_t *order = arena_array(call->arena, uint32_t, count);
    for (uint32_t i = 0; i < count; i++)
        order[i] = i;
    g_qsort_with_data(order, (int)count, sizeof *order, compare_ranks, &ranking); /* stable */
    Builder sorted = { call->arena };
    for (uint32_t i = 0; i < count; i++)
        builder_add(&sorted, call->input.value.items[order[i]]);
    return call_return(call, builder_list(&sorted));
}

static bool
run_reverse(Call *call)
{
    Builder reversed = { call->arena };
    for (size_t i = call->input.value.size; i-- > 0;)
        builder_add(&reversed, call->input.value.items[i]);
    return call_return(call, builder_list(&reversed));
}

/* The same text for keys that are equal: 1, 1.0 and "1". */
static Text *
identity_of(Arena *arena, Value key)
{
    Text *identity = arena_array(arena, Text, 1);
    if (key.kind == VALUE_NUMBER && decimal_shortest(arena, key, &key, NULL))
        key.kind = VALUE_TEXT;
    *identity = json_text(arena, key);
    return identity;
}

typedef struct {
    Value key;
    Builder items;
} Group;

/* Groups stand in the order of their first items. */
static bool
run_group(Call *call)
{
    Value keys;
    if (!pick_all(call, 0, &keys))
        return false;
    g_autoptr(GHashTable) by_key = g_hash_table_new(text_hash_key, text_equal_keys);
    Group *groups = arena_array(call->arena, Group, keys.size);
    for (size_t i = 0; i < keys.size; i++) {
        Text *identity = identity_of(call->arena, keys.items[i]);
        Group *group = g_hash_table_lookup(by_key, identity);
        if (!group) {
            group = &groups[g_hash_table_size(by_key)];
            *group = (Group){ keys.items[i], { call->arena } };
            g_hash_table_insert(by_key, identity, group);
        }
        builder_add(&group->items, call->input.value.items[i]);
        if (!eval_check_budget(call->eval, 0))
            return false;
    }
    Builder result = { call->arena };
    bool keeps_first = call->variant;
    for (size_t i = 0; i < g_hash_table_size(by_key); i++) {
        Value items = builder_list(&groups[i].items);
        builder_add(&result, keeps_first
                                 ? items.items[0]
                                 : value_object_of(call->arena, MEMBER("grouper", groups[i].key),
                                                   MEMBER("list", items)));
    }
    return call_return(call, builder_list(&result));
}

static bool
run_flatten(Call *call)
{
    Builder flat = { call->arena };
    for (size_t i = 0; i < call->input.value.size; i++) {
        const Value *item = &call->input.value.items[i];
        Value inner = item->kind == VALUE_LIST ? *item : value_list(item, 1);
        if (!eval_check_budget(call->eval, inner.size))
            return false;
        for (size_t j = 0; j < inner.size; j++)
            builder_add(&flat, inner.items[j]);
    }
    return call_return(call, builder_list(&flat));
}

static bool
run_batch(Call *call)
{
    Value list = call->input.value;
    if (call->args[0].integer < 1)
        return call_fail(call, "the size must be 1 or more");
    size_t size = call->args[0].integer;
    Builder batches = { call->arena };
    for (size_t i = 0; i < list.size; i += size)
        builder_add(&batches, value_list(list.items + i, MIN(size, list.size - i)));
    return call_return(call, builder_list(&batches));
}

static bool
run_range(Call *call)
{
    bool has_start = call->args[1].value.kind;
    int64_t start = has_start ? call->args[0].integer : 0, stop = call->args[has_start].integer;
    uint64_t count = stop > start ? (uint64_t)stop - (uint64_t)start : 0;
    if (!eval_check_budget(call->eval, MIN(count, UINT32_MAX)))
        return false;
    Value *numbers = arena_alloc(call->arena, count * sizeof(Value));
    for (uint64_t i = 0; i < count; i++)
        numbers[i] = value_integer(call->arena, start + (int64_t)i);
    return call_return(call, value_list(numbers, count));
}

const Builtin list_builtins[] = {
    { "length", TAKES_ANY, "", run_length, "How many items, keys or characters it has; 0 for null.",
      .suits_lists = true },
    { "count", TAKES_ANY, "", run_length, "The same as length.", .suits_lists = true },
    { "first", TAKES_VALUE, "", run_end, "The first item or character.", 0, .suits_lists = true },
    { "last", TAKES_VALUE, "", run_end, "The last item or character.", -1, .suits_lists = true },
    { "list", TAKES_ANY, "", run_list,
      "A list as it is, null as an empty one, and any other value as its one item.",
      .suits_lists = true },
    { "join", TAKES_LIST, "separator:text='', attribute:each?", run_join,
      "The items as one text." },
    { "map", TAKES_LIST, "attribute:each, default:lazy?", run_map,
      "What a field, a filter or an expression gives for each item." },
    { "select", TAKES_LIST, "condition:each?", run_select,
      "The items that pass a test or a condition.", true },
    { "reject", TAKES_LIST, "condition:each?", run_select, "The items that do not.", false },
    { "selectattr", TAKES_LIST, "attribute:each", run_select,
      "The items whose field passes a test.", true },
    { "rejectattr", TAKES_LIST, "attribute:each", run_select, "The items whose field does not.",
      false },
    { "sum", TAKES_LIST, "attribute:each?", run_sum, "The exact total." },
    { "avg", TAKES_LIST, "attribute:each?", run_average, "The mean." },
    { "min", TAKES_LIST, "attribute:each?", run_extreme, "The item that is smallest.", 1 },
    { "max", TAKES_LIST, "attribute:each?", run_extreme, "The item that is largest.", -1 },
    { "sort", TAKES_LIST, "attribute:each?, reverse=false", run_sort,
      "In order: by amount if all are numeric, and otherwise by code point." },
    { "reverse", TAKES_LIST, "", run_reverse, "The items, last first." },
    { "unique", TAKES_LIST, "attribute:each?", run_group, "Without repeats; the first stays.",
      true },
    { "groupby", TAKES_LIST, "attribute:each", run_group,
      "A list of { grouper, list }, in the order of their first items." },
    { "flatten", TAKES_LIST, "", run_flatten, "The items of its inner lists, as one list." },
    { "batch", TAKES_LIST, "size:int", run_batch, "Cut into lists of at most this size." },
    { "range", TAKES_NOTHING, "start:int, stop:int?", run_range,
      "The whole numbers from start to before stop, or from 0 to before a lone argument." },
    { 0 },
};
