/* Small aids for libbson. A document that is only read is passed as the Text of its bytes. */
#pragma once

#include "base/text.h"

#include <bson/bson.h>

G_DEFINE_AUTOPTR_CLEANUP_FUNC(bson_t, bson_destroy)
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(bson_t, bson_destroy)

static inline Text
bytes_of(const bson_t *document)
{
    return (Text){ (const char *)bson_get_data(document), document->len };
}

/* False for no document, too. */
static inline bool
fields_begin(bson_iter_t *field, Text document)
{
    return document.data
           && bson_iter_init_from_data(field, (const uint8_t *)document.data, document.size);
}

static inline bool
field_find(bson_iter_t *field, Text document, const char *key)
{
    return fields_begin(field, document) && bson_iter_find(field, key);
}

/* The bytes of a string, a binary, a document or an array; no text for anything else. */
static inline Text
field_bytes(const bson_iter_t *field)
{
    uint32_t size = 0;
    const uint8_t *data = NULL;
    if (BSON_ITER_HOLDS_UTF8(field))
        data = (const uint8_t *)bson_iter_utf8(field, &size);
    else if (BSON_ITER_HOLDS_BINARY(field))
        bson_iter_binary(field, NULL, &size, &data);
    else if (BSON_ITER_HOLDS_DOCUMENT(field))
        bson_iter_document(field, &size, &data);
    else if (BSON_ITER_HOLDS_ARRAY(field))
        bson_iter_array(field, &size, &data);
    return (Text){ (const char *)data, size };
}

static inline Text
get_bytes(Text document, const char *key)
{
    bson_iter_t field;
    return field_find(&field, document, key) ? field_bytes(&field) : (Text){ 0 };
}

/* 0 for a field that is not there. */
static inline int64_t
get_integer(Text document, const char *key)
{
    bson_iter_t field;
    return field_find(&field, document, key) ? bson_iter_as_int64(&field) : 0;
}

static inline void
put_nonzero(bson_t *document, const char *key, int64_t number)
{
    if (number != 0)
        bson_append_int64(document, key, -1, number);
}

/* Leaves the field out for no text. */
static inline void
put_string(bson_t *document, const char *key, Text text)
{
    if (text.data)
        bson_append_utf8(document, key, -1, text.data, (int)text.size);
}

static inline void
put_binary(bson_t *document, const char *key, Text bytes)
{
    bson_append_binary(document, key, -1, BSON_SUBTYPE_BINARY,
                       (const uint8_t *)(bytes.data ? bytes.data : ""), bytes.size);
}

static inline void
put_document(bson_t *document, const char *key, Text bytes)
{
    bson_t inner;
    if (bytes.data && bson_init_static(&inner, (const uint8_t *)bytes.data, bytes.size))
        bson_append_document(document, key, -1, &inner);
}

static inline void
put_fields(bson_t *document, Text bytes)
{
    bson_t fields;
    if (bytes.data && bson_init_static(&fields, (const uint8_t *)bytes.data, bytes.size))
        bson_concat(document, &fields);
}

/* The key of an array's item, valid to the end of the enclosing block. */
#define INDEX_KEY(index) index_key(index, (char[16]){ 0 })

static inline const char *
index_key(size_t index, char room[16])
{
    const char *key = NULL;
    bson_uint32_to_string(index, &key, room, 16);
    return key;
}
