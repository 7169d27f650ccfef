#include "data/yaml.h"

#include <yaml.h>

/* Aliases can make a small file stand for a huge tree, so they count as what they stand for. */
enum { MOST_DEPTH = 64, MOST_NODES = 1000000 };

typedef struct {
    Value value;
    size_t nodes;
    int depth;
} Anchor;

typedef struct {
    Arena *arena;
    const char *file;
    int first_line;
    Text text;
    yaml_parser_t parser;
    yaml_event_t event;
    GHashTable *anchors; /* an anchor is entered when its node ends, so no alias can be a cycle */
    size_t nodes;
    int deepest;
} Reader;

static uint32_t
line_of(const Reader *reader, yaml_mark_t mark)
{
    return (uint32_t)(mark.line + reader->first_line);
}

static const char *
start_of_line(Text text, size_t line)
{
    const char *at = text.data;
    const char *end = text.data + text.size;
    for (; line > 0 && at < end; line--) {
        const char *newline = memchr(at, '\n', end - at);
        at = newline ? newline + 1 : end;
    }
    return at;
}

static bool
line_holds(const Reader *reader, yaml_mark_t mark, const char *needle)
{
    const char *start = start_of_line(reader->text, mark.line);
    const char *end = start_of_line(reader->text, mark.line + 1);
    return memmem(start, end - start, needle, strlen(needle)) != NULL;
}

#define QUOTE_TEMPLATE "put a value that starts with {{ in quotes: \"{{ name }}\""

static bool
fail_syntax(const Reader *reader, GError **error)
{
    const yaml_parser_t *parser = &reader->parser;
    yaml_mark_t mark = parser->problem_mark;
    if (parser->error == YAML_READER_ERROR) {
        for (size_t i = 0; i < MIN(parser->problem_offset, reader->text.size); i++)
            mark.line += reader->text.data[i] == '\n';
    }
    error_set(error, ERROR_INVALID, "%s:%u: not valid YAML: %s", reader->file,
              line_of(reader, mark), parser->problem ? parser->problem : "out of memory");

    if (parser->error == YAML_READER_ERROR)
        return error_hint(error, "save the file as UTF-8");
    if (line_holds(reader, mark, "\t"))
        return error_hint(error, "indent with spaces, not tabs");
    if (line_holds(reader, mark, ": {{"))
        return error_hint(error, QUOTE_TEMPLATE);
    if (line_holds(reader, mark, "${"))
        return error_hint(error, "inside { } or [ ], put a variable in quotes: \"${NAME}\"");
    if (strstr(reader->text.data, "\u00A0") || strstr(reader->text.data, "\u3000"))
        return error_hint(error, "it has a no-break or full-width space, as copied text often "
                                 "does; outside quotes, use plain spaces");
    if (parser->context)
        return error_hint(error, "%s that starts on line %u; check its indentation and quotes",
                          parser->context, line_of(reader, parser->context_mark));
    return error_hint(error, "check the indentation, and quote text that holds \": \"");
}

static bool
advance(Reader *reader, GError **error)
{
    yaml_event_delete(&reader->event);
    return yaml_parser_parse(&reader->parser, &reader->event) || fail_syntax(reader, error);
}

static Value
scalar_of(Reader *reader)
{
    const yaml_event_t *event = &reader->event;
    Text text = text_copy(
        reader->arena, (Text){ (const char *)event->data.scalar.value, event->data.scalar.length });
    if (!event->data.scalar.plain_implicit)
        return value_text(text);
    if (g_strv_contains((const char *[]){ "", "~", "null", "Null", "NULL", NULL }, text.data))
        return value_null();
    if (g_strv_contains((const char *[]){ "true", "True", "TRUE", NULL }, text.data))
        return value_bool(true);
    if (g_strv_contains((const char *[]){ "false", "False", "FALSE", NULL }, text.data))
        return value_bool(false);
    return number_is_valid(text) ? value_number(text) : value_text(text);
}

static bool read_node(Reader *reader, int depth, Value *value, GError **error);

static bool
read_list(Reader *reader, int depth, Value *value, GError **error)
{
    Builder list = { reader->arena };
    while (advance(reader, error)) {
        if (reader->event.type == YAML_SEQUENCE_END_EVENT) {
            *value = builder_list(&list);
            return true;
        }
        Value item;
        if (!read_node(reader, depth + 1, &item, error))
            return false;
        builder_add(&list, item);
    }
    return false;
}

static void
add_member(Builder *object, GHashTable *keys, Member member)
{
    builder_put(object, member_key(&member), member.value);
    ((Member *)object->entries)[object->count - 1].line = member.line;
    g_hash_table_insert(keys, (char *)member.key, GUINT_TO_POINTER(member.line));
}

/* Adds the members of `source`, an object or a list of them, whose keys are not there yet. */
static bool
merge(Builder *object, GHashTable *keys, Value source)
{
    for (size_t i = 0; source.kind == VALUE_LIST && i < source.size; i++) {
        if (!merge(object, keys, source.items[i]))
            return false;
    }
    for (size_t i = 0; source.kind == VALUE_OBJECT && i < source.size; i++) {
        if (!g_hash_table_contains(keys, source.members[i].key))
            add_member(object, keys, source.members[i]);
    }
    return source.kind == VALUE_LIST || source.kind == VALUE_OBJECT;
}

static bool
read_key(Reader *reader, GHashTable *keys, Member *member, GError **error)
{
    const yaml_event_t *event = &reader->event;
    member->line = line_of(reader, event->start_mark);
    if (event->type != YAML_SCALAR_EVENT) {
        error_set(error, ERROR_INVALID, "%s:%u: YAML reads this as a key that is not plain text",
                  reader->file, member->line);
        return error_hint(error, QUOTE_TEMPLATE);
    }
    member->key = arena_copy(reader->arena, event->data.scalar.value, event->data.scalar.length);
    member->key_size = (uint32_t)event->data.scalar.length;
    if (g_hash_table_contains(keys, member->key)) {
        error_set(error, ERROR_INVALID, "%s:%u: the key \"%s\" is repeated", reader->file,
                  member->line, member->key);
        return error_hint(error, "it also stands on line %u; keep one",
                          GPOINTER_TO_UINT(g_hash_table_lookup(keys, member->key)));
    }
    return true;
}

static bool
read_object(Reader *reader, int depth, Value *value, GError **error)
{
    g_autoptr(GHashTable) keys = g_hash_table_new(g_str_hash, g_str_equal);
    Builder object = { reader->arena };
    Value merged = VALUE_NONE;
    for (;;) {
        if (!advance(reader, error))
            return false;
        if (reader->event.type == YAML_MAPPING_END_EVENT)
            break;
        Member member = { 0 };
        if (!read_key(reader, keys, &member, error))
            return false;
        bool is_merge = reader->event.data.scalar.plain_implicit && g_str_equal(member.key, "<<");
        if (!advance(reader, error) || !read_node(reader, depth + 1, &member.value, error))
            return false;
        if (is_merge)
            merged = member.value;
        else
            add_member(&object, keys, member);
    }
    if (merged.kind && !merge(&object, keys, merged))
        return fail(error, ERROR_INVALID, "%s:%u: << merges only mappings", reader->file,
                    (unsigned)merged.line);
    *value = builder_object(&object);
    return true;
}

static const char *
anchor_of(const yaml_event_t *event)
{
    return (const char *)(event->type == YAML_SCALAR_EVENT ? event->data.scalar.anchor
                          : event->type == YAML_SEQUENCE_START_EVENT
                              ? event->data.sequence_start.anchor
                              : event->data.mapping_start.anchor);
}

static bool
count_nodes(Reader *reader, size_t nodes, int depth, GError **error)
{
    reader->nodes += nodes;
    reader->deepest = MAX(reader->deepest, depth);
    return (depth <= MOST_DEPTH && reader->nodes <= MOST_NODES)
           || fail(error, ERROR_INVALID, "%s:%u: a definition may have %d levels and %d values",
                   reader->file, line_of(reader, reader->event.start_mark), MOST_DEPTH, MOST_NODES);
}

static bool
read_alias(Reader *reader, int depth, Value *value, GError **error)
{
    const char *name = (const char *)reader->event.data.alias.anchor;
    const Anchor *anchor = g_hash_table_lookup(reader->anchors, name);
    if (!anchor)
        return fail(error, ERROR_INVALID, "%s:%u: *%s names no anchor that ends before it",
                    reader->file, line_of(reader, reader->event.start_mark), name);
    *value = anchor->value;
    return count_nodes(reader, anchor->nodes, depth + anchor->depth, error);
}

static bool
read_node(Reader *reader, int depth, Value *value, GError **error)
{
    yaml_event_type_t type = reader->event.type;
    if (type == YAML_ALIAS_EVENT)
        return read_alias(reader, depth, value, error);

    uint32_t line = line_of(reader, reader->event.start_mark);
    char *name = arena_strdup(reader->arena, anchor_of(&reader->event));
    size_t nodes_before = reader->nodes;
    if (!count_nodes(reader, 1, depth, error))
        return false;
    if (type == YAML_SCALAR_EVENT)
        *value = scalar_of(reader);
    else if (!(type == YAML_SEQUENCE_START_EVENT ? read_list : read_object)(reader, depth, value,
                                                                            error))
        return false;
    value->line = line;

    if (name) {
        Anchor *anchor = arena_array(reader->arena, Anchor, 1);
        *anchor = (Anchor){ *value, reader->nodes - nodes_before, reader->deepest - depth };
        g_hash_table_insert(reader->anchors, name, anchor);
    }
    return true;
}

static bool
read_documents(Reader *reader, GArray *documents, GError **error)
{
    const yaml_event_t *event = &reader->event;
    size_t first = 0;
    while (advance(reader, error)) {
        if (event->type == YAML_STREAM_END_EVENT)
            return true;
        if (event->type != YAML_DOCUMENT_START_EVENT)
            continue;
        g_hash_table_remove_all(reader->anchors);
        YamlDocument document = { .first_line = reader->first_line + (int)first };
        if (!advance(reader, error) || !read_node(reader, 0, &document.root, error)
            || !advance(reader, error))
            return false;

        size_t after = event->end_mark.line + (event->end_mark.column > 0);
        const char *start = start_of_line(reader->text, first);
        document.source = (Text){ start, start_of_line(reader->text, after) - start };
        first = after;
        if (document.root.kind != VALUE_NULL)
            g_array_append_val(documents, document);
    }
    return false;
}

bool
yaml_read(Arena *arena, const char *file, int first_line, Text text, YamlDocument **documents,
          size_t *count, GError **error)
{
    /* Told that the input is UTF-8, libyaml counts a byte-order mark as indentation. */
    g_autoptr(GHashTable) anchors = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GArray) found = g_array_new(false, false, sizeof(YamlDocument));
    Reader reader = { arena, file, first_line, text_copy(arena, text_without_bom(text)),
                      .anchors = anchors };
    yaml_parser_initialize(&reader.parser);
    yaml_parser_set_encoding(&reader.parser, YAML_UTF8_ENCODING);
    yaml_parser_set_input_string(&reader.parser, (const unsigned char *)reader.text.data,
                                 reader.text.size);
    bool ok = read_documents(&reader, found, error);
    yaml_event_delete(&reader.event);
    yaml_parser_delete(&reader.parser);

    *count = found->len;
    *documents = (YamlDocument *)arena_copy(arena, found->data, *count * sizeof(YamlDocument));
    return ok;
}
