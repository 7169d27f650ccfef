/* The tokens of an expression. */
#include "expr/parser.h"

Node *
parser_fail(Parser *parser, const char *format, ...)
{
    if (parser->error)
        return NULL;
    va_list arguments;
    va_start(arguments, format);
    parser->error = g_error_new_valist(tenon_error_quark(), ERROR_INVALID, format, arguments);
    va_end(arguments);
    return NULL;
}

static bool
continues_name(const char *at)
{
    gunichar character = g_utf8_get_char(at);
    return character == '_' || g_unichar_isalnum(character) || g_unichar_ismark(character);
}

static const char *
advice_at(const char *at)
{
    if (*at == '=')
        return "compare with ==";
    if (*at == '&' || *at == '!' || *at == '|')
        return "conditions are joined with the words and, or, not";
    if (*at == '?')
        return "a choice is written: A if CONDITION else B";
    if ((*at & 0x80) && !continues_name(at))
        return "signs and quotes must be ASCII ones; a field with one in its name is record[\"…\"]";
    return continues_name(at) ? "a field with a space or a sign in its name is record[\"a b\"]"
                              : NULL;
}

Node *
parser_expected(Parser *parser, const char *wanted)
{
    if (parser->error)
        return NULL;
    if (!*parser->at)
        return parser_fail(parser, "expected %s at the end", wanted);
    parser_fail(parser, "expected %s at \"%s\"", wanted,
                text_excerpt(parser->arena, text_of(parser->at), 20));
    if (advice_at(parser->at))
        error_set_hint(&parser->error, "%s", advice_at(parser->at));
    return NULL;
}

void
scan_from(Parser *parser, const char *at)
{
    parser->last_end = at;
    while (g_unichar_isspace(g_utf8_get_char(at)))
        at = g_utf8_next_char(at);
    parser->at = at;
}

bool
scan_sees(const Parser *parser, const char *token)
{
    size_t size = strlen(token);
    return !parser->error && strncmp(parser->at, token, size) == 0
           && !(g_ascii_isalpha(token[0]) && continues_name(parser->at + size));
}

bool
scan_accept(Parser *parser, const char *token)
{
    if (!scan_sees(parser, token))
        return false;
    scan_from(parser, parser->at + strlen(token));
    return true;
}

bool
scan_expect(Parser *parser, const char *token)
{
    return scan_accept(parser, token)
           || parser_expected(parser, arena_printf(parser->arena, "\"%s\"", token));
}

static Value
take_token(Parser *parser, const char *end, ValueKind kind)
{
    if (end == parser->at)
        return VALUE_NONE;
    Value token = value_text(text_copy(parser->arena, (Text){ parser->at, end - parser->at }));
    token.kind = kind;
    scan_from(parser, end);
    return token;
}

Value
scan_name(Parser *parser)
{
    const char *end = parser->at;
    while (!g_ascii_isdigit(*parser->at) && continues_name(end))
        end = g_utf8_next_char(end);
    return take_token(parser, end, VALUE_TEXT);
}

static const char *
after_digits(const char *at)
{
    return at + strspn(at, "0123456789");
}

Value
scan_digits(Parser *parser)
{
    return take_token(parser, after_digits(parser->at), VALUE_NUMBER);
}

Value
scan_number(Parser *parser)
{
    const char *end = after_digits(parser->at);
    if (end == parser->at)
        return VALUE_NONE;
    if (*end == '.' && g_ascii_isdigit(end[1]))
        end = after_digits(end + 1);
    if (*end == 'e' || *end == 'E') {
        const char *exponent = end + 1 + (end[1] == '+' || end[1] == '-');
        end = g_ascii_isdigit(*exponent) ? after_digits(exponent) : end;
    }
    Value number = take_token(parser, end, VALUE_NUMBER);
    if (!number_is_valid(value_as_text(number))) {
        parser_fail(parser, "the number %s starts with a zero", number.text);
        error_set_hint(&parser->error, "put a code or a date in quotes");
    }
    return number;
}

/* `at` follows a backslash. An unknown escape keeps it, so that patterns such as \d read as typed.
 */
static const char *
unescape(GString *out, const char *at)
{
    static const char letters[] = "nrt\\'\"";
    const char *known = *at ? strchr(letters, *at) : NULL;
    if (known) {
        g_string_append_c(out, "\n\r\t\\'\""[known - letters]);
        return at + 1;
    }
    if (*at == 'u' && strspn(at + 1, "0123456789abcdefABCDEF") >= 4) {
        gunichar character = 0;
        for (int i = 1; i <= 4; i++)
            character = character * 16 + g_ascii_xdigit_value(at[i]);
        if (character && g_unichar_validate(character)) {
            g_string_append_unichar(out, character);
            return at + 5;
        }
    }
    g_string_append_c(out, '\\');
    return at;
}

Value
scan_string(Parser *parser)
{
    char quote = *parser->at;
    if (quote != '"' && quote != '\'')
        return VALUE_NONE;
    g_autoptr(GString) text = g_string_new(NULL);
    const char *at = parser->at + 1;
    while (*at && *at != quote) {
        if (*at == '\\')
            at = unescape(text, at + 1);
        else
            g_string_append_c(text, *at++);
    }
    if (!*at)
        parser_fail(parser, "a quote (%c) is not closed", quote);
    scan_from(parser, at + (*at != '\0'));
    return value_text(text_copy(parser->arena, text_of_buffer(text)));
}
