/* The operations on who may use the server, and on what they have done. */

#include "ops/access/audit.h"
#include "ops/access/users.h"
#include "ops/confinement.h"
#include "ops/operation.h"

#define ROLES "viewer|operator|admin"
#define USER_PARAMETER                                                                             \
    {                                                                                              \
        "name", "NAME", "The user's name.", IS_NEEDED                                              \
    }
#define ROLE_PARAMETER(traits)                                                                     \
    {                                                                                              \
        "role", ROLES, "What it may do.", IS_CHOICE | (traits)                                     \
    }
#define PASSWORD_PARAMETER                                                                         \
    {                                                                                              \
        "password", "PASSWORD", "At least 10 characters.", IS_REQUIRED | IS_SECRET                 \
    }

static Role
role_of(const Call *call)
{
    return role_named(call_text(call, "role"));
}

static bool
add_user(const Call *call, GError **error)
{
    return ops_user_add(call->ops, call_text(call, "name"), role_of(call),
                        call_text(call, "password"), call->report, error);
}

static bool
change_user(const Call *call, GError **error)
{
    return ops_user_change(call->ops, call_text(call, "name"), role_of(call),
                           call_text(call, "password"), call->report, error);
}

static bool
list_users(const Call *call, GError **error)
{
    return ops_login_list(call->ops, USER_KIND, call->report, error);
}

static bool
remove_user(const Call *call, GError **error)
{
    return ops_login_remove(call->ops, login_key(USER_KIND, call_text(call, "name")), call->report,
                            error);
}

static bool
create_token(const Call *call, GError **error)
{
    const char *expires = call_text(call, "expires");
    bool is_admin = call_switch(call, "admin");
    Micros life = 0;
    if (is_admin == (role_of(call) != ROLE_NONE))
        return fail(error, ERROR_INVALID, "a token needs either --admin or --role " ROLES);
    if (expires && (!duration_parse(expires, &life) || life <= 0 || life > 36500 * DAY))
        return fail(error, ERROR_INVALID, "--expires takes a duration such as 90d, not \"%s\"",
                    expires);
    return ops_token_create(call->ops, is_admin ? ROLE_ADMIN : role_of(call),
                            call_text(call, "label"), life, call->report, error);
}

static bool
list_tokens(const Call *call, GError **error)
{
    return ops_login_list(call->ops, TOKEN_KIND, call->report, error);
}

static bool
revoke_token(const Call *call, GError **error)
{
    return ops_login_remove(call->ops, login_key(TOKEN_KIND, call_text(call, "id")), call->report,
                            error);
}

static bool
audit(const Call *call, GError **error)
{
    Listing listing = listing_of(call);
    return ops_audit(call->ops, &listing, call->report, error);
}

static bool
allow_network(const Call *call, GError **error)
{
    return ops_network_allow(call->ops, call_text(call, "network"), call->report, error);
}

static bool
revoke_network(const Call *call, GError **error)
{
    return ops_network_revoke(call->ops, call_text(call, "network"), call->report, error);
}

static bool
list_networks(const Call *call, GError **error)
{
    return ops_network_list(call->ops, call->report, error);
}

#define NETWORK_PARAMETER                                                                          \
    {                                                                                              \
        "network", "NETWORK", "Such as 10.1.2.3:5432 or 10.1.0.0/16.", IS_NEEDED                   \
    }

const Operation access_operations[] = {
    { "user add", "POST /tenants/{tenant}/users", ROLE_ADMIN,
      "Add a user of the console, with a password from standard input.",
      PARAMETERS(USER_PARAMETER, ROLE_PARAMETER(IS_REQUIRED), PASSWORD_PARAMETER), add_user },
    { "user list", "GET /tenants/{tenant}/users", ROLE_ADMIN, "Show the users.", NULL, list_users },
    { "user set", "PATCH /tenants/{tenant}/users/{name}", ROLE_ADMIN, "Change a user's role.",
      PARAMETERS(USER_PARAMETER, ROLE_PARAMETER(IS_REQUIRED)), change_user },
    { "user password", "PUT /tenants/{tenant}/users/{name}/password", ROLE_ADMIN,
      "Give a user a new password, from standard input.",
      PARAMETERS(USER_PARAMETER, PASSWORD_PARAMETER), change_user },
    { "user remove", "DELETE /tenants/{tenant}/users/{name}", ROLE_ADMIN, "Remove a user.",
      PARAMETERS(USER_PARAMETER), remove_user },
    { "token create", "POST /tenants/{tenant}/tokens", ROLE_ADMIN,
      "Make a token for the API, and print it once.",
      PARAMETERS({ "admin", NULL, "The same as --role admin." }, ROLE_PARAMETER(0),
                 { "label", "TEXT", "What it is for." },
                 { "expires", "DURATION", "How long it lasts, such as 90d. Default: for ever." }),
      create_token },
    { "token list", "GET /tenants/{tenant}/tokens", ROLE_ADMIN, "Show the tokens' IDs.", NULL,
      list_tokens },
    { "token revoke", "DELETE /tenants/{tenant}/tokens/{id}", ROLE_ADMIN, "End a token.",
      PARAMETERS({ "id", "ID", "The token's ID.", IS_NEEDED }), revoke_token },
    { "network allow", "POST /tenants/{tenant}/networks", ROLE_ADMIN,
      "Let a tenant's own definitions reach a private address.", PARAMETERS(NETWORK_PARAMETER),
      allow_network, NOT_FOR_TENANTS },
    { "network list", "GET /tenants/{tenant}/networks", ROLE_VIEWER,
      "Show the private addresses that are allowed.", NULL, list_networks },
    { "network revoke", "DELETE /tenants/{tenant}/networks", ROLE_ADMIN,
      "End what `network allow` allowed.", PARAMETERS(NETWORK_PARAMETER), revoke_network,
      NOT_FOR_TENANTS },
    { "audit", "GET /tenants/{tenant}/audit", ROLE_ADMIN, "List who changed what.",
      PARAMETERS({ "search", "TEXT", "Only entries that hold this text." },
                 { "newest", NULL, "The latest first." }, PAGING_PARAMETERS),
      audit },
    { 0 },
};
