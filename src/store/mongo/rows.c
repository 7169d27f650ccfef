#include "store/mongo/rows.h"

const char *const table_suffixes[TABLES] = { "_ADATA", "_SJOB", "_TJOB", "_LOG", "_PUSH", "_TEXT" };

enum { INDEXES = BY_WAIT + 1 };

typedef struct Held Held;

/* All the indexes of all the tables are one tree. */
typedef struct {
    Table table;
    RecordIndex by;
    int status;
    Text text;
    Seq seq;
    Held *held; /* NULL while it is not in the tree */
} Key;

struct Held {
    Row row;
    Key keys[INDEXES];
};

struct Rows {
    GTree *tree;
    bool is_searchable;
};

static int
compare_texts(Text one, Text other)
{
    size_t shared = MIN(one.size, other.size);
    int order = shared > 0 ? memcmp(one.data, other.data, shared) : 0;
    return order ? order : (one.size > other.size) - (one.size < other.size);
}

static int
compare_keys(const void *a, const void *b)
{
    const Key *one = a;
    const Key *other = b;
    int order = (one->table - other->table) ?: ((int)one->by - (int)other->by)
                ?: (one->status - other->status) ?: compare_texts(one->text, other->text);
    return order ? order : (one->seq > other->seq) - (one->seq < other->seq);
}

/* False when the row is not in that index. */
static bool
key_for(const Row *row, RecordIndex by, Key *key)
{
    *key = (Key){ row->table, by, .seq = row->seq };
    Text state = row->parts[STATE].own;
    Text body = row->parts[BODY].shown;
    bson_iter_t status;
    switch (by) {
    case BY_SEQ:
        return true;
    case BY_STATUS:
        if (!field_find(&status, state, "status"))
            return false;
        key->status = (int)bson_iter_as_int64(&status);
        return true;
    case BY_NUMBER:
        key->text = get_bytes(body, "number");
        return key->text.data && !text_equal(key->text, get_bytes(body, "id"));
    default:
        key->text = by == BY_ID_PREFIX ? get_bytes(body, "id")
                                       : get_bytes(state, by == BY_GROUP ? "group" : "waits_for");
        return key->text.data != NULL;
    }
}

static bool
key_matches(const Key *key, RecordQuery query)
{
    if (query.by == BY_STATUS)
        return (int)query.status == ANY_STATUS || key->status == (int)query.status;
    size_t compared =
        query.by == BY_ID_PREFIX ? MIN(key->text.size, query.text.size) : key->text.size;
    return query.by == BY_SEQ || text_equal((Text){ key->text.data, compared }, query.text);
}

bool
row_matches(const Row *row, RecordQuery query)
{
    Key key;
    return !row->is_removed && key_for(row, query.by, &key) && key_matches(&key, query);
}

Rows *
rows_new(bool is_searchable)
{
    Rows *rows = g_new(Rows, 1);
    *rows = (Rows){ g_tree_new(compare_keys), is_searchable };
    return rows;
}

static void
unindex(Rows *rows, Held *held, RecordIndex by)
{
    if (held->keys[by].held)
        g_tree_remove(rows->tree, &held->keys[by]);
    held->keys[by].held = NULL;
}

static void
add_to_index(Rows *rows, Held *held, RecordIndex by)
{
    Key *key = &held->keys[by];
    if (!key_for(&held->row, by, key))
        return;
    key->held = held;
    g_tree_insert(rows->tree, key, NULL);
}

static PartKind
part_indexed(RecordIndex by)
{
    return by == BY_NUMBER || by == BY_ID_PREFIX ? BODY : STATE;
}

/* One block holds both of a part's documents. */
static void
set_part(Rows *rows, Held *held, PartKind kind, Part part)
{
    for (RecordIndex by = BY_STATUS; by <= BY_WAIT; by++) {
        if (part_indexed(by) == kind)
            unindex(rows, held, by);
    }
    char *replaced = (char *)held->row.parts[kind].shown.data;
    held->row.parts[kind] = (Part){ 0 };
    if (part.own.data) {
        char *block = g_malloc(part.shown.size + part.own.size);
        memcpy(block, part.shown.data, part.shown.size);
        memcpy(block + part.shown.size, part.own.data, part.own.size);
        held->row.parts[kind] =
            (Part){ { block, part.shown.size }, { block + part.shown.size, part.own.size } };
    }
    g_free(replaced);
    RecordIndex last = held->row.table == IN_ADATA ? BY_WAIT : BY_STATUS;
    for (RecordIndex by = BY_STATUS; part.own.data && rows->is_searchable && by <= last; by++) {
        if (part_indexed(by) == kind)
            add_to_index(rows, held, by);
    }
}

static const Key *
key_at(GTreeNode *node)
{
    return node ? g_tree_node_key(node) : NULL;
}

static Held *
find_held(const Rows *rows, Table table, Seq seq)
{
    const Key *key = key_at(g_tree_lookup_node(rows->tree, &(Key){ table, BY_SEQ, .seq = seq }));
    return key ? key->held : NULL;
}

void
rows_change(Rows *rows, const Row *change)
{
    Held *held = find_held(rows, change->table, change->seq);
    if (!held) {
        held = g_new0(Held, 1);
        held->row = (Row){ change->table, change->seq, .is_new = change->is_new,
                           .first_commit = change->commit, .first_at = clock_monotonic() };
        add_to_index(rows, held, BY_SEQ);
    }
    held->row.commit = change->commit;
    held->row.is_removed |= change->is_removed;
    for (PartKind kind = BODY; kind < PARTS; kind++) {
        if (change->parts[kind].own.data || change->is_removed)
            set_part(rows, held, kind, change->parts[kind]);
    }
}

void
rows_drop(Rows *rows, bool (*is_done)(const Row *row, const void *user), const void *user)
{
    g_autoptr(GPtrArray) done = g_ptr_array_new_with_free_func(g_free);
    for (GTreeNode *node = g_tree_node_first(rows->tree); node; node = g_tree_node_next(node)) {
        const Key *key = key_at(node);
        if (key->by == BY_SEQ && is_done(&key->held->row, user))
            g_ptr_array_add(done, key->held);
    }
    for (guint i = 0; i < done->len; i++) {
        set_part(rows, done->pdata[i], BODY, (Part){ 0 });
        set_part(rows, done->pdata[i], STATE, (Part){ 0 });
        unindex(rows, done->pdata[i], BY_SEQ);
    }
}

static bool
always(const Row *row G_GNUC_UNUSED, const void *user G_GNUC_UNUSED)
{
    return true;
}

void
rows_free(Rows *rows)
{
    if (!rows)
        return;
    rows_drop(rows, always, NULL);
    g_tree_unref(rows->tree);
    g_free(rows);
}

const Row *
rows_get(const Rows *rows, Table table, Seq seq)
{
    Held *held = find_held(rows, table, seq);
    return held ? &held->row : NULL;
}

/* The first key after `start` in the same index, or NULL. */
static const Key *
key_after(const Rows *rows, const Key *start)
{
    const Key *key = key_at(g_tree_upper_bound(rows->tree, start));
    return key && key->table == start->table && key->by == start->by ? key : NULL;
}

const Row *
rows_next(const Rows *rows, Table table, const Row *row)
{
    const Key *key = key_after(rows, &(Key){ table, BY_SEQ, .seq = row ? row->seq : 0 });
    return key ? &key->held->row : NULL;
}

void
rows_search(const Rows *rows, Table table, RecordQuery query, GArray *found)
{
    bool is_any = query.by == BY_SEQ || (query.by == BY_STATUS && (int)query.status == ANY_STATUS);
    Key start = { table, is_any ? BY_SEQ : query.by, .seq = query.after };
    if (start.by == BY_STATUS)
        start.status = query.status;
    else if (start.by != BY_SEQ)
        start.text = query.text;
    if (start.by == BY_ID_PREFIX)
        start.seq = 0;

    size_t count = 0;
    for (const Key *key = &start; (query.limit == 0 || count < query.limit)
                                  && (key = key_after(rows, key))
                                  && (is_any || key_matches(key, query));) {
        if (key->seq > query.after && row_matches(&key->held->row, query)) {
            g_array_append_vals(found, &key->held->row, 1);
            count++;
        }
    }
}

const Row *
rows_with_id(const Rows *rows, Text id)
{
    const Key *key = key_after(rows, &(Key){ IN_ADATA, BY_ID_PREFIX, .text = id });
    return key && text_equal(key->text, id) ? &key->held->row : NULL;
}

Text
rows_next_wait(const Rows *rows, Text after)
{
    const Key *key = key_after(rows, &(Key){ IN_ADATA, BY_WAIT, .text = after, .seq = INT64_MAX });
    return key ? key->text : (Text){ 0 };
}

/* A change is this, with little-endian numbers, and then the four documents. */
typedef struct {
    uint8_t table, is_new, is_removed, unused[5];
    int64_t seq;
    uint32_t sizes[PARTS][2];
} ChangeHeader;

void
entry_add(GString *entry, const Row *change)
{
    ChangeHeader header = { change->table, change->is_new, change->is_removed,
                            .seq = GINT64_TO_LE(change->seq) };
    for (PartKind kind = BODY; kind < PARTS; kind++) {
        header.sizes[kind][0] = GUINT32_TO_LE(change->parts[kind].shown.size);
        header.sizes[kind][1] = GUINT32_TO_LE(change->parts[kind].own.size);
    }
    buffer_append(entry, (Text){ (const char *)&header, sizeof header });
    for (PartKind kind = BODY; kind < PARTS; kind++) {
        buffer_append(entry, change->parts[kind].shown);
        buffer_append(entry, change->parts[kind].own);
    }
}

static bool
take_bytes(Text *entry, size_t size, Text *taken)
{
    if (size > entry->size)
        return false;
    *taken = (Text){ size > 0 ? entry->data : NULL, size };
    *entry = (Text){ entry->data + size, entry->size - size };
    return true;
}

bool
entry_replay(Text entry, int64_t commit, Rows *rows)
{
    ChangeHeader header;
    for (Text bytes; take_bytes(&entry, sizeof header, &bytes);) {
        memcpy(&header, bytes.data, sizeof header);
        Row change = { header.table, GINT64_FROM_LE(header.seq), commit, .is_new = header.is_new,
                       .is_removed = header.is_removed };
        for (PartKind kind = BODY; kind < PARTS; kind++) {
            Part *part = &change.parts[kind];
            if (!take_bytes(&entry, GUINT32_FROM_LE(header.sizes[kind][0]), &part->shown)
                || !take_bytes(&entry, GUINT32_FROM_LE(header.sizes[kind][1]), &part->own)
                || !part->shown.data != !part->own.data)
                return false;
        }
        if (change.table >= TABLES)
            return false;
        rows_change(rows, &change);
    }
    return entry.size == 0;
}
