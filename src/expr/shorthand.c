#include "expr/builtin.h"

bool
is_jinja_shorthand(const char *name, const Given *given, size_t count)
{
    static const char *const names[] = {
        "map", "select", "reject", "selectattr", "rejectattr", NULL
    };
    return count > 0 && !given[0].name.kind && node_is_text(given[0].node)
           && g_strv_contains(names, name);
}

static Node *
bind_test(Parser *parser, const char *start, Node *subject, const Given *given, size_t count)
{
    if (count == 0)
        return subject;
    if (!node_is_text(given[0].node))
        return parser_fail(parser, "the name of a test must be in quotes");
    const char *name = given[0].node->value.text;
    for (int comparison = 0; comparison_signs[comparison] && count == 2; comparison++) {
        if (g_str_equal(name, comparison_signs[comparison])) {
            Node *node = node_of(parser, NODE_COMPARISON, start, subject, given[1].node);
            if (node)
                node->comparison = comparison;
            return node;
        }
    }
    return bind_call(parser, FORM_TEST, name, start, subject, given + 1, count - 1);
}

Node *
bind_jinja_shorthand(Parser *parser, const char *name, const char *start, Node *input,
                     const Given *given, size_t count)
{
    /* The expression that this becomes would give `item` another meaning. */
    for (size_t i = 1; i < count; i++) {
        if (given[i].reads_item) {
            parser_fail(parser, "the arguments of %s('…') cannot read item", name);
            error_set_hint(&parser->error, "give the outer item another name with $as");
            return NULL;
        }
    }
    const char *first = given[0].node->value.text;
    size_t has_path = g_str_has_suffix(name, "attr");
    Node *subject = node_of_item(parser, has_path ? first : "");
    Given each = { .reads_item = true };
    if (g_str_equal(name, "map")) {
        each.node = bind_call(parser, FORM_FILTER, first, start, subject, given + 1, count - 1);
        if (!each.node && count == 1)
            error_set_hint(&parser->error, "for a field of each item, write map(attribute='%s')",
                           first);
    } else {
        each.node = bind_test(parser, start, subject, given + has_path, count - has_path);
    }
    return bind_call(parser, FORM_FILTER, name, start, input, &each, 1);
}
