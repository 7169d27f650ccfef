/* The formats in which records arrive, read whole or a page at a time. */
#pragma once

#include "data/csv.h"

typedef enum { FORMAT_JSON, FORMAT_JSONL, FORMAT_CSV, FORMAT_XML, FORMAT_XLSX } Format;

/* By Format; ends in NULL. */
extern const char *const format_names[];

/* A limit that is zero is none, or for `depth` the default. */
typedef struct {
    Format format;
    const char *encoding; /* NULL for UTF-8, or for what XML declares */
    int depth;
    TableLayout table;
    size_t most_record, most_whole; /* bytes of one record, and of a document that is read whole */
    const char *records;            /* where they are in JSON or XML, as in data.items; or NULL */
} Reading;

/* JSON gives its value, XML { root's name: root }, and the others a list of records. */
bool format_read(Arena *arena, Text bytes, const Reading *reading, Value *value, GError **error);

/* Yields the rows of CSV or a sheet, the lines of JSON Lines, XML's records, or the items of a JSON
 * list that is the document or is named by `records`. Any other JSON document is one item, and only
 * that needs memory for all of it. */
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
