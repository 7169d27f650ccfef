/* What a back end implements. Each defines `struct Store`, `struct Lease` and `struct Ledger` for
 * itself, beginning with the matching base, through which store.c and ledger.c find its functions.
 * Those are named and typed after the interface's: ledger_find() calls sqlite_ledger_find(). */
#pragma once

#include "store/ledger.h"

/* clang-format off */
#define STORE_FUNCTIONS(X) \
    X(store_free) X(store_get) X(store_list) X(store_save) X(store_delete) \
    X(store_lease) X(store_flows) X(store_backup) X(lease_is_held) X(lease_release) \
    X(ledger_open) X(ledger_close) X(ledger_sibling) X(ledger_begin) \
    X(ledger_commit) X(ledger_stage) X(ledger_move) X(ledger_begin_job) \
    X(ledger_settle_job) X(ledger_add_log) X(ledger_state) X(ledger_set_state) \
    X(ledger_add_push) X(ledger_push_after) X(ledger_drop_pushes) X(ledger_marks) \
    X(ledger_set_marks) X(ledger_erase) X(ledger_prune) X(ledger_tally) \
    X(ledger_expect) X(ledger_find) X(ledger_locate) X(ledger_records) \
    X(ledger_job_records) X(ledger_load) X(ledger_next_wait) X(ledger_job) \
    X(ledger_job_after) X(ledger_log_after)

/* A back end whose commits are durable in any case leaves these out. */
#define SYNC_FUNCTIONS(X) X(ledger_defer_syncs) X(ledger_sync_begin) X(ledger_sync_end)
/* clang-format on */

#define BACKEND_FIELD(name) typeof(name) *(name);

typedef struct {
    STORE_FUNCTIONS(BACKEND_FIELD)
    SYNC_FUNCTIONS(BACKEND_FIELD)
} Backend;

typedef struct {
    const Backend *backend;
    char *folder;
    _Atomic bool is_known_whole;
} StoreBase;

typedef struct {
    const Backend *backend;
} LeaseBase;

typedef struct {
    const Backend *backend;
    Lease *lease; /* the flow's, under LEDGER_RUN */
} LedgerBase;

/* Of a store, a lease or a ledger. */
static inline const Backend *
backend_of(const void *handle)
{
    return *(const Backend *const *)handle;
}

Store *sqlite_store_new(const char *folder);
Store *mongo_store_new(const char *url);

enum { OBJECT_ID_SIZE = 12 };

/* 4 bytes of the time at which the flow first ran, 2 of its number, 1 of collection, 5 of seq. */
void object_id_of(Marks marks, int collection, Seq seq, uint8_t id[OBJECT_ID_SIZE]);

/* ERROR_CONFLICT, for a lease that another holds. */
void lease_refuse(DocumentKey key, GError **error);
