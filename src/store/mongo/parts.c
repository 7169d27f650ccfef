/* Makes the parts of rows, and reads values back from them.
 *
 * A document holds 16 MB. A part has at most one large value and a dozen small ones, and a text
 * that is larger than its share lies in pieces in a collection of their own. */

#include "data/json.h"
#include "store/mongo/ledger_private.h"
#include "store/mongo/values.h"

enum { LARGE_VALUE = 8 << 20, LARGEST_TEXT = 256 << 10, PIECE_SIZE = 4 << 20 };

void
part_begin(Ledger *ledger)
{
    bson_reinit(ledger->shown);
    bson_reinit(ledger->own);
}

Part
part_end(Ledger *ledger)
{
    return (Part){ text_copy(ledger->scratch, bytes_of(ledger->shown)),
                   text_copy(ledger->scratch, bytes_of(ledger->own)) };
}

static void
add_change(Ledger *ledger, Row change)
{
    if (ledger->mode == LEDGER_READ || !ledger->lock.token)
        ledger_fail(ledger, ERROR_FAILED, "the flow is not open for writing");
    if (!ledger_ok(ledger))
        return;
    change.commit = ledger->head.commit + 1;
    entry_add(ledger->entry, &change);
    rows_change(ledger->rows, &change);
}

void
change_row(Ledger *ledger, Row change)
{
    add_change(ledger, change);
    arena_reset(ledger->scratch);
}

static void
show_object_id(bson_t *document, const char *key, Value hex)
{
    bson_oid_t id;
    if (hex.kind != VALUE_TEXT) {
        bson_append_null(document, key, -1);
        return;
    }
    bson_oid_init_from_string_unsafe(&id, hex.text);
    bson_append_oid(document, key, -1, &id);
}

static void show_field(bson_t *document, const char *name, Value value, size_t most);

/* A job's `ids`, or its `history`. */
static void
show_list(bson_t *document, const char *name, Value list, size_t most)
{
    bson_t items;
    BSON_APPEND_ARRAY_BEGIN(document, name, &items);
    for (size_t i = 0; i < list.size && items.len < most; i++) {
        Value item = list.items[i];
        if (item.kind != VALUE_OBJECT) {
            show_object_id(&items, INDEX_KEY(i), item);
            continue;
        }
        bson_t fields;
        bson_append_document_begin(&items, INDEX_KEY(i), -1, &fields);
        for (size_t m = 0; m < item.size; m++)
            show_field(&fields, item.members[m].key, item.members[m].value, most);
        bson_append_document_end(&items, &fields);
    }
    bson_append_array_end(document, &items);
}

static bool
is_time(const char *name)
{
    const char *ending = strrchr(name, '_');
    return ending
           && g_strv_contains((const char *const[]){ "_at", "_begin", "_end", "_time", NULL },
                              ending);
}

static void
show_field(bson_t *document, const char *name, Value value, size_t most)
{
    if (value.kind == VALUE_NUMBER && is_time(name))
        bson_append_double(document, name, -1,
                           value.size == 1 ? *value.text - '0' : g_ascii_strtod(value.text, NULL));
    else if (g_str_has_suffix(name, "_job_id"))
        show_object_id(document, name, value);
    else if (value.kind == VALUE_LIST && (g_str_equal(name, "ids") || g_str_equal(name, "history")))
        show_list(document, name, value, most);
    else
        put_value(document, name, value, most);
}

void
show_fields(Ledger *ledger, Value view, const char *const *names, size_t most)
{
    for (; *names; names++) {
        Value value = value_get(view, *names);
        if (value.kind)
            show_field(ledger->shown, *names, value, most);
    }
}

static void
add_piece(Ledger *ledger, const Row *owner, Seq first, Text bytes)
{
    g_autoptr(bson_t) shown = bson_new();
    put_binary(shown, "bytes", bytes);
    g_autoptr(bson_t) own = BCON_NEW("table", BCON_INT32(owner->table), "row",
                                     BCON_INT64(owner->seq), "first", BCON_INT64(first));
    add_change(ledger, (Row){ IN_TEXT, ++ledger->head.last_piece,
                              .parts[STATE] = { bytes_of(shown), bytes_of(own) }, .is_new = true });
}

void
keep_text(Ledger *ledger, const Row *row, const char *key, Text text)
{
    if (text.size > LARGEST_TEXT) {
        Seq first = ledger->head.last_piece + 1;
        for (size_t start = 0; start < text.size; start += PIECE_SIZE)
            add_piece(ledger, row, first,
                      (Text){ text.data + start, MIN(text.size - start, PIECE_SIZE) });
        BCON_APPEND(ledger->own, key, "{", "first", BCON_INT64(first), "last",
                    BCON_INT64(ledger->head.last_piece), "}");
    } else if (!text.data || g_utf8_validate_len(text.data, text.size, NULL)) {
        put_string(ledger->own, key, text);
    } else {
        put_binary(ledger->own, key, text);
    }
}

Text
kept_text(Ledger *ledger, Arena *arena, Part part, const char *key)
{
    bson_iter_t field;
    if (!field_find(&field, part.own, key))
        return (Text){ 0 };
    Text kept = field_bytes(&field);
    if (!BSON_ITER_HOLDS_DOCUMENT(&field))
        return text_copy(arena, kept);

    g_autoptr(GString) text = g_string_new(NULL);
    for (Seq seq = get_integer(kept, "first"); seq <= get_integer(kept, "last"); seq++) {
        g_autoptr(Arena) scratch = arena_new();
        const Row *piece = select_seqs(ledger, scratch, IN_TEXT, &seq, 1, WITH_BULK);
        if (!piece->seq) {
            ledger_fail(ledger, ERROR_FAILED, "a piece of a large text is missing");
            return (Text){ 0 };
        }
        buffer_append(text, get_bytes(piece->parts[STATE].shown, "bytes"));
    }
    return text_copy(arena, text_of_buffer(text));
}

void
keep_value(Ledger *ledger, const Row *row, const char *key, Value value, Text json)
{
    if (!put_value(ledger->shown, key, value, LARGE_VALUE) || json.data)
        keep_text(ledger, row, key, json.data ? json : json_text(ledger->scratch, value));
}

Value
kept_value(Ledger *ledger, Arena *arena, Part part, const char *key)
{
    Value value = VALUE_NONE;
    Text json = kept_text(ledger, arena, part, key);
    bson_iter_t field;
    if (json.data)
        json_read_within(arena, json, JSON_MOST_DEPTH, &value, NULL);
    else if (field_find(&field, part.shown, key))
        value = value_of_field(arena, &field);
    if (!value.kind)
        ledger_fail(ledger, ERROR_FAILED,
                    arena_printf(arena, "a document's \"%s\" is not as tenon wrote it", key));
    return value;
}

static bool
refers_to(const Row *row, Seq first)
{
    for (PartKind kind = BODY; kind < PARTS; kind++) {
        bson_iter_t field;
        for (bool has_any = fields_begin(&field, row->parts[kind].own);
             has_any && bson_iter_next(&field);) {
            if (BSON_ITER_HOLDS_DOCUMENT(&field)
                && get_integer(field_bytes(&field), "first") == first)
                return true;
        }
    }
    return false;
}

void
prune_pieces(Ledger *ledger)
{
    g_autoptr(Arena) arena = arena_new();
    const GArray *pieces = select_rows(ledger, arena, IN_TEXT, (RecordQuery){ 0 }, WITHOUT_BULK);
    for (guint i = 0; i < pieces->len; i++) {
        g_autoptr(Arena) scratch = arena_new();
        const Row *piece = &g_array_index(pieces, Row, i);
        Text own = piece->parts[STATE].own;
        Table table = (Table)CLAMP(get_integer(own, "table"), 0, IN_PUSH);
        const Row *owner =
            select_seqs(ledger, scratch, table, &(Seq){ get_integer(own, "row") }, 1, WITH_BULK);
        if (!refers_to(owner, get_integer(own, "first")))
            change_row(ledger, (Row){ IN_TEXT, piece->seq, .is_removed = true });
    }
}
