/* Compiles trees of values, and the text in them, down to the expressions that they hold. */
#include "expr/builtin.h"

Node *
parse_environment(Parser *parser)
{
    const char *start = parser->at;
    const char *name = start + strlen("${");
    size_t size = strspn(name, G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS "_");
    if (size == 0 || name[size] != '}') {
        parser_fail(parser, "an environment variable is written ${NAME}");
        error_set_hint(&parser->error, "for the characters ${ themselves, write $${");
        return NULL;
    }
    scan_from(parser, name + size + 1);
    return node_leaf(parser, NODE_ENVIRONMENT, start,
                     value_text(text_copy(parser->arena, (Text){ name, size })));
}

static bool
is_data(const Parser *parser, size_t mark, const Node *node)
{
    if (node->kind == NODE_CALL && node->binding->builtin->is_escaped)
        return false;
    Value names = builder_list(&parser->mentions);
    for (size_t i = mark; i < names.size; i++) {
        if (!g_str_equal(names.items[i].text, "vars")
            && !g_str_equal(names.items[i].text, "secret"))
            return true;
    }
    return false;
}

/* Reads the {{ }} or ${ } at `start`. */
static Node *
parse_piece(Parser *parser, const char *start)
{
    size_t mark = parser->mentions.count;
    scan_from(parser, start);
    bool is_expression = scan_accept(parser, "{{");
    Node *inner = is_expression ? parse_expression(parser) : parse_environment(parser);
    if (is_expression)
        scan_expect(parser, "}}");
    Node *piece = node_of(parser, NODE_PIECE, start, inner);
    if (piece)
        piece->is_data = is_data(parser, mark, inner);
    return piece;
}

static void
end_literal(Parser *parser, GString *literal, GPtrArray *parts)
{
    Value text = value_text(text_copy(parser->arena, text_of_buffer(literal)));
    if (text.size > 0 || parts->len == 0)
        g_ptr_array_add(parts, node_constant(parser, text));
    g_string_truncate(literal, 0);
}

static bool
starts_statement(const char *at)
{
    return at[0] == '{' && at[1] == '%'
           && g_regex_match_simple("^[-+ ]*(if|for|set) ", at + 2, 0, 0);
}

static void
split_text(Parser *parser, Value text, bool has_expressions, GPtrArray *parts)
{
    g_autoptr(GString) literal = g_string_new(NULL);
    for (const char *at = text.text; at < text.text + text.size && !parser->error;) {
        if (strncmp(at, "$${", 3) == 0 && at[3] != '{') {
            g_string_append(literal, "${");
            at += 3;
        } else if ((at[0] == '$' && at[1] == '{' && at[2] != '{')
                   || (has_expressions && at[0] == '{' && at[1] == '{')) {
            if (literal->len > 0)
                end_literal(parser, literal, parts);
            g_ptr_array_add(parts, parse_piece(parser, at));
            at = parser->last_end;
        } else if (has_expressions && starts_statement(at)) {
            parser_fail(parser, "there are no {%% %%} statements");
            error_set_hint(&parser->error,
                           "write {{ A if CONDITION else B }}, or $each for a list");
        } else {
            g_string_append_c(literal, *at++);
        }
    }
    /* A YAML block ends in a line break, which must not turn one whole {{ }} into text. */
    if (!has_expressions || parts->len != 1 || !g_str_equal(literal->str, "\n"))
        end_literal(parser, literal, parts);
}

Node *
parse_text(Parser *parser, Value text, bool has_expressions)
{
    const char *resume = parser->last_end;
    g_autoptr(GPtrArray) parts = g_ptr_array_new();
    split_text(parser, text, has_expressions, parts);
    parser->last_end = resume;
    if (resume)
        scan_from(parser, resume);

    Node *node = parts->len == 1 ? parts->pdata[0]
                                 : node_new(parser, NODE_TEMPLATE, NULL, parts->len,
                                            (Node *const *)parts->pdata);
    if (parser->error)
        return NULL;
    node->source = value_as_text(text);
    return node;
}

/* Whether {{ stands outside quotes. */
static bool
is_template(const char *text)
{
    char quote = '\0';
    for (const char *at = text; *at; at++) {
        if (quote && at[0] == '\\' && at[1])
            at++;
        else if (quote && *at == quote)
            quote = '\0';
        else if (!quote && (*at == '\'' || *at == '"'))
            quote = *at;
        else if (!quote && at[0] == '{' && at[1] == '{')
            return true;
    }
    return false;
}

static Node *
parse_bare(Parser *parser, Value text)
{
    scan_from(parser, text.text);
    Node *node = parse_expression(parser);
    return parser->at == text.text + text.size ? node : parser_expected(parser, "an operator");
}

static Node *compile_tree(Parser *parser, Value source, bool is_bare);

static bool
check_each(Parser *parser, Value source)
{
    static const char *const keys[] = { "$each", "$map", "$as", "$where", NULL };
    for (size_t i = 0; i < source.size; i++) {
        if (!g_strv_contains(keys, source.members[i].key)) {
            parser->compiler->line = source.members[i].line;
            parser_fail(parser, "\"%s\" cannot stand beside $each", source.members[i].key);
            error_suggest(&parser->error, source.members[i].key, keys);
            return false;
        }
    }
    Value name = value_get(source, "$as");
    if (name.kind) {
        scan_from(parser, name.kind == VALUE_TEXT ? name.text : "");
        const Node *node = parse_expression(parser);
        if (!node || node->kind != NODE_NAME || *parser->at || g_str_equal(name.text, "loop")) {
            g_clear_error(&parser->error);
            return parser_fail(parser, "$as must be a name that is not reserved, such as line");
        }
    }
    return (value_get(source, "$each").kind && value_get(source, "$map").kind)
           || parser_fail(parser,
                          "$each and $map go together: the list, and what each item becomes");
}

static Node *
compile_each(Parser *parser, Value source)
{
    if (!check_each(parser, source))
        return NULL;
    Value name = value_get(source, "$as");
    Value where = value_get(source, "$where");
    Node *list = compile_tree(parser, value_get(source, "$each"), true);
    Node *condition = where.kind ? compile_tree(parser, where, true) : NULL;
    size_t mark = parser->mentions.count;
    Node *body = compile_tree(parser, value_get(source, "$map"), false);
    Node *each = node_of(parser, NODE_EACH, NULL, list, condition, body);
    if (each) {
        each->value = name.kind ? name : value_string(ITEM_NAME);
        each->reads_loop = parser_mentioned(parser, mark, "loop");
    }
    return each;
}

static Node *
compile_collection(Parser *parser, Value source, bool is_bare)
{
    g_autoptr(GPtrArray) parts = g_ptr_array_new();
    for (size_t i = 0; i < source.size; i++) {
        if (source.kind == VALUE_LIST) {
            g_ptr_array_add(parts, compile_tree(parser, source.items[i], is_bare));
            continue;
        }
        Value key = value_text(member_key(&source.members[i]));
        key.line = source.members[i].line;
        g_ptr_array_add(parts, compile_tree(parser, key, false));
        g_ptr_array_add(parts, compile_tree(parser, source.members[i].value, is_bare));
    }
    return node_collection(parser, source.kind == VALUE_LIST ? NODE_LIST : NODE_OBJECT, NULL,
                           parts);
}

static Node *
compile_tree(Parser *parser, Value source, bool is_bare)
{
    if (parser->error)
        return NULL;
    parser->compiler->line = source.line;
    if (value_get(source, "$each").kind || value_get(source, "$map").kind)
        return compile_each(parser, source);
    if (source.kind == VALUE_LIST || source.kind == VALUE_OBJECT)
        return compile_collection(parser, source, is_bare);
    if (source.kind != VALUE_TEXT)
        return node_constant(parser, source);

    Node *node = is_bare && !is_template(source.text) ? parse_bare(parser, source)
                                                      : parse_text(parser, source, true);
    g_prefix_error(&parser->error, "in \"%s\": ",
                   parser->error ? text_excerpt(parser->arena, value_as_text(source), 60) : "");
    return parser->error ? NULL : node;
}

static const Expr *
compile(Compiler *compiler, Value source, bool is_bare, GError **error)
{
    Parser parser = { compiler, compiler->arena, .mentions = { compiler->arena } };
    source = value_copy(compiler->arena, source);
    const Node *root = compile_tree(&parser, source, is_bare);
    if (parser.error) {
        parser.error->code = ERROR_INVALID;
        g_propagate_error(error, parser.error);
        return NULL;
    }
    Expr *expr = arena_array(compiler->arena, Expr, 1);
    *expr = (Expr){ root, source, builder_list(&parser.mentions), compiler_slot(compiler, "case"),
                    compiler_slot(compiler, "xml") };
    return expr;
}

const Expr *
expr_compile(Compiler *compiler, Value source, GError **error)
{
    return compile(compiler, source, true, error);
}

const Expr *
template_compile(Compiler *compiler, Value source, GError **error)
{
    return compile(compiler, source, false, error);
}

void
compiler_ignore_case(Compiler *compiler)
{
    void **slot = compiler_slot(compiler, "case");
    *slot = slot;
}

void
compiler_expect_xml(Compiler *compiler)
{
    void **slot = compiler_slot(compiler, "xml");
    *slot = slot;
}

bool
expr_mentions(const Expr *expr, const char *name)
{
    for (size_t i = 0; i < expr->mentions.size; i++) {
        if (g_str_equal(expr->mentions.items[i].text, name))
            return true;
    }
    return false;
}

Value
expr_source(const Expr *expr)
{
    return expr->source;
}
