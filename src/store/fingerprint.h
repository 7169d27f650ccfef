/* Digests of all that a store holds, which are the same on every back end. */
#pragma once

#include "store/ledger.h"

typedef struct {
    uint64_t high, low;
} Fingerprint;

static inline bool
fingerprint_equal(Fingerprint one, Fingerprint other)
{
    return one.high == other.high && one.low == other.low;
}

/* Of its marks, cursor, counts, jobs, records, log and pushes. Inside a transaction. */
Fingerprint ledger_fingerprint(Ledger *ledger);

Fingerprint documents_fingerprint(const Document *documents, size_t count);
