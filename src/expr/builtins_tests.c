/* What can follow `is`. */
#include "expr/builtin.h"

static bool
run_defined(Call *call)
{
    return call_return(call,
                       value_bool((call->input.value.kind != VALUE_MISSING) == call->variant));
}

static bool
run_kind(Call *call)
{
    return call_return(call, value_bool(call->input.value.kind == call->variant));
}

static bool
run_truth(Call *call)
{
    Value input = call->input.value;
    return call_return(call, value_bool(input.kind == VALUE_BOOL && input.truth == call->variant));
}

static bool
run_blank(Call *call)
{
    Value input = call->input.value;
    if (input.kind != VALUE_TEXT)
        return call_return(call, value_bool(input.kind != VALUE_BOOL && input.size == 0));
    return call_return(call, value_bool(text_trimmed(value_as_text(input)).size == 0));
}

static bool
run_numeric(Call *call)
{
    return call_return(call, value_bool(decimal_is_numeric(call->input.value)));
}

static bool
leaves_rest(Call *call, Value divisor, int wanted)
{
    Value rest;
    return decimal_modulo(call->arena, call->input.value, divisor, &rest, call->error)
           && call_return(call, value_bool(values_equal(rest, value_integer(call->arena, wanted))));
}

static bool
run_parity(Call *call)
{
    return leaves_rest(call, value_number(TEXT("2")), call->variant);
}

static bool
run_divisible(Call *call)
{
    return leaves_rest(call, call->args[0].value, 0);
}

static bool
run_comparison(Call *call)
{
    call->result = value_bool(false);
    return values_compare(call->variant, call->input.value, call->args[0].value,
                          &call->result.truth, call->error);
}

const Builtin test_builtins[] = {
    { "defined", TAKES_OPTIONAL, "", run_defined, "It is there, even if null.", true },
    { "undefined", TAKES_OPTIONAL, "", run_defined, "It is missing.", false },
    { "blank", TAKES_OPTIONAL, "", run_blank, "It is missing, null, empty or only white space." },
    { "none", TAKES_ANY, "", run_kind, "It is null.", VALUE_NULL },
    { "null", TAKES_ANY, "", run_kind, "It is null.", VALUE_NULL },
    { "boolean", TAKES_ANY, "", run_kind, "It is true or false.", VALUE_BOOL },
    { "true", TAKES_ANY, "", run_truth, "It is the boolean true.", true },
    { "false", TAKES_ANY, "", run_truth, "It is the boolean false.", false },
    { "number", TAKES_ANY, "", run_kind, "It is a number, and not text.", VALUE_NUMBER },
    { "numeric", TAKES_ANY, "", run_numeric, "It is a number, or text that spells one." },
    { "string", TAKES_ANY, "", run_kind, "It is text.", VALUE_TEXT },
    { "list", TAKES_ANY, "", run_kind, "It is a list.", VALUE_LIST },
    { "mapping", TAKES_ANY, "", run_kind, "It is an object.", VALUE_OBJECT },
    { "even", TAKES_ANY, "", run_parity, "It is an even number.", 0 },
    { "odd", TAKES_ANY, "", run_parity, "It is an odd number.", 1 },
    { "divisibleby", TAKES_ANY, "divisor", run_divisible, "Dividing it leaves nothing." },
    { "eq", TAKES_ANY, "other", run_comparison, "The same as ==.", COMPARE_EQUAL },
    { "equalto", TAKES_ANY, "other", run_comparison, "The same as ==.", COMPARE_EQUAL },
    { "ne", TAKES_ANY, "other", run_comparison, "The same as !=.", COMPARE_UNEQUAL },
    { "lt", TAKES_ANY, "other", run_comparison, "The same as <.", COMPARE_LESS },
    { "le", TAKES_ANY, "other", run_comparison, "The same as <=.", COMPARE_AT_MOST },
    { "gt", TAKES_ANY, "other", run_comparison, "The same as >.", COMPARE_GREATER },
    { "ge", TAKES_ANY, "other", run_comparison, "The same as >=.", COMPARE_AT_LEAST },
    { "in", TAKES_ANY, "other", run_comparison, "The same as the operator in.", COMPARE_IN },
    { 0 },
};
