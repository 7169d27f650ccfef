/* What the files of the SQLite ledger share. schema.c has the tables. */
#pragma once

#include "store/ledger.h"
#include "store/sqlite/folder.h"

enum { SEQ_BITS = 40 };
#define LAST_SEQ (((Seq)1 << SEQ_BITS) - 1)

/* Stored in this order in flow.counters, each as 8 little-endian bytes. */
typedef struct {
    Tally tally;
    Seq last_job[2];
    Seq last_log;
    Seq last_chunk;
    Seq frontier; /* up to here, every record has a state of its own or a claim */
    Seq last_push;
    uint64_t rules;
    Seq last_finished; /* no later record has been FINISHED, so a search for those ends here */
} Counters;

typedef struct {
    Seq first, last;
    Seq job;
    int slot;
    bool finished;
    GString *digests;
} Claim;

struct Ledger {
    LedgerBase base;
    Store *store;
    char *path;
    Db *db;
    LedgerMode mode;
    Ledger *owner; /* of a sibling */
    GHashTable *siblings;

    int64_t number; /* 0 for a flow that never ran */
    Micros created_at;
    int64_t fence, edits;
    Counters counters, saved;

    Claim claim; /* the last one read in this transaction */
    struct {
        int64_t key;
        GString *body;
        Arena *arena;
        Value paths;
    } chunk; /* the last one read; chunks never change */
    struct {
        bool is_known;
        GString *least, *greatest;
    } vacant; /* a span of IDs that no record has */
    GString *scratch;
};

static inline int64_t
key_of(const Ledger *ledger, Seq seq)
{
    return ledger->number << SEQ_BITS | seq;
}

static inline Bind
bind_key(const Ledger *ledger, Seq seq)
{
    return bind_int(key_of(ledger, seq));
}

static inline Seq
column_seq(Rows *rows, int column)
{
    return sqlite3_column_int64(rows, column) & LAST_SEQ;
}

/* Source and target jobs each have half of a flow's keys. */
#define LAST_JOB (LAST_SEQ >> 1)

static inline Bind
bind_job(const Ledger *ledger, JobKind kind, Seq seq)
{
    return bind_key(ledger, (Seq)kind << (SEQ_BITS - 1) | seq);
}

/* A blob is the text's size in 4 little-endian bytes, then an LZ4 block. No text stays none. */
Text blob_pack(Arena *arena, Text text);
bool blob_unpack(Ledger *ledger, Text blob, GString *text);

/* Writes the documents, and sets each record's shelf. */
void shelve_documents(Ledger *ledger, Value paths, const Staged *staged, size_t count);

/* Moves records into a job, or out of it. */
void claim_records(Ledger *ledger, const Move *moves, size_t count);
void release_records(Ledger *ledger, const Job *job, const Move *moves, size_t count);
