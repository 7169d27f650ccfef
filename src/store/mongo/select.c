/* Reads rows: a collection's documents, with the changes that it does not have yet laid over. */

#include "store/mongo/ledger_private.h"

enum { MOST_SEQS_AT_ONCE = 10000 };

static const struct {
    const char *name, *field;
} indexes[] = {
    [BY_SEQ] = { "_id_" },
    [BY_STATUS] = { "status", "tenon.state.status" },
    [BY_NUMBER] = { "number", "number" },
    [BY_ID_PREFIX] = { "id", "id" },
    [BY_GROUP] = { "group", "tenon.state.group" },
    [BY_WAIT] = { "waits_for", "tenon.state.waits_for" },
};

/* Of the fields that users see, tenon reads only these. */
static void
put_projection(bson_t *options, Table table, Bulk bulk)
{
    bson_t wanted;
    BSON_APPEND_DOCUMENT_BEGIN(options, "projection", &wanted);
    put_nonzero(&wanted, "tenon", 1);
    if (table == IN_ADATA)
        BCON_APPEND(&wanted, "id", BCON_INT32(1), "number", BCON_INT32(1), "relation_id",
                    BCON_INT32(1));
    if (bulk == WITH_BULK)
        put_nonzero(&wanted,
                    table == IN_ADATA  ? "content"
                    : table == IN_TEXT ? "bytes"
                                       : "params",
                    1);
    bson_append_document_end(options, &wanted);
}

Found
select_documents(Ledger *ledger, Arena *arena, Table table, bson_t *filter, bson_t *options,
                 Bulk bulk)
{
    Found found = { 0 };
    if (!ledger_ok(ledger) || !ledger->head.marks.created_at) {
        bson_destroy(filter);
        bson_destroy(options);
        return found;
    }
    lock_keep(ledger);
    options = options ? options : bson_new();
    put_projection(options, table, bulk);
    client_find(ledger->home.tables[table], arena, filter, options, &found, ledger_failure(ledger));
    return found;
}

bool
select_overlay(const Ledger *ledger, Table table, Text document, Row *row)
{
    *row = row_of_document(table, document);
    const Row *change = rows_get(ledger->rows, table, row->seq);
    /* A reader may meet a record from a later commit, and then needs its job as of that commit. */
    if (!change || (table != IN_ADATA && row->commit > change->commit))
        return true;
    for (PartKind kind = BODY; kind < PARTS; kind++) {
        if (change->parts[kind].own.data)
            row->parts[kind] = change->parts[kind];
    }
    return !change->is_removed;
}

static bool
is_enough(const Ledger *ledger, const Row *change, Bulk bulk)
{
    bool needs_body = change->table == IN_ADATA || bulk == WITH_BULK;
    bool may_be_outdated = ledger->mode == LEDGER_READ && change->table == IN_TJOB;
    return change->is_removed
           || (!may_be_outdated
               && (change->is_new
                   || (change->parts[STATE].own.data
                       && (!needs_body || change->parts[BODY].own.data))));
}

/* `places` has the index in `rows` of each seq that is asked for. */
static void
fetch_seqs(Ledger *ledger, Arena *arena, Table table, const bson_t *ids, GHashTable *places,
           Row *rows, Bulk bulk)
{
    Found found = select_documents(ledger, arena, table,
                                   BCON_NEW("_id", "{", "$in", BCON_ARRAY(ids), "}"), NULL, bulk);
    for (size_t i = 0; i < found.count; i++) {
        Row row;
        if (select_overlay(ledger, table, found.items[i], &row))
            rows[GPOINTER_TO_SIZE(g_hash_table_lookup(places, &row.seq))] = row;
    }
}

Row *
select_seqs(Ledger *ledger, Arena *arena, Table table, const Seq *seqs, size_t count, Bulk bulk)
{
    Row *rows = arena_array(arena, Row, count);
    g_autoptr(GHashTable) places = g_hash_table_new(g_int64_hash, g_int64_equal);
    g_autoptr(bson_t) ids = bson_new();
    for (size_t i = 0, asked = 0; i < count && ledger_ok(ledger); i++) {
        const Row *change = rows_get(ledger->rows, table, seqs[i]);
        if (change && !change->is_removed && (change->is_new || is_enough(ledger, change, bulk)))
            rows[i] = *change;
        bool is_wanted = seqs[i] > 0 && (!change || !is_enough(ledger, change, bulk));
        Text known =
            is_wanted && table == IN_ADATA ? known_by_seq(ledger, seqs[i], bulk) : (Text){ 0 };
        if (known.data)
            select_overlay(ledger, table, known, &rows[i]);
        else if (is_wanted && g_hash_table_insert(places, (Seq *)&seqs[i], GSIZE_TO_POINTER(i)))
            put_id(ids, INDEX_KEY(asked++), ledger->head.marks, table, seqs[i]);
        if (asked == MOST_SEQS_AT_ONCE || (asked > 0 && i + 1 == count)) {
            fetch_seqs(ledger, arena, table, ids, places, rows, bulk);
            bson_reinit(ids);
            asked = 0;
        }
    }
    /* A seq that is repeated was fetched for its last place. */
    for (size_t i = 0; i < count; i++) {
        void *place = NULL;
        if (g_hash_table_lookup_extended(places, &seqs[i], NULL, &place))
            rows[i] = rows[GPOINTER_TO_SIZE(place)];
    }
    return rows;
}

/* A reader leaves out the rows of later commits, among which there may be gaps. */
static Seq
last_seq(const Head *head, Table table)
{
    const Seq lasts[TABLES] = { head->tally.last_record,
                                head->marks.last_job[SOURCE_JOB],
                                head->marks.last_job[TARGET_JOB],
                                head->marks.last_log,
                                head->marks.last_push,
                                head->last_piece };
    return lasts[table];
}

static Found
find_slice(Ledger *ledger, Arena *arena, Table table, RecordQuery query, Bulk bulk)
{
    Found members;
    if (query.by == BY_GROUP && query.after == 0 && query.limit == 0
        && known_by_group(ledger, query.text, &members))
        return members;
    bson_t *filter = bson_new();
    put_span(filter, ledger->head.marks, table, query.after, last_seq(&ledger->head, table));
    const char *field = indexes[query.by].field;
    if (query.by == BY_STATUS && (int)query.status == ANY_STATUS) {
        BCON_APPEND(filter, field, "{", "$exists", BCON_BOOL(true), "}");
        query.by = BY_SEQ;
    } else if (query.by == BY_STATUS) {
        BCON_APPEND(filter, field, BCON_INT32(query.status), "status",
                    BCON_INT32(shown_status(query.status)));
    } else if (query.by == BY_ID_PREFIX) {
        g_autofree char *escaped = g_regex_escape_string(query.text.data, (int)query.text.size);
        BSON_APPEND_REGEX(filter, field, arena_printf(arena, "^%s", escaped), "");
    } else if (field) {
        put_string(filter, field, query.text);
    }
    bson_t *options = BCON_NEW("hint", BCON_UTF8(indexes[query.by].name));
    if (query.by != BY_ID_PREFIX)
        BCON_APPEND(options, "sort", "{", "_id", BCON_INT32(1), "}");
    put_nonzero(options, "limit", (int64_t)query.limit);
    return select_documents(ledger, arena, table, filter, options, bulk);
}

static int
compare_seqs(const void *one, const void *other)
{
    Seq difference = ((const Row *)one)->seq - ((const Row *)other)->seq;
    return (difference > 0) - (difference < 0);
}

/* Those that answer the query both in the collection and as they are now. */
static void
add_stored(Ledger *ledger, Arena *arena, Table table, RecordQuery query, Bulk bulk, GArray *rows)
{
    size_t wanted = query.limit;
    for (bool has_more = true; has_more; query.limit = MIN(query.limit * 2, MOST_SEQS_AT_ONCE)) {
        Found found = find_slice(ledger, arena, table, query, bulk);
        for (size_t i = 0; i < found.count; i++) {
            Row row;
            if (select_overlay(ledger, table, found.items[i], &row) && row_matches(&row, query))
                g_array_append_val(rows, row);
            query.after = row.seq;
        }
        has_more = wanted > 0 && found.count == query.limit && rows->len < wanted;
    }
}

/* Adds the changed rows that are not there yet. */
static void
add_changed(Ledger *ledger, Arena *arena, Table table, const GArray *changed, Bulk bulk,
            GArray *rows)
{
    Seq *seqs = arena_array(arena, Seq, changed->len);
    size_t count = 0;
    for (guint i = 0; i < changed->len; i++) {
        const Row *change = &g_array_index(changed, Row, i);
        if (rows->len == 0 || !bsearch(change, rows->data, rows->len, sizeof(Row), compare_seqs))
            seqs[count++] = change->seq;
    }
    const Row *whole = select_seqs(ledger, arena, table, seqs, count, bulk);
    for (size_t i = 0; i < count; i++) {
        if (whole[i].seq)
            g_array_append_val(rows, whole[i]);
    }
}

GArray *
select_rows(Ledger *ledger, Arena *arena, Table table, RecordQuery query, Bulk bulk)
{
    GArray *rows =
        arena_adopt(arena, g_array_new(false, false, sizeof(Row)), (GDestroyNotify)g_array_unref);
    if (query.after >= last_seq(&ledger->head, table))
        return rows;
    add_stored(ledger, arena, table, query, bulk, rows);
    g_array_sort(rows, compare_seqs);

    g_autoptr(GArray) changed = g_array_new(false, false, sizeof(Row));
    rows_search(ledger->rows, table, query, changed);
    add_changed(ledger, arena, table, changed, bulk, rows);
    g_array_sort(rows, compare_seqs);
    if (!ledger_ok(ledger) || (query.limit > 0 && rows->len > query.limit))
        g_array_set_size(rows, ledger_ok(ledger) ? query.limit : 0);
    return rows;
}
