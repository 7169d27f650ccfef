/* Finds the records in an XML document, by a path of element names such as orders.order.
 *
 * The root's name may be left out of a path, and with no path the records are the root's children.
 * No element at the path means no records only where nothing else there could be one, since a
 * mistyped path must not read as a source that is empty. */
#pragma once

#include "data/input.h"
#include "data/value.h"

typedef struct XmlReader XmlReader;

typedef struct {
    const char *path; /* or NULL */
    bool is_whole;    /* the one record is { root's name: root } */
    bool is_decoded;  /* the Input's encoding overrides the document's own */
    int depth;
    size_t most_record;
} XmlReading;

/* Borrows `input`. */
XmlReader *xml_reader_new(Input *input, XmlReading reading);
void xml_reader_free(XmlReader *reader);

/* Missing at the end. */
bool xml_reader_next(XmlReader *reader, Arena *arena, Value *record, GError **error);

/* The same for a document that was read whole: a list, or missing if the path does not settle it.
 * A root with other fields and no records may be an error, unless the document `is_vouched` for. */
Value xml_records_in(Arena *arena, Value document, const char *path, bool is_vouched);
