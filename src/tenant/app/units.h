/* The files that run a tenant's application and receiver elsewhere. */
#pragma once

#include "tenant/app/launch.h"

#define UNITS_SYNC_FILE "sync.yaml"

typedef enum { UNITS_SYSTEMD, UNITS_COMPOSE } UnitFormat;

typedef struct {
    const TenantRecord *tenant;
    const TenantCredentials *credentials;
    const Launch *launch; /* NULL without an application */
    Value sync;           /* the tree of its sync's definition; missing without a receiver */
} UnitSource;

/* The folder that an application is given to write to there. */
const char *units_home(Arena *arena, UnitFormat format, const char *tenant);

/* A list of { file, text, is_secret }. */
Value units_make(Arena *arena, UnitFormat format, const UnitSource *source);
