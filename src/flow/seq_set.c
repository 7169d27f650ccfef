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

bool
seq_set_add(SeqSet *set, Seq seq)
{
    uint8_t *block = g_hash_table_lookup(set, block_key(seq));
    if (!block) {
        block = g_malloc0(BLOCK_BITS / 8);
        g_hash_table_insert(set, block_key(seq), block);
    }
    uint8_t *byte = &block[seq % BLOCK_BITS / 8];
    bool is_new = !(*byte & 1 << seq % 8);
    *byte |= 1 << seq % 8;
    return is_new;
}
