/* The embedded store is a folder that only its owner may enter:
 *
 *   control.db          documents: definitions, secrets, tokens
 *   tenants/NAME.db     all that one tenant's flows have staged
 *   locks/              a file per lease, held with flock() */
#pragma once

#include "base/lru.h"
#include "store/backend.h"
#include "store/sqlite/db.h"

#define DECLARED_FOR_SQLITE(name) typeof(name) sqlite_##name;
STORE_FUNCTIONS(DECLARED_FOR_SQLITE)
SYNC_FUNCTIONS(DECLARED_FOR_SQLITE)
extern const Backend sqlite_backend;

struct Store {
    StoreBase base;
    Lru *idle; /* connections, by path */
};

extern const Schema control_schema;
extern const Schema tenant_schema;

char *store_control_path(const Store *store);
char *store_tenant_path(const Store *store, const char *tenant);

/* An idle connection to the file, or a new one. Give it back with store_return(). */
Db *store_borrow(Store *store, const char *path, const Schema *schema, GError **error);
void store_return(Store *store, const char *path, Db *db);
