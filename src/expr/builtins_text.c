/* Filters of text. Lengths and widths count characters. */
#include "expr/builtin.h"

static bool
run_string(Call *call)
{
    return call_return(call, value_text(call->input.text));
}

typedef enum { CASE_UPPER, CASE_LOWER, CASE_SENTENCE, CASE_TITLE } Case;

/* Character by character, since g_utf8_strup() depends on the host's locale. */
static bool
run_case(Call *call)
{
    Text text = call->input.text;
    g_autoptr(GString) out = g_string_sized_new(text.size);
    bool starts_word = true;
    for (const char *at = text.data; at < text.data + text.size; at = g_utf8_next_char(at)) {
        gunichar character = g_utf8_get_char(at);
        bool is_upper = call->variant == CASE_UPPER || (call->variant == CASE_TITLE && starts_word)
                        || (call->variant == CASE_SENTENCE && at == text.data);
        g_string_append_unichar(out, (is_upper ? g_unichar_toupper : g_unichar_tolower)(character));
        starts_word = g_unichar_isspace(character) || character == '-' || character == '(';
    }
    return call_return_text(call, text_of_buffer(out));
}

enum { AT_START = 1, AT_END = 2 };

static bool
is_trimmed(const char *at, Text characters)
{
    return characters.data
               ? memmem(characters.data, characters.size, at, g_utf8_next_char(at) - at) != NULL
               : g_unichar_isspace(g_utf8_get_char(at));
}

static bool
run_trim(Call *call)
{
    const char *start = call->input.text.data, *end = start + call->input.text.size;
    while (call->variant & AT_START && start < end && is_trimmed(start, call->args[0].text))
        start = g_utf8_next_char(start);
    while (call->variant & AT_END && start < end
           && is_trimmed(g_utf8_prev_char(end), call->args[0].text))
        end = g_utf8_prev_char(end);
    return call_return_text(call, (Text){ start, end - start });
}

static bool
has_affix(const Call *call)
{
    Text text = call->input.text, affix = call->args[0].text;
    size_t offset = call->variant == AT_END ? text.size - affix.size : 0;
    return affix.size <= text.size && memcmp(text.data + offset, affix.data, affix.size) == 0;
}

static bool
run_has_affix(Call *call)
{
    return call_return(call, value_bool(has_affix(call)));
}

static bool
run_remove_affix(Call *call)
{
    Text text = call->input.text;
    size_t size = has_affix(call) ? call->args[0].text.size : 0;
    return call_return_text(
        call, (Text){ text.data + (call->variant == AT_START ? size : 0), text.size - size });
}

/* Takes from `rest` the text up to `separator`, and passes that too. False if it has none. */
static bool
cut_before(Text *rest, Text separator, Text *part)
{
    const char *at = memmem(rest->data, rest->size, separator.data, separator.size);
    if (!at)
        return false;
    *part = (Text){ rest->data, at - rest->data };
    *rest = (Text){ at + separator.size, rest->size - part->size - separator.size };
    return true;
}

static bool
run_replace(Call *call)
{
    Text rest = call->input.text, old = call->args[0].text, part;
    g_autoptr(GString) out = g_string_sized_new(rest.size);
    for (int64_t done = 0;
         old.size > 0 && done != call->args[2].integer && cut_before(&rest, old, &part); done++) {
        buffer_append(out, part);
        buffer_append(out, call->args[1].text);
        if (!text_size_check(out->len, call->error))
            return false;
    }
    buffer_append(out, rest);
    return call_return_text(call, text_of_buffer(out));
}

static bool
cut_word(Text *rest, Text *part)
{
    static const char blanks[] = " \t\r\n";
    size_t size = strcspn(rest->data, blanks);
    size_t passed = size + strspn(rest->data + size, blanks);
    *part = (Text){ rest->data, size };
    *rest = (Text){ rest->data + passed, rest->size - passed };
    return passed > 0;
}

static bool
run_split(Call *call)
{
    Text rest = call->input.text, separator = call->args[0].text, part;
    if (separator.data && separator.size == 0)
        return call_fail(call, "the separator is empty");
    if (!separator.data && g_ascii_isspace(rest.data[0]))
        cut_word(&rest, &part);
    Builder parts = { call->arena };
    while ((int64_t)parts.count != call->args[1].integer
           && (separator.data ? cut_before(&rest, separator, &part) : cut_word(&rest, &part))) {
        if (!eval_check_budget(call->eval, 1))
            return false;
        builder_add(&parts, value_text(text_copy(call->arena, part)));
    }
    if (rest.size > 0 || (separator.data && parts.count > 0))
        builder_add(&parts, value_text(rest));
    return call_return(call, builder_list(&parts));
}

static bool
run_truncate(Call *call)
{
    Text text = call->input.text, end = call->args[2].text;
    int64_t length = MAX(call->args[0].integer, -1);
    int64_t kept = length - (int64_t)value_length(value_text(end));
    if ((int64_t)value_length(value_text(text)) <= length)
        return run_string(call);
    if (kept < 0)
        return call_fail(call, "the length leaves no room for \"%s\"", end.data);
    const char *cut = g_utf8_offset_to_pointer(text.data, kept);
    const char *space = memrchr(text.data, ' ', cut - text.data);
    g_autoptr(GString) out = g_string_new_len(
        text.data, (space && !value_is_true(call->args[1].value) ? space : cut) - text.data);
    buffer_append(out, end);
    return call_return_text(call, text_of_buffer(out));
}

/* Appends `text`, made `width` long. With `keeps_sign`, a sign stays before the padding. */
static bool
append_padded(Call *call, GString *out, Text text, int64_t width, Text fill, int side,
              bool keeps_sign)
{
    int64_t lacking = CLAMP(width, 0, INT32_MAX) - (int64_t)value_length(value_text(text));
    if (!text_size_check(out->len + text.size + MAX(lacking, 0) * fill.size, call->error))
        return false;
    size_t before =
        side == AT_END ? text.size : keeps_sign && (text.data[0] == '-' || text.data[0] == '+');
    g_string_append_len(out, text.data, (gssize)before);
    for (; lacking > 0; lacking--)
        buffer_append(out, fill);
    g_string_append_len(out, text.data + before, (gssize)(text.size - before));
    return true;
}

static bool
run_pad(Call *call)
{
    bool is_zeros = call->variant == 0;
    Text fill = is_zeros ? TEXT("0") : call->args[1].text;
    if (value_length(value_text(fill)) != 1)
        return call_fail(call, "the fill must be one character");
    g_autoptr(GString) out = g_string_new(NULL);
    return append_padded(call, out, call->input.text, call->args[0].integer, fill, call->variant,
                         is_zeros)
           && call_return_text(call, text_of_buffer(out));
}

/* `at` follows a %, and moves past the conversion. */
static bool
append_conversion(Call *call, GString *out, const char **at, Value value)
{
    char flag = **at == '-' || **at == '0' ? *(*at)++ : '\0';
    char *end = NULL;
    int64_t width = g_ascii_strtoll(*at, &end, 10);
    int64_t places = *end == '.' ? g_ascii_strtoll(end + 1, &end, 10) : -1;
    bool is_whole = *end == 'd' && places < 0;
    if (!is_whole && *end != 'f' && (*end != 's' || places >= 0))
        return call_fail(call, "a format takes %%s, %%d and %%f, as in %%-8s, %%05d or %%.2f");
    *at = end + 1;
    Text text;
    return (*end == 's'
            || decimal_round(call->arena, value,
                             is_whole     ? 0
                             : places < 0 ? 6
                                          : places,
                             is_whole ? ROUND_TOWARD_ZERO : ROUND_HALF_AWAY, &value, call->error))
           && value_to_text(value, &text, call->error)
           && append_padded(call, out, text, width, flag == '0' ? TEXT("0") : TEXT(" "),
                            flag == '-' ? AT_END : AT_START, flag == '0');
}

static bool
run_format(Call *call)
{
    Text format = call->input.text;
    Value values = call->args[0].value;
    g_autoptr(GString) out = g_string_new(NULL);
    size_t used = 0;
    for (const char *at = format.data; at < format.data + format.size;) {
        if (*at != '%' || *++at == '%')
            g_string_append_c(out, *at++);
        else if (used == values.size)
            return call_fail(call, "the format needs more than %u values", values.size);
        else if (!append_conversion(call, out, &at, values.items[used++]))
            return false;
    }
    return used == values.size
               ? call_return_text(call, text_of_buffer(out))
               : call_fail(call, "the format uses %zu of %u values", used, values.size);
}

static bool
run_halfwidth(Call *call)
{
    enum { FIRST_WIDE = 0xFF01, LAST_WIDE = 0xFF5E, WIDE_SPACE = 0x3000 };
    Text text = call->input.text;
    g_autoptr(GString) out = g_string_sized_new(text.size);
    for (const char *at = text.data; at < text.data + text.size; at = g_utf8_next_char(at)) {
        gunichar character = g_utf8_get_char(at);
        if (character >= FIRST_WIDE && character <= LAST_WIDE)
            character += '!' - FIRST_WIDE;
        g_string_append_unichar(out, character == WIDE_SPACE ? ' ' : character);
    }
    return call_return_text(call, text_of_buffer(out));
}

const Builtin text_builtins[] = {
    { "string", TAKES_TEXT, "", run_string, "A number or a boolean as text." },
    { "upper", TAKES_TEXT, "", run_case, "In upper case.", CASE_UPPER },
    { "lower", TAKES_TEXT, "", run_case, "In lower case.", CASE_LOWER },
    { "capitalize", TAKES_TEXT, "", run_case, "With only its first letter a capital.",
      CASE_SENTENCE },
    { "title", TAKES_TEXT, "", run_case, "With a capital for each word.", CASE_TITLE },
    { "trim", TAKES_TEXT, "chars:text?", run_trim,
      "Without white space, or these characters, at either end.", AT_START | AT_END },
    { "lstrip", TAKES_TEXT, "chars:text?", run_trim, "Trimmed at its start alone.", AT_START },
    { "rstrip", TAKES_TEXT, "chars:text?", run_trim, "Trimmed at its end alone.", AT_END },
    { "startswith", TAKES_TEXT, "prefix:text", run_has_affix, "Whether it starts so.", AT_START },
    { "endswith", TAKES_TEXT, "suffix:text", run_has_affix, "Whether it ends so.", AT_END },
    { "removeprefix", TAKES_TEXT, "prefix:text", run_remove_affix, "Without this start.",
      AT_START },
    { "removesuffix", TAKES_TEXT, "suffix:text", run_remove_affix, "Without this end.", AT_END },
    { "replace", TAKES_TEXT, "old:text, new:text, count:int=-1", run_replace,
      "With one text in place of another, at most count times." },
    { "split", TAKES_TEXT, "separator:text?, count:int=-1", run_split,
      "The parts between separators or white space, cut at most count times." },
    { "truncate", TAKES_TEXT, "length:int=255, killwords=false, end:text='...'", run_truncate,
      "Cut to at most this length: between words, unless killwords." },
    { "zfill", TAKES_TEXT, "width:int", run_pad, "With zeros in front, up to this width." },
    { "rjust", TAKES_TEXT, "width:int, fill:text=' '", run_pad, "Padded on the left.", AT_START },
    { "ljust", TAKES_TEXT, "width:int, fill:text=' '", run_pad, "Padded on the right.", AT_END },
    { "format", TAKES_TEXT, "values:rest", run_format,
      "Fills in %s, %d and %f, with exact rounding." },
    { "halfwidth", TAKES_TEXT, "", run_halfwidth,
      "With ASCII in place of full-width letters, digits and signs." },
    { 0 },
};
