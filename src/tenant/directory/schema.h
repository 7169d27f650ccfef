/* The directory's five tables, on the master and in a tenant. */
#pragma once

#include "data/value.h"
#include "net/postgres.h"

/* The built-in plugin's migration. */
extern const char directory_tenant_sql[];

/* Makes the tables, if the master has none of them. */
bool directory_prepare_master(Postgres *master, GError **error);

/* Refuses tables that an application of the operator's made, and manages itself. */
bool directory_check_own(Postgres *master, GError **error);

/* Adds to a sync's `tables` what this master must keep back. */
bool directory_fit_sync(Postgres *master, Arena *arena, Value *tables, GError **error);

/* Gives the tenant's tables the columns that only the master's have. */
bool directory_fit_tenant(Postgres *master, Postgres *tenant, GError **error);
