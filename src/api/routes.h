/* Which operation a request names, and whether its caller may ask for it. */
#pragma once

#include "ops/operation.h"

#define API_ROOT "/api/v1"

/* What may stand for {tenant} in a path, beside a name. */
#define ALL_TENANTS "*"
#define NO_TENANT_NAMED "~"

/* Those with a route, the server's own among them. Ends in NULL. */
const Operation *const *routed_operations(void);

/* The part of its route before the space, and the part after it. */
const char *route_method(Arena *arena, const Operation *operation);
const char *route_path(const Operation *operation);

/* Whether its path has a place for the parameter. */
bool route_holds(const Operation *operation, const char *name);

/* Whether the other parameters go in a JSON body, and not in the query. */
bool route_has_body(const Operation *operation);

/* A parameter's name in the API. The caller frees it. */
char *route_spell(const Parameter *parameter);

/* Sets the call's operation, and adds the values that stand in `path`, which is escaped and starts
 * after API_ROOT. */
bool route_find(const char *method, const char *path, Call *call, GError **error);

/* Whether logins that are limited to a tenant may call it, for that tenant. */
bool route_is_for_tenants(const Operation *operation);

/* Sets the tenant that call->ops acts for, and refuses a caller who may not make the call. */
bool route_authorize(const Call *call, GError **error);
