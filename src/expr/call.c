/* Runs a builtin: evaluates and converts what it is given, and says where it failed. */
#include "data/datetime.h"
#include "expr/builtin.h"

static bool
convert_time(Argument *argument, GTimeZone *zone, GError **error)
{
    return value_to_text(argument->value, &argument->text, error)
           && datetime_parse(argument->text, zone, &argument->integer, error);
}

static bool
convert_choice(Arena *arena, const Parameter *parameter, Argument *argument, GError **error)
{
    argument->text = value_as_text(argument->value);
    for (argument->integer = 0; parameter->choices[argument->integer]; argument->integer++) {
        if (text_equal(argument->text, text_of(parameter->choices[argument->integer])))
            return true;
    }
    error_set(error, ERROR_FAILED, "\"%s\" cannot be %s", parameter->name,
              value_describe(arena, argument->value));
    error_suggest(error, argument->text.data ? argument->text.data : "",
                  (const char *const *)parameter->choices);
    return false;
}

bool
argument_convert(Arena *arena, const Parameter *parameter, GTimeZone *zone, Argument *argument,
                 GError **error)
{
    switch (parameter->type) {
    case PARAMETER_TEXT:
    case PARAMETER_NAME:
        return value_to_text(argument->value, &argument->text, error);
    case PARAMETER_INT:
        return decimal_to_integer(argument->value, &argument->integer)
               || fail(error, ERROR_FAILED, "\"%s\" must be a whole number, not %s",
                       parameter->name, value_describe(arena, argument->value));
    case PARAMETER_TIME:
        return convert_time(argument, zone, error);
    case PARAMETER_CHOICE:
        return convert_choice(arena, parameter, argument, error);
    default:
        return true;
    }
}

static bool
convert_input(Call *call, Takes takes)
{
    Argument *input = &call->input;
    if (takes == TAKES_TEXT)
        return value_to_text(input->value, &input->text, call->error);
    if (takes == TAKES_TIME)
        return convert_time(input, call->eval->host->zone, call->error);
    if (takes == TAKES_LIST && value_is_absent(input->value))
        input->value = value_list(NULL, 0);
    if ((takes == TAKES_LIST && input->value.kind != VALUE_LIST)
        || (takes == TAKES_OBJECT && input->value.kind != VALUE_OBJECT))
        return call_fail(call, "%s is not %s", value_describe(call->arena, input->value),
                         takes == TAKES_LIST ? "a list" : "an object");
    return takes != TAKES_LIST || eval_check_budget(call->eval, input->value.size);
}

static bool
passes_null(Takes takes, Value input)
{
    return takes >= TAKES_VALUE && takes != TAKES_LIST
           && (value_is_absent(input)
               || (takes == TAKES_TIME && input.kind == VALUE_TEXT && input.size == 0));
}

bool
call_argument(Call *call, size_t index, Value *value)
{
    call->is_blamed = !eval_node(call->eval, call->node->parts[index + 1], value);
    return !call->is_blamed;
}

static bool
read_arguments(Call *call)
{
    const Binding *binding = call->node->binding;
    for (size_t i = 0; i < binding->count; i++) {
        const Parameter *parameter = &binding->parameters[i];
        Argument *argument = &call->args[i];
        *argument = parameter->fixed;
        if (!parameter->is_fixed
            && !(call_argument(call, i, &argument->value)
                 && argument_convert(call->arena, parameter, call->eval->host->zone, argument,
                                     call->error)))
            return false;
    }
    return true;
}

static bool
read_input(Eval *eval, const Builtin *builtin, const Node *node, Value *value)
{
    if (builtin->takes == TAKES_LIST || builtin->suits_lists)
        return eval_as_list(eval, node, builtin->suits_lists, value);
    return (builtin->takes == TAKES_OPTIONAL ? eval_or_missing : eval_node)(eval, node, value);
}

bool
eval_call(Eval *eval, const Node *node, Value *value)
{
    const Builtin *builtin = node->binding->builtin;
    Call call; /* not cleared whole: this runs for every filter of every record */
    call.eval = eval;
    call.node = node;
    call.arena = eval->arena;
    call.error = eval->error;
    call.variant = builtin->variant;
    call.input = (Argument){ 0 };
    call.result = value_null();
    call.is_blamed = false;
    if (node->parts[0] && !read_input(eval, builtin, node->parts[0], &call.input.value))
        return false;
    if (!passes_null(builtin->takes, call.input.value)
        && !(convert_input(&call, builtin->takes) && read_arguments(&call) && builtin->run(&call)))
        return !call.is_blamed && !eval->missing.node && eval_blame(eval, node);
    *value = call.result;
    return eval_check_budget(eval, 0);
}

bool
call_pick(Call *call, size_t index, Value item, Value *value)
{
    const Node *node = call->node->parts[index + 1];
    *value = item;
    call->is_blamed = node && !eval_with(call->eval, node, TEXT(ITEM_NAME), item, value);
    return !call->is_blamed;
}

bool
call_missing(Call *call, const char *message)
{
    call->eval->missing = (Missing){ call->node, .message = message };
    return false;
}

bool
call_return_text(Call *call, Text text)
{
    return text_size_check(text.size, call->error)
           && call_return(call, value_text(text_copy(call->arena, text)));
}

bool
call_return_decoded(Call *call, Text bytes)
{
    return g_utf8_validate_len(bytes.data, bytes.size, NULL)
               ? call_return_text(call, bytes)
               : call_fail(call, "the result is not UTF-8 text");
}
