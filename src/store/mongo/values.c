#include "store/mongo/values.h"

/* MongoDB allows 100 levels, and the document and the command use some. */
enum { DEEPEST = 80, FEW_MEMBERS = 48 };

/* The most that an element takes beside its text: type, index, length and a decimal. */
enum { ELEMENT_BYTES = 36 };

/* No less than its size as BSON. */
static size_t
weight_of(Value value)
{
    size_t weight = ELEMENT_BYTES;
    if (value.kind != VALUE_LIST && value.kind != VALUE_OBJECT)
        return weight + (value.kind > VALUE_BOOL ? value.size : 0);
    for (size_t i = 0; i < value.size; i++)
        weight += value.kind == VALUE_LIST
                      ? weight_of(value.items[i])
                      : 3 * value.members[i].key_size + weight_of(value.members[i].value);
    return weight;
}

static bool
put_number(bson_t *document, Text key, Value number)
{
    int64_t whole = 0;
    if (!strpbrk(number.text, ".eE") && strcmp(number.text, "-0") != 0
        && value_as_integer(number, &whole))
        return whole >= INT32_MIN && whole <= INT32_MAX
                   ? bson_append_int32(document, key.data, (int)key.size, (int32_t)whole)
                   : bson_append_int64(document, key.data, (int)key.size, whole);

    /* libbson refuses what it would have to round, and misreads an exponent that overflows. */
    const char *exponent = strpbrk(number.text, "eE");
    bson_decimal128_t decimal;
    if ((exponent && strlen(exponent) > 5) || number.size >= BSON_DECIMAL128_STRING
        || !bson_decimal128_from_string(number.text, &decimal)) {
        bson_append_utf8(document, key.data, (int)key.size, number.text, (int)number.size);
        return false;
    }
    bson_append_decimal128(document, key.data, (int)key.size, &decimal);
    char printed[BSON_DECIMAL128_STRING];
    bson_decimal128_to_string(&decimal, printed);
    return strcmp(printed, number.text) == 0;
}

/* Of repeated keys the last counts, and MongoDB may hold only one. */
static bool
is_repeated_later(Value object, size_t index, GHashTable *last_places)
{
    Text key = member_key(&object.members[index]);
    if (last_places)
        return GPOINTER_TO_SIZE(g_hash_table_lookup(last_places, &key)) != index;
    for (size_t i = index + 1; i < object.size; i++) {
        if (text_equal(key, member_key(&object.members[i])))
            return true;
    }
    return false;
}

static GHashTable *
last_places_in(Value object)
{
    GHashTable *places = g_hash_table_new_full(text_hash_key, text_equal_keys, g_free, NULL);
    for (size_t i = 0; i < object.size; i++) {
        Text key = member_key(&object.members[i]);
        g_hash_table_insert(places, g_memdup2(&key, sizeof key), GSIZE_TO_POINTER(i));
    }
    return places;
}

/* A key can hold no NUL, and one that starts with $ would be read as an operator. */
static GString *
look_alike(Text key)
{
    GString *safe = g_string_new(NULL);
    for (size_t i = 0; i < key.size; i++) {
        if (key.data[i] == '\0' || (i == 0 && key.data[i] == '$'))
            g_string_append(safe, key.data[i] ? "＄" : "␀");
        else
            g_string_append_c(safe, key.data[i]);
    }
    return safe;
}

static bool put_nested(bson_t *document, Text key, Value value, int depth);

static bool
put_members(bson_t *document, Value object, int depth)
{
    bool is_exact = true;
    g_autoptr(GHashTable) last_places = object.size > FEW_MEMBERS ? last_places_in(object) : NULL;
    for (size_t i = 0; i < object.size; i++) {
        Text key = member_key(&object.members[i]);
        bool is_fit = key.data[0] != '$' && strlen(key.data) == key.size;
        g_autoptr(GString) safe = is_fit ? NULL : look_alike(key);
        is_exact &= !is_repeated_later(object, i, last_places)
                    && put_nested(document, safe ? text_of_buffer(safe) : key,
                                  object.members[i].value, depth)
                    && is_fit;
    }
    return is_exact;
}

static bool
put_container(bson_t *document, Text key, Value value, int depth)
{
    bool is_exact = true;
    bson_t inner;
    if (depth == DEEPEST) {
        bson_append_utf8(document, key.data, (int)key.size, "(nested too deeply)", -1);
        return false;
    }
    if (value.kind == VALUE_OBJECT) {
        bson_append_document_begin(document, key.data, (int)key.size, &inner);
        is_exact = put_members(&inner, value, depth + 1);
        bson_append_document_end(document, &inner);
        return is_exact;
    }
    bson_append_array_begin(document, key.data, (int)key.size, &inner);
    for (size_t i = 0; i < value.size; i++)
        is_exact &= put_nested(&inner, text_of(INDEX_KEY(i)), value.items[i], depth + 1);
    bson_append_array_end(document, &inner);
    return is_exact;
}

static bool
put_nested(bson_t *document, Text key, Value value, int depth)
{
    switch (value.kind) {
    case VALUE_BOOL:
        return bson_append_bool(document, key.data, (int)key.size, value.truth);
    case VALUE_NUMBER:
        return put_number(document, key, value);
    case VALUE_TEXT:
    case VALUE_BAD_TEXT:
        return bson_append_utf8(document, key.data, (int)key.size, value.text, (int)value.size)
               && value.kind == VALUE_TEXT;
    case VALUE_LIST:
    case VALUE_OBJECT:
        return put_container(document, key, value, depth);
    default:
        return bson_append_null(document, key.data, (int)key.size);
    }
}

bool
put_value(bson_t *document, const char *key, Value value, size_t most)
{
    if (weight_of(value) <= most)
        return put_nested(document, text_of(key), value, 0);
    BCON_APPEND(document, key, "{", "tenon_left_out", "too large", "}");
    return false;
}

static Value
container_of(Arena *arena, const bson_iter_t *field)
{
    bool is_list = BSON_ITER_HOLDS_ARRAY(field);
    Builder builder = { arena };
    bson_iter_t inner;
    for (bool has_any = bson_iter_recurse(field, &inner); has_any && bson_iter_next(&inner);) {
        Value value = value_of_field(arena, &inner);
        if (!value.kind)
            return value;
        if (is_list)
            builder_add(&builder, value);
        else
            builder_put(&builder, text_copy(arena, text_of(bson_iter_key(&inner))), value);
    }
    return is_list ? builder_list(&builder) : builder_object(&builder);
}

static Value
decimal_of(Arena *arena, const bson_iter_t *field)
{
    bson_decimal128_t decimal;
    char printed[BSON_DECIMAL128_STRING];
    bson_iter_decimal128(field, &decimal);
    bson_decimal128_to_string(&decimal, printed);
    Text digits = text_copy(arena, text_of(printed));
    return number_is_valid(digits) ? value_number(digits) : value_text(digits);
}

Value
value_of_field(Arena *arena, const bson_iter_t *field)
{
    switch (bson_iter_type(field)) {
    case BSON_TYPE_BOOL:
        return value_bool(bson_iter_bool(field));
    case BSON_TYPE_INT32:
    case BSON_TYPE_INT64:
        return value_integer(arena, bson_iter_as_int64(field));
    case BSON_TYPE_DECIMAL128:
        return decimal_of(arena, field);
    case BSON_TYPE_UTF8:
        return value_text(text_copy(arena, field_bytes(field)));
    case BSON_TYPE_ARRAY:
    case BSON_TYPE_DOCUMENT:
        return container_of(arena, field);
    case BSON_TYPE_NULL:
        return value_null();
    default:
        return VALUE_NONE;
    }
}
