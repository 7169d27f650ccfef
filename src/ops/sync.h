/* The operations on syncs. `target` is a file or the name of an applied sync, and `instance` is an
 * instance's ID or NULL for all. */
#pragma once

#include "ops/kind.h"
#include "sync/tenant/parked_admin.h"

extern const Kind sync_kind;

/* These two run until ops->stop fires, and use the store only for a name or a secret. */
bool ops_sync_publish(Ops *ops, const char *target, Report *report, GError **error);
bool ops_sync_receive(Ops *ops, const char *target, const char *instance, Report *report,
                      GError **error);

bool ops_sync_verify(Ops *ops, const char *target, const char *instance, Report *report,
                     GError **error);

/* Asks for a load, and runs until it is done. */
bool ops_sync_repair(Ops *ops, const char *target, const char *instance, Reload reload,
                     Report *report, GError **error);

/* The filter's `sync` is filled in. */
bool ops_sync_parked(Ops *ops, const char *target, const char *instance, ParkedFilter filter,
                     Report *report, GError **error);

/* Acts on parked rows, and runs until they have been tried. */
bool ops_sync_retry(Ops *ops, const char *target, const char *instance, ParkedFilter filter,
                    ParkedAction action, Report *report, GError **error);

/* Takes the sync off the master and out of Redis. Tenants keep their rows and ID maps. */
bool ops_sync_remove(Ops *ops, const char *target, Report *report, GError **error);
