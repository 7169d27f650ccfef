#include "data/xml/records.h"

#include "data/json.h"
#include "data/lines.h"
#include "data/xml/tree.h"

#define IF_ANY "| default([])"

struct XmlReader {
    XmlReading reading;
    XmlParser *parser;
    char *path, *parent; /* `parent` is "" for the root */
    bool may_be_absent;

    GString *place;   /* the path of the element that is open, with the root's name */
    GArray *starts;   /* of size_t: the size of `place` before each level was added */
    int parent_level; /* 0 while outside the records' parent */
    bool has_parent, has_records, has_other_content;
    char *likely_path;
    const char *last_closed, *first_child;
    bool has_repeat;
};

static bool
next_bytes(void *input, Text *bytes, GError **error)
{
    return input_next_bytes(input, bytes, error);
}

static bool
next_decoded(void *state, Text *bytes, GError **error)
{
    Input *input = state;
    if (!input_need(input, 1, error))
        return false;
    *bytes = input->rest;
    input_pass(input, bytes->size);
    return true;
}

XmlReader *
xml_reader_new(Input *input, XmlReading reading)
{
    XmlReader *reader = g_new(XmlReader, 1);
    XmlFeed feed = { input, reading.is_decoded ? next_decoded : next_bytes, reading.is_decoded };
    /* A level of elements can be two of values, which must still be storable. */
    *reader = (XmlReader){ reading, xml_parser_new(feed, MIN(reading.depth, JSON_MOST_DEPTH / 3)),
                           .place = g_string_new(NULL),
                           .starts = g_array_new(false, false, sizeof(size_t)) };
    if (!reading.path)
        return reader;
    reader->may_be_absent = g_str_has_suffix(reading.path, IF_ANY);
    reader->path = g_strndup(reading.path,
                             strlen(reading.path) - (reader->may_be_absent ? strlen(IF_ANY) : 0));
    const char *dot = strrchr(g_strdelimit(g_strstrip(reader->path), "/", '.'), '.');
    reader->parent = g_strndup(reader->path, dot ? dot - reader->path : 0);
    return reader;
}

void
xml_reader_free(XmlReader *reader)
{
    if (!reader)
        return;
    xml_parser_free(reader->parser);
    g_string_free(reader->place, true);
    g_array_unref(reader->starts);
    g_free(reader->path);
    g_free(reader->parent);
    g_free(reader->likely_path);
    g_free(reader);
}

static void
enter(XmlReader *reader, const char *name)
{
    g_array_append_val(reader->starts, reader->place->len);
    if (reader->place->len > 0)
        g_string_append_c(reader->place, '.');
    g_string_append(reader->place, name);
}

static void
leave(XmlReader *reader)
{
    guint level = reader->starts->len;
    g_string_truncate(reader->place, g_array_index(reader->starts, size_t, level - 1));
    g_array_set_size(reader->starts, level - 1);
    if ((int)level == reader->parent_level)
        reader->parent_level = 0;
}

static bool
is_at(const XmlReader *reader, const char *path)
{
    const char *below_root = reader->starts->len > 1
                                 ? reader->place->str + g_array_index(reader->starts, size_t, 1) + 1
                                 : "";
    return g_str_equal(reader->place->str, path) || g_str_equal(below_root, path);
}

/* Notes what an element that is no record says about the path. */
static void
pass_element(XmlReader *reader, const XmlEvent *event)
{
    int below_parent = reader->parent_level ? event->level - reader->parent_level : 0;
    bool repeats = event->name == reader->last_closed;
    /* A root that the path does not name may be anything, such as <error>. */
    reader->has_other_content |=
        below_parent > 1
        || (below_parent == 1 && (repeats || event->attribute_count > 0 || !*reader->parent));
    if (reader->parent && is_at(reader, reader->parent)) {
        reader->has_parent = true;
        reader->parent_level = event->level;
    }
    if (!reader->has_records && !reader->has_repeat && (repeats || event->level <= 2)) {
        g_free(reader->likely_path);
        reader->likely_path = g_strdup(reader->place->str);
        reader->has_repeat = repeats;
    }
}

static bool
check_found(const XmlReader *reader, GError **error)
{
    if (!reader->path || reader->has_records || reader->may_be_absent
        || (reader->has_parent && !reader->has_other_content))
        return true;
    error_set(error, ERROR_FAILED, "it has no element at \"records\" (%s)", reader->path);
    return error_hint(error,
                      "name the records' elements, as in records: %s; add `" IF_ANY
                      "` if there may be none",
                      reader->likely_path);
}

static bool
check_child(XmlReader *reader, const XmlEvent *event, GError **error)
{
    reader->first_child = reader->first_child ?: event->name;
    if (event->name == reader->first_child)
        return true;
    error_set(error, ERROR_FAILED,
              "it holds both <%s> and <%s>, and \"records\" does not say which are its records",
              reader->first_child, event->name);
    error_set_hint(
        error,
        "name their elements, as in records: %s; the root's name alone makes all of it one record",
        reader->place->str);
    return input_blame_line(event->line, error);
}

static bool
read_record(XmlReader *reader, const XmlEvent *event, Arena *arena, Value *record, GError **error)
{
    const char *name = event->name;
    if ((!reader->path && !check_child(reader, event, error))
        || !xml_read_element(reader->parser, event, arena, reader->reading.most_record, record,
                             error))
        return false;
    if (reader->reading.is_whole)
        *record = value_with(arena, VALUE_NONE, text_copy(arena, text_of(name)), *record);
    reader->has_records = true;
    leave(reader);
    return true;
}

bool
xml_reader_next(XmlReader *reader, Arena *arena, Value *record, GError **error)
{
    *record = VALUE_NONE;
    const XmlEvent *event;
    while ((event = xml_next(reader->parser, error)) && event->kind != XML_END) {
        if (event->kind == XML_CLOSE) {
            reader->last_closed = event->name;
            leave(reader);
        } else if (event->kind == XML_OPEN) {
            enter(reader, event->name);
            if (reader->reading.is_whole
                || (reader->path ? is_at(reader, reader->path) : event->level == 2))
                return read_record(reader, event, arena, record, error);
            pass_element(reader, event);
            reader->last_closed = NULL;
        } else if (reader->parent_level && !*reader->parent) {
            reader->has_other_content |= text_trimmed(event->text).size > 0;
        }
    }
    return event && check_found(reader, error);
}

/* How many of its fields could be records; `last` is the last of those. */
static size_t
count_structures(Value element, Value *last)
{
    size_t count = 0;
    for (size_t i = 0; element.kind == VALUE_OBJECT && i < element.size; i++) {
        Value inner = element.members[i].value;
        if (inner.kind == VALUE_OBJECT || inner.kind == VALUE_LIST) {
            *last = inner;
            count++;
        }
    }
    return count;
}

Value
xml_records_in(Arena *arena, Value document, const char *path, bool is_vouched)
{
    if (document.kind != VALUE_OBJECT || document.size != 1
        || (path && (!*path || strpbrk(path, " |([{"))))
        return VALUE_NONE;
    Value root = document.members[0].value, parent = root, found = VALUE_NONE, other = VALUE_NONE;
    bool is_in_root = true;
    if (path) {
        Value keys = path_keys(arena, g_strdelimit(arena_strdup(arena, path), "/", '.'));
        if (value_find(document, value_as_text(keys.items[0])).kind)
            keys = value_list(keys.items + 1, keys.size - 1);
        else if (value_get(value_get(document, "Envelope"), "Body").kind
                 && !value_find(root, value_as_text(keys.items[0])).kind)
            root = value_get(root, "Body");
        found = value_at_path(root, keys);
        is_in_root = keys.size <= 1;
        parent = is_in_root ? root : value_at_path(root, value_list(keys.items, keys.size - 1));
    } else if (count_structures(root, &other) == 1) {
        found = other;
    }
    bool is_empty = parent.kind == VALUE_NULL || (parent.kind == VALUE_TEXT && parent.size == 0)
                    || (parent.kind == VALUE_OBJECT && count_structures(parent, &other) == 0
                        && (is_vouched || !is_in_root));
    return found.kind || is_empty ? xml_as_list(arena, found) : VALUE_NONE;
}
