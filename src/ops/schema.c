/* The JSON Schema (draft 7) of a definition, from the option tables that read one.
 *
 * It is for an editor's completion, so it accepts all that `check` does, and some things more. */

#include "data/json.h"
#include "data/yaml.h"
#include "ops/definitions.h"

typedef struct {
    Arena *arena;
    GHashTable *names; /* of the tables that have been described */
    Builder tables;
} Schema;

static Value table_schema(Schema *schema, const OptionTable *table, const char *name);

static Value
literal(Schema *schema, const char *json)
{
    Value value = VALUE_NONE;
    json_read(schema->arena, text_of(json), &value, NULL);
    return value;
}

static Value
either(Schema *schema, Value one, Value other)
{
    Builder both = { schema->arena };
    builder_add(&both, one);
    builder_add(&both, other);
    return value_object_of(schema->arena, MEMBER("anyOf", builder_list(&both)));
}

static Value
type_schema(Schema *schema, const Option *option)
{
    Arena *arena = schema->arena;
    Value table = option->table ? table_schema(schema, option->table, option->name) : VALUE_NONE;
    Builder choices = { arena };
    switch (option->type) {
    case OPT_BOOL:
        return literal(schema, "{\"type\":\"boolean\"}");
    case OPT_INTEGER:
        return value_object_of(
            arena, MEMBER("type", value_string("integer")),
            MEMBER("minimum", value_integer(arena, option->min)),
            MEMBER("maximum", option->max ? value_integer(arena, option->max) : VALUE_NONE));
    case OPT_CHOICE:
        for (const char *const *choice = option->choices; *choice; choice++)
            builder_add(&choices, value_string(*choice));
        return value_object_of(arena, MEMBER("enum", builder_list(&choices)));
    case OPT_TEXTS:
        return literal(schema, "{\"type\":[\"array\",\"string\",\"number\"]}");
    case OPT_EXPR:
    case OPT_TEMPLATE:
    case OPT_VALUE:
        return value_object(NULL, 0);
    case OPT_GROUP:
        /* Draft 7 ignores what stands beside a $ref. */
        builder_add(&choices, table);
        return value_object_of(arena, MEMBER("allOf", builder_list(&choices)));
    case OPT_LIST:
        return either(
            schema, table,
            value_object_of(arena, MEMBER("type", value_string("array")), MEMBER("items", table)));
    case OPT_MAP:
        return value_object_of(arena, MEMBER("type", value_string("object")),
                               MEMBER("additionalProperties", table));
    default:
        return literal(schema, "{\"type\":[\"string\",\"number\",\"boolean\"]}");
    }
}

static Value
option_schema(Schema *schema, const Option *option)
{
    Arena *arena = schema->arena;
    Value described = value_with(arena, type_schema(schema, option), TEXT("description"),
                                 option->help ? value_string(option->help) : VALUE_NONE);
    YamlDocument *fallback = NULL;
    size_t count = 0;
    if (option->fallback && !option->table)
        yaml_read(arena, option->name, 1, text_of(option->fallback), &fallback, &count, NULL);
    return count ? value_with(arena, described, TEXT("default"), fallback->root) : described;
}

static Value
mapping_schema(Schema *schema, const OptionTable *table)
{
    Arena *arena = schema->arena;
    Builder properties = { arena };
    Builder required = { arena };
    g_assert(table);
    for (const OptionTable *part = table; part; part = part->base) {
        for (const Option *option = part->options; option->name; option++) {
            builder_put(&properties, text_of(option->name), option_schema(schema, option));
            if (option->required)
                builder_add(&required, value_string(option->name));
        }
    }
    /* A vendor's presets bring keys of their own, and fill in others. */
    bool is_lenient = table->role;
    return value_object_of(
        arena, MEMBER("type", table->shorthand ? VALUE_NONE : value_string("object")),
        MEMBER("properties", builder_object(&properties)),
        MEMBER("required", required.count && !is_lenient ? builder_list(&required) : VALUE_NONE),
        MEMBER("additionalProperties", value_bool(is_lenient)));
}

/* A reference to it. Tables are shared, and may hold themselves. */
static Value
table_schema(Schema *schema, const OptionTable *table, const char *name)
{
    Arena *arena = schema->arena;
    const char *known = g_hash_table_lookup(schema->names, table);
    if (!known) {
        known = arena_printf(arena, "%s_%u", name, g_hash_table_size(schema->names) + 1);
        g_hash_table_insert(schema->names, (void *)table, (char *)known);
        Value mapping = mapping_schema(schema, table);
        builder_put(&schema->tables, text_of(known), mapping);
    }
    return value_object_of(
        arena, MEMBER("$ref", value_string(arena_printf(arena, "#/definitions/%s", known))));
}

bool
ops_schema(Report *report)
{
    g_autoptr(Arena) arena = arena_new();
    g_autoptr(GHashTable) names = g_hash_table_new(NULL, NULL);
    Schema schema = { arena, names, { arena } };
    Builder choices = { arena };
    for (const Kind *const *kind = kinds; *kind; kind++) {
        Value key = value_string((*kind)->type.key);
        Value mapping = mapping_schema(&schema, (*kind)->type.options());
        if (!value_get(mapping, "required").kind)
            mapping = value_with(arena, mapping, TEXT("required"),
                                 value_copy(arena, value_list(&key, 1)));
        builder_add(&choices, value_with(arena, mapping, TEXT("title"), key));
    }
    report_row(
        report, NULL,
        value_object_of(arena,
                        MEMBER("$schema", value_string("http://json-schema.org/draft-07/schema#")),
                        MEMBER("title", value_string("A definition for tenon")),
                        MEMBER("anyOf", builder_list(&choices)),
                        MEMBER("definitions", builder_object(&schema.tables))));
    return true;
}
