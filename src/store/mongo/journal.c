/* A flow's head, and the entries that it names. An entry is stored in LZ4 slices, each a document.
 *
 * They share a collection so that one ordered request can write an entry and then the head. An
 * entry that no head names, as after a crash or a lost race, is never read, and is trimmed. */

#include "base/fault.h"
#include "store/mongo/ledger_private.h"
#include "store/mongo/writes.h"

#include <lz4.h>

enum { SLICE_SIZE = 2 << 20, MOST_REREADS = 100 };

static const struct {
    const char *key;
    size_t offset;
} numbers[] = {
    { "fence", offsetof(Head, fence) },
    { "edits", offsetof(Head, edits) },
    { "created_at", offsetof(Head, marks.created_at) },
    { "last_record", offsetof(Head, tally.last_record) },
    { "last_source_job", offsetof(Head, marks.last_job[SOURCE_JOB]) },
    { "last_target_job", offsetof(Head, marks.last_job[TARGET_JOB]) },
    { "last_log", offsetof(Head, marks.last_log) },
    { "last_push", offsetof(Head, marks.last_push) },
    { "last_piece", offsetof(Head, last_piece) },
    { "dropped_pushes", offsetof(Head, dropped_pushes) },
    { "rules", offsetof(Head, marks.rules) },
    { "erased_created_at", offsetof(Head, erased.created_at) },
};

void
head_clear(Head *head)
{
    if (head->state)
        g_string_free(head->state, true);
    g_clear_pointer(&head->pending, g_array_unref);
    bson_destroy(head->saved);
    *head = (Head){ .commit = -1 };
}

static bson_t *
fields_of(const Head *head)
{
    bson_t *fields = BCON_NEW("number", BCON_INT32(head->marks.number), "erased_number",
                              BCON_INT32(head->erased.number));
    for (size_t i = 0; i < G_N_ELEMENTS(numbers); i++)
        BSON_APPEND_INT64(fields, numbers[i].key,
                          G_STRUCT_MEMBER(int64_t, head, numbers[i].offset));
    bson_t counts;
    BSON_APPEND_ARRAY_BEGIN(fields, "by_status", &counts);
    for (size_t status = 0; status < RECORD_STATUSES; status++)
        bson_append_int64(&counts, INDEX_KEY(status), -1, head->tally.by_status[status]);
    bson_append_array_end(fields, &counts);
    if (head->state)
        put_string(fields, "state", text_of_buffer(head->state));
    else
        BSON_APPEND_NULL(fields, "state");
    return fields;
}

bool
head_has_changed(const Head *head)
{
    g_autoptr(bson_t) fields = fields_of(head);
    return !bson_equal(fields, head->saved);
}

static void
decode_head(Ledger *ledger, Text stored)
{
    Head *head = &ledger->head;
    head_clear(head);
    head->commit = get_integer(stored, "commit");
    head->marks.number = (int)get_integer(stored, "number");
    head->erased.number = (int)get_integer(stored, "erased_number");
    for (size_t i = 0; i < G_N_ELEMENTS(numbers); i++)
        G_STRUCT_MEMBER(int64_t, head, numbers[i].offset) = get_integer(stored, numbers[i].key);
    Text counts = get_bytes(stored, "by_status");
    for (size_t status = 0; status < RECORD_STATUSES; status++)
        head->tally.by_status[status] = get_integer(counts, INDEX_KEY(status));
    ledger_set_state(ledger, get_bytes(stored, "state"));
    head->saved = stored.data ? fields_of(head) : NULL;

    ledger->applied = get_integer(stored, "applied");
    head->pending = g_array_new(false, false, sizeof(Pending));
    bson_iter_t item;
    for (bool has_any = fields_begin(&item, get_bytes(stored, "pending"));
         has_any && bson_iter_next(&item);) {
        Pending pending = { get_integer(field_bytes(&item), "commit"),
                            get_integer(field_bytes(&item), "token") };
        if (pending.commit > ledger->applied)
            g_array_append_val(head->pending, pending);
    }
}

static void
hand_to_applier(Ledger *ledger, int64_t commit, GString *entry)
{
    if (!ledger->applier)
        ledger->applier = applier_new(&ledger->home, ledger->head.marks);
    applier_add(ledger->applier, commit, entry);
}

static bool
unpack_slice(Text slice, GString *entry)
{
    Text packed = get_bytes(slice, "lz4");
    int size = (int)CLAMP(get_integer(slice, "size"), 0, SLICE_SIZE);
    if (!packed.data
        || LZ4_decompress_safe(packed.data, buffer_reserve(entry, size), (int)packed.size, size)
               != size)
        return false;
    buffer_advance(entry, size);
    return true;
}

/* False if it is no longer whole, since it has been applied and trimmed. */
static bool
replay(Ledger *ledger, Arena *arena, Pending pending, Found slices)
{
    const char *id = entry_id(&ledger->home, arena, pending.commit, pending.token);
    g_autoptr(GString) entry = g_string_new(NULL);
    int64_t whole_size = -1;
    for (size_t i = 0; i < slices.count; i++) {
        if (!g_str_has_prefix(get_bytes(slices.items[i], "_id").data ?: "", id))
            continue;
        whole_size = get_integer(slices.items[i], "whole_size");
        if (!unpack_slice(slices.items[i], entry))
            return false;
    }
    if ((int64_t)entry->len != whole_size
        || !entry_replay(text_of_buffer(entry), pending.commit, ledger->rows))
        return false;
    if (ledger->mode != LEDGER_READ)
        hand_to_applier(ledger, pending.commit, g_steal_pointer(&entry));
    return true;
}

static bool
replay_pending(Ledger *ledger, Arena *arena)
{
    const Home *home = &ledger->home;
    const GArray *pending = ledger->head.pending;
    Found slices = { 0 };
    if (pending->len > 0
        && !client_find(
            home->journal, arena,
            BCON_NEW("_id", "{", "$gt", BCON_UTF8(entry_id(home, arena, ledger->applied + 1, 0)),
                     "$lt", BCON_UTF8(entry_id(home, arena, ledger->head.commit + 1, 0)), "}"),
            BCON_NEW("sort", "{", "_id", BCON_INT32(1), "}"), &slices, ledger_failure(ledger)))
        return false;
    for (guint i = 0; i < pending->len; i++) {
        if (!replay(ledger, arena, g_array_index(pending, Pending, i), slices))
            return false;
    }
    return true;
}

bool
head_read(Ledger *ledger)
{
    g_autoptr(Arena) arena = arena_new();
    for (int tries = 0; ledger_ok(ledger); tries++, arena_reset(arena)) {
        Text stored;
        if (!client_get(ledger->home.journal, arena, BCON_NEW("_id", BCON_UTF8(ledger->home.flow)),
                        NULL, &stored, ledger_failure(ledger))
            || !format_check(ledger->home.store, stored, ledger_failure(ledger))
            || get_integer(stored, "commit") == ledger->head.commit)
            return false;

        /* Its rows would lack what others have changed and applied since. */
        g_clear_pointer(&ledger->applier, applier_free);
        rows_free(ledger->rows);
        ledger->rows = rows_new(true);
        forget_known(ledger);
        decode_head(ledger, stored);
        if (replay_pending(ledger, arena))
            return true;
        ledger->head.commit = -1;
        if (tries == MOST_REREADS)
            ledger_fail(ledger, ERROR_FAILED, "the flow's journal in tenon_flows is damaged");
    }
    return false;
}

static void
write_entry(Ledger *ledger, Pending pending, Writes *writes)
{
    g_autoptr(Arena) arena = arena_new();
    const GString *entry = ledger->entry;
    for (size_t start = 0; start < entry->len; start += SLICE_SIZE, arena_reset(arena)) {
        int size = (int)MIN(entry->len - start, SLICE_SIZE);
        char *packed = arena_alloc(arena, LZ4_compressBound(size));
        int packed_size =
            LZ4_compress_default(entry->str + start, packed, size, LZ4_compressBound(size));
        const char *id = arena_printf(arena, "%s/%06zu",
                                      entry_id(&ledger->home, arena, pending.commit, pending.token),
                                      start / SLICE_SIZE);
        g_autoptr(bson_t) statement =
            BCON_NEW("q", "{", "_id", BCON_UTF8(id), "}", "u", "{", "size", BCON_INT32(size),
                     "whole_size", BCON_INT64((int64_t)entry->len), "lz4",
                     BCON_BIN(BSON_SUBTYPE_BINARY, (const uint8_t *)packed, packed_size), "}",
                     "upsert", BCON_BOOL(true));
        writes_add(writes, statement);
        lock_keep(ledger);
        FAULT_POINT("store.mid-entry");
    }
}

static void
put_pending(bson_t *fields, GArray *pending, int64_t applied)
{
    while (pending->len > 0 && g_array_index(pending, Pending, 0).commit <= applied)
        g_array_remove_index(pending, 0);
    bson_t list;
    BSON_APPEND_ARRAY_BEGIN(fields, "pending", &list);
    for (guint i = 0; i < pending->len; i++) {
        const Pending *one = &g_array_index(pending, Pending, i);
        BCON_APPEND(&list, INDEX_KEY(i), "{", "commit", BCON_INT64(one->commit), "token",
                    BCON_INT64(one->token), "}");
    }
    bson_append_array_end(fields, &list);
}

void
head_commit(Ledger *ledger)
{
    Head *head = &ledger->head;
    Pending next = { head->commit + 1, ledger->lock.token };
    Writes writes = { ledger->home.journal, ORDERED_UPDATES };
    write_entry(ledger, next, &writes);
    if (ledger->entry->len > 0)
        g_array_append_val(head->pending, next);

    bson_destroy(head->saved);
    head->saved = fields_of(head);
    g_autoptr(bson_t) fields = bson_copy(head->saved);
    put_nonzero(fields, "commit", next.commit);
    put_nonzero(fields, "token", next.token);
    put_pending(fields, head->pending, ledger->applied);
    /* The new token matches too, for a request that is repeated. */
    g_autoptr(bson_t) statement =
        BCON_NEW("q", "{", "_id", BCON_UTF8(ledger->home.flow), "$or", "[", "{", "commit",
                 BCON_INT64(head->commit), "}", "{", "token", BCON_INT64(next.token), "}", "]", "}",
                 "u", "{", "$set", BCON_DOCUMENT(fields), "$unset", "{", "lock", "", "}", "}");
    writes_add(&writes, statement);
    if (writes_finish(&writes, &ledger->failure) && writes.missed > 0)
        ledger_fail(ledger, ERROR_CONFLICT, "another process has changed this flow meanwhile");
    if (!ledger_ok(ledger))
        return;

    head->commit = next.commit;
    ledger->lock.token = 0;
    if (ledger->entry->len > 0) {
        hand_to_applier(ledger, next.commit, ledger->entry);
        ledger->entry = g_string_new(NULL);
    }
}
