#include "expr/builtin.h"

static bool
run_round(Call *call)
{
    return decimal_round(call->arena, call->input.value, call->args[0].integer,
                         (Rounding)call->args[1].integer, &call->result, call->error);
}

static bool
run_number(Call *call)
{
    Value input = call->input.value;
    if (input.kind == VALUE_BOOL)
        input = value_number(input.truth ? TEXT("1") : TEXT("0"));
    if (call->node->parts[1] && !decimal_is_numeric(input))
        return call_argument(call, 0, &call->result);
    if (value_is_absent(input))
        return true;
    bool is_whole = call->variant;
    return is_whole
               ? decimal_round(call->arena, input, 0, ROUND_TOWARD_ZERO, &call->result, call->error)
               : decimal_plain(call->arena, input, &call->result, call->error);
}

static bool
run_abs(Call *call)
{
    Value plain;
    if (!decimal_plain(call->arena, call->input.value, &plain, call->error))
        return false;
    return call_return(call, value_number(text_of(plain.text + (plain.text[0] == '-'))));
}

static bool
run_normalize(Call *call)
{
    return decimal_shortest(call->arena, call->input.value, &call->result, call->error);
}

static bool
run_format_number(Call *call)
{
    Value rounded;
    if (!decimal_round(call->arena, call->input.value, call->args[0].integer, ROUND_HALF_AWAY,
                       &rounded, call->error))
        return false;
    if (!text_size_check(rounded.size * call->args[1].text.size, call->error))
        return false;
    g_autoptr(GString) out = g_string_new(NULL);
    size_t whole = strcspn(rounded.text, ".");
    for (size_t i = 0; i < whole; i++) {
        g_string_append_c(out, rounded.text[i]);
        if (rounded.text[i] != '-' && i + 1 < whole && (whole - i) % 3 == 1)
            buffer_append(out, call->args[1].text);
    }
    if (rounded.text[whole]) {
        buffer_append(out, call->args[2].text);
        g_string_append(out, rounded.text + whole + 1);
    }
    return call_return_text(call, text_of_buffer(out));
}

/* Groups must be of three digits, so that "1,5" is never read as fifteen. */
static bool
run_parse_number(Call *call)
{
    Text thousands = call->args[0].text, point = call->args[1].text;
    g_autofree char *trimmed = g_strstrip(g_strdup(call->input.text.data));
    g_autoptr(GString) plain = g_string_new(NULL);
    bool is_valid = true, is_past_point = false;
    for (const char *at = trimmed; *at && is_valid;) {
        if (point.size > 0 && g_str_has_prefix(at, point.data)) {
            g_string_append_c(plain, '.');
            is_past_point = true;
            at += point.size;
        } else if (thousands.size > 0 && g_str_has_prefix(at, thousands.data)) {
            at += thousands.size;
            is_valid = !is_past_point && strpbrk(plain->str, "123456789")
                       && strspn(at, G_CSET_DIGITS) == 3;
        } else {
            is_valid = *at != '.';
            g_string_append_c(plain, *at++);
        }
    }
    Value number = call->input.value.kind == VALUE_NUMBER ? call->input.value
                   : is_valid                             ? value_text(text_of_buffer(plain))
                                                          : VALUE_NONE;
    if (!decimal_is_numeric(number))
        return call_fail(call, "%s is not a number such as 1%s234%s5",
                         value_describe(call->arena, call->input.value), thousands.data,
                         point.data);
    return decimal_plain(call->arena, number, &call->result, call->error);
}

const Builtin number_builtins[] = {
    { "round", TAKES_VALUE, "precision:int=0, method:common|even|ceil|floor|down='common'",
      run_round, "A number with that many places; a half goes away from zero." },
    { "number", TAKES_ANY, "default:lazy?", run_number, "The number that a text spells, exactly." },
    { "float", TAKES_ANY, "default:lazy?", run_number, "The same as number." },
    { "int", TAKES_ANY, "default:lazy?", run_number, "The whole part of a number.", true },
    { "abs", TAKES_VALUE, "", run_abs, "The number without its sign." },
    { "normalize", TAKES_VALUE, "", run_normalize,
      "The number without zeros at the end of its places." },
    { "format_number", TAKES_VALUE, "precision:int=2, thousands:text=',', point:text='.'",
      run_format_number, "A number as text, in groups of three digits." },
    { "parse_number", TAKES_TEXT, "thousands:text=',', point:text='.'", run_parse_number,
      "The number in a text that has groups of digits or another decimal sign." },
    { 0 },
};
