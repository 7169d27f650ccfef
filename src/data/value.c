#include "data/value.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

Value
value_integer(Arena *arena, int64_t number)
{
    char digits[24];
    char *start = digits + sizeof digits;
    uint64_t left = number < 0 ? -(uint64_t)number : (uint64_t)number;
    do {
        *--start = (char)('0' + left % 10);
        left /= 10;
    } while (left > 0);
    if (number < 0)
        *--start = '-';
    return value_number(text_copy(arena, (Text){ start, digits + sizeof digits - start }));
}

Value
value_seconds(Arena *arena, int64_t micros)
{
    char digits[32];
    int size = snprintf(digits, sizeof digits, "%s%lld.%06lld", micros < 0 ? "-" : "",
                        llabs(micros / 1000000), llabs(micros % 1000000));
    while (digits[size - 1] == '0')
        size--;
    if (digits[size - 1] == '.')
        size--;
    return value_number(text_copy(arena, (Text){ digits, size }));
}

Value
value_object_copy(Arena *arena, const Member *members, size_t count)
{
    Member *copy = arena_alloc(arena, count * sizeof(Member));
    size_t kept = 0;
    for (size_t i = 0; i < count; i++) {
        if (members[i].value.kind != VALUE_MISSING)
            copy[kept++] = members[i];
    }
    return value_object(copy, kept);
}

static void *
builder_grow(Builder *builder, size_t entry_size)
{
    if (builder->count == builder->capacity) {
        builder->capacity = MAX(builder->capacity * 2, 8);
        void *larger = arena_alloc(builder->arena, builder->capacity * entry_size);
        if (builder->count > 0)
            memcpy(larger, builder->entries, builder->count * entry_size);
        builder->entries = larger;
    }
    return (char *)builder->entries + builder->count++ * entry_size;
}

void
builder_add(Builder *list, Value item)
{
    *(Value *)builder_grow(list, sizeof(Value)) = item;
}

void
builder_put(Builder *object, Text key, Value value)
{
    *(Member *)builder_grow(object, sizeof(Member)) =
        (Member){ key.data, (uint32_t)key.size, 0, value };
}

Value
builder_list(const Builder *list)
{
    return value_list(list->entries, list->count);
}

Value
builder_object(const Builder *object)
{
    return value_object(object->entries, object->count);
}

bool
value_as_integer(Value value, int64_t *number)
{
    return (value.kind == VALUE_NUMBER || value.kind == VALUE_TEXT)
           && strlen(value.text) == value.size
           && g_ascii_string_to_signed(value.text, 10, INT64_MIN, INT64_MAX, number, NULL);
}

Value
value_find(Value object, Text key)
{
    if (object.kind != VALUE_OBJECT)
        return VALUE_NONE;
    for (size_t i = object.size; i-- > 0;) {
        const Member *member = &object.members[i];
        /* The first byte spares most calls to memcmp(). */
        if (member->key_size == key.size && (key.size == 0 || *member->key == *key.data)
            && text_equal(member_key(member), key))
            return member->value;
    }
    return VALUE_NONE;
}

int64_t
value_get_integer(Value object, const char *key, int64_t fallback)
{
    int64_t number = 0;
    return value_as_integer(value_get(object, key), &number) ? number : fallback;
}

Value
value_with(Arena *arena, Value object, Text key, Value value)
{
    size_t count = object.kind == VALUE_OBJECT ? object.size : 0;
    Member *members = arena_alloc(arena, (count + 1) * sizeof(Member));
    bool placed = value.kind == VALUE_MISSING;
    size_t kept = 0;
    for (size_t i = 0; i < count; i++) {
        members[kept] = object.members[i];
        if (!text_equal(member_key(&members[kept]), key)) {
            kept++;
        } else if (!placed) {
            members[kept++].value = value;
            placed = true;
        }
    }
    if (!placed)
        members[kept++] = (Member){ key.data, (uint32_t)key.size, 0, value };
    return value_object(members, kept);
}

Value
value_copy(Arena *arena, Value value)
{
    if (value.kind == VALUE_LIST) {
        Value *items = arena_alloc(arena, value.size * sizeof(Value));
        for (size_t i = 0; i < value.size; i++)
            items[i] = value_copy(arena, value.items[i]);
        value.items = items;
    } else if (value.kind == VALUE_OBJECT) {
        Member *members = arena_alloc(arena, value.size * sizeof(Member));
        for (size_t i = 0; i < value.size; i++) {
            members[i] = value.members[i];
            members[i].key = arena_copy(arena, members[i].key, members[i].key_size);
            members[i].value = value_copy(arena, members[i].value);
        }
        value.members = members;
    } else if (value.kind >= VALUE_NUMBER) {
        value.text = arena_copy(arena, value.text, value.size);
    }
    return value;
}

static uint64_t
digest_number(uint64_t number, uint64_t seed)
{
    number = GUINT64_TO_LE(number);
    return XXH3_64bits_withSeed(&number, sizeof number, seed);
}

static uint64_t digest(Value value, uint64_t seed);

static inline uint64_t
digest_member(const Member *member)
{
    return digest(member->value, XXH3_64bits(member->key, member->key_size));
}

/* The seed carries where the value stands: its key, or the items before it. */
static uint64_t
digest(Value value, uint64_t seed)
{
    seed += value.kind;
    uint64_t inner = 0;
    switch (value.kind) {
    case VALUE_MISSING:
    case VALUE_NULL:
        break;
    case VALUE_BOOL:
        inner = value.truth;
        break;
    case VALUE_LIST:
        for (size_t i = 0; i < value.size; i++)
            inner = digest(value.items[i], inner);
        break;
    case VALUE_OBJECT:
        for (size_t i = 0; i < value.size; i++)
            inner += digest_member(&value.members[i]);
        break;
    default:
        return XXH3_64bits_withSeed(value.text, value.size, digest_number(value.size, seed));
    }
    return digest_number(inner, seed);
}

uint64_t
value_digest(Value value)
{
    uint64_t result = digest(value, 0);
    return result ? result : 1;
}

static bool
is_same_member(const Member *one, const Member *other)
{
    return one->key == other->key && one->key_size == other->key_size
           && one->value.kind == other->value.kind && one->value.kind >= VALUE_NUMBER
           && one->value.size == other->value.size && one->value.text == other->value.text;
}

uint64_t
value_digest_after(DigestMemo *memo, Value value)
{
    if (value.kind != VALUE_OBJECT || value.size > G_N_ELEMENTS(memo->members))
        return value_digest(value);
    uint64_t inner = 0;
    for (size_t i = 0; i < value.size; i++) {
        if (i >= memo->last.size || !is_same_member(&value.members[i], &memo->last.members[i]))
            memo->members[i] = digest_member(&value.members[i]);
        inner += memo->members[i];
    }
    memo->last = value;
    return digest_number(inner, VALUE_OBJECT) ?: 1;
}

Value
value_find_bad_text(Value value)
{
    if (value.kind == VALUE_BAD_TEXT)
        return value;
    if (value.kind != VALUE_LIST && value.kind != VALUE_OBJECT)
        return VALUE_NONE;
    for (size_t i = 0; i < value.size; i++) {
        Value inner = value.kind == VALUE_LIST ? value.items[i] : value.members[i].value;
        if (inner.kind > VALUE_TEXT && (inner = value_find_bad_text(inner)).kind)
            return inner;
    }
    return VALUE_NONE;
}

const char *
value_kind_name(Value value)
{
    static const char *const names[] = { "nothing", "null",   "true or false", "a number",
                                         "text",    "a list", "an object",     "broken text" };
    return names[value.kind];
}

static bool
skip_digits(const char **at, const char *end)
{
    const char *start = *at;
    while (*at < end && g_ascii_isdigit(**at))
        ++*at;
    return *at > start;
}

bool
number_is_valid(Text text)
{
    if (text.size == 0)
        return false;
    const char *end = text.data + text.size;
    const char *at = text.data + (text.data[0] == '-');
    if (at < end && *at == '0')
        at++;
    else if (!skip_digits(&at, end))
        return false;

    if (at < end && *at == '.') {
        at++;
        if (!skip_digits(&at, end))
            return false;
    }
    if (at < end && (*at == 'e' || *at == 'E')) {
        at += at + 1 < end && (at[1] == '+' || at[1] == '-') ? 2 : 1;
        if (!skip_digits(&at, end))
            return false;
    }
    return at == end;
}
