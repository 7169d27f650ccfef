/* A set of seqs, at about a bit each where they lie close together. */
#pragma once

#include "store/ledger.h"

typedef GHashTable SeqSet;

SeqSet *seq_set_new(void);
#define seq_set_free g_hash_table_unref
#define seq_set_clear g_hash_table_remove_all

/* Returns whether it is new to the set. */
bool seq_set_add(SeqSet *set, Seq seq);
void seq_set_add_all(SeqSet *set, SeqSet *others);
bool seq_set_has(SeqSet *set, Seq seq);
