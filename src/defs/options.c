#include "defs/options.h"

#include "data/yaml.h"

#include <inttypes.h>

enum { LONGEST_NAME = 60 };

typedef struct {
    const char *suffix;
    int64_t factor;
} Unit;

static const Unit time_units[] = { { "ms", MILLISECOND }, { "s", SECOND }, { "m", MINUTE },
                                   { "h", HOUR },         { "d", DAY },    { 0 } };
static const Unit size_units[] = { { "KiB", 1 << 10 }, { "MiB", 1 << 20 }, { "GiB", 1 << 30 },
                                   { "KB", 1 << 10 },  { "MB", 1 << 20 },  { "GB", 1 << 30 },
                                   { "B", 1 },         { "", 1 },          { 0 } };

/* A sum of whole numbers with units, such as 1h30m. */
static bool
parse_quantity(const char *text, const Unit *units, int64_t *total)
{
    *total = 0;
    if (!text || g_str_equal(text, "0"))
        return text != NULL;
    do {
        char *end = NULL;
        int64_t amount = g_ascii_strtoll(text, &end, 10);
        if (!g_ascii_isdigit(*text))
            return false;
        end += *end == ' ';
        const Unit *unit = units;
        while (unit->suffix && g_ascii_strncasecmp(end, unit->suffix, strlen(unit->suffix)) != 0)
            unit++;
        if (!unit->suffix || __builtin_mul_overflow(amount, unit->factor, &amount)
            || __builtin_add_overflow(*total, amount, total) || *total > INT64_MAX / 16)
            return false;
        text = end + strlen(unit->suffix);
    } while (*text);
    return true;
}

bool
duration_parse(const char *text, Micros *duration)
{
    return parse_quantity(text, time_units, duration);
}

bool
name_is_valid(const char *name)
{
    if (!*name || *name == '-' || strlen(name) > LONGEST_NAME || !g_utf8_validate(name, -1, NULL))
        return false;
    for (; *name; name = g_utf8_next_char(name)) {
        if (!g_unichar_isalnum(g_utf8_get_char(name)) && *name != '-' && *name != '_')
            return false;
    }
    return true;
}

void
option_locate(const OptionReader *reader, Value node, GError **error)
{
    g_prefix_error(error, "%s:%u: ", reader->file, (unsigned)node.line);
    if (error && *error)
        (*error)->code = ERROR_INVALID;
}

const Expr *
option_compile(OptionReader *reader, OptionType type, Value node, GError **error)
{
    reader->compiler.line = 0;
    const Expr *expr =
        (type == OPT_EXPR ? expr_compile : template_compile)(&reader->compiler, node, error);
    if (!expr) {
        node.line = reader->compiler.line ? reader->compiler.line : node.line;
        option_locate(reader, node, error);
    }
    return expr;
}

static bool
wrong_value(const OptionReader *reader, const Option *option, Value node, const char *wanted,
            GError **error)
{
    Text text = value_as_text(node);
    Arena *arena = reader->compiler.arena;
    const char *found = text.data && !option->secret
                            ? arena_printf(arena, "\"%s\"", text_excerpt(arena, text, 60))
                            : value_kind_name(node);
    return option_fail(reader, node, error, "\"%s\" must be %s, not %s", option->name, wanted,
                       found);
}

static bool
read_amount(OptionReader *reader, const Option *option, Value node, int64_t *amount, GError **error)
{
    const char *text = value_as_text(node).data;
    if (option->type == OPT_DURATION) {
        return (duration_parse(text, amount) && *amount >= option->min)
               || wrong_value(reader, option, node, "a duration such as 500ms, 10s, 5m, 2h or 7d",
                              error);
    }
    bool is_size = option->type == OPT_SIZE;
    bool parsed =
        is_size ? parse_quantity(text, size_units, amount) : value_as_integer(node, amount);
    if (parsed && *amount >= option->min && (option->max == 0 || *amount <= option->max))
        return true;

    const char *noun = is_size ? "a size such as 64MB, in bytes" : "a whole number";
    g_autofree char *wanted =
        option->max
            ? g_strdup_printf("%s from %" PRId64 " to %" PRId64, noun, option->min, option->max)
            : g_strdup_printf("%s of %" PRId64 " or more", noun, option->min);
    return wrong_value(reader, option, node, wanted, error);
}

static bool
read_choice(OptionReader *reader, const Option *option, Value node, int *choice, GError **error)
{
    const char *text = value_as_text(node).data;
    for (*choice = 0; text && option->choices[*choice]; ++*choice) {
        if (g_ascii_strcasecmp(text, option->choices[*choice]) == 0)
            return true;
    }
    g_autofree char *choices = g_strjoinv(", ", (char **)option->choices);
    g_autofree char *wanted = g_strconcat("one of ", choices, NULL);
    wrong_value(reader, option, node, wanted, error);
    if (text)
        error_suggest(error, text, option->choices);
    return false;
}

static Value
as_list(const Value *node)
{
    return node->kind == VALUE_LIST ? *node : value_list(node, 1);
}

static bool
read_texts(OptionReader *reader, const Option *option, Value node, Texts *texts, GError **error)
{
    Value list = as_list(&node);
    const char **items = arena_array(reader->compiler.arena, const char *, list.size + 1);
    for (size_t i = 0; i < list.size; i++) {
        items[i] = value_as_text(list.items[i]).data;
        if (!items[i])
            return wrong_value(reader, option, list.items[i], "a list of texts", error);
    }
    *texts = (Texts){ items, list.size };
    return true;
}

static bool read_struct(OptionReader *reader, const OptionTable *table, const char *what,
                        Value node, void *config, GError **error);

static bool
read_items(OptionReader *reader, const Option *option, Value node, Items *items, GError **error)
{
    bool is_map = option->type == OPT_MAP;
    if (is_map && node.kind != VALUE_OBJECT)
        return wrong_value(reader, option, node, "a mapping", error);
    Value entries = is_map ? node : as_list(&node);
    items->count = entries.size;
    items->items = arena_alloc0(reader->compiler.arena, option->table->size * entries.size);
    items->names = arena_array(reader->compiler.arena, const char *, entries.size + 1);
    for (size_t i = 0; i < entries.size; i++) {
        items->names[i] = is_map ? entries.members[i].key : option->name;
        if (!read_struct(reader, option->table, items->names[i],
                         is_map ? entries.members[i].value : entries.items[i],
                         (char *)items->items + i * option->table->size, error))
            return false;
    }
    return true;
}

static bool
read_option(OptionReader *reader, const Option *option, Value node, void *field, GError **error)
{
    const char *text = value_as_text(node).data;
    switch (option->type) {
    case OPT_TEXT:
        *(const char **)field = text;
        return text || wrong_value(reader, option, node, "text", error);
    case OPT_NAME:
        *(const char **)field = text;
        return (text && name_is_valid(text))
               || wrong_value(reader, option, node, "up to 60 bytes of letters, digits, - and _",
                              error);
    case OPT_BOOL:
        *(bool *)field = node.kind == VALUE_BOOL && node.truth;
        return node.kind == VALUE_BOOL || wrong_value(reader, option, node, "true or false", error);
    case OPT_INTEGER:
    case OPT_DURATION:
    case OPT_SIZE:
        return read_amount(reader, option, node, field, error);
    case OPT_CHOICE:
        return read_choice(reader, option, node, field, error);
    case OPT_TEXTS:
        return read_texts(reader, option, node, field, error);
    case OPT_EXPR:
    case OPT_TEMPLATE:
        *(const Expr **)field = option_compile(reader, option->type, node, error);
        return *(const Expr **)field != NULL;
    case OPT_VALUE:
        *(Value *)field = node;
        return true;
    case OPT_GROUP:
        *(void **)field = options_read(reader, option->table, option->name, node, error);
        return *(void **)field != NULL;
    case OPT_LIST:
    case OPT_MAP:
        return read_items(reader, option, node, field, error);
    }
    g_assert_not_reached();
}

const Option *
options_find(const OptionTable *table, const char *key)
{
    for (const Option *option = table->options; option->name; option++) {
        if (g_str_equal(option->name, key))
            return option;
    }
    return table->base ? options_find(table->base, key) : NULL;
}

void
options_list(const OptionTable *table, GPtrArray *keys)
{
    for (; table; table = table->base) {
        for (const Option *option = table->options; option->name; option++)
            g_ptr_array_add(keys, (char *)option->name);
    }
}

/* The key of `node` under which a misplaced `key` would be right, or NULL. */
static const char *
rightful_parent(const OptionTable *table, Value node, const char *key)
{
    for (const Option *option = table->options; option->name; option++) {
        if (option->type == OPT_GROUP && value_get(node, option->name).kind
            && options_find(option->table, key))
            return option->name;
    }
    return table->base ? rightful_parent(table->base, node, key) : NULL;
}

static bool
refuse_unknown_keys(OptionReader *reader, const OptionTable *table, const char *what, Value node,
                    GError **error)
{
    g_autoptr(GPtrArray) known = g_ptr_array_new();
    options_list(table, known);
    g_ptr_array_add(known, NULL);
    const char *const *names = (const char *const *)known->pdata;

    for (size_t i = 0; i < node.size; i++) {
        const Member *member = &node.members[i];
        if (!g_strv_contains(names, member->key)) {
            error_set(error, ERROR_INVALID, "%s:%u: \"%s\" has no key \"%s\"", reader->file,
                      member->line, what, member->key);
            error_suggest(error, member->key, names);
            const char *parent = rightful_parent(table, node, member->key);
            return parent && error_hint(error, "it belongs under \"%s\"", parent);
        }
    }
    return true;
}

static Value
fallback_of(OptionReader *reader, const Option *option, uint32_t line)
{
    YamlDocument *documents = NULL;
    size_t count = 0;
    if (!yaml_read(reader->compiler.arena, "", (int)line, text_of(option->fallback), &documents,
                   &count, NULL)
        || count != 1)
        g_error("the default of \"%s\" is not YAML", option->name);
    return documents[0].root;
}

static bool
fill(OptionReader *reader, const OptionTable *table, const char *what, Value node, void *config,
     GError **error)
{
    if (table->base
        && !fill(reader, table->base, what, node, (char *)config + table->base_offset, error))
        return false;

    for (const Option *option = table->options; option->name; option++) {
        Value value = value_get(node, option->name);
        if (value_is_absent(value) && option->required) {
            error_set(error, ERROR_INVALID, "\"%s\" needs \"%s\"", what, option->name);
            option_locate(reader, node, error);
            return error_hint(error, "%s: %s", option->name, option->help);
        }
        if (value.kind == VALUE_NULL) {
            /* A key left blank is more often a slip of indentation than a wish for the default. */
            error_set(error, ERROR_INVALID, "\"%s\" has no value", option->name);
            option_locate(reader, value, error);
            return error_hint(error, "give it one, or remove the key");
        }
        if (option->secret && value.kind)
            builder_add(&reader->secrets, value);
        if (!value.kind && option->fallback)
            value = fallback_of(reader, option, node.line);
        if (value.kind
            && !read_option(reader, option, value, (char *)config + option->offset, error))
            return false;
    }
    return !table->check || table->check(reader, node, config, error);
}

static bool
read_struct(OptionReader *reader, const OptionTable *table, const char *what, Value node,
            void *config, GError **error)
{
    uint32_t line = node.line;
    if (node.kind == VALUE_NULL)
        node = value_object(NULL, 0);
    else if (node.kind != VALUE_OBJECT && table->shorthand)
        node = value_with(reader->compiler.arena, VALUE_NONE, text_of(table->shorthand), node);
    node.line = line;

    if (node.kind != VALUE_OBJECT)
        return option_fail(reader, node, error, "\"%s\" must be a mapping of keys, not %s", what,
                           value_kind_name(node));
    if (table->role && reader->presets
        && !reader->presets->expand(reader->presets, reader, table, &node, error))
        return false;
    return refuse_unknown_keys(reader, table, what, node, error)
           && fill(reader, table, what, node, config, error);
}

void *
options_read(OptionReader *reader, const OptionTable *table, const char *what, Value node,
             GError **error)
{
    reader->secrets.arena = reader->compiler.arena;
    void *config = arena_alloc0(reader->compiler.arena, table->size);
    return read_struct(reader, table, what, node, config, error) ? config : NULL;
}
