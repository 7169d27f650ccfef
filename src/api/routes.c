#include "api/routes.h"

#include "api/server_parts.h"

static GPtrArray *routed;

static void
gather_routed(void)
{
    static const Operation *const own[] = { session_operations, task_operations, monitor_operations,
                                            NULL };
    const Operation *const *const groups[] = { operation_tables, own };
    routed = g_ptr_array_new_null_terminated(1, NULL, true);
    for (size_t i = 0; i < G_N_ELEMENTS(groups); i++) {
        FOR_EACH_OPERATION (groups[i], operation) {
            if (operation->route)
                g_ptr_array_add(routed, (Operation *)operation);
        }
    }
}

const Operation *const *
routed_operations(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, gather_routed);
    return (const Operation *const *)routed->pdata;
}

const char *
route_method(Arena *arena, const Operation *operation)
{
    return arena_copy(arena, operation->route, strcspn(operation->route, " "));
}

const char *
route_path(const Operation *operation)
{
    return strchr(operation->route, ' ') + 1;
}

bool
route_holds(const Operation *operation, const char *name)
{
    g_autofree char *place = g_strconcat("{", name, "}", NULL);
    return strstr(operation->route, place) != NULL;
}

bool
route_has_body(const Operation *operation)
{
    return operation->route[0] == 'P';
}

char *
route_spell(const Parameter *parameter)
{
    return g_strdelimit(g_strdup(parameter->name), "-", '_');
}

/* Compares the two a segment at a time. With a call, adds the values to it; false then means that
 * one is not text. */
static bool
match(const char *pattern, const char *path, Call *call)
{
    while (*pattern && *path == '/') {
        size_t wanted = strcspn(++pattern, "/");
        size_t given = strcspn(++path, "/");
        if (*pattern == '{' ? given == 0 : wanted != given || strncmp(pattern, path, given) != 0)
            return false;
        if (*pattern == '{' && call) {
            g_autofree char *name = g_strndup(pattern + 1, wanted - 2);
            g_autofree char *value = g_uri_unescape_segment(path, path + given, NULL);
            if (!value || !g_utf8_validate(value, -1, NULL))
                return false;
            call_add(call, name, value);
        }
        pattern += wanted;
        path += given;
    }
    return !*pattern && !*path;
}

bool
route_find(const char *method, const char *path, Call *call, GError **error)
{
    g_autofree char *start = g_strconcat(g_str_equal(method, "HEAD") ? "GET" : method, " ", NULL);
    bool is_known = false;
    for (const Operation *const *operation = routed_operations(); *operation; operation++) {
        if (!match(route_path(*operation), path, NULL))
            continue;
        is_known = true;
        if (!g_str_has_prefix((*operation)->route, start))
            continue;
        call->operation = *operation;
        return match(route_path(*operation), path, call)
               || fail(error, ERROR_INVALID, "the path is not escaped UTF-8");
    }
    if (is_known)
        return refuse(error, CALLER_WRONG_METHOD, "this path does not take that method");
    error_set(error, ERROR_NOT_FOUND, "there is no such route");
    return error_hint(error, API_ROOT "/openapi.json lists them");
}

bool
route_is_for_tenants(const Operation *operation)
{
    return operation->traits & (FOR_EVERY_LOGIN | NEEDS_NO_LOGIN)
           || (g_str_has_prefix(route_path(operation), "/tenants/{tenant}")
               && !(operation->traits & NOT_FOR_TENANTS));
}

bool
route_authorize(const Call *call, GError **error)
{
    const Operation *operation = call->operation;
    Ops *ops = call->ops;
    const char *named = call_text(call, "tenant");
    const char *own = ops->caller->tenant;
    ops->all_tenants = g_strcmp0(named, ALL_TENANTS) == 0 || call_switch(call, "all-tenants");
    ops->tenant = ops->all_tenants || !named || g_str_equal(named, NO_TENANT_NAMED) ? own : named;
    if (operation->traits & NEEDS_NO_LOGIN)
        return true;

    bool strays = own && (ops->all_tenants || !g_str_equal(ops->tenant, own));
    if (strays || (own && !route_is_for_tenants(operation))) {
        ops->tenant = own;
        ops->all_tenants = false;
        return refuse(error, CALLER_FORBIDDEN, "this login is limited to %s of tenant %s",
                      strays ? "the affairs" : "the flows, users and directory", own);
    }
    if (ops->tenant && !name_is_valid(ops->tenant)) {
        ops->tenant = NULL;
        return fail(error, ERROR_INVALID, "a tenant's name has letters, digits, - and _");
    }
    g_autofree char *what = g_strdup_printf("call \"%s\"", operation->name);
    return ops_require(ops, MAX(operation->role, ROLE_VIEWER), what, error);
}
