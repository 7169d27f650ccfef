#include "data/xml/parser.h"

#include "data/charset.h"
#include "data/input.h"

#include <libxml/SAX2.h>
#include <libxml/parser.h>
#include <pthread.h>

/* What entities and default attributes may add to one piece of the input. */
enum { PIECE = 16 * 1024, MOST_EXPANSION = 64 * PIECE };

/* libxml2's time grows with the square of either. */
enum { MOST_ATTRIBUTES = 10 * 1000, MOST_NAMES = 100 * 1000 };

struct XmlParser {
    XmlFeed feed;
    Text unparsed;
    xmlParserCtxtPtr context;
    int level, most_depth;
    bool has_begun, has_root, is_ended;
    size_t signs_in_tag; /* the = signs of a tag that is still not closed */
    GError *failure;     /* given once the events before it are */

    /* From the last piece. */
    Arena *arena;
    XmlEvent *events;
    size_t count, capacity, taken;
    size_t expansion;
};

static XmlParser *
parser_of(void *context)
{
    return ((xmlParserCtxtPtr)context)->_private;
}

static XmlEvent *
add_event(XmlParser *parser, XmlEventKind kind, const xmlChar *name)
{
    if (parser->count == parser->capacity) {
        parser->capacity = MAX(2 * parser->capacity, 256);
        parser->events = g_renew(XmlEvent, parser->events, parser->capacity);
    }
    XmlEvent *event = &parser->events[parser->count];
    *event = (XmlEvent){ kind, parser->level, parser->context->input->line, (const char *)name };
    parser->count += !parser->failure;
    return event;
}

static void
refuse(XmlParser *parser, const char *cause)
{
    if (parser->failure)
        return;
    error_set(&parser->failure, ERROR_FAILED, "%s", cause);
    input_blame_line(parser->context->input->line, &parser->failure);
}

static bool
expand(XmlParser *parser, size_t size)
{
    parser->expansion += size;
    if (parser->expansion > MOST_EXPANSION)
        refuse(parser, "its DOCTYPE makes it many times larger than it is");
    return !parser->failure;
}

static void
on_open(void *context, const xmlChar *name, const xmlChar *prefix G_GNUC_UNUSED,
        const xmlChar *namespace G_GNUC_UNUSED, int namespace_count G_GNUC_UNUSED,
        const xmlChar **namespaces G_GNUC_UNUSED, int count, int defaulted, const xmlChar **fields)
{
    enum { NAME, PREFIX, NAMESPACE, START, STOP, FIELDS };
    XmlParser *parser = parser_of(context);
    parser->has_root = true;
    if (++parser->level > parser->most_depth)
        refuse(parser,
               arena_printf(parser->arena, "elements are nested more than %d deep (limits.depth)",
                            parser->most_depth));
    if (parser->failure)
        return;
    XmlAttribute *attributes = arena_alloc(parser->arena, count * sizeof *attributes);
    const char **field = (const char **)fields;
    for (int i = 0; i < count; i++, field += FIELDS) {
        Text value = { field[START], field[STOP] - field[START] };
        if (i >= count - defaulted && !expand(parser, sizeof *attributes + value.size))
            return;
        attributes[i] = (XmlAttribute){ field[NAME], field[PREFIX], field[NAMESPACE],
                                        text_copy(parser->arena, value) };
    }
    XmlEvent *event = add_event(parser, XML_OPEN, name);
    event->attributes = attributes;
    event->attribute_count = count;
}

static void
on_close(void *context, const xmlChar *name, const xmlChar *prefix G_GNUC_UNUSED,
         const xmlChar *namespace G_GNUC_UNUSED)
{
    XmlParser *parser = parser_of(context);
    add_event(parser, XML_CLOSE, name);
    parser->level--;
}

static void
on_text(void *context, const xmlChar *text, int size)
{
    XmlParser *parser = parser_of(context);
    add_event(parser, XML_TEXT, NULL)->text =
        text_copy(parser->arena, (Text){ (const char *)text, size });
}

/* Only an entity of plain text is kept, so none can name a file or another entity. */
static void
on_entity_declared(void *context, const xmlChar *name, int type, const xmlChar *public_id,
                   const xmlChar *system_id, xmlChar *content)
{
    XmlParser *parser = parser_of(context);
    if (type == XML_INTERNAL_GENERAL_ENTITY && content && !strpbrk((char *)content, "&<"))
        xmlSAX2EntityDecl(context, name, type, public_id, system_id, content);
    else
        refuse(parser,
               arena_printf(parser->arena,
                            "the entity \"%.60s\" %s, and only entities of plain text are read",
                            name, system_id ? "is external" : "holds markup or other entities"));
}

static xmlEntityPtr
on_entity_used(void *context, const xmlChar *name)
{
    XmlParser *parser = parser_of(context);
    xmlEntityPtr entity = xmlGetDocEntity(parser->context->myDoc, name);
    /* With an external DTD, which is not read, libxml2 would go on without the entity's text. */
    if (!entity)
        refuse(parser,
               arena_printf(parser->arena,
                            "not valid XML: the entity &%.60s; is not declared in it", name));
    return entity && expand(parser, entity->length) ? entity : NULL;
}

static bool
is_about_encoding(const xmlError *error)
{
    return error->domain == XML_FROM_I18N || error->code == XML_IO_ENCODER
           || error->code == XML_ERR_UNSUPPORTED_ENCODING || error->code == XML_ERR_INVALID_ENCODING
           || (error->code == XML_ERR_INVALID_CHAR && strstr(error->message, "UTF-8"));
}

/* Prefixes are dropped anyway, so one that was never declared does no harm. */
static void
on_error(void *state, xmlErrorPtr error)
{
    XmlParser *parser = state;
    if (parser->failure || error->level < XML_ERR_ERROR || error->domain == XML_FROM_NAMESPACE)
        return;
    if (is_about_encoding(error)) {
        const xmlChar *declared = parser->context->input->encoding;
        charset_refuse((const char *)declared, &parser->failure);
        if (error->line > 0)
            input_blame_line(error->line, &parser->failure);
        return;
    }
    g_autofree char *cause = g_utf8_make_valid(error->message, -1);
    if (error->code == XML_ERR_DOCUMENT_END && (parser->level > 0 || !parser->has_root))
        refuse(parser, parser->has_root ? "not valid XML: it ends before its elements are closed"
                                        : "not valid XML: it holds no element");
    else if (strstr(cause, "Huge input lookup"))
        refuse(parser, "a tag, a comment or a CDATA section is larger than 10 MB");
    else
        refuse(parser, arena_printf(parser->arena, "not valid XML: %.200s",
                                    g_strchomp(g_strdelimit(cause, "\n", ' '))));
}

XmlParser *
xml_parser_new(XmlFeed feed, int most_depth)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, xmlInitParser);
    xmlSAXHandler handler = { .initialized = XML_SAX2_MAGIC,
                              .startDocument = xmlSAX2StartDocument,
                              .internalSubset = xmlSAX2InternalSubset,
                              .entityDecl = on_entity_declared,
                              .getEntity = on_entity_used,
                              .startElementNs = on_open,
                              .endElementNs = on_close,
                              .characters = on_text,
                              .ignorableWhitespace = on_text,
                              .cdataBlock = on_text };
    XmlParser *parser = g_new(XmlParser, 1);
    *parser = (XmlParser){ feed, .context = xmlCreatePushParserCtxt(&handler, NULL, NULL, 0, NULL),
                           .most_depth = most_depth, .arena = arena_new() };
    parser->context->_private = parser;
    xmlCtxtUseOptions(parser->context, XML_PARSE_NONET | XML_PARSE_NOENT
                                           | (feed.is_decoded ? XML_PARSE_IGNORE_ENC : 0));
    return parser;
}

void
xml_parser_free(XmlParser *parser)
{
    if (!parser)
        return;
    xmlFreeDoc(parser->context->myDoc);
    xmlFreeParserCtxt(parser->context);
    g_clear_error(&parser->failure);
    arena_unref(parser->arena);
    g_free(parser->events);
    g_free(parser);
}

/* Templates often leave blank lines above the declaration, where XML allows none. */
static void
pass_leading_blanks(XmlParser *parser)
{
    Text rest = text_without_bom(parser->unparsed);
    int lines = 0;
    for (; rest.size > 1 && g_ascii_isspace(rest.data[0]); rest.data++, rest.size--)
        lines += rest.data[0] == '\n';
    if (rest.size > 1 && rest.data[0] == '<' && rest.data[1] == '?') {
        parser->unparsed = rest;
        parser->context->input->line += lines;
    }
    parser->has_begun = true;
}

static void
check_growth(XmlParser *parser, Text piece)
{
    bool is_in_tag = parser->context->instate == XML_PARSER_START_TAG && parser->count == 0;
    if (!is_in_tag)
        parser->signs_in_tag = 0;
    for (size_t i = 0; is_in_tag && i < piece.size; i++)
        parser->signs_in_tag += piece.data[i] == '=';
    if (parser->signs_in_tag > MOST_ATTRIBUTES)
        refuse(parser, arena_printf(parser->arena, "an element has more than %d attributes",
                                    MOST_ATTRIBUTES));
    if (xmlDictSize(parser->context->dict) > MOST_NAMES)
        refuse(parser,
               arena_printf(parser->arena, "it has more than %d different names", MOST_NAMES));
}

static void
parse_piece(XmlParser *parser)
{
    arena_reset(parser->arena);
    parser->count = parser->taken = parser->expansion = 0;
    if (parser->unparsed.size == 0
        && !parser->feed.next(parser->feed.state, &parser->unparsed, &parser->failure))
        return;
    if (!parser->has_begun)
        pass_leading_blanks(parser);
    size_t size = MIN(parser->unparsed.size, PIECE);
    parser->is_ended = size == 0;

    /* The thread's handler, since errors of decoding do not reach a context's own. */
    xmlSetStructuredErrorFunc(parser, on_error);
    xmlParseChunk(parser->context, parser->unparsed.data, (int)size, parser->is_ended);
    xmlSetStructuredErrorFunc(NULL, NULL);
    check_growth(parser, (Text){ parser->unparsed.data, size });
    parser->unparsed = (Text){ parser->unparsed.data + size, parser->unparsed.size - size };
    if (!parser->context->wellFormed
        || (parser->is_ended && (!parser->has_root || parser->level > 0)))
        refuse(parser, "not valid XML: it is empty or incomplete");
}

const XmlEvent *
xml_next(XmlParser *parser, GError **error)
{
    static const XmlEvent end = { XML_END };
    while (parser->taken == parser->count) {
        if (parser->failure) {
            g_propagate_error(error, g_error_copy(parser->failure));
            return NULL;
        }
        if (parser->is_ended)
            return &end;
        parse_piece(parser);
    }
    return &parser->events[parser->taken++];
}

const char *
xml_attribute(const XmlEvent *event, const char *name)
{
    for (size_t i = 0; i < event->attribute_count; i++) {
        if (strcmp(event->attributes[i].name, name) == 0)
            return event->attributes[i].value.data;
    }
    return NULL;
}
