#include "data/json.h"

#include "data/json_parser.h"

/* Finished values wait on a stack, with their keys, until their list or object closes. */
struct JsonTree {
    Arena *arena;
    Member *stack;
    size_t height, capacity;
    bool key_is_waiting; /* the top entry has a key and no value yet */
    int levels_left;
};

static const char too_deep[] = "it is nested too deeply";

static Member *
push(JsonTree *tree)
{
    if (G_UNLIKELY(tree->height == tree->capacity)) {
        tree->capacity = MAX(tree->capacity * 2, 32);
        tree->stack = g_renew(Member, tree->stack, tree->capacity);
    }
    return &tree->stack[tree->height++];
}

static Value *
place_of_next_value(JsonTree *tree)
{
    if (!tree->key_is_waiting)
        return &push(tree)->value;
    tree->key_is_waiting = false;
    return &tree->stack[tree->height - 1].value;
}

void
json_tree_key(JsonTree *tree, const char *text, size_t size)
{
    *push(tree) = (Member){ arena_copy(tree->arena, text, size), (uint32_t)size };
    tree->key_is_waiting = true;
}

/* JSON's grammar allows a \u escape that names half a character, but no other wrong escape. */
static bool
escapes_are_grammatical(Text token)
{
    for (size_t i = 0; i + 1 < token.size; i++) {
        if (token.data[i] != '\\')
            continue;
        char letter = token.data[++i];
        if (!strchr("\"\\/bfnrtu", letter))
            return false;
        for (size_t digit = 1; letter == 'u' && digit <= 4; digit++) {
            if (i + digit >= token.size || !g_ascii_isxdigit(token.data[i + digit]))
                return false;
        }
    }
    return true;
}

const char *
json_tree_scalar(JsonTree *tree, JsonScalar kind, const char *text, size_t size)
{
    Value *value = place_of_next_value(tree);
    if (kind <= JSON_TRUE) {
        *value = kind == JSON_NULL ? value_null() : value_bool(kind == JSON_TRUE);
        return NULL;
    }
    Text token = { arena_copy(tree->arena, text, size), size };
    *value = value_text(token);
    if (kind == JSON_NUMBER) {
        value->kind = VALUE_NUMBER;
        return number_is_valid(token) ? NULL : "a number or a word is misspelt";
    }
    if (kind == JSON_UNDECODED_STRING) {
        value->kind = VALUE_BAD_TEXT;
        return escapes_are_grammatical(token) ? NULL : "a string holds a wrong escape";
    }
    return NULL;
}

const char *
json_tree_open(JsonTree *tree)
{
    place_of_next_value(tree);
    return tree->levels_left-- > 0 ? NULL : too_deep;
}

void
json_tree_close(JsonTree *tree, bool is_object, size_t count)
{
    tree->height -= count;
    tree->levels_left++;
    const Member *entries = &tree->stack[tree->height];
    Value *value = &tree->stack[tree->height - 1].value;
    if (is_object) {
        Member *members = arena_alloc(tree->arena, count * sizeof(Member));
        *value = value_object(memcpy(members, entries, count * sizeof(Member)), count);
        return;
    }
    Value *items = arena_alloc(tree->arena, count * sizeof(Value));
    for (size_t i = 0; i < count; i++)
        items[i] = entries[i].value;
    *value = value_list(items, count);
}

static size_t
line_at(Text text, size_t offset)
{
    size_t line = 1;
    for (size_t i = 0; i < MIN(offset, text.size); i++)
        line += text.data[i] == '\n';
    return line;
}

/* What other programs write into JSON, though it has no such thing. */
static const char *
foreign_thing_at(Text text, size_t offset)
{
    char start[sizeof "-Infinity"] = "";
    if (offset < text.size)
        memcpy(start, text.data + offset, MIN(text.size - offset, sizeof start - 1));
    if (g_str_has_prefix(start, "NaN") || g_str_has_prefix(start + (*start == '-'), "Infinity"))
        return "it cannot hold NaN or Infinity";
    return *start == '/' || *start == '#' ? "it cannot hold comments" : NULL;
}

bool
json_read_within(Arena *arena, Text text, int depth, Value *value, GError **error)
{
    text = text_without_bom(text);
    depth = MIN(depth, JSON_MOST_DEPTH);

    JsonTree tree = { .arena = arena, .levels_left = depth };
    size_t offset = 0;
    const char *refusal = json_parse(text.data, text.size, &tree, &offset);
    if (!refusal)
        *value = tree.stack[0].value;
    g_free(tree.stack);

    if (!refusal)
        return true;
    if (refusal == too_deep)
        return fail(error, ERROR_FAILED, "JSON is nested deeper than %d levels", depth);
    refusal = foreign_thing_at(text, offset) ?: refusal;
    if (offset == SIZE_MAX)
        return fail(error, ERROR_FAILED, "not valid JSON: %s", refusal);
    if (line_at(text, text.size - (text.size > 0)) > 1)
        return fail(error, ERROR_FAILED, "not valid JSON near line %zu: %s", line_at(text, offset),
                    refusal);
    return fail(error, ERROR_FAILED, "not valid JSON near byte %zu: %s", offset + 1, refusal);
}
