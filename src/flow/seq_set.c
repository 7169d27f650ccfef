#include "flow/seq_set.h"

enum { BLOCK_BITS = 2048 };

SeqSet *
seq_set_new(void)
{
    return g_hash_table_new_full(NULL, NULL, NULL, g_free);
}

static void *
block_key(Seq seq)
{
    return GSIZE_TO_POINTER(seq / BLOCK_BITS);
}

bool
seq_set_has(SeqSet *set, Seq seq)
{
    const uint8_t *block = g_hash_table_lookup(set, block_key(seq));
    return block && block[seq % BLOCK_BITS / 8] & 1 << seq % 8;
}

static uint8_t *
block_for(SeqSet *set, void *key)
{
    uint8_t *block = g_hash_table_lookup(set, key);
    if (!block)
        g_hash_table_insert(set, key, block = g_malloc0(BLOCK_BITS / 8));
    return block;
}

bool
seq_set_add(SeqSet *set, Seq seq)
{
    uint8_t *byte = &block_for(set, block_key(seq))[seq % BLOCK_BITS / 8];
    bool is_new = !(*byte & 1 << seq % 8);
    *byte |= 1 << seq % 8;
    return is_new;
}

static void
merge_block(void *key, void *other, void *set)
{
    uint8_t *block = block_for(set, key);
    for (size_t i = 0; i < BLOCK_BITS / 8; i++)
        block[i] |= ((const uint8_t *)other)[i];
}

void
seq_set_add_all(SeqSet *set, SeqSet *others)
{
    g_hash_table_foreach(others, merge_block, set);
}
