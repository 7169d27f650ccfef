#include "ops/access/users.h"

#include "ops/access/sign_in.h"

enum { LONGEST_LABEL = 100 };

static const Column user_columns[] = {
    { "USER", "name" },     { "ROLE", "role" },
    { "TENANT", "tenant" }, { "MADE", "created_at", SHOW_TIME },
    { "RESULT", "result" }, { 0 },
};
static const Column token_columns[] = {
    { "ID", "id" },
    { "LABEL", "label" },
    { "ROLE", "role" },
    { "TENANT", "tenant" },
    { "MADE", "created_at", SHOW_TIME },
    { "EXPIRES", "expires_at", SHOW_TIME },
    { "RESULT", "result" },
    { 0 },
};

static bool
is_user(DocumentKey key)
{
    return g_str_equal(key.kind, USER_KIND);
}

static Value
login_view(Arena *arena, const Login *login, const char *result)
{
    Value name = value_string(login->key.name);
    Value expiry = login->expires_at ? value_seconds(arena, login->expires_at) : value_null();
    bool is_token = !is_user(login->key);
    return value_object_of(arena, is_token ? MEMBER("id", name) : MEMBER("name", name),
                           MEMBER("label", is_token ? value_string(login->label) : VALUE_NONE),
                           MEMBER("role", value_string(role_names[login->role])),
                           MEMBER("tenant", value_string(login->tenant)),
                           MEMBER("created_at", value_seconds(arena, login->created_at)),
                           MEMBER("expires_at", is_token ? expiry : VALUE_NONE),
                           MEMBER("result", result ? value_string(result) : VALUE_NONE));
}

static bool
report_login(Report *report, const Login *login, const char *result)
{
    g_autoptr(Arena) arena = arena_new();
    report_row(report, is_user(login->key) ? user_columns : token_columns,
               login_view(arena, login, result));
    return true;
}

static bool
is_visible(const Ops *ops, const Login *login)
{
    return login->version && (!ops->tenant || g_strcmp0(login->tenant, ops->tenant) == 0);
}

static bool
check_role(Role role, const char *tenant, GError **error)
{
    if (role != ROLE_ADMIN || g_strcmp0(tenant, DEFAULT_TENANT) != 0)
        return true;
    error_set(error, ERROR_INVALID,
              "an admin cannot be limited to tenant " DEFAULT_TENANT
              ", whose secrets serve the syncs and templates of all tenants");
    return error_hint(error, "name no tenant, for an admin of everything");
}

/* So that nobody locks themselves out. */
static bool
find_other(Ops *ops, Arena *arena, DocumentKey key, Login *login, GError **error)
{
    if (!login_get(ops->store, arena, key, login, error))
        return false;
    if (!is_visible(ops, login))
        return fail(error, ERROR_NOT_FOUND, "there is no %s",
                    is_user(key) ? "such user" : "token with that ID");
    return !ops->caller || !is_user(key) || !g_str_equal(ops->caller->name, key.name)
           || fail(error, ERROR_INVALID, "your own user is for another admin to change");
}

static bool
user_name_is_valid(const char *name)
{
    g_autofree char *plain = g_strdelimit(g_strdup(name), ".@+", '_');
    return name_is_valid(plain) && *name != '.';
}

bool
ops_user_add(Ops *ops, const char *name, Role role, const char *password, Report *report,
             GError **error)
{
    if (!user_name_is_valid(name))
        return fail(error, ERROR_INVALID,
                    "a user's name is up to 60 bytes of letters, digits and - _ . @ +");
    g_autoptr(Arena) arena = arena_new();
    Login user;
    if (!check_role(role, ops->tenant, error)
        || !login_get(ops->store, arena, login_key(USER_KIND, name), &user, error))
        return false;
    if (user.version)
        return fail(error, ERROR_CONFLICT, "the name \"%s\" is taken", name);
    user = (Login){ user.key, .role = role, .tenant = ops->tenant, .created_at = clock_wall() };
    return password_set(arena, &user, password, error) && login_save(ops->store, &user, error)
           && report_login(report, &user, "added");
}

bool
ops_user_change(Ops *ops, const char *name, Role role, const char *password, Report *report,
                GError **error)
{
    g_autoptr(Arena) arena = arena_new();
    Login user;
    if (!find_other(ops, arena, login_key(USER_KIND, name), &user, error))
        return false;
    user.role = role ? role : user.role;
    return check_role(user.role, user.tenant, error)
           && (!password || password_set(arena, &user, password, error))
           && login_save(ops->store, &user, error) && report_login(report, &user, "changed");
}

bool
ops_token_create(Ops *ops, Role role, const char *label, Micros life, Report *report,
                 GError **error)
{
    static const Column columns[] = { { "TOKEN", "token", SHOW_VERBATIM }, { 0 } };
    g_autoptr(Arena) arena = arena_new();
    Login token = { login_key(TOKEN_KIND, NULL), .role = role, .tenant = ops->tenant,
                    .label = label ? text_excerpt(arena, text_of(label), LONGEST_LABEL) : NULL,
                    .expires_at = life ? clock_wall() + life : 0 };
    const char *key =
        check_role(role, ops->tenant, error) ? login_issue(ops->store, arena, &token, error) : NULL;
    if (key)
        report_row(
            report, columns,
            value_with(arena, login_view(arena, &token, NULL), TEXT("token"), value_string(key)));
    return key != NULL;
}

bool
ops_login_list(Ops *ops, const char *kind, Report *report, GError **error)
{
    g_autoptr(Arena) arena = arena_new();
    Login *logins = NULL;
    size_t count = 0;
    if (!login_list(ops->store, arena, kind, &logins, &count, error))
        return false;
    for (size_t i = 0; i < count; i++) {
        if (is_visible(ops, &logins[i]))
            report_login(report, &logins[i], NULL);
    }
    return true;
}

bool
ops_login_remove(Ops *ops, DocumentKey key, Report *report, GError **error)
{
    g_autoptr(Arena) arena = arena_new();
    Login login;
    return find_other(ops, arena, key, &login, error) && store_delete(ops->store, key, error)
           && report_login(report, &login, "removed");
}
