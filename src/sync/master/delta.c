#include "sync/master/delta.h"

#include <xxhash.h>

/* 8 MiB: about one false alarm in a thousand after a million keys. */
enum { FILTER_WORDS = 1 << 20 };

/* Stands for every transaction. */
enum { ANY_XID = 0 };

static uint64_t
filter_hash(const SourceTable *table, Text key, uint64_t xid)
{
    return XXH3_64bits_withSeed(key.data, key.size, xid << 32 ^ (uint64_t)table->catalog.oid);
}

/* A key's bits share a word, so that it costs one cache miss. */
static uint64_t
filter_bits(uint64_t hash)
{
    return 1ULL << (hash >> 58) | 1ULL << (hash >> 52 & 63) | 1ULL << (hash >> 46 & 63);
}

static bool
filter_has(const Touched *touched, uint64_t hash)
{
    return (touched->bits[hash % FILTER_WORDS] & filter_bits(hash)) == filter_bits(hash);
}

void
touched_add(Touched *touched, const SourceTable *table, const Delta *delta)
{
    /* After the final image, any logged one would be a step back. And only a strict key makes
     * transactions take turns. */
    bool by_anyone = delta->final || !table->catalog.strict_key || table->config->key.count;
    uint64_t hash = filter_hash(table, delta->key, by_anyone ? ANY_XID : delta->xid);
    if (!touched->bits)
        touched->bits = g_new0(uint64_t, FILTER_WORDS);
    touched->bits[hash % FILTER_WORDS] |= filter_bits(hash);
    touched->has_any_xid |= by_anyone;
}

static bool
was_touched(const Touched *touched, const SourceTable *table, Text key, uint64_t xid)
{
    return touched->everything
           || (touched->bits
               && (filter_has(touched, filter_hash(table, key, xid))
                   || (touched->has_any_xid
                       && filter_has(touched, filter_hash(table, key, ANY_XID)))));
}

Deltas
deltas_new(Arena *arena, const SourceTable *table)
{
    return (Deltas){ table, key_table_new(arena), list_new(arena) };
}

static bool
cells_equal(Text a, Text b)
{
    return a.data && b.data ? text_equal(a, b) : a.data == b.data;
}

static bool
images_equal(const SourceTable *table, const Text *a, const Text *b)
{
    for (size_t i = 0; a && b && i < table->width; i++) {
        if (!cells_equal(a[i], b[i]))
            return false;
    }
    return !a == !b;
}

bool
delta_is_void(const SourceTable *table, const Delta *delta)
{
    return !delta->doubted && images_equal(table, delta->first, delta->last);
}

/* Fields past the layout are columns that were added since, and are not sent. */
static const Text *
parse_image(Arena *arena, const Layout *layout, char *record)
{
    if (!record)
        return NULL;
    Text *image = arena_array(arena, Text, layout->table->width);
    char *at = record + 1;
    for (size_t i = 0; at && i < layout->field_count; i++) {
        Text field = record_next_field(&at);
        if (layout->slots[i] != NOWHERE)
            image[layout->slots[i]] = field;
    }
    return image;
}

/* A key with a NULL in it goes on under the empty key, for the receiver to report. */
static Text
key_of(Arena *arena, const SourceTable *table, const Text *image)
{
    Text key = key_join(arena, image, table->key_count);
    return key.data ? key : TEXT("");
}

static Delta *
delta_new(Arena *arena, Deltas *deltas, Text key, const Text *sample)
{
    Delta *delta = arena_array(arena, Delta, 1);
    *delta = (Delta){ key, sample };
    g_hash_table_insert(deltas->by_key, &delta->key, delta);
    g_ptr_array_add(deltas->list, delta);
    return delta;
}

static bool
routing_differs(const SourceTable *table, const Text *a, const Text *b)
{
    for (size_t i = 0; b && b != a && i < table->width; i++) {
        if (table->columns[i].routes && !cells_equal(a[i], b[i]))
            return true;
    }
    return false;
}

/* Whether the row held a unique value for a while only, as the go-between of a swap does. */
static bool
is_passing(const SourceTable *table, const Text *before, const Text *during, const Text *after)
{
    for (size_t i = table->key_count; before && during && after && i < table->sent_count; i++) {
        if (table->columns[i].catalog->unique && !cells_equal(during[i], before[i])
            && !cells_equal(during[i], after[i]))
            return true;
    }
    return false;
}

static void
note_owner(Arena *arena, const SourceTable *table, Delta *delta, const Text *old)
{
    homes_add(arena, &delta->owners,
              table->owner == NOWHERE ? TEXT(EVERY_TENANT) : old[table->owner]);
}

static void
add_step(Arena *arena, Deltas *deltas, const Touched *touched, const Logged *logged, Text key,
         const Text *old, const Text *new)
{
    const SourceTable *table = deltas->table;
    Delta *delta = g_hash_table_lookup(deltas->by_key, &key);
    if (!delta) {
        delta = delta_new(arena, deltas, key, old ? old : new);
        delta->first = old;
        delta->doubted = was_touched(touched, table, key, logged->xid);
    } else if (!images_equal(table, delta->last, old)) {
        delta->doubted = true;
    } else if (!delta->passing && is_passing(table, delta->first, old, new)) {
        delta->passing = old;
    }
    if (old)
        note_owner(arena, table, delta, old);
    delta->shifted |= delta->doubted || routing_differs(table, delta->sample, old)
                      || routing_differs(table, delta->sample, new);
    delta->last = new;
    delta->xid = logged->xid;
    delta->time = logged->time;
    delta->user = logged->user;
}

void
deltas_add(Arena *arena, Deltas *deltas, const Touched *touched, const Logged *logged)
{
    const Text *old = parse_image(arena, logged->layout, logged->old);
    const Text *new = parse_image(arena, logged->layout, logged->new);
    Text old_key = old ? key_of(arena, deltas->table, old) : (Text){ 0 };
    Text new_key = new ? key_of(arena, deltas->table, new) : (Text){ 0 };
    if (old && new &&text_equal(old_key, new_key)) {
        add_step(arena, deltas, touched, logged, old_key, old, new);
        return;
    }
    if (old)
        add_step(arena, deltas, touched, logged, old_key, old, NULL);
    if (new)
        add_step(arena, deltas, touched, logged, new_key, NULL, new);
    if (old && new && !deltas->table->shape->mapped && !routing_differs(deltas->table, old, new)) {
        Delta *left = g_hash_table_lookup(deltas->by_key, &old_key);
        Delta *taken = g_hash_table_lookup(deltas->by_key, &new_key);
        taken->previous = left->previous ? g_steal_pointer(&left->previous) : old;
    }
}

Delta *
deltas_add_follower(Arena *arena, Deltas *deltas, const Text *image)
{
    Delta *delta = delta_new(arena, deltas, key_of(arena, deltas->table, image), image);
    note_owner(arena, deltas->table, delta, image);
    delta->last = image;
    delta->time = clock_wall();
    delta->shifted = delta->final = true;
    return delta;
}
