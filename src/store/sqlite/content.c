/* Source documents are packed into small compressed chunks: large enough to compress well, small
 * enough that reading one record stays cheap. */

#include "data/json.h"
#include "data/lines.h"
#include "store/sqlite/ledger_private.h"

#include <lz4.h>

enum { CHUNK_SIZE = 16 * 1024, CHUNK_DOCUMENTS = 24, SIZE_BYTES = sizeof(uint32_t) };

Text
blob_pack(Arena *arena, Text text)
{
    if (!text.data)
        return text;
    g_assert(text.size <= LZ4_MAX_INPUT_SIZE);
    int room = LZ4_compressBound((int)text.size);
    char *blob = arena_alloc(arena, SIZE_BYTES + room);
    uint32_t size = GUINT32_TO_LE(text.size);
    memcpy(blob, &size, SIZE_BYTES);
    int packed = LZ4_compress_default(text.data, blob + SIZE_BYTES, (int)text.size, room);
    return (Text){ blob, SIZE_BYTES + packed };
}

bool
blob_unpack(Ledger *ledger, Text blob, GString *text)
{
    uint32_t size = UINT32_MAX;
    if (blob.size > SIZE_BYTES)
        memcpy(&size, blob.data, SIZE_BYTES);
    size = GUINT32_FROM_LE(size);
    if (size <= LZ4_MAX_INPUT_SIZE) {
        g_string_set_size(text, size);
        int packed = (int)(blob.size - SIZE_BYTES);
        if (LZ4_decompress_safe(blob.data + SIZE_BYTES, text->str, packed, (int)size) == (int)size)
            return true;
    }
    db_fail(ledger->db, ERROR_FAILED, "a compressed value is damaged");
    return false;
}

static void
write_chunk(Ledger *ledger, Text paths, GString *body)
{
    g_autoptr(Arena) arena = arena_new();
    db_run(ledger->db, "INSERT INTO chunk VALUES (?, ?, ?, ?)",
           bind_key(ledger, ++ledger->counters.last_chunk), bind_int(clock_wall()),
           bind_text(paths), bind_blob(blob_pack(arena, text_of_buffer(body))));
    g_string_truncate(body, 0);
}

void
shelve_documents(Ledger *ledger, Value paths, const Staged *staged, size_t count)
{
    g_autoptr(Arena) arena = arena_new();
    Text paths_json = paths.size > 0 ? json_text(arena, paths) : (Text){ 0 };
    GString *body = g_string_truncate(ledger->scratch, 0);
    Shelf shelf = { 0 };
    int documents = 0;
    for (size_t i = 0; i < count; i++) {
        Text document = staged[i].document;
        if (!document.data) {
            shelf = (Shelf){ 0 };
        } else if (i == 0 || document.data != staged[i - 1].document.data) {
            if (body->len > 0
                && (body->len + document.size > CHUNK_SIZE || documents == CHUNK_DOCUMENTS))
                write_chunk(ledger, paths_json, body);
            documents = body->len > 0 ? documents + 1 : 1;
            shelf = (Shelf){ ledger->counters.last_chunk + 1, body->len, document.size };
            buffer_append(body, document);
        }
        staged[i].record->shelf = shelf;
    }
    if (body->len > 0)
        write_chunk(ledger, paths_json, body);
}

static bool
decode(Ledger *ledger, Arena *arena, Text json, Value *value)
{
    g_autoptr(GError) failure = NULL;
    if (!json_read_within(arena, json, JSON_MOST_DEPTH, value, &failure))
        db_fail(ledger->db, ERROR_FAILED, "a record is damaged: %s", failure->message);
    return !failure;
}

/* False when it has been pruned. */
static bool
read_chunk(Ledger *ledger, int64_t key)
{
    if (ledger->chunk.key == key)
        return true;
    ledger->chunk.key = 0;
    g_autoptr(Rows) rows =
        db_query(ledger->db, "SELECT paths, body FROM chunk WHERE key = ?", bind_key(ledger, key));
    if (!db_next(ledger->db, rows)
        || !blob_unpack(ledger, column_bytes(rows, 1), ledger->chunk.body))
        return false;

    Text paths = column_bytes(rows, 0);
    arena_reset(ledger->chunk.arena);
    ledger->chunk.paths = value_list(NULL, 0);
    if (paths.data && !decode(ledger, ledger->chunk.arena, paths, &ledger->chunk.paths))
        return false;
    ledger->chunk.key = key;
    return true;
}

static Value
read_document(Ledger *ledger, Arena *arena, Shelf shelf)
{
    Value document = VALUE_NONE;
    if (shelf.chunk == 0 || !read_chunk(ledger, shelf.chunk))
        return document;
    if ((size_t)shelf.start + shelf.size > ledger->chunk.body->len)
        db_fail(ledger->db, ERROR_FAILED, "a record lies outside its chunk");
    else
        decode(ledger, arena, (Text){ ledger->chunk.body->str + shelf.start, shelf.size },
               &document);
    return document;
}

void
sqlite_ledger_load(Ledger *ledger, Arena *arena, Records records)
{
    Value document = VALUE_NONE;
    Shelf shelf = { 0 };
    for (size_t i = 0; i < records.count; i++) {
        Record *record = &records.items[i];
        if (record->shelf.chunk != shelf.chunk || record->shelf.start != shelf.start) {
            shelf = record->shelf;
            document = read_document(ledger, arena, shelf);
        }
        record->content = document.kind
                              ? line_pick(arena, document, ledger->chunk.paths, record->lines)
                              : document;
    }
}
