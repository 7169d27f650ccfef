#include "data/xml/tree.h"

#include "data/input.h"

#define SCHEMA_INSTANCE "http://www.w3.org/2001/XMLSchema-instance"

enum { FEW_FIELDS = 32 };

typedef struct {
    const char *name; /* the parser's, by which it is found */
    Text key;
    Value value;
    Builder repeats; /* all the values, once there are several */
    bool is_attribute;
} Field;

/* `fields` and `text` are stacks, with a stretch for each element that is open. */
typedef struct {
    XmlParser *parser;
    Arena *arena;
    GArray *fields;
    GString *text;
    size_t bytes, most_bytes;
    int64_t line;
} Tree;

typedef struct {
    size_t first_field, first_text;
    GHashTable *positions; /* name → position in `fields`, from 1; once there are many */
    bool has_children, is_nil;
} Element;

static Field *
field_at(const Tree *tree, size_t position)
{
    return &g_array_index(tree->fields, Field, position);
}

static Field *
find_field(const Tree *tree, const Element *element, const char *name)
{
    size_t position =
        element->positions ? GPOINTER_TO_SIZE(g_hash_table_lookup(element->positions, name)) : 0;
    if (position)
        return field_at(tree, position - 1);
    for (size_t i = MIN(tree->fields->len, element->first_field + FEW_FIELDS);
         i-- > element->first_field;) {
        if (field_at(tree, i)->name == name)
            return field_at(tree, i);
    }
    return NULL;
}

static void
add_field(Tree *tree, Element *element, Field field)
{
    g_array_append_val(tree->fields, field);
    if (tree->fields->len <= element->first_field + FEW_FIELDS)
        return;
    if (!element->positions)
        element->positions = arena_adopt(tree->arena, g_hash_table_new(NULL, NULL),
                                         (GDestroyNotify)g_hash_table_unref);
    g_hash_table_insert(element->positions, (char *)field.name,
                        GSIZE_TO_POINTER(tree->fields->len));
}

static void
mark_as_attribute(Tree *tree, Field *field)
{
    field->key = text_of(arena_printf(tree->arena, "@%s", field->key.data));
    field->name = NULL;
}

static void
add_attribute(Tree *tree, Element *element, const XmlEvent *opening, const XmlAttribute *attribute)
{
    const char *name = attribute->name;
    tree->bytes += strlen(name) + attribute->value.size;
    if (attribute->prefix && g_str_equal(attribute->namespace ?: SCHEMA_INSTANCE, SCHEMA_INSTANCE)
        && (attribute->namespace || g_str_equal(attribute->prefix, "xsi"))) {
        element->is_nil |= g_str_equal(name, "nil")
                           && (text_equal(attribute->value, TEXT("true"))
                               || text_equal(attribute->value, TEXT("1")));
        return;
    }
    /* Only its prefix tells xml:lang from lang. */
    size_t namesakes = 0;
    for (size_t i = 0; attribute->prefix && i < opening->attribute_count; i++)
        namesakes += opening->attributes[i].name == name;
    if (namesakes > 1)
        name = arena_printf(tree->arena, "%s:%s", attribute->prefix, name);
    add_field(tree, element,
              (Field){ name, text_copy(tree->arena, text_of(name)),
                       value_text(text_copy(tree->arena, attribute->value)),
                       .is_attribute = true });
}

static void
add_child(Tree *tree, Element *element, const char *name, Value value)
{
    Field *field = find_field(tree, element, name);
    element->has_children = true;
    if (!field || field->is_attribute) {
        if (field)
            mark_as_attribute(tree, field);
        add_field(tree, element,
                  (Field){ name, text_copy(tree->arena, text_of(name)), value, { tree->arena } });
        return;
    }
    if (field->repeats.count == 0)
        builder_add(&field->repeats, field->value);
    builder_add(&field->repeats, value);
}

/* White space is kept, unless it is the indentation around children or around a line of its own. */
static Text
own_text(const Tree *tree, const Element *element)
{
    Text all = { tree->text->str + element->first_text, tree->text->len - element->first_text };
    size_t start = strspn(all.data, " \t\r\n"), end = all.size;
    while (end > start && g_ascii_isspace(all.data[end - 1]))
        end--;
    bool is_indented = start > 0 && memchr(all.data, '\n', start)
                       && (start == end || memchr(all.data + end, '\n', all.size - end));
    return is_indented || element->has_children ? (Text){ all.data + start, end - start } : all;
}

static Value
finish_element(Tree *tree, const Element *element)
{
    Text text = own_text(tree, element), text_key = TEXT("text");
    Value content = value_text(text.size > 0 ? text_copy(tree->arena, text) : TEXT(""));
    size_t count = tree->fields->len - element->first_field;
    g_string_truncate(tree->text, element->first_text);
    if (count == 0)
        return element->is_nil && text.size == 0 ? value_null() : content;

    Member *members = arena_alloc(tree->arena, (count + 1) * sizeof(Member));
    for (size_t i = 0; i < count; i++) {
        const Field *field = field_at(tree, element->first_field + i);
        members[i] =
            (Member){ field->key.data, field->key.size, 0,
                      field->repeats.count > 0 ? builder_list(&field->repeats) : field->value };
        if (text.size > 0 && text_equal(field->key, text_key))
            text_key = TEXT("#text");
    }
    members[count] = (Member){ text_key.data, text_key.size, 0, content };
    g_array_set_size(tree->fields, element->first_field);
    return value_object(members, count + (text.size > 0));
}

static bool
read_element(Tree *tree, const XmlEvent *event, Value *value, GError **error)
{
    Element element = { tree->fields->len, tree->text->len };
    tree->bytes += strlen(event->name) + sizeof "</>";
    for (size_t i = 0; i < event->attribute_count; i++)
        add_attribute(tree, &element, event, &event->attributes[i]);
    while (input_check_size(tree->bytes, tree->most_bytes, tree->line, error)
           && (event = xml_next(tree->parser, error))) {
        if (event->kind == XML_TEXT) {
            buffer_append(tree->text, event->text);
            tree->bytes += event->text.size;
        } else if (event->kind == XML_OPEN) {
            const char *name = event->name;
            Value child;
            if (!read_element(tree, event, &child, error))
                return false;
            add_child(tree, &element, name, child);
        } else {
            *value = finish_element(tree, &element);
            return true;
        }
    }
    return false;
}

bool
xml_read_element(XmlParser *parser, const XmlEvent *opening, Arena *arena, size_t most_bytes,
                 Value *value, GError **error)
{
    g_autoptr(GArray) fields = g_array_sized_new(false, false, sizeof(Field), FEW_FIELDS);
    g_autoptr(GString) text = g_string_sized_new(256);
    Tree tree = { parser, arena, fields, text, .most_bytes = most_bytes, .line = opening->line };
    return read_element(&tree, opening, value, error);
}

static bool
is_empty(Value value)
{
    return value_is_absent(value) || (value.kind == VALUE_TEXT && value.size == 0);
}

Value
xml_as_list(Arena *arena, Value value)
{
    if (value.kind == VALUE_LIST)
        return value;
    return is_empty(value) ? value_list(NULL, 0)
                           : value_list((Value *)arena_copy(arena, &value, sizeof value), 1);
}

Value
xml_with_list_at(Arena *arena, Value value, Value path)
{
    if (path.size == 0)
        return xml_as_list(arena, value);
    if (value.kind == VALUE_LIST) {
        Value *items = arena_array(arena, Value, value.size);
        for (size_t i = 0; i < value.size; i++)
            items[i] = xml_with_list_at(arena, value.items[i], path);
        return value_list(items, value.size);
    }
    if (value.kind != VALUE_OBJECT && !is_empty(value))
        return value;
    Text key = value_as_text(path.items[0]);
    Value inner = value_find(value, key);
    if (path.size == 1 && inner.kind == VALUE_LIST)
        return value;
    return value_with(arena, value, key,
                      xml_with_list_at(arena, inner, value_list(path.items + 1, path.size - 1)));
}
