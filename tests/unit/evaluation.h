/* Evaluates expressions and templates against the record that docs/expressions.md shows. */
#pragma once

#include "data/yaml.h"
#include "expectation.h"
#include "expr/expr.h"

static inline Value
parsed(Arena *arena, const char *json)
{
    Value value;
    assert_true(json_read(arena, text_of(json), &value, NULL));
    return value;
}

static inline bool
read_outside(void *user G_GNUC_UNUSED, Arena *arena, const char *name, Value *value, GError **error)
{
    *value = value_string(arena_printf(arena, "<%s>", name));
    if (g_str_equal(name, "UNSET"))
        error_set(error, ERROR_INVALID, "UNSET is not set");
    return !g_str_equal(name, "UNSET");
}

static inline bool
look_up(void *user G_GNUC_UNUSED, Arena *arena, const char *flow G_GNUC_UNUSED, Value key,
        const char *member, Value *value, GError **error G_GNUC_UNUSED)
{
    *value = value_object_of(arena, MEMBER("name", value_string("Bolt")), MEMBER("key", key),
                             MEMBER("member", value_string(member)));
    return true;
}

static inline Scope
sample_scope(Arena *arena)
{
    ExprHost *host = arena_array(arena, ExprHost, 1);
    *host = (ExprHost){ NULL,
                        read_outside,
                        read_outside,
                        look_up,
                        parsed(arena, "{\"org\":100}"),
                        arena_adopt(arena, g_time_zone_new_identifier("Asia/Shanghai"),
                                    (GDestroyNotify)g_time_zone_unref),
                        1769819400 * SECOND };
    return (Scope){
        arena, host,
        parsed(
            arena,
            "{\"qty\":3,\"price\":\"1.10\",\"remark\":null,\"店铺\":\"旗舰店\",\"Order No\":\"SO-1\","
            "\"lines\":[{\"sku\":\"A\",\"qty\":2,\"price\":1.15},{\"sku\":\"B\",\"qty\":1,\"price\":5}]}"),
        parsed(arena, "{\"page\":7,\"broken\":\"\\ud83d\",\"bill-no\":1}"),
        parsed(arena, "{\"qty\":0,\"spare\":1}")
    };
}

static inline Compiler
sample_compiler(Arena *arena, const char *script)
{
    return (Compiler){
        arena, parsed(arena, "{\"warehouses\":{\"1\":\"CK-SELF\",\"2\":\"X\",\"3\":\"X\"}}"), script
    };
}

static inline const char *
outcome_of(Arena *arena, const Expr *expr, GError *error)
{
    Scope scope = sample_scope(arena);
    Value value;
    return expr && expr_eval(expr, &scope, &value, &error) ? json_text(arena, value).data
                                                           : failure_text(arena, error);
}

static inline const char *
evaluated(Arena *arena, const char *script, const char *source)
{
    Compiler compiler = sample_compiler(arena, script);
    GError *error = NULL;
    const Expr *expr = expr_compile(&compiler, value_string(source), &error);
    return outcome_of(arena, expr, error);
}
