/* A MongoDB deployment is one store. Each tenant has a database of its own name, and the database
 * "tenon" has what is shared. docs/store.md gives the layout. */
#pragma once

#include "base/pool.h"
#include "store/backend.h"
#include "store/mongo/client.h"

#include <pthread.h>
#include <stdatomic.h>

#define DECLARED_FOR_MONGO(name) typeof(name) mongo_##name;
STORE_FUNCTIONS(DECLARED_FOR_MONGO)
extern const Backend mongo_backend;

enum { MONGO_FORMAT = 1 };

typedef struct Leases Leases;

struct Store {
    StoreBase base;
    Client *client;
    Leases *leases;
    Pool *appliers;
    atomic_bool is_stamped;
};

static inline Place
control_place(const Store *store, const char *collection)
{
    return (Place){ store->client, "tenon", collection };
}

typedef enum { TO_READ, TO_WRITE } Purpose;

/* Refuses a store of a newer format, and stamps an empty one that is about to be written. */
bool deployment_check(Store *store, Purpose purpose, GError **error);

/* Refuses a document whose "format" is newer. */
bool format_check(const Store *store, Text document, GError **error);

/* For store_flows(). */
bool deployment_add_flow(Store *store, const char *tenant, const char *flow, GError **error);

/* `{ _id: { tenant, kind, name } }` */
bson_t *filter_by_key(DocumentKey key);
DocumentKey key_of_document(Text document);

Leases *leases_new(Store *store);
void leases_free(Leases *leases);

/* Names this process, in a lease or a lock. */
void holder_put(bson_t *document);

/* Whether a document names a process of this machine that has ended. */
bool holder_has_died(Text document);
