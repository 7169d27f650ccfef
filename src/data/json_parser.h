/* The C face of simdjson. It reports a document's parts in order; json_read.c makes the Values. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct JsonTree JsonTree;

typedef enum {
    JSON_NULL,
    JSON_FALSE,
    JSON_TRUE,
    JSON_NUMBER, /* unchecked */
    JSON_STRING,
    JSON_UNDECODED_STRING, /* the token, with its quotes; unchecked */
} JsonScalar;

/* Each returns NULL, or why the document is refused. Text is borrowed for the call alone. */
const char *json_tree_scalar(JsonTree *tree, JsonScalar kind, const char *text, size_t size);
const char *json_tree_open(JsonTree *tree);
void json_tree_key(JsonTree *tree, const char *text, size_t size);
void json_tree_close(JsonTree *tree, bool is_object, size_t count);

/* Returns NULL, or why the text is refused, and then in `offset` about where (SIZE_MAX if that is
 * not known). */
const char *json_parse(const char *text, size_t size, JsonTree *tree, size_t *offset);

#ifdef __cplusplus
}
#endif
