/* What a definition's expressions may read from outside it. */

#include "ops/ops.h"

typedef struct {
    ExprHost callbacks;
    Ops *ops;
    const Definition *definition;
    Redactor *redactor;
} Host;

static bool
read_environment(void *user, Arena *arena, const char *name, Value *value, GError **error)
{
    Host *host = user;
    const char *text = g_getenv(name);
    if (!text) {
        error_set(error, ERROR_INVALID, "the environment variable %s is not set", name);
        return error_hint(error, "export it before you run tenon");
    }
    if (!g_utf8_validate(text, -1, NULL))
        return fail(error, ERROR_INVALID, "the environment variable %s is not UTF-8", name);
    redactor_add(host->redactor, text_of(text), arena_printf(arena, "${%s}", name));
    *value = value_string(arena_strdup(arena, text));
    return true;
}

const ExprHost *
ops_host(Ops *ops, const Definition *definition, Redactor **redactor)
{
    Arena *arena = definition->arena;
    Host *host = arena_array(arena, Host, 1);
    *host = (Host){
        .callbacks = { .user = host, .environment = read_environment },
        .ops = ops,
        .definition = definition,
        .redactor = arena_adopt(arena, redactor_new(), (GDestroyNotify)redactor_free),
    };
    if (redactor)
        *redactor = host->redactor;
    return &host->callbacks;
}
