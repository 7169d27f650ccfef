/* A Value is an immutable JSON-like tree whose memory belongs to an arena. It is passed by value.
 *
 * A number is its text, in JSON's grammar, so that no digit changes until arithmetic needs one.
 * Objects keep their keys in order. Every text and key is valid UTF-8 and has a NUL after it. */
#pragma once

#include "base/text.h"

#include <stdint.h>

typedef enum {
    VALUE_MISSING, /* what a zeroed Value is, and what looking for an absent key gives */
    VALUE_NULL,
    VALUE_BOOL,
    VALUE_NUMBER,
    VALUE_TEXT,
    VALUE_LIST,
    VALUE_OBJECT,
    /* A JSON string that stands for no Unicode text, such as half an emoji, or one that redaction
     * has altered. It holds the token with its quotes, so that it can be stored as it came; using
     * it fails only its record. */
    VALUE_BAD_TEXT,
} ValueKind;

typedef struct Member Member;

typedef struct Value {
    ValueKind kind : 8;
    uint32_t line : 24; /* in a definition; otherwise 0 */
    uint32_t size;      /* bytes, items or members */
    union {
        bool truth;
        const char *text;
        const struct Value *items;
        const Member *members;
    };
} Value;

struct Member {
    const char *key;
    uint32_t key_size;
    uint32_t line; /* of the key, in a definition */
    Value value;
};

#define VALUE_NONE ((Value){ .kind = VALUE_MISSING })

static inline Value
value_null(void)
{
    return (Value){ .kind = VALUE_NULL };
}

static inline Value
value_bool(bool truth)
{
    return (Value){ .kind = VALUE_BOOL, .truth = truth };
}

/* Borrows `text`, which must have a NUL after it. Null for no text. */
static inline Value
value_text(Text text)
{
    return text.data ? (Value){ .kind = VALUE_TEXT, .size = (uint32_t)text.size, .text = text.data }
                     : value_null();
}

static inline Value
value_string(const char *string)
{
    return value_text(text_of(string));
}

/* Borrows `digits`, which must satisfy number_is_valid() and have a NUL after it. */
static inline Value
value_number(Text digits)
{
    return (Value){ .kind = VALUE_NUMBER, .size = (uint32_t)digits.size, .text = digits.data };
}

static inline Value
value_list(const Value *items, size_t count)
{
    return (Value){ .kind = VALUE_LIST, .size = (uint32_t)count, .items = items };
}

static inline Value
value_object(const Member *members, size_t count)
{
    return (Value){ .kind = VALUE_OBJECT, .size = (uint32_t)count, .members = members };
}

Value value_integer(Arena *arena, int64_t number);

/* Microseconds as a number of seconds. */
Value value_seconds(Arena *arena, int64_t micros);

#define MEMBER(literal, value) ((Member){ "" literal, sizeof(literal) - 1, 0, value })

/* value_object_of(arena, MEMBER("a", x), MEMBER("b", y)). Missing values are left out. */
#define value_object_of(arena, ...)                                                                \
    value_object_copy(arena, (Member[]){ __VA_ARGS__ },                                            \
                      sizeof((Member[]){ __VA_ARGS__ }) / sizeof(Member))
Value value_object_copy(Arena *arena, const Member *members, size_t count);

/* Builds a list or an object whose size is not known ahead: `Builder list = { arena };` */
typedef struct {
    Arena *arena;
    void *entries;
    size_t count, capacity;
} Builder;

void builder_add(Builder *list, Value item);
void builder_put(Builder *object, Text key, Value value); /* borrows the key */
Value builder_list(const Builder *list);
Value builder_object(const Builder *object);

static inline Text
member_key(const Member *member)
{
    return (Text){ member->key, member->key_size };
}

/* Missing or null. */
static inline bool
value_is_absent(Value value)
{
    return value.kind <= VALUE_NULL;
}

/* The characters of a text or a number, "true" or "false"; no text for anything else. */
static inline Text
value_as_text(Value value)
{
    if (value.kind == VALUE_TEXT || value.kind == VALUE_NUMBER)
        return (Text){ value.text, value.size };
    return value.kind == VALUE_BOOL ? text_of(value.truth ? "true" : "false") : (Text){ 0 };
}

/* For a whole number that fits, or text that spells one. */
bool value_as_integer(Value value, int64_t *number);

/* Missing when `object` is no object or lacks the key. Of repeated keys, the last counts. */
Value value_find(Value object, Text key);

static inline Value
value_get(Value object, const char *key)
{
    return value_find(object, text_of(key));
}

int64_t value_get_integer(Value object, const char *key, int64_t fallback);

/* A shallow copy of `object` (or an empty one) in which `key` has `value`, in its old place if it
 * had one. A missing value removes the key. */
Value value_with(Arena *arena, Value object, Text key, Value value);

/* A deep copy, to outlive the original's arena. */
Value value_copy(Arena *arena, Value value);

/* A 64-bit fingerprint that ignores the order of keys and is never 0. It is stored: never change
 * how it is computed. */
uint64_t value_digest(Value value);

/* The same, and quicker for an object that shares most of its members with the one before it, as a
 * document's lines do. The memo starts out zeroed, and borrows the last value. */
typedef struct {
    Value last;
    uint64_t members[64];
} DigestMemo;
uint64_t value_digest_after(DigestMemo *memo, Value value);

/* The first VALUE_BAD_TEXT inside `value`, or missing. */
Value value_find_bad_text(Value value);

/* "a list", "text" and so on, for messages. */
const char *value_kind_name(Value value);

/* Whether `text` is a number in JSON's grammar. */
bool number_is_valid(Text text);
