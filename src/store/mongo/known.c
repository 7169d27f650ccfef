/* Documents of ADATA that have been read ahead, to spare a request for each ID or group. They are
 * as the collection had them, and are forgotten whenever pending changes stop covering for that. */

#include "store/mongo/ledger_private.h"

enum { MOST_BYTES = 48 << 20, MOST_AT_ONCE = 1000 };

/* About as many documents can be read in order in the time of one request. */
enum { DOCUMENTS_A_REQUEST = 30 };

struct Known {
    Arena *arena;
    GHashTable *by_id, *by_seq; /* Entries */
    GHashTable *by_group;       /* Groups */
    GPtrArray *likely_groups;   /* those that have not been read */
    int64_t misses;
};

typedef struct {
    Text id, document; /* no document for an ID that the collection lacks */
    Seq seq;
    Bulk bulk;
} Entry;

typedef struct {
    Text key;
    GArray *documents; /* NULL until they are read */
} Group;

Known *
known_new(void)
{
    Known *known = g_new(Known, 1);
    *known = (Known){ arena_new(), g_hash_table_new(text_hash_key, text_equal_keys),
                      g_hash_table_new(g_int64_hash, g_int64_equal),
                      g_hash_table_new(text_hash_key, text_equal_keys), g_ptr_array_new() };
    return known;
}

void
known_free(Known *known)
{
    g_hash_table_unref(known->by_id);
    g_hash_table_unref(known->by_seq);
    g_hash_table_unref(known->by_group);
    g_ptr_array_unref(known->likely_groups);
    arena_unref(known->arena);
    g_free(known);
}

void
forget_known(Ledger *ledger)
{
    Known *known = ledger->known;
    g_hash_table_remove_all(known->by_id);
    g_hash_table_remove_all(known->by_seq);
    g_hash_table_remove_all(known->by_group);
    g_ptr_array_set_size(known->likely_groups, 0);
    known->misses = 0;
    arena_reset(known->arena);
}

static void
make_room(Ledger *ledger)
{
    if (arena_size(ledger->known->arena) > MOST_BYTES)
        forget_known(ledger);
}

static void
remember(Known *known, Entry entry)
{
    Entry *kept = (Entry *)arena_copy(known->arena, &entry, sizeof entry);
    g_hash_table_add(known->by_id, kept);
    if (kept->seq)
        g_hash_table_replace(known->by_seq, &kept->seq, kept);
}

/* Takes `filter` and `options`. */
static Found
learn(Ledger *ledger, bson_t *filter, Seq after, bson_t *options, Bulk bulk)
{
    put_span(filter, ledger->head.marks, IN_ADATA, after, ledger->head.tally.last_record);
    Found found = select_documents(ledger, ledger->known->arena, IN_ADATA, filter, options, bulk);
    for (size_t i = 0; i < found.count; i++)
        remember(ledger->known, (Entry){ get_bytes(found.items[i], "id"), found.items[i],
                                         row_of_document(IN_ADATA, found.items[i]).seq, bulk });
    return found;
}

static void
learn_ids(Ledger *ledger, const Text *ids, size_t count, Bulk bulk)
{
    g_autoptr(bson_t) list = bson_new();
    for (size_t i = 0; i < count; i++) {
        remember(ledger->known,
                 (Entry){ text_copy(ledger->known->arena, ids[i]), .bulk = WITH_BULK });
        put_string(list, INDEX_KEY(i), ids[i]);
    }
    learn(ledger, BCON_NEW("id", "{", "$in", BCON_ARRAY(list), "}"), 0, BCON_NEW("hint", "id"),
          bulk);
    if (!ledger_ok(ledger))
        forget_known(ledger);
}

void
mongo_ledger_expect(Ledger *ledger, const Text *ids, size_t count)
{
    for (size_t start = 0; start < count; start += MOST_AT_ONCE)
        learn_ids(ledger, ids + start, MIN(count - start, MOST_AT_ONCE), WITHOUT_BULK);
}

static void
learn_all_that_fit(Ledger *ledger)
{
    for (Seq after = 0; after < ledger->head.tally.last_record && ledger_ok(ledger)
                        && arena_size(ledger->known->arena) < MOST_BYTES * 3 / 4;
         after += MOST_AT_ONCE)
        learn(ledger, bson_new(), after,
              BCON_NEW("sort", "{", "_id", BCON_INT32(1), "}", "limit", BCON_INT64(MOST_AT_ONCE)),
              WITH_BULK);
}

Text
known_by_id(Ledger *ledger, Text id, Bulk bulk)
{
    Known *known = ledger->known;
    const Entry *entry = g_hash_table_lookup(known->by_id, &id);
    if (!entry || entry->bulk < bulk) {
        make_room(ledger);
        /* A flow that is looked up is read whole, once that would have been the quicker way. */
        if (ledger->owner
            && ++known->misses == ledger->head.tally.last_record / DOCUMENTS_A_REQUEST + 2)
            learn_all_that_fit(ledger);
        learn_ids(ledger, &id, 1, bulk);
        entry = g_hash_table_lookup(known->by_id, &id);
    }
    return ledger_ok(ledger) ? entry->document : (Text){ 0 };
}

Text
known_by_seq(const Ledger *ledger, Seq seq, Bulk bulk)
{
    const Entry *entry = g_hash_table_lookup(ledger->known->by_seq, &seq);
    return entry && entry->bulk >= bulk ? entry->document : (Text){ 0 };
}

void
expect_groups(Ledger *ledger, Records members)
{
    Known *known = ledger->known;
    make_room(ledger);
    g_ptr_array_set_size(known->likely_groups, 0);
    for (size_t i = 0; i < members.count; i++) {
        Text key = members.items[i].state.group;
        if (!key.data || g_hash_table_contains(known->by_group, &key))
            continue;
        Group *group = arena_array(known->arena, Group, 1);
        group->key = text_copy(known->arena, key);
        g_hash_table_add(known->by_group, group);
        g_ptr_array_add(known->likely_groups, group);
    }
}

/* Large groups are left to be read one at a time. */
static void
learn_likely_groups(Ledger *ledger)
{
    Known *known = ledger->known;
    g_autoptr(GPtrArray) groups = known->likely_groups;
    known->likely_groups = g_ptr_array_new();
    g_autoptr(bson_t) list = bson_new();
    for (guint i = 0; i < groups->len; i++)
        put_string(list, INDEX_KEY(i), ((Group *)groups->pdata[i])->key);
    Found found = learn(ledger, BCON_NEW("tenon.state.group", "{", "$in", BCON_ARRAY(list), "}"), 0,
                        BCON_NEW("hint", "group", "limit", BCON_INT64(MOST_AT_ONCE)), WITH_BULK);
    if (found.count == MOST_AT_ONCE || !ledger_ok(ledger))
        return;
    for (guint i = 0; i < groups->len; i++)
        ((Group *)groups->pdata[i])->documents = arena_adopt(
            known->arena, g_array_new(false, false, sizeof(Text)), (GDestroyNotify)g_array_unref);
    for (size_t i = 0; i < found.count; i++) {
        Text key = get_bytes(row_of_document(IN_ADATA, found.items[i]).parts[STATE].own, "group");
        Group *group = g_hash_table_lookup(known->by_group, &key);
        g_array_append_val(group->documents, found.items[i]);
    }
}

bool
known_by_group(Ledger *ledger, Text key, Found *members)
{
    Group *group = g_hash_table_lookup(ledger->known->by_group, &key);
    if (group && g_ptr_array_find(ledger->known->likely_groups, group, NULL))
        learn_likely_groups(ledger);
    if (group && group->documents)
        *members = (Found){ (Text *)group->documents->data, group->documents->len };
    return group && group->documents;
}
