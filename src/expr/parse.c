/* The grammar, by recursive descent. From loosest to tightest, as in Jinja:
 *
 *   if-else   or   and   not   comparisons   + -   ~   * / // %   **   | is   sign   . [] */
#include "expr/builtin.h"

static Node *parse_signed(Parser *parser);

static bool
enter(Parser *parser)
{
    return ++parser->nesting <= MOST_NESTING
           || parser_fail(parser, "it is nested more than %d deep", MOST_NESTING);
}

static Node *
parse_nested(Parser *parser, Node *(*parse)(Parser *parser))
{
    Node *node = enter(parser) ? parse(parser) : NULL;
    parser->nesting--;
    return node;
}

/* For `while (more_entries(…))`: passes the comma between entries, or the closing sign. */
static bool
more_entries(Parser *parser, const char *closing, size_t count)
{
    if (count > 0 && !scan_accept(parser, ",")) {
        scan_expect(parser, closing);
        return false;
    }
    return !parser->error && !scan_accept(parser, closing);
}

static Given
parse_argument(Parser *parser)
{
    const char *start = parser->at;
    Given given = { .name = scan_name(parser) };
    if (!given.name.kind || scan_sees(parser, "==") || !scan_accept(parser, "=")) {
        given.name = VALUE_NONE;
        scan_from(parser, start);
    }
    size_t mark = parser->mentions.count;
    given.node = parse_expression(parser);
    given.reads_item = parser_mentioned(parser, mark, ITEM_NAME);
    return given;
}

/* As in `is divisibleby 3` and `is in ['a']`. */
static bool
sees_bare_argument(const Parser *parser)
{
    return *parser->at && strchr("0123456789'\"[", *parser->at);
}

static Node *
parse_call(Parser *parser, Form form, Value name, const char *start, Node *input)
{
    if (!name.kind)
        return parser_expected(parser, form == FORM_TEST ? "a test" : "a filter");
    g_autoptr(GArray) given = g_array_new(false, false, sizeof(Given));
    if (scan_accept(parser, "(")) {
        while (more_entries(parser, ")", given->len))
            g_array_append_vals(given, (Given[]){ parse_argument(parser) }, 1);
    } else if (form == FORM_TEST && sees_bare_argument(parser)) {
        g_array_append_vals(given, &(Given){ .node = parse_signed(parser) }, 1);
    }
    return bind_call(parser, form, name.text, start, input, (Given *)given->data, given->len);
}

static Node *
parse_secret(Parser *parser, const char *start)
{
    Value name = VALUE_NONE;
    if (scan_accept(parser, ".")) {
        name = scan_name(parser);
    } else if (scan_accept(parser, "[")) {
        name = scan_string(parser);
        scan_expect(parser, "]");
    }
    return name.kind ? node_leaf(parser, NODE_SECRET, start, name)
                     : parser_fail(parser, "a secret is read as secret.NAME or secret[\"NAME\"]");
}

static Node *
parse_named(Parser *parser, Value name, const char *start)
{
    static const char *const nulls[] = { "none", "None", "null", NULL };
    static const char *const keywords[] = { "and", "or", "not", "if", "else", "in", "is", NULL };
    if (g_ascii_strcasecmp(name.text, "true") == 0 || g_ascii_strcasecmp(name.text, "false") == 0)
        return node_leaf(parser, NODE_CONSTANT, start, value_bool(name.size == strlen("true")));
    if (g_strv_contains(nulls, name.text))
        return node_leaf(parser, NODE_CONSTANT, start, value_null());
    if (g_str_equal(name.text, "omit"))
        return node_leaf(parser, NODE_CONSTANT, start, VALUE_NONE);
    if (g_strv_contains(keywords, name.text))
        return parser_fail(parser, "expected a value before \"%s\"", name.text);

    builder_add(&parser->mentions, name);
    if (scan_sees(parser, "("))
        return parse_call(parser, FORM_FUNCTION, name, start, NULL);
    if (g_str_equal(name.text, "secret"))
        return parse_secret(parser, start);
    NodeKind kind = g_str_equal(name.text, "record") ? NODE_RECORD
                    : g_str_equal(name.text, "vars") ? NODE_VARS
                                                     : NODE_NAME;
    return node_leaf(parser, kind, start, name);
}

static Node *
parse_collection(Parser *parser, NodeKind kind, const char *start, const char *closing)
{
    g_autoptr(GPtrArray) parts = g_ptr_array_new();
    while (more_entries(parser, closing, parts->len)) {
        g_ptr_array_add(parts, parse_expression(parser));
        if (kind == NODE_OBJECT && scan_expect(parser, ":"))
            g_ptr_array_add(parts, parse_expression(parser));
        /* Without a comma, round brackets only group. */
        if (*closing == ')' && parts->len == 1 && scan_accept(parser, ")"))
            return parts->pdata[0];
    }
    return node_collection(parser, kind, start, parts);
}

static Node *
parse_primary(Parser *parser)
{
    const char *start = parser->at;
    if (scan_accept(parser, "("))
        return parse_collection(parser, NODE_LIST, start, ")");
    if (scan_accept(parser, "["))
        return parse_collection(parser, NODE_LIST, start, "]");
    if (scan_accept(parser, "{"))
        return parse_collection(parser, NODE_OBJECT, start, "}");
    if (scan_sees(parser, "${"))
        return parse_environment(parser);

    Value token = scan_number(parser);
    if (token.kind)
        return node_leaf(parser, NODE_CONSTANT, start, token);
    token = scan_string(parser);
    if (token.kind)
        return parse_text(parser, token, false);
    token = scan_name(parser);
    return token.kind ? parse_named(parser, token, start) : parser_expected(parser, "a value");
}

static Node *
member_of(Parser *parser, const char *start, Node *container, Node *key)
{
    Node *member = node_of(parser, NODE_MEMBER, start, container, key);
    if (member && container->kind == NODE_CALL && node_is_text(key))
        container->binding->member = key->value.text;
    return member;
}

static Node *
parse_dotted(Parser *parser, const char *start, Node *container)
{
    Value key = g_ascii_isdigit(*parser->at) ? scan_digits(parser) : scan_name(parser);
    if (!key.kind)
        return parser_expected(parser, "a field's name");
    if (scan_sees(parser, "(")) {
        parser_fail(parser, "values have no methods such as .%s()", key.text);
        error_set_hint(&parser->error, "use a filter, as in: name | upper");
    }
    return member_of(parser, start, container, node_constant(parser, key));
}

static Node *
parse_subscript(Parser *parser, const char *start, Node *container)
{
    Node *none = node_constant(parser, value_null());
    Node *first = scan_sees(parser, ":") ? none : parse_expression(parser);
    bool is_slice = scan_accept(parser, ":");
    Node *stop = !is_slice || scan_sees(parser, "]") ? none : parse_expression(parser);
    scan_expect(parser, "]");
    return is_slice ? node_of(parser, NODE_SLICE, start, container, first, stop)
                    : member_of(parser, start, container, first);
}

static Node *
arithmetic(Parser *parser, DecimalOperation *operation, const char *start, Node *left, Node *right)
{
    Node *node = node_of(parser, NODE_ARITHMETIC, start, left, right);
    if (node)
        node->operation = operation;
    return node;
}

static Node *
parse_signed(Parser *parser)
{
    const char *start = parser->at;
    if (scan_accept(parser, "-") || scan_accept(parser, "+")) {
        DecimalOperation *operation = *start == '-' ? decimal_subtract : decimal_add;
        Value zero = value_number(TEXT("0")), folded;
        Node *operand = parse_nested(parser, parse_signed);
        if (operand && operand->kind == NODE_CONSTANT
            && operation(parser->arena, zero, operand->value, &folded, NULL))
            return node_leaf(parser, NODE_CONSTANT, start, folded);
        return arithmetic(parser, operation, start, node_constant(parser, zero), operand);
    }
    Node *node = parse_primary(parser);
    for (;;) {
        if (scan_accept(parser, "."))
            node = parse_dotted(parser, start, node);
        else if (scan_accept(parser, "["))
            node = parse_subscript(parser, start, node);
        else
            return node;
    }
}

static Node *
parse_filtered(Parser *parser)
{
    const char *start = parser->at;
    Node *node = parse_signed(parser);
    for (;;) {
        if (scan_accept(parser, "|")) {
            node = parse_call(parser, FORM_FILTER, scan_name(parser), start, node);
        } else if (scan_accept(parser, "is")) {
            bool is_negated = scan_accept(parser, "not");
            node = parse_call(parser, FORM_TEST, scan_name(parser), start, node);
            node = is_negated ? node_of(parser, NODE_NOT, start, node) : node;
        } else {
            return node;
        }
    }
}

enum { LEVEL_SUM, LEVEL_JOIN, LEVEL_PRODUCT, LEVEL_POWER };

static const struct {
    const char *sign;
    int level;
    DecimalOperation *operation;
} operators[] = {
    { "**", LEVEL_POWER, decimal_power },     { "//", LEVEL_PRODUCT, decimal_floor_divide },
    { "*", LEVEL_PRODUCT, decimal_multiply }, { "/", LEVEL_PRODUCT, decimal_divide },
    { "%", LEVEL_PRODUCT, decimal_modulo },   { "~", LEVEL_JOIN, NULL },
    { "+", LEVEL_SUM, decimal_add },          { "-", LEVEL_SUM, decimal_subtract },
};

/* Takes the operators of `level` and tighter ones. */
static Node *
parse_operators(Parser *parser, int level)
{
    const char *start = parser->at;
    Node *left = parse_filtered(parser);
    for (;;) {
        size_t i = 0;
        while (i < G_N_ELEMENTS(operators) && !scan_sees(parser, operators[i].sign))
            i++;
        if (i == G_N_ELEMENTS(operators) || operators[i].level < level)
            return left;
        scan_accept(parser, operators[i].sign);
        Node *right = parse_operators(parser, operators[i].level + 1);
        left = operators[i].operation
                   ? arithmetic(parser, operators[i].operation, start, left, right)
                   : node_of(parser, NODE_JOIN, start, left, right);
    }
}

/* a < b < c is a < b and b < c. */
static Node *
parse_comparisons(Parser *parser)
{
    const char *start = parser->at;
    Node *left = parse_operators(parser, LEVEL_SUM);
    Node *chain = NULL;
    for (;;) {
        bool is_negated = scan_accept(parser, "not");
        if (is_negated && !scan_sees(parser, "in"))
            return parser_expected(parser, "\"in\"");
        int comparison = 0;
        while (comparison_signs[comparison] && !scan_accept(parser, comparison_signs[comparison]))
            comparison++;
        if (!comparison_signs[comparison])
            return chain ? chain : left;
        Node *right = parse_operators(parser, LEVEL_SUM);
        Node *link = node_of(parser, NODE_COMPARISON, start, left, right);
        if (link)
            link->comparison = comparison;
        link = is_negated ? node_of(parser, NODE_NOT, start, link) : link;
        chain = chain ? node_of(parser, NODE_AND, start, chain, link) : link;
        left = right;
    }
}

static Node *
parse_negation(Parser *parser)
{
    const char *start = parser->at;
    if (!scan_accept(parser, "not"))
        return parse_comparisons(parser);
    return node_of(parser, NODE_NOT, start, parse_nested(parser, parse_negation));
}

static Node *
parse_logic(Parser *parser, NodeKind kind)
{
    const char *start = parser->at;
    Node *left = NULL;
    do {
        Node *right = kind == NODE_OR ? parse_logic(parser, NODE_AND) : parse_negation(parser);
        left = left ? node_of(parser, kind, start, left, right) : right;
    } while (scan_accept(parser, kind == NODE_OR ? "or" : "and"));
    return left;
}

static Node *
parse_choice(Parser *parser)
{
    const char *start = parser->at;
    Node *node = parse_logic(parser, NODE_OR);
    if (!scan_accept(parser, "if"))
        return node;
    Node *condition = parse_logic(parser, NODE_OR);
    Node *otherwise =
        scan_accept(parser, "else") ? parse_expression(parser) : node_constant(parser, VALUE_NONE);
    return node_of(parser, NODE_CHOICE, start, condition, node, otherwise);
}

Node *
parse_expression(Parser *parser)
{
    Node *node = parse_nested(parser, parse_choice);
    return parser->error ? NULL : node;
}
