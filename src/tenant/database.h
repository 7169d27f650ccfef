/* A tenant's own role and database, which share one name. Each call may be repeated. */
#pragma once

#include "net/postgres.h"
#include "tenant/record.h"

/* A new name, which no other tenant of any store on that server has. */
const char *database_name_new(Arena *arena, const char *tenant);

/* Connects to the template's server. Waits for what a killed process left running there. */
Postgres *database_server_connect(const char *url, const TenantRecord *tenant, const Cancel *cancel,
                                  GError **error);

/* Makes what is missing, and lets the role in with `password`. A database that was made before is
 * never made again. */
bool database_provide(Postgres *server, const TenantRecord *tenant, const char *password,
                      GError **error);

/* Shuts the role out, and ends its sessions. */
bool database_revoke(Postgres *server, const TenantRecord *tenant, GError **error);

bool database_drop(Postgres *server, const TenantRecord *tenant, GError **error);

/* A URL's settings under libpq's keywords, such as "host" and "dbname"; or under the names of the
 * environment variables that libpq reads them from. Empty for what is no URL. */
Value database_url_settings(Arena *arena, const char *url);
Value database_url_variables(Arena *arena, const char *url);

/* The tenant's URL: it leads where `server_url` does, and holds none of its credentials. */
const char *database_url(Arena *arena, const char *server_url, const TenantRecord *tenant,
                         const char *password);
