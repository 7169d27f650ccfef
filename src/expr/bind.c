/* Finds a builtin, and matches the arguments of a call with its parameters. */
#include "expr/builtin.h"

const Builtin *const builtin_tables[] = {
    general_builtins, number_builtins, text_builtins,  pattern_builtins, time_builtins,
    list_builtins,    object_builtins, codec_builtins, test_builtins,    NULL,
};

static Form
form_of(const Builtin *table, const Builtin *builtin)
{
    return table == test_builtins            ? FORM_TEST
           : builtin->takes == TAKES_NOTHING ? FORM_FUNCTION
                                             : FORM_FILTER;
}

static const Builtin *
find_builtin(Parser *parser, Form form, const char *name)
{
    static const char *const forms[] = { "filter", "test", "function" };
    static const char *const usages[] = { "VALUE | %s", "VALUE is %s", "%s(…)" };
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    int other_form = -1;
    for (const Builtin *const *table = builtin_tables; *table; table++) {
        for (const Builtin *builtin = *table; builtin->name; builtin++) {
            bool is_named = g_str_equal(builtin->name, name);
            if (form_of(*table, builtin) != form)
                other_form =
                    is_named && other_form < 0 ? (int)form_of(*table, builtin) : other_form;
            else if (is_named)
                return builtin;
            else
                g_ptr_array_add(names, (char *)builtin->name);
        }
    }
    g_ptr_array_add(names, NULL);
    parser_fail(parser, "unknown %s \"%s\"", forms[form], name);
    if (other_form >= 0)
        error_set_hint(&parser->error, "it is a %s: write %s", forms[other_form],
                       arena_printf(parser->arena, usages[other_form], name));
    else
        error_suggest(&parser->error, name, (const char *const *)names->pdata);
    return NULL;
}

/* Cuts `text` at `sign`, and returns what followed it or NULL. */
static char *
cut_at(char *text, char sign)
{
    char *at = strchr(text, sign);
    if (at)
        *at++ = '\0';
    return at;
}

static void
read_parameter(Arena *arena, const char *declaration, Parameter *parameter)
{
    static const char *const types[] = { "any",  "text", "int",  "time",
                                         "name", "each", "lazy", "rest" };
    char *name = arena_strdup(arena, declaration);
    parameter->name = name;
    parameter->fallback = cut_at(name, '=');
    parameter->is_optional = cut_at(name, '?') != NULL;
    const char *type = cut_at(name, ':');
    while (type && parameter->type < PARAMETER_CHOICE && !g_str_equal(type, types[parameter->type]))
        parameter->type++;
    if (parameter->type == PARAMETER_CHOICE)
        parameter->choices =
            arena_adopt(arena, g_strsplit(type, "|", 0), (GDestroyNotify)g_strfreev);
}

static Binding *
binding_new(Arena *arena, const Builtin *builtin)
{
    Binding *binding = arena_array(arena, Binding, 1);
    binding->builtin = builtin;
    g_auto(GStrv) declarations = g_strsplit(builtin->parameters, ", ", MOST_PARAMETERS);
    for (; declarations[binding->count]; binding->count++)
        read_parameter(arena, declarations[binding->count], &binding->parameters[binding->count]);
    return binding;
}

static void
hint_at_usage(Parser *parser, const Binding *binding)
{
    g_autoptr(GString) names = g_string_new(NULL);
    for (size_t i = 0; i < binding->count; i++) {
        const Parameter *parameter = &binding->parameters[i];
        g_string_append_printf(names, "%s%s%s%s", i ? ", " : "", parameter->name,
                               parameter->fallback ? "=" : "",
                               parameter->fallback ? parameter->fallback : "");
    }
    error_set_hint(&parser->error, "%s(%s): %s", binding->builtin->name, names->str,
                   binding->builtin->help);
}

/* Puts each given argument in the slot of its parameter, or among the `rest`. */
static bool
place_arguments(Parser *parser, const Binding *binding, const Given *given, size_t count,
                Given *slots, GPtrArray *rest)
{
    const char *name = binding->builtin->name;
    size_t position = 0;
    for (const Given *one = given; one < given + count; one++) {
        size_t slot = one->name.kind ? 0 : position;
        while (one->name.kind && slot < binding->count
               && !g_str_equal(one->name.text, binding->parameters[slot].name))
            slot++;
        if (slot == binding->count)
            return one->name.kind
                       ? parser_fail(parser, "%s has no argument \"%s\"", name, one->name.text)
                       : parser_fail(parser, "%s is given too many arguments", name);
        if (binding->parameters[slot].type == PARAMETER_REST) {
            g_ptr_array_add(rest, one->node);
            continue;
        }
        if (slots[slot].node)
            return parser_fail(parser, "%s is given \"%s\" twice", name,
                               binding->parameters[slot].name);
        slots[slot] = *one;
        position += !one->name.kind;
    }
    return true;
}

Node *
node_of_item(Parser *parser, const char *path)
{
    Node *node = node_leaf(parser, NODE_NAME, NULL, value_string(ITEM_NAME));
    g_auto(GStrv) keys = g_strsplit(path, ".", 0);
    if (node)
        node->source = TEXT(ITEM_NAME);
    for (char **key = keys; *key && node; key++) {
        Text source = text_of(arena_printf(parser->arena, "%s.%s", node->source.data, *key));
        Node *name = node_constant(parser, value_string(arena_strdup(parser->arena, *key)));
        node = node_of(parser, NODE_MEMBER, NULL, node, name);
        if (node)
            node->source = source;
    }
    return node;
}

static Node *
parse_fallback(Parser *parser, const char *source)
{
    const char *resume = parser->last_end;
    scan_from(parser, source);
    Node *node = parse_expression(parser);
    scan_from(parser, resume);
    return node;
}

/* Returns the node that stands for the parameter; NULL also for one that is left out. */
static Node *
settle_argument(Parser *parser, const Binding *binding, Parameter *parameter, Given given)
{
    const char *name = binding->builtin->name;
    Node *node = given.node;
    if (!node && parameter->fallback)
        node = parse_fallback(parser, parameter->fallback);
    if (!node && !parameter->is_optional)
        return parser_fail(parser, "%s needs the argument \"%s\"", name, parameter->name);
    parameter->is_fixed =
        !node || parameter->type == PARAMETER_EACH || parameter->type == PARAMETER_LAZY;
    if (!node)
        return NULL;

    if (parameter->type == PARAMETER_NAME && !node_is_text(node))
        return parser_fail(parser, "%s needs \"%s\" in quotes", name, parameter->name);
    if (parameter->type == PARAMETER_EACH && node_is_text(node))
        return node_of_item(parser, node->value.text);
    if (parameter->type == PARAMETER_EACH && !given.reads_item)
        return parser_fail(parser, "%s needs a field's name in quotes, or an expression of item",
                           name);
    /* A time waits for the zone of its evaluation. */
    if (node->kind == NODE_CONSTANT && parameter->type != PARAMETER_TIME) {
        parameter->is_fixed = true;
        parameter->fixed.value = node->value;
        argument_convert(parser->arena, parameter, NULL, &parameter->fixed, &parser->error);
    }
    return node;
}

Node *
bind_call(Parser *parser, Form form, const char *name, const char *start, Node *input,
          const Given *given, size_t count)
{
    if (parser->error)
        return NULL;
    if (form == FORM_FILTER && is_jinja_shorthand(name, given, count))
        return bind_jinja_shorthand(parser, name, start, input, given, count);
    const Builtin *builtin = find_builtin(parser, form, name);
    if (!builtin)
        return NULL;

    Binding *binding = binding_new(parser->arena, builtin);
    Given slots[MOST_PARAMETERS] = { 0 };
    Node *parts[1 + MOST_PARAMETERS] = { input };
    g_autoptr(GPtrArray) rest = g_ptr_array_new();
    place_arguments(parser, binding, given, count, slots, rest);
    for (size_t i = 0; i < binding->count && !parser->error; i++) {
        if (binding->parameters[i].type == PARAMETER_REST)
            slots[i].node = node_collection(parser, NODE_LIST, NULL, rest);
        parts[1 + i] = settle_argument(parser, binding, &binding->parameters[i], slots[i]);
    }
    if (parser->error && !error_get_hint(parser->error))
        hint_at_usage(parser, binding);

    Node *node = node_new(parser, NODE_CALL, start, 1 + binding->count, parts);
    if (!node)
        return NULL;
    node->binding = binding;
    return !builtin->prepare || builtin->prepare(parser, node) ? node : NULL;
}

void **
compiler_slot(Compiler *compiler, const char *key)
{
    if (!compiler->shared)
        compiler->shared = arena_adopt(compiler->arena, g_hash_table_new(g_str_hash, g_str_equal),
                                       (GDestroyNotify)g_hash_table_unref);
    void **slot = g_hash_table_lookup(compiler->shared, key);
    if (!slot) {
        slot = arena_array(compiler->arena, void *, 1);
        g_hash_table_insert(compiler->shared, arena_strdup(compiler->arena, key), slot);
    }
    return slot;
}
