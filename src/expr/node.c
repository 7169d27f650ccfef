#include "expr/parser.h"

Node *
node_new(Parser *parser, NodeKind kind, const char *start, size_t count, Node *const *parts)
{
    if (parser->error)
        return NULL;
    Node *node = arena_array(parser->arena, Node, 1);
    node->kind = kind;
    node->source = start ? (Text){ start, parser->last_end - start } : TEXT("");
    node->parts = arena_array(parser->arena, Node *, count);
    node->count = count;
    for (size_t i = 0; i < count; i++) {
        node->parts[i] = parts[i];
        node->depth = MAX(node->depth, parts[i] ? parts[i]->depth + 1 : 0);
    }
    return node->depth <= MOST_NESTING
               ? node
               : parser_fail(parser, "it is nested more than %d deep", MOST_NESTING);
}

Node *
node_leaf(Parser *parser, NodeKind kind, const char *start, Value value)
{
    Node *node = node_new(parser, kind, start, 0, NULL);
    if (node) {
        node->value = value;
        node->value.line = 0;
    }
    return node;
}

Node *
node_constant(Parser *parser, Value value)
{
    return node_leaf(parser, NODE_CONSTANT, NULL, value);
}

static bool
check_keys(Parser *parser, Node *object)
{
    g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
    for (size_t i = 0; i < object->count; i += 2) {
        const Node *key = object->parts[i];
        if (!node_is_text(key))
            object->computes_keys = true;
        else if (!g_hash_table_add(seen, (char *)key->value.text))
            return parser_fail(parser, "the key \"%s\" is given twice", key->value.text);
    }
    return true;
}

Node *
node_collection(Parser *parser, NodeKind kind, const char *start, const GPtrArray *parts)
{
    Node *node = node_new(parser, kind, start, parts->len, (Node *const *)parts->pdata);
    if (!node || (kind == NODE_OBJECT && !check_keys(parser, node)))
        return NULL;
    for (size_t i = 0; i < node->count; i++) {
        if (node->computes_keys || node->parts[i]->kind != NODE_CONSTANT
            || !node->parts[i]->value.kind)
            return node;
    }
    Builder entries = { parser->arena };
    for (size_t i = 0; i < node->count; i++) {
        if (kind == NODE_LIST)
            builder_add(&entries, node->parts[i]->value);
        else if (i % 2 == 1)
            builder_put(&entries, value_as_text(node->parts[i - 1]->value), node->parts[i]->value);
    }
    node->kind = NODE_CONSTANT;
    node->value = kind == NODE_LIST ? builder_list(&entries) : builder_object(&entries);
    return node;
}

bool
parser_mentioned(const Parser *parser, size_t mark, const char *name)
{
    Value mentions = builder_list(&parser->mentions);
    for (size_t i = mark; i < mentions.size; i++) {
        if (strcmp(mentions.items[i].text, name) == 0)
            return true;
    }
    return false;
}
