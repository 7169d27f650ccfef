#include "ops/ops.h"

const char *const role_names[] = { "none", "viewer", "operator", "admin", NULL };

G_DEFINE_QUARK(tenon_caller, caller_error)

Role
role_named(const char *name)
{
    Role role = ROLE_ADMIN;
    while (role > ROLE_NONE && g_strcmp0(name, role_names[role]) != 0)
        role--;
    return role;
}

bool
ops_require(const Ops *ops, Role role, const char *what, GError **error)
{
    return !ops->caller || ops->caller->role >= role
           || refuse(error, CALLER_FORBIDDEN, "it takes the role %s to %s, and yours is %s",
                     role_names[role], what, role_names[ops->caller->role]);
}

bool
ops_read_file(const Ops *ops, Arena *arena, const char *path, Text *text, GError **error)
{
    if (ops->caller) {
        GBytes *sent = ops->uploads ? g_hash_table_lookup(ops->uploads, path) : NULL;
        if (!sent)
            return fail(error, ERROR_INVALID,
                        "\"%s\" is neither a name nor a file that came with the request", path);
        size_t size = 0;
        const char *data = g_bytes_get_data(sent, &size);
        *text = text_copy(arena, (Text){ data ? data : "", size });
        return true;
    }
    char *data = NULL;
    g_autoptr(GError) failure = NULL;
    if (!g_file_get_contents(path, &data, &text->size, &failure))
        return fail(error, ERROR_INVALID, "%s", failure->message);
    text->data = arena_adopt(arena, data, g_free);
    return true;
}
