/* How one tenant's application is started. Its environment is built from nothing, so it holds only
 * what is the tenant's and what the definitions name. */
#pragma once

#include "defs/definition.h"
#include "tenant/record.h"
#include "tenant/template.h"

typedef struct {
    const AppConfig *app;
    const char **command, **setup; /* each ends in NULL; `setup` may be NULL itself */
    Value env;                     /* an object of texts */
    const char *health;            /* or NULL */
    const char *folder;            /* where it runs */
    const char *home, *log;
    const char *store, *template_file; /* which it must not see */
    uint64_t digest;                   /* when this changes, it is restarted */
} Launch;

/* `host` reads the tenant's secrets. `home` is the folder that the application may write to. The
 * launch points into the template. */
bool launch_describe(Store *store, Arena *arena, const TenantRecord *tenant,
                     const Definition *template, const GPtrArray *plugins, const ExprHost *host,
                     const char *home, Launch *launch, GError **error);

/* In the store's folder. */
const char *app_home(Store *store, Arena *arena, const char *tenant);
const char *app_log(Store *store, Arena *arena, const char *tenant);

/* The first port from `first` that none of `tenants` has and nothing listens on; or 0. */
int64_t app_free_port(int64_t first, const TenantRecord *tenants, size_t count);
