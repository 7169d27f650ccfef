#include "api/session.h"

#include "api/routes.h"
#include "api/server_parts.h"
#include "base/lock.h"
#include "ops/access/sign_in.h"
#include "ops/access/users.h"

#define COOKIE_NAME "tenon_session"

static const char *
header(const Incoming *request, const char *name)
{
    return value_as_text(value_get(request->headers, name)).data;
}

static bool
only_reads(const Incoming *request)
{
    return g_str_equal(request->method, "GET") || g_str_equal(request->method, "HEAD");
}

static const char *
key_in_cookie(Arena *arena, const char *cookies)
{
    g_auto(GStrv) pairs = g_strsplit(cookies ? cookies : "", ";", 0);
    for (char **pair = pairs; *pair; pair++) {
        if (g_str_has_prefix(g_strstrip(*pair), COOKIE_NAME "="))
            return arena_strdup(arena, *pair + strlen(COOKIE_NAME "="));
    }
    return NULL;
}

/* Only one who can read the answer to GET /session knows it. */
static const char *
csrf_token(Arena *arena, const char *key)
{
    return key ? digest_hex(arena, arena_printf(arena, "csrf %s", key)) : NULL;
}

bool
session_check_site(const Incoming *request, GError **error)
{
    const char *site = header(request, "sec-fetch-site");
    return only_reads(request) || !site || g_str_equal(site, "same-origin")
           || refuse(error, CALLER_FORBIDDEN, "another site's page may not call this server");
}

bool
session_identify(Invocation *self, const Incoming *request, GError **error)
{
    Store *store = self->ops.store;
    const char *authorization = header(request, "authorization");
    if (authorization && g_ascii_strncasecmp(authorization, "Bearer ", strlen("Bearer ")) == 0) {
        char *key = g_strstrip(arena_strdup(self->arena, authorization + strlen("Bearer ")));
        return caller_of_token(store, self->arena, key, &self->caller, error);
    }
    self->session = key_in_cookie(self->arena, header(request, "cookie"));
    if (!self->session)
        return refuse(
            error, CALLER_UNKNOWN,
            "sign in, or send \"Authorization: Bearer\" with a token from `tenon token create`");
    if (!caller_of_session(store, self->arena, self->session, &self->caller, error))
        return false;
    return only_reads(request)
           || secrets_match(header(request, "x-csrf-token"), csrf_token(self->arena, self->session))
           || refuse(error, CALLER_FORBIDDEN, "the header X-CSRF-Token is missing or wrong");
}

/* Browsers share cookies between the ports of a host, so the path keeps this one from a
 * sub-application's pages. */
Value
session_cookie(const Invocation *self, const Incoming *request)
{
    if (!self->cookie)
        return VALUE_NONE;
    bool is_secure =
        self->server->is_tls || g_strcmp0(header(request, "x-forwarded-proto"), "https") == 0;
    return value_string(arena_printf(
        request->arena,
        COOKIE_NAME "=%s; Path=" API_ROOT "; Max-Age=%d; HttpOnly; SameSite=Strict%s", self->cookie,
        *self->cookie ? (int)(SESSION_LIFE / SECOND) : 0, is_secure ? "; Secure" : ""));
}

static bool
show_session(const Call *call, GError **error G_GNUC_UNUSED)
{
    Invocation *self = invocation_of(call);
    const Caller *caller = &self->caller;
    report_row(call->report, NULL,
               value_object_of(self->arena, MEMBER("user", value_string(caller->name)),
                               MEMBER("role", value_string(role_names[caller->role])),
                               MEMBER("tenant", value_string(caller->tenant)),
                               MEMBER("csrf", value_string(csrf_token(self->arena, self->session))),
                               MEMBER("version", value_string(TENON_VERSION))));
    return true;
}

static bool
begin_session(const Call *call, const Login *user, GError **error)
{
    Invocation *self = invocation_of(call);
    self->session = self->cookie = session_open(call->ops->store, self->arena, user, error);
    return self->session && show_session(call, error);
}

/* Whatever else was typed as a name may be a password, so only a user's name is noted. */
static void
note_try(const Call *call, const Login *user, const GError *failure)
{
    Invocation *self = invocation_of(call);
    if (!user->version)
        return;
    pthread_mutex_lock(&self->server->lock);
    caller_of_user(user, &self->caller);
    pthread_mutex_unlock(&self->server->lock);
    call->ops->tenant = user->tenant;
    invocation_audit(self, true, failure);
}

static bool
try_password(const Call *call, const char *name, const char *password, Login *user, GError **error)
{
    Invocation *self = invocation_of(call);
    Throttle *throttle = self->server->throttle;
    *user = (Login){ 0 };
    if (!throttle_take(throttle, self->caller.address, name, error)
        || !password_check(call->ops->store, self->arena, name, password, user, error))
        return false;
    throttle_give_back(throttle, self->caller.address, name);
    return true;
}

static bool
sign_in(const Call *call, GError **error)
{
    Login user;
    bool is_right =
        try_password(call, call_text(call, "name"), call_text(call, "password"), &user, error);
    note_try(call, &user, *error);
    return is_right && begin_session(call, &user, error);
}

static bool
need_session(const Call *call, GError **error)
{
    return invocation_of(call)->session
           || fail(error, ERROR_INVALID,
                   "this is for a user who has signed in, and not for a token");
}

static bool
sign_out(const Call *call, GError **error)
{
    Invocation *self = invocation_of(call);
    self->cookie = "";
    return need_session(call, error) && session_close(call->ops->store, self->session, error);
}

static bool
change_password(const Call *call, GError **error)
{
    Invocation *self = invocation_of(call);
    Login user;
    if (!need_session(call, error))
        return false;
    if (!try_password(call, self->caller.name, call_text(call, "current"), &user, error)) {
        if (!g_error_matches(*error, caller_error_quark(), CALLER_UNKNOWN))
            return false;
        g_clear_error(error);
        return refuse(error, CALLER_FORBIDDEN, "the current password is wrong");
    }
    return password_set(self->arena, &user, call_text(call, "password"), error)
           && login_save(call->ops->store, &user, error) && begin_session(call, &user, error);
}

static bool
set_up(const Call *call, GError **error)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    Invocation *self = invocation_of(call);
    Server *server = self->server;
    Ops *ops = call->ops;
    const char *name = call_text(call, "name");
    bool has_users = false;
    Login user;
    LOCKED(&lock);
    if (!users_exist(ops->store, &has_users, error))
        return false;
    if (has_users || !secrets_match(call_text(call, "code"), server->setup_code))
        return refuse(
            error, CALLER_FORBIDDEN,
            "this set-up link is wrong, has been used, or is from before the server's last start");
    ops->tenant = NULL;
    if (!ops_user_add(ops, name, ROLE_ADMIN, call_text(call, "password"), report_nowhere(), error)
        || !login_get(ops->store, self->arena, login_key(USER_KIND, name), &user, error))
        return false;
    server->setup_code = NULL;
    note_try(call, &user, NULL);
    return begin_session(call, &user, error);
}

#define NAME_PARAMETER                                                                             \
    {                                                                                              \
        "name", "NAME", "The user's name.", IS_REQUIRED                                            \
    }
#define SECRET_PARAMETER(name, help)                                                               \
    {                                                                                              \
        name, "TEXT", help, IS_REQUIRED | IS_SECRET                                                \
    }

const Operation session_operations[] = {
    { "session show", "GET /session", ROLE_VIEWER,
      "Say who is calling, and give a session's CSRF token.", NULL, show_session, FOR_EVERY_LOGIN },
    { "sign in", "POST /session", ROLE_NONE, "Open a session, whose key is set as a cookie.",
      PARAMETERS(NAME_PARAMETER, SECRET_PARAMETER("password", "The user's password.")), sign_in,
      NEEDS_NO_LOGIN },
    { "sign out", "DELETE /session", ROLE_VIEWER, "End the session.", NULL, sign_out,
      FOR_EVERY_LOGIN },
    { "session password", "PUT /session/password", ROLE_VIEWER,
      "Change one's own password. This opens a new session, and ends all others.",
      PARAMETERS(SECRET_PARAMETER("current", "The password until now."),
                 SECRET_PARAMETER("password", "At least 10 characters.")),
      change_password, FOR_EVERY_LOGIN },
    { "set up", "POST /setup", ROLE_NONE, "Make the first admin, and open a session.",
      PARAMETERS(SECRET_PARAMETER("code", "From the link that the server printed."), NAME_PARAMETER,
                 SECRET_PARAMETER("password", "At least 10 characters.")),
      set_up, NEEDS_NO_LOGIN },
    { 0 },
};
