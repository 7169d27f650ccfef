#include "ops/secrets.h"

#include "defs/secrets.h"

static bool
report_result(Ops *ops, const char *name, const char *result, Report *report)
{
    static const Column columns[] = {
        { "NAME", "name" }, { "TENANT", "tenant" }, { "RESULT", "result" }, { 0 }
    };
    g_autoptr(Arena) arena = arena_new();
    report_row(report, columns,
               value_object_of(arena, MEMBER("name", value_string(name)),
                               MEMBER("tenant", value_string(ops_tenant(ops))),
                               MEMBER("result", value_string(result))));
    return true;
}

/* The name is not repeated, since a wrong one may be the value, typed in its place. */
static bool
check_call(const Ops *ops, const char *name, GError **error)
{
    if (ops->all_tenants)
        return fail(error, ERROR_INVALID, "a secret belongs to one tenant: name it with --tenant");
    return (name_is_valid(name) && !strchr(name, '-') && !g_ascii_isdigit(*name))
           || fail(
               error, ERROR_INVALID,
               "a secret's name is up to 60 bytes of letters, digits and _, and starts with no digit");
}

bool
ops_secret_set(Ops *ops, const char *name, Text value, Report *report, GError **error)
{
    if (!check_call(ops, name, error))
        return false;
    if (value.size == 0)
        return fail(error, ERROR_INVALID, "the secret's value is empty");
    if (value.size > LARGEST_SECRET)
        return fail(error, ERROR_INVALID, "a secret may have %d KiB at most",
                    LARGEST_SECRET / 1024);
    if (!g_utf8_validate_len(value.data, value.size, NULL))
        return fail(error, ERROR_INVALID, "a secret must be UTF-8 text");
    return secret_put(ops->store, ops_tenant(ops), name, value, true, error)
           && report_result(ops, name, "saved", report);
}

bool
ops_secret_list(Ops *ops, Report *report, GError **error)
{
    static const Column columns[] = {
        { "NAME", "name" }, { "TENANT", "tenant" }, { "SAVED", "saved_at", SHOW_TIME }, { 0 }
    };
    g_autoptr(Arena) arena = arena_new();
    Document *secrets = NULL;
    size_t count = 0;
    DocumentKey key = secret_key(ops->all_tenants ? NULL : ops_tenant(ops), NULL);
    if (!store_list(ops->store, arena, key, &secrets, &count, error))
        return false;
    for (size_t i = 0; i < count; i++) {
        Value row = value_object_of(arena, MEMBER("name", value_string(secrets[i].key.name)),
                                    MEMBER("tenant", value_string(secrets[i].key.tenant)),
                                    MEMBER("saved_at", value_seconds(arena, secrets[i].saved_at)));
        if (!report_row(report, columns, row))
            break;
    }
    return true;
}

bool
ops_secret_remove(Ops *ops, const char *name, Report *report, GError **error)
{
    g_autoptr(Arena) arena = arena_new();
    DocumentKey key = secret_key(ops_tenant(ops), name);
    Document secret;
    if (!check_call(ops, name, error)
        || !store_get(ops->store, arena, key, LATEST_VERSION, &secret, error))
        return false;
    if (!secret.version)
        return fail(error, ERROR_NOT_FOUND, "tenant %s has no secret named \"%s\"", key.tenant,
                    name);
    return store_delete(ops->store, key, error) && report_result(ops, name, "removed", report);
}
