#include "tenant/redis_user.h"

/* Without the commands that name no key and yet show or change other tenants' keys. */
static const char commands[] = "+@string +@hash +@list +@set +@sortedset +@stream +@keyspace"
                               " +@transaction +@connection -@admin -@dangerous"
                               " -scan -randomkey -dbsize +role";

static const char *
key_pattern(Arena *arena, const TenantRecord *tenant, const char *prefix, const char *rest)
{
    g_autoptr(GString) escaped = g_string_new(NULL);
    for (; prefix && *prefix; prefix++)
        g_string_append_printf(escaped, "%s%c", strchr("*?[]\\", *prefix) ? "\\" : "", *prefix);
    return arena_printf(arena, "%stenant:%s:%s", escaped->str, tenant->id, rest);
}

static bool
change_users(RedisPool *redis, Arena *arena, Words command, GError **error)
{
    if (!redis_pool_call(redis, arena, command, error)) {
        g_prefix_error(error, "Redis: ");
        return error_is(*error, ERROR_FAILED)
               && error_hint(error,
                             "the template's \"redis\" must be Redis 6.2 or later, as a user "
                             "who may call ACL SETUSER and ACL DELUSER");
    }
    /* Refused where Redis has no `aclfile`; `tenon serve` then makes the users again. */
    redis_pool_call(redis, arena, WORDS(TEXT("ACL"), TEXT("SAVE")), NULL);
    return true;
}

bool
redis_user_provide(RedisPool *redis, const TenantRecord *tenant, const char *password,
                   const char *prefix, GError **error)
{
    g_autoptr(Arena) arena = arena_new();
    g_autofree char *hash = g_compute_checksum_for_string(G_CHECKSUM_SHA256, password, -1);
    g_auto(GStrv) words =
        g_strsplit(arena_printf(arena, "ACL SETUSER %s reset resetchannels on #%s %s",
                                tenant->database, hash, commands),
                   " ", -1);
    size_t count = g_strv_length(words);
    Text *command = arena_array(arena, Text, count + 2);
    for (size_t i = 0; i < count; i++)
        command[i] = text_of(words[i]);
    command[count++] = text_of(arena_printf(arena, "~%s", key_pattern(arena, tenant, NULL, "*")));
    command[count++] = text_of(arena_printf(arena, "~%s", key_pattern(arena, tenant, prefix, "*")));
    return change_users(redis, arena, (Words){ command, count }, error);
}

bool
redis_user_revoke(RedisPool *redis, const TenantRecord *tenant, GError **error)
{
    g_autoptr(Arena) arena = arena_new();
    return change_users(redis, arena,
                        WORDS(TEXT("ACL"), TEXT("DELUSER"), text_of(tenant->database)), error);
}

bool
redis_keys_delete(RedisPool *redis, const TenantRecord *tenant, const char *prefix,
                  const char *pattern, GError **error)
{
    g_autoptr(Arena) arena = arena_new();
    return redis_pool_delete_matching(redis, text_of(key_pattern(arena, tenant, prefix, pattern)),
                                      error)
           || error_prefix(error, "Redis: ");
}

const char *
redis_user_url(Arena *arena, const char *server_url, const TenantRecord *tenant,
               const char *password)
{
    /* Not GUri, which refuses a list of Sentinels. */
    const char *start = strstr(server_url, "://");
    start = start ? start + strlen("://") : server_url;
    const char *at = memrchr(start, '@', strcspn(start, "/?")), *place = at ? at + 1 : start;
    int size = (int)strcspn(place, "?");
    /* A client certificate and the Sentinels' password are the operator's. */
    const char *authority = "";
    g_auto(GStrv) pairs = g_strsplit(place + size + (place[size] != '\0'), "&", -1);
    for (char **pair = pairs; *pair; pair++)
        authority = g_str_has_prefix(*pair, "ca=") ? *pair : authority;
    return arena_printf(arena, "%.*s%s:%s@%.*s%s%s", (int)(start - server_url), server_url,
                        tenant->database, password, size, place, *authority ? "?" : "", authority);
}
