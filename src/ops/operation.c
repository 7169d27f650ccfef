#include "ops/operation.h"

char *const *
call_texts(const Call *call, const char *name)
{
    static char *const none[] = { NULL };
    const GPtrArray *texts = call->values ? g_hash_table_lookup(call->values, name) : NULL;
    return texts ? (char *const *)texts->pdata : none;
}

const char *
call_text(const Call *call, const char *name)
{
    return call_texts(call, name)[0];
}

bool
call_switch(const Call *call, const char *name)
{
    return call_text(call, name) != NULL;
}

int64_t
call_number(const Call *call, const char *name, int64_t fallback)
{
    const char *text = call_text(call, name);
    return text ? g_ascii_strtoll(text, NULL, 10) : fallback;
}

void
call_add(Call *call, const char *name, const char *text)
{
    if (!call->values)
        call->values = g_hash_table_new_full(g_str_hash, g_str_equal, g_free,
                                             (GDestroyNotify)g_ptr_array_unref);
    GPtrArray *texts = g_hash_table_lookup(call->values, name);
    if (!texts) {
        texts = g_ptr_array_new_null_terminated(1, g_free, true);
        g_hash_table_insert(call->values, g_strdup(name), texts);
    }
    g_ptr_array_add(texts, g_strdup(text));
}

void
call_clear(Call *call)
{
    g_clear_pointer(&call->values, g_hash_table_unref);
}

static bool
check_text(const Parameter *parameter, const char *name, const char *text, GError **error)
{
    if (parameter->traits & IS_NUMBER)
        return g_ascii_string_to_signed(text, 10, 0, INT64_MAX, NULL, NULL)
               || fail(error, ERROR_INVALID, "%s takes a whole number, not \"%s\"", name, text);
    if (!(parameter->traits & IS_CHOICE))
        return true;
    g_auto(GStrv) choices = g_strsplit(parameter->placeholder, "|", 0);
    g_autofree char *listed = g_strjoinv(" or ", choices);
    return g_strv_contains((const char *const *)choices, text)
           || fail(error, ERROR_INVALID, "%s is %s, not \"%s\"", name, listed, text);
}

bool
call_check(const Call *call, char *(*spell)(const Parameter *parameter), GError **error)
{
    FOR_EACH_PARAMETER (call->operation->parameters, parameter) {
        g_autofree char *name = spell(parameter);
        char *const *texts = call_texts(call, parameter->name);
        if (!texts[0] && parameter->traits & IS_REQUIRED)
            return fail(error, ERROR_INVALID, "%s needs %s: %s", call->operation->name, name,
                        parameter->placeholder);
        if (texts[0] && texts[1] && parameter->placeholder && !(parameter->traits & IS_REPEATED))
            return fail(error, ERROR_INVALID, "%s is given twice", name);
        for (; *texts; texts++) {
            if (!check_text(parameter, name, *texts, error))
                return false;
        }
    }
    return true;
}

bool
call_changes_things(const Call *call)
{
    const Operation *operation = call->operation;
    return operation->route && !g_str_has_prefix(operation->route, "GET ")
           && !(operation->traits & CHANGES_NOTHING) && !call_switch(call, "dry-run");
}

const Parameter *
operation_parameter(const Operation *operation, const char *name)
{
    FOR_EACH_PARAMETER (operation->parameters, parameter) {
        if (g_str_equal(parameter->name, name))
            return parameter;
    }
    return NULL;
}
