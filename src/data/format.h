/* The formats in which records arrive, read whole or a page at a time. */
#pragma once

#include "data/csv.h"

typedef enum { FORMAT_JSON, FORMAT_JSONL, FORMAT_CSV, FORMAT_XLSX } Format;

/* By Format; ends in NULL. */
extern const char *const format_names[];

/* A limit that is zero is none, or for `depth` the default. */
typedef struct {
    Format format;
    const char *encoding; /* NULL for UTF-8 */
    int depth;
    TableLayout table;
    size_t most_record, most_whole; /* bytes of one record, and of a document that is read whole */
    bool is_whole;                  /* JSON is one document, even if it is a list */
} Reading;

/* JSON gives its value, and the others a list of records. */
bool format_read(Arena *arena, Text bytes, const Reading *reading, Value *value, GError **error);

/* Yields the rows of CSV or a sheet, the lines of JSON Lines, the items of a JSON list, or any
 * other JSON document as one item. Only that last needs memory for all of it. */
typedef struct FormatReader FormatReader;

/* Takes `input`. */
FormatReader *format_reader_new(Input *input, const Reading *reading, GError **error);
void format_reader_free(FormatReader *reader);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(FormatReader, format_reader_free)

bool format_reader_is_whole(const FormatReader *reader);
bool format_reader_is_ended(const FormatReader *reader);

/* A list of up to `most_items`, which stops early once the arena holds `most_bytes`. */
bool format_reader_page(FormatReader *reader, Arena *arena, size_t most_items, size_t most_bytes,
                        Value *page, GError **error);
