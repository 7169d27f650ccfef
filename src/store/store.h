/* The store's control side: versioned documents and leases. Safe between threads and processes.
 * What flows stage is in ledger.h. */
#pragma once

#include "base/clock.h"
#include "base/error.h"
#include "data/value.h"

typedef struct Store Store;

/* A location is a folder or a MongoDB URL. */
bool store_check_location(const char *location, GError **error);

/* Creates nothing until something is written, and reads as
 * empty until then. */
Store *store_new(const char *location);
void store_free(Store *store);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Store, store_free)

/* The folder for files that belong with the store but not in it, such as the secrets' key. */
const char *store_folder(const Store *store);

typedef struct {
    const char *tenant; /* "" for what belongs to no tenant */
    const char *kind;
    const char *name;
} DocumentKey;

typedef struct {
    DocumentKey key;
    int64_t version; /* from 1; 0 when there is no such document */
    Text body;       /* any bytes */
    Micros saved_at;
} Document;

enum { LATEST_VERSION = 0 };

bool store_get(Store *store, Arena *arena, DocumentKey key, int64_t version, Document *document,
               GError **error);

/* The latest version of each document that matches, in order of key. NULL in `key` matches all. */
bool store_list(Store *store, Arena *arena, DocumentKey key, Document **documents, size_t *count,
                GError **error);

typedef enum { KEEP_HISTORY, DROP_HISTORY } History;

/* Durably saves version `previous` + 1, or gives ERROR_CONFLICT if `previous` is not the latest. */
bool store_put(Store *store, DocumentKey key, int64_t previous, Text body, History history,
               GError **error);

/* The same, at the document's own version and time. */
bool store_save(Store *store, const Document *document, int64_t previous, History history,
                GError **error);

/* Removes every version. */
bool store_delete(Store *store, DocumentKey key, GError **error);

/* Excludes other threads and processes until it is released or its holder dies. On MongoDB it is
 * also lost when its holder is frozen, or cut off from the store, for some seconds. */
typedef struct Lease Lease;

/* Never waits: NULL with ERROR_CONFLICT while another holds it. */
Lease *store_lease(Store *store, DocumentKey key, GError **error);

/* False while another may have it. Asks the server only after a renewal has been missed. */
bool lease_is_held(const Lease *lease);

void lease_release(Lease *lease);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Lease, lease_release)

/* The flows that have a ledger, and perhaps some that had one, each as the key of its lease. */
bool store_flows(Store *store, Arena *arena, DocumentKey **flows, size_t *count, GError **error);

/* Removes its documents, but for those of `kept_kind`, and erases its ledgers. ERROR_CONFLICT while
 * one of its flows runs. */
bool store_drop_tenant(Store *store, const char *tenant, const char *kept_kind, GError **error);

/* Copies the store, while it is in use, into a new folder that is a store itself. */
bool store_backup(Store *store, const char *folder, GError **error);
