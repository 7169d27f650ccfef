#include "api/values.h"

#include "api/routes.h"
#include "data/json.h"

enum { DEEPEST_BODY = 4, LONGEST_FILE_NAME = 1024, LONGEST_SHOWN = 60 };

const Parameter download_parameter = { "format", "csv|jsonl",
                                       "Give every row, as a file to download.", IS_CHOICE };

/* For the routes that have no {tenant}, as on a command line. */
static const Parameter *const tenant_parameters =
    PARAMETERS({ "tenant", "NAME" }, { "all-tenants" });

bool
offers_download(const Operation *operation)
{
    return g_str_has_prefix(operation->route, "GET ") && !operation_parameter(operation, "format");
}

static const Parameter *
parameter_named(const Operation *operation, Arena *arena, const char *name, GError **error)
{
    if (offers_download(operation) && g_str_equal(name, download_parameter.name))
        return &download_parameter;
    g_autoptr(GPtrArray) names = g_ptr_array_new_null_terminated(1, g_free, true);
    const Parameter *lists[] = { operation->parameters,
                                 route_holds(operation, "tenant") ? NULL : tenant_parameters };
    for (size_t i = 0; i < G_N_ELEMENTS(lists); i++) {
        FOR_EACH_PARAMETER (lists[i], parameter) {
            if (route_holds(operation, parameter->name))
                continue;
            g_ptr_array_add(names, route_spell(parameter));
            if (g_str_equal(names->pdata[names->len - 1], name))
                return parameter;
        }
    }
    name = text_excerpt(arena, text_of(name), LONGEST_SHOWN);
    error_set(error, ERROR_INVALID, "%s has no parameter \"%s\"", operation->name, name);
    if (names->len > 0)
        error_suggest(error, name, (const char *const *)names->pdata);
    return NULL;
}

static bool
is_plain_text(Value value)
{
    return (value.kind == VALUE_TEXT || value.kind == VALUE_NUMBER)
           && strlen(value.text) == value.size;
}

static bool
add_file(Call *call, Arena *arena, const Parameter *parameter, Value file, GError **error)
{
    Value name = value_get(file, "name");
    Value text = value_get(file, "text");
    Value encoded = value_get(file, "base64");
    if (!is_plain_text(name) || name.size > LONGEST_FILE_NAME
        || (text.kind == VALUE_TEXT) == (encoded.kind == VALUE_TEXT))
        return fail(error, ERROR_INVALID,
                    "a file in \"%s\" is an object with a \"name\", and \"text\" or \"base64\"",
                    parameter->name);

    /* So that it cannot be taken for the name of an applied definition. */
    const char *path =
        name_is_valid(name.text) ? arena_printf(arena, "./%s", name.text) : name.text;
    size_t size = text.size;
    void *bytes =
        text.kind == VALUE_TEXT ? g_memdup2(text.text, size) : g_base64_decode(encoded.text, &size);
    Ops *ops = call->ops;
    if (!ops->uploads)
        ops->uploads =
            g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)g_bytes_unref);
    call_add(call, parameter->name, path);
    return g_hash_table_insert(ops->uploads, g_strdup(path), g_bytes_new_take(bytes, size))
           || fail(error, ERROR_INVALID, "two files are named \"%s\"", path);
}

static bool
add_value(Call *call, Arena *arena, const Parameter *parameter, const char *name, Value value,
          GError **error)
{
    if (!parameter->placeholder) {
        const char *text = value_as_text(value).data;
        if (!text || !g_strv_contains((const char *[]){ "true", "false", NULL }, text))
            return fail(error, ERROR_INVALID, "\"%s\" is true or false", name);
        if (*text == 't')
            call_add(call, parameter->name, "");
        return true;
    }
    if (parameter->traits & IS_FILE
        && (value.kind == VALUE_OBJECT || !(parameter->traits & OR_NAME)))
        return add_file(call, arena, parameter, value, error);
    if (!is_plain_text(value))
        return fail(error, ERROR_INVALID, "\"%s\" must be text with no NUL in it, and is %s", name,
                    value_kind_name(value));
    call_add(call, parameter->name, value.text);
    return true;
}

static bool
add_members(Call *call, Arena *arena, Value object, GError **error)
{
    for (const Member *member = object.members; member < object.members + object.size; member++) {
        const Parameter *parameter = parameter_named(call->operation, arena, member->key, error);
        if (!parameter)
            return false;
        bool is_list = member->value.kind == VALUE_LIST && parameter->traits & IS_REPEATED;
        Value values =
            is_list ? member->value : value_list(&member->value, member->value.kind != VALUE_NULL);
        for (size_t i = 0; i < values.size; i++) {
            if (!add_value(call, arena, parameter, member->key, values.items[i], error))
                return false;
        }
    }
    return true;
}

static bool
read_body(const Incoming *request, Value *body, GError **error)
{
    *body = value_object(NULL, 0);
    if (request->body.size == 0)
        return true;
    /* No other site's form can send this type. */
    const char *type = value_as_text(value_get(request->headers, "content-type")).data;
    if (!type || g_ascii_strncasecmp(type, "application/json", strlen("application/json")) != 0)
        return refuse(error, CALLER_WRONG_TYPE, "the body must be sent as application/json");
    g_autoptr(GError) cause = NULL;
    if (!json_read_within(request->arena, request->body, DEEPEST_BODY, body, &cause))
        return fail(error, ERROR_INVALID, "the body: %s", cause->message);
    return body->kind == VALUE_OBJECT
           || fail(error, ERROR_INVALID, "the body must be a JSON object");
}

bool
values_read(const Incoming *request, Call *call, GError **error)
{
    Value values = request->query;
    bool has_body = route_has_body(call->operation);
    if (strstr(request->target, "%00"))
        return fail(error, ERROR_INVALID, "the URL holds a NUL");
    if (has_body ? values.size > 0 : request->body.size > 0)
        return fail(error, ERROR_INVALID, "the parameters of this route go in %s",
                    has_body ? "a JSON body" : "the query");
    return (!has_body || read_body(request, &values, error))
           && (values.size == 0 || add_members(call, request->arena, values, error))
           && call_check(call, route_spell, error);
}
