/* What the operators mean for each kind of value. */
#include "expr/eval.h"

const char *const comparison_signs[] = { "==", "!=", "<=", ">=", "<", ">", "in", NULL };

bool
value_is_true(Value value)
{
    if (value.kind == VALUE_BOOL)
        return value.truth;
    return value.kind == VALUE_NUMBER ? !decimal_is_zero(value) : value.size > 0;
}

const char *
value_describe(Arena *arena, Value value)
{
    Text text = value_as_text(value);
    if (!text.data)
        return value_kind_name(value);
    const char *excerpt = text_excerpt(arena, text, 40);
    return value.kind == VALUE_TEXT ? arena_printf(arena, "\"%s\"", excerpt) : excerpt;
}

static bool
collections_equal(Value a, Value b)
{
    for (size_t i = 0; i < a.size && a.size == b.size; i++) {
        Value mine = a.kind == VALUE_LIST ? a.items[i] : a.members[i].value;
        Value other = a.kind == VALUE_LIST ? b.items[i] : value_find(b, member_key(&a.members[i]));
        if (!other.kind || !values_equal(mine, other))
            return false;
    }
    return a.size == b.size;
}

bool
values_equal(Value a, Value b)
{
    if (a.kind > b.kind)
        return values_equal(b, a);
    int order = 0;
    switch (a.kind) {
    case VALUE_MISSING:
    case VALUE_NULL:
        return value_is_absent(b);
    case VALUE_BOOL:
        if (b.kind == VALUE_NUMBER)
            return values_equal(value_number(a.truth ? TEXT("1") : TEXT("0")), b);
        return b.kind <= VALUE_TEXT && value_as_text(a).size == value_as_text(b).size
               && g_ascii_strcasecmp(value_as_text(a).data, value_as_text(b).data) == 0;
    case VALUE_NUMBER:
        return text_equal(value_as_text(a), value_as_text(b))
               || (decimal_compare(a, b, &order, NULL) && order == 0);
    case VALUE_LIST:
    case VALUE_OBJECT:
        return a.kind == b.kind && collections_equal(a, b);
    default:
        return a.kind == b.kind && text_equal((Text){ a.text, a.size }, (Text){ b.text, b.size });
    }
}

bool
values_order(Value a, Value b, int *order, GError **error)
{
    if (a.kind != VALUE_TEXT || b.kind != VALUE_TEXT
        || (decimal_is_numeric(a) && decimal_is_numeric(b)))
        return decimal_compare(a, b, order, error);
    int common = memcmp(a.text, b.text, MIN(a.size, b.size));
    *order = common ? common : (a.size > b.size) - (a.size < b.size);
    return true;
}

static bool
contains(Value whole, Value part, bool *holds, GError **error)
{
    Text text = value_as_text(part);
    *holds = false;
    if (whole.kind == VALUE_LIST) {
        for (size_t i = 0; i < whole.size && !*holds; i++)
            *holds = values_equal(whole.items[i], part);
    } else if (whole.kind == VALUE_OBJECT) {
        *holds = text.data && value_find(whole, text).kind;
    } else if (whole.kind == VALUE_TEXT || whole.kind == VALUE_NUMBER) {
        *holds = text.data && memmem(whole.text, whole.size, text.data, text.size);
    } else if (!value_is_absent(whole)) {
        return fail(error, ERROR_FAILED, "\"in\" cannot look inside %s", value_kind_name(whole));
    }
    return true;
}

bool
values_compare(Comparison comparison, Value a, Value b, bool *holds, GError **error)
{
    if (comparison == COMPARE_IN)
        return contains(b, a, holds, error);
    if (comparison == COMPARE_EQUAL || comparison == COMPARE_UNEQUAL) {
        *holds = values_equal(a, b) == (comparison == COMPARE_EQUAL);
        return true;
    }
    int order = 0;
    if (!values_order(a, b, &order, error))
        return false;
    *holds = comparison == COMPARE_AT_MOST    ? order <= 0
             : comparison == COMPARE_AT_LEAST ? order >= 0
             : comparison == COMPARE_LESS     ? order < 0
                                              : order > 0;
    return true;
}

bool
value_to_text(Value value, Text *text, GError **error)
{
    *text = value_is_absent(value) ? TEXT("") : value_as_text(value);
    if (text->data)
        return true;
    error_set(error, ERROR_FAILED, "%s cannot be used as text", value_kind_name(value));
    return value.kind != VALUE_BAD_TEXT && error_hint(error, "add | tojson, or | join for a list");
}

static bool
is_characters(Value value)
{
    return value.kind == VALUE_TEXT || value.kind == VALUE_NUMBER;
}

size_t
value_length(Value value)
{
    if (!is_characters(value))
        return value.size;
    size_t length = 0;
    for (size_t i = 0; i < value.size; i++)
        length += (value.text[i] & 0xC0) != 0x80;
    return length;
}

static Value
characters_between(Arena *arena, Value text, int64_t start, int64_t stop)
{
    const char *first = g_utf8_offset_to_pointer(text.text, start);
    const char *end = g_utf8_offset_to_pointer(first, stop - start);
    return value_text(text_copy(arena, (Text){ first, end - first }));
}

Value
value_member(Arena *arena, Value container, Value key)
{
    if (container.kind == VALUE_OBJECT) {
        Text name = value_as_text(key);
        return name.data ? value_find(container, name) : VALUE_NONE;
    }
    int64_t index = 0;
    if ((container.kind != VALUE_LIST && !is_characters(container))
        || !decimal_to_integer(key, &index))
        return VALUE_NONE;
    int64_t length = (int64_t)value_length(container);
    index += index < 0 ? length : 0;
    if (index < 0 || index >= length)
        return VALUE_NONE;
    return container.kind == VALUE_LIST ? container.items[index]
                                        : characters_between(arena, container, index, index + 1);
}

static bool
read_bound(Value bound, int64_t length, int64_t *index, GError **error)
{
    if (!value_is_absent(bound) && !decimal_to_integer(bound, index))
        return fail(error, ERROR_FAILED, "the bounds of a slice must be whole numbers");
    *index += *index < 0 ? length : 0;
    *index = CLAMP(*index, 0, length);
    return true;
}

bool
value_slice(Arena *arena, Value whole, Value start, Value stop, Value *part, GError **error)
{
    *part = whole;
    if (value_is_absent(whole))
        return true;
    if (whole.kind != VALUE_LIST && !is_characters(whole))
        return fail(error, ERROR_FAILED, "%s cannot be sliced", value_kind_name(whole));
    int64_t length = (int64_t)value_length(whole), first = 0, end = length;
    if (!read_bound(start, length, &first, error) || !read_bound(stop, length, &end, error))
        return false;
    end = MAX(first, end);
    if (whole.kind != VALUE_LIST)
        *part = characters_between(arena, whole, first, end);
    else if (length > 0)
        *part = value_list(whole.items + first, end - first);
    return true;
}
