#include "ops/secrets.h"
#include "ops/operation.h"

static bool
set(const Call *call, GError **error)
{
    return ops_secret_set(call->ops, call_text(call, "name"), text_of(call_text(call, "value")),
                          call->report, error);
}

static bool
list(const Call *call, GError **error)
{
    return ops_secret_list(call->ops, call->report, error);
}

static bool
remove_secret(const Call *call, GError **error)
{
    return ops_secret_remove(call->ops, call_text(call, "name"), call->report, error);
}

#define NAME_PARAMETER                                                                             \
    {                                                                                              \
        "name", "NAME", "The secret's name.", IS_NEEDED                                            \
    }

const Operation secret_operations[] = {
    { "secret set", "PUT /tenants/{tenant}/secrets/{name}", ROLE_ADMIN,
      "Save a secret, encrypted, from standard input.",
      PARAMETERS(NAME_PARAMETER, { "value", "VALUE", "The secret.", IS_REQUIRED | IS_SECRET }),
      set },
    { "secret list", "GET /tenants/{tenant}/secrets", ROLE_VIEWER, "Show the secrets' names.", NULL,
      list },
    { "secret remove", "DELETE /tenants/{tenant}/secrets/{name}", ROLE_ADMIN, "Delete a secret.",
      PARAMETERS(NAME_PARAMETER), remove_secret },
    { 0 },
};
