#include "flow/extract.h"

#include "data/lines.h"

#include <inttypes.h>

typedef struct {
    FlowContext *context;
    const Source *source;
    Arena *arena;
    Value names;
    GArray *records;
    const Value *document;
    Text document_id;
    DigestMemo memo;
    GError *fatal;
} Extractor;

/* A document, or one of its lines, on its way to being a record. */
typedef struct {
    Value content;
    Text id, relation_id, lines;
} Piece;

void
record_disown(Arena *arena, Record *record, Text problem)
{
    record->id = text_of(arena_printf(arena, "%s#%016" PRIx64,
                                      record->id.data ? record->id.data : "", record->digest));
    if (!record->number.data)
        record->number = record->id;
    record->state = (RecordState){ RECORD_ERROR, RECORD_UNFIT, .problem = problem };
}

static Text
joined(Arena *arena, Text head, char separator, Text tail)
{
    if (!head.data || !tail.data)
        return tail;
    char *text = arena_alloc(arena, head.size + tail.size + 2);
    memcpy(text, head.data, head.size);
    text[head.size] = separator;
    memcpy(text + head.size + 1, tail.data, tail.size + 1);
    return (Text){ text, head.size + tail.size + 1 };
}

static Scope
scope_for(const Extractor *extractor, Value content)
{
    Scope scope = scope_of(extractor->context, extractor->arena, content);
    scope.fallbacks = extractor->names;
    return scope;
}

static Extracted *
add_record(Extractor *extractor, Piece piece)
{
    Extracted extracted = { { .id = piece.id,
                              .number = piece.id,
                              .relation_id = piece.relation_id,
                              .lines = piece.lines,
                              .digest = value_digest_after(&extractor->memo, piece.content),
                              .content = piece.content },
                            extractor->document,
                            extractor->document_id };
    /* A number only helps people find a record, so the lack of one fails nothing. */
    Scope scope = scope_for(extractor, piece.content);
    Text number;
    if (extractor->source->number && key_text(extractor->source->number, &scope, &number, NULL))
        extracted.record.number = number;
    g_array_append_val(extractor->records, extracted);
    return &g_array_index(extractor->records, Extracted, extractor->records->len - 1);
}

/* Takes the error. */
static void
add_unidentified(Extractor *extractor, Piece piece, const char *key, GError *taken)
{
    g_autoptr(GError) error = taken;
    g_prefix_error(&error, "%s: ", key);
    if (!error_is(error, ERROR_FAILED)) {
        if (!extractor->fatal)
            extractor->fatal = g_steal_pointer(&error);
        return;
    }
    Extracted *extracted = add_record(extractor, piece);
    extracted->is_unreadable = true;
    record_disown(extractor->arena, &extracted->record,
                  context_problem(extractor->context, extractor->arena, error));
}

static void
add_lineless(Extractor *extractor, Piece piece, const Flatten *flatten, Value list)
{
    Extracted *extracted = add_record(extractor, piece);
    bool is_empty = value_is_absent(list) || list.kind == VALUE_LIST
                    || (list.kind == VALUE_TEXT && list.size == 0);
    extracted->is_unreadable = !is_empty || !list.kind;
    if (is_empty && flatten->empty == EMPTY_SEND)
        return;
    const char *problem =
        !is_empty ? arena_printf(extractor->arena, "flatten: \"%s\" is %s, not a list",
                                 flatten->path, value_kind_name(list))
        : list.kind
            ? arena_printf(extractor->arena, "has no lines in \"%s\"", flatten->path)
            : arena_printf(extractor->arena, "has no field \"%s\" to flatten", flatten->path);
    extracted->record.state = (RecordState){ is_empty ? RECORD_CONTINUE : RECORD_ERROR,
                                             RECORD_UNFIT, .problem = text_of(problem) };
}

static void
flatten_from(Extractor *extractor, Piece piece, size_t level)
{
    const Source *source = extractor->source;
    if (level == source->flatten.count) {
        add_record(extractor, piece);
        return;
    }
    Arena *arena = extractor->arena;
    const Flatten *flatten = (const Flatten *)source->flatten.items + level;
    Value path = source->paths.items[level];
    Value list = value_at_path(piece.content, path);
    Value lines = lines_in(&list);
    if (lines.size == 0)
        add_lineless(extractor, piece, flatten, list);

    for (size_t i = 0; i < lines.size; i++) {
        Piece line = { line_place(arena, piece.content, path, lines.items[i]), piece.id,
                       extractor->document_id,
                       joined(arena, piece.lines, '.',
                              value_as_text(value_integer(arena, (int64_t)i))) };
        /* The header's fields stay out of reach, lest one stand in for a line's missing ID. */
        Member whole = { path.items[0].text, path.items[0].size, 0,
                         value_find(line.content, value_as_text(path.items[0])) };
        Scope scope = scope_of(extractor->context, arena, lines.items[i]);
        scope.fallbacks = value_object(&whole, 1);

        GError *error = NULL;
        Text id = flatten->id ? (Text){ 0 } : value_as_text(value_integer(arena, (int64_t)i + 1));
        if (flatten->id && !key_text(flatten->id, &scope, &id, &error)) {
            add_unidentified(extractor, line, "flatten.id", error);
            continue;
        }
        line.id = joined(arena, piece.id, '_', id);
        flatten_from(extractor, line, level + 1);
    }
}

static void
extract_document(Extractor *extractor, const Value *document)
{
    const ForEach *each = extractor->source->for_each;
    if (each && each->keep && document->kind == VALUE_OBJECT) {
        Value *kept = arena_array(extractor->arena, Value, 1);
        *kept = value_with(extractor->arena, *document, text_of(each->keep),
                           value_get(extractor->names, "item"));
        document = kept;
    }
    extractor->document = document;
    extractor->document_id = (Text){ 0 };

    Scope scope = scope_for(extractor, *document);
    GError *error = NULL;
    Text id;
    if (key_text(extractor->source->id, &scope, &id, &error)) {
        extractor->document_id = id;
        flatten_from(extractor, (Piece){ *document, id }, 0);
    } else {
        add_unidentified(extractor, (Piece){ *document }, "id", error);
    }
}

bool
extract_records(FlowContext *context, Arena *arena, Value documents, Value names,
                Extraction *extraction, GError **error)
{
    GArray *records = g_array_sized_new(false, false, sizeof(Extracted), documents.size);
    Extractor extractor = { context, context->config->source, arena, names,
                            arena_adopt(arena, records, (GDestroyNotify)g_array_unref) };
    for (size_t i = 0; i < documents.size && !extractor.fatal; i++)
        extract_document(&extractor, &documents.items[i]);
    if (extractor.fatal) {
        g_propagate_error(error, extractor.fatal);
        return false;
    }

    *extraction = (Extraction){ (Extracted *)records->data, records->len };
    for (size_t i = 0; i < extraction->count; i++)
        extraction->identity = extraction->identity * 0x100000001b3
                               + value_digest(value_text(extraction->items[i].record.id));
    return true;
}
