/* Compares an instance with the master, through the ID map. It changes neither. Changes that are on
 * their way show as differences. */
#pragma once

#include "sync/master/capture.h"

typedef struct {
    const char *table;
    Text key, local;     /* no local key when the row is not mapped */
    const char *problem; /* "missing", "different" or "extra" */
    const char *detail;  /* or NULL */
} Difference;

typedef struct {
    const SyncConfig *config;
    const InstanceConfig *instance;
    const Cancel *cancel;
    void (*found)(void *user, const Difference *difference);
    void *user;
    int64_t rows, differences;
} Verification;

/* Takes over `master`. */
bool verify_instance(Verification *verification, Postgres *master, Postgres *tenant,
                     GError **error);
