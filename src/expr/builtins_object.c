#include "expr/builtin.h"

typedef enum { PART_KEY, PART_VALUE, PART_BOTH } Part;

static bool
run_parts(Call *call)
{
    Value object = call->input.value;
    Builder parts = { call->arena };
    for (size_t i = 0; i < object.size; i++) {
        Value key = value_text(member_key(&object.members[i])), value = object.members[i].value;
        builder_add(&parts,
                    call->variant == PART_KEY ? key
                    : call->variant == PART_VALUE
                        ? value
                        : value_object_of(call->arena, MEMBER("key", key), MEMBER("value", value)));
    }
    return call_return(call, builder_list(&parts));
}

static bool
run_keep(Call *call)
{
    Value object = call->input.value, names = call->args[0].value;
    if (names.size == 1 && names.items[0].kind == VALUE_LIST)
        names = names.items[0];
    Builder kept = { call->arena };
    for (size_t i = 0; i < object.size; i++) {
        Text key = member_key(&object.members[i]);
        bool is_named = false;
        values_compare(COMPARE_IN, value_text(key), names, &is_named, NULL);
        if (is_named == call->variant)
            builder_put(&kept, key, object.members[i].value);
    }
    return call_return(call, builder_object(&kept));
}

static bool
run_compact(Call *call)
{
    Value object = call->input.value;
    Builder kept = { call->arena };
    for (size_t i = 0; i < object.size; i++) {
        if (!value_is_absent(object.members[i].value))
            builder_put(&kept, member_key(&object.members[i]), object.members[i].value);
    }
    return call_return(call, builder_object(&kept));
}

static bool
run_combine(Call *call)
{
    Value other = call->args[0].value;
    if (other.kind != VALUE_OBJECT && !value_is_absent(other))
        return call_fail(call, "%s is not an object", value_describe(call->arena, other));
    call->result = call->input.value;
    for (size_t i = 0; i < other.size; i++) {
        const Member *member = &other.members[i];
        call->result = value_with(call->arena, call->result, member_key(member), member->value);
        if (!eval_check_budget(call->eval, call->result.size))
            return false;
    }
    return true;
}

static bool
run_to_object(Call *call)
{
    Value list = call->input.value;
    g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
    Builder object = { call->arena };
    for (size_t i = 0; i < list.size; i++) {
        Value key, value;
        Text name;
        if (!call_pick(call, 0, list.items[i], &key) || !call_pick(call, 1, list.items[i], &value)
            || !value_to_text(key, &name, call->error))
            return false;
        if (!g_hash_table_add(seen, (char *)name.data))
            return call_fail(call, "the key %s comes twice", value_describe(call->arena, key));
        if (value.kind)
            builder_put(&object, name, value);
    }
    return call_return(call, builder_object(&object));
}

static bool
run_named(Call *call)
{
    Value row = call->input.value;
    Value names = call->args[0].value;
    if (row.kind != VALUE_LIST || names.kind != VALUE_LIST)
        return call_fail(call, "it takes a list of values and a list of names");
    if (row.size != names.size)
        return call_fail(call, "there are %u values for %u names", row.size, names.size);
    Member *members = arena_array(call->arena, Member, row.size);
    for (size_t i = 0; i < row.size; i++) {
        Text name;
        if (!value_to_text(names.items[i], &name, call->error))
            return false;
        members[i] = (Member){ name.data, (uint32_t)name.size, .value = row.items[i] };
    }
    return call_return(call, value_object(members, row.size));
}

const Builtin object_builtins[] = {
    { "keys", TAKES_OBJECT, "", run_parts, "A list of its keys.", PART_KEY },
    { "values", TAKES_OBJECT, "", run_parts, "A list of its values.", PART_VALUE },
    { "items", TAKES_OBJECT, "", run_parts, "A list of { key, value }.", PART_BOTH },
    { "to_object", TAKES_LIST, "key:each='key', value:each='value'", run_to_object,
      "An object with a key for each item." },
    { "named", TAKES_ANY, "names", run_named, "An object that gives a row's values these names." },
    { "only", TAKES_OBJECT, "keys:rest", run_keep, "With just these keys.", true },
    { "without", TAKES_OBJECT, "keys:rest", run_keep, "Without these keys.", false },
    { "compact", TAKES_OBJECT, "", run_compact, "Without the keys whose value is null." },
    { "combine", TAKES_OBJECT, "other", run_combine,
      "With the keys of another object, which win." },
    { 0 },
};
