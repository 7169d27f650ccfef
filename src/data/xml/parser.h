/* XML as a stream of events, from libxml2's push parser. Nothing outside the document is ever read,
 * and neither entities nor nesting can make much out of little. */
#pragma once

#include "base/error.h"
#include "base/text.h"

#include <stdint.h>

typedef enum { XML_END, XML_OPEN, XML_TEXT, XML_CLOSE } XmlEventKind;

typedef struct {
    const char *name, *prefix, *namespace; /* the last two may be NULL */
    Text value;
} XmlAttribute;

/* Names have no prefix, and last as long as the parser; equal ones are the same pointer. All else
 * lasts until the next event is read. One run of text may come in several events. */
typedef struct {
    XmlEventKind kind;
    int level; /* of the element that opens, closes or holds the text; 1 for the root */
    int64_t line;
    const char *name;
    Text text;
    const XmlAttribute *attributes;
    size_t attribute_count;
} XmlEvent;

typedef struct {
    void *state;
    bool (*next)(void *state, Text *bytes, GError **error); /* none at the end */
    bool is_decoded; /* the bytes are UTF-8, whatever the document declares */
} XmlFeed;

typedef struct XmlParser XmlParser;

XmlParser *xml_parser_new(XmlFeed feed, int most_depth);
void xml_parser_free(XmlParser *parser);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(XmlParser, xml_parser_free)

/* NULL after an error. XML_END comes only once the whole document has proved well formed. */
const XmlEvent *xml_next(XmlParser *parser, GError **error);

/* The attribute's value, with a NUL after it, or NULL. */
const char *xml_attribute(const XmlEvent *event, const char *name);

static inline bool
xml_opens(const XmlEvent *event, const char *name)
{
    return event->kind == XML_OPEN && strcmp(event->name, name) == 0;
}
