/* Copies one ledger into another, a transaction at a time. The copy's own counters say how far it
 * has got, so that it goes on from there after any interruption. */
#pragma once

#include "store/ledger.h"

typedef struct {
    /* Called between transactions with the records copied so far. False stops the copy. */
    bool (*goes_on)(void *user, int64_t records, GError **error);
    void *user;
} CopyWatcher;

/* `from` is inside a transaction, and `to` is not. Leaves alone a `to` that is of another flow. */
bool ledger_copy(Ledger *from, Ledger *to, CopyWatcher watcher, GError **error);
