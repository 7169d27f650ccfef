/* What a definition's expressions may read from outside it. */

#include "base/lock.h"
#include "defs/credentials.h"
#include "defs/secrets.h"
#include "ops/ops.h"

/* A secret may be read for every record, and may be replaced while a flow runs. */
#define SECRET_KEPT SECOND

typedef struct {
    ExprHost callbacks;
    Ops *ops;
    const Definition *definition;
    Redactor *redactor;
    pthread_mutex_t lock;
    GHashTable *secrets; /* name → value */
    Micros secrets_until;
} Host;

static bool
read_environment(void *user, Arena *arena, const char *name, Value *value, GError **error)
{
    Host *host = user;
    if (host->definition->is_confined) {
        error_set(
            error, ERROR_INVALID,
            "${%s} cannot be read: a tenant's user wrote this definition, or a part that it uses",
            name);
        return error_hint(error, "use a secret, as in {{ secret.name }}");
    }
    const char *text = g_getenv(name);
    if (!text) {
        error_set(error, ERROR_INVALID, "the environment variable %s is not set", name);
        return error_hint(error, "export it before you run tenon");
    }
    if (!g_utf8_validate(text, -1, NULL))
        return fail(error, ERROR_INVALID, "the environment variable %s is not UTF-8", name);
    credentials_teach(host->redactor, text, arena_printf(arena, "${%s}", name));
    *value = value_string(arena_strdup(arena, text));
    return true;
}

static bool
read_secret(void *user, Arena *arena, const char *name, Value *value, GError **error)
{
    Host *host = user;
    LOCKED(&host->lock);
    if (clock_monotonic() >= host->secrets_until) {
        g_hash_table_remove_all(host->secrets);
        host->secrets_until = clock_monotonic() + SECRET_KEPT;
    }
    if (!g_hash_table_contains(host->secrets, name)) {
        const char *tenant = secret_tenant(host->definition);
        Text text;
        if (!sealed_get(host->ops->store, arena, secret_key(tenant, name), &text, error))
            return false;
        if (!text.data) {
            error_set(error, ERROR_INVALID, "tenant %s has no secret named \"%s\"", tenant, name);
            return error_hint(error, "set it with `tenon secret set %s --tenant %s`", name, tenant);
        }
        credentials_teach(host->redactor, text.data, arena_printf(arena, "{{ secret.%s }}", name));
        g_hash_table_insert(host->secrets, g_strdup(name), g_strdup(text.data));
    }
    *value = value_string(arena_strdup(arena, g_hash_table_lookup(host->secrets, name)));
    return true;
}

const ExprHost *
ops_host(Ops *ops, const Definition *definition, Redactor **redactor)
{
    Arena *arena = definition->arena;
    Host *host = arena_array(arena, Host, 1);
    *host = (Host){
        .callbacks = { .user = host, .environment = read_environment, .secret = read_secret },
        .ops = ops,
        .definition = definition,
        .redactor = arena_adopt(arena, redactor_new(), (GDestroyNotify)redactor_free),
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .secrets =
            arena_adopt(arena, g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free),
                        (GDestroyNotify)g_hash_table_unref),
    };
    credentials_teach_typed(host->redactor, definition->secrets);
    if (redactor)
        *redactor = host->redactor;
    return &host->callbacks;
}
