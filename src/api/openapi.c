#include "api/openapi.h"

#include "api/failure.h"
#include "api/routes.h"
#include "api/values.h"
#include "data/yaml.h"

/* All but the paths, and the parts that they are made from. */
static const char frame[] =
    "openapi: 3.0.3\n"
    "info:\n"
    "  title: tenon\n"
    "  version: '" TENON_VERSION "'\n"
    "  description: An item is a line of the matching command's --json. Numbers have all their\n"
    "    digits, and times are seconds since the epoch.\n"
    "security: [{ token: [] }, { session: [] }]\n"
    "components:\n"
    "  securitySchemes:\n"
    "    token: { type: http, scheme: bearer }\n"
    "    session: { type: apiKey, in: cookie, name: tenon_session,\n"
    "               description: A change also needs the header X-CSRF-Token. }\n"
    "  schemas:\n"
    "    File:\n"
    "      type: object\n"
    "      required: [name]\n"
    "      properties:\n"
    "        name: &text { type: string }\n"
    "        text: *text\n"
    "        base64: { type: string, format: byte, description: In place of text. }\n"
    "    Answer:\n"
    "      type: object\n"
    "      properties:\n"
    "        items: { type: array, items: { type: object } }\n"
    "        next: { type: string, nullable: true, description: The next page's `after`. }\n"
    "        truncated: { type: boolean, description: A list with no pages passed 16 MiB. }\n"
    "        attention: { type: boolean, description: Records or rows need a person. }\n"
    "        messages:\n"
    "          type: array\n"
    "          items: { type: object, properties: { level: *text, text: *text, hint: *text } }\n"
    "        error: { $ref: '#/components/schemas/Error' }\n"
    "    Error:\n"
    "      type: object\n"
    "      required: [code, message]\n"
    "      properties:\n"
    "        code: { $ref: '#/components/schemas/Code' }\n"
    "        message: *text\n"
    "        hint: *text\n"
    "        file: *text\n"
    "        line: { type: integer }\n"
    "  responses:\n"
    "    Done:\n"
    "      description: Done.\n"
    "      content: &answer\n"
    "        application/json: { schema: { $ref: '#/components/schemas/Answer' } }\n"
    "    Started: { description: The one item is a task to follow at /tasks., content: *answer }\n"
    "    Failed: { description: The member `error` says why., content: *answer }\n"
    "paths:\n"
    "  /healthz:\n"
    "    get: { operationId: healthz, summary: Say that the process answers., security: [],\n"
    "           responses: &plain { '200': { description: Yes. } } }\n"
    "  /readyz:\n"
    "    get: { operationId: readyz, summary: Say that it can read its store and is not stopping.,\n"
    "           security: [], responses: *plain }\n"
    "  /metrics:\n"
    "    get: { operationId: metrics, summary: Give metrics for Prometheus.,\n"
    "           responses: { '200': { description: The text format. } } }\n"
    "  " API_ROOT "/openapi.json:\n"
    "    get: { operationId: openapi, summary: Give this document.,\n"
    "           responses: { '200': { description: It. } } }\n";

static const Parameter tenant_parameter = { "tenant", "NAME",
                                            "A name; " ALL_TENANTS " for all; or " NO_TENANT_NAMED
                                            " to name none, as a command without --tenant does." };

static Value
reference(Arena *arena, const char *name)
{
    return value_object_of(
        arena, MEMBER("$ref", value_string(arena_printf(arena, "#/components/%s", name))));
}

static Value
schema_of(Arena *arena, const Parameter *parameter)
{
    const char *type = !parameter->placeholder         ? "boolean"
                       : parameter->traits & IS_NUMBER ? "integer"
                                                       : "string";
    Value schema = value_object_of(arena, MEMBER("type", value_string(type)));
    if (parameter->traits & IS_CHOICE) {
        Builder choices = { arena };
        for (char **word = arena_adopt(arena, g_strsplit(parameter->placeholder, "|", 0),
                                       (GDestroyNotify)g_strfreev);
             *word; word++)
            builder_add(&choices, value_string(*word));
        schema = value_with(arena, schema, TEXT("enum"), builder_list(&choices));
    }
    if (parameter->traits & IS_FILE) {
        Builder forms = { arena };
        builder_add(&forms, reference(arena, "schemas/File"));
        if (parameter->traits & OR_NAME)
            builder_add(&forms, schema);
        schema = value_object_of(arena, MEMBER("oneOf", builder_list(&forms)));
    }
    return parameter->traits & IS_REPEATED ? value_object_of(
               arena, MEMBER("type", value_string("array")), MEMBER("items", schema))
                                           : schema;
}

static Value
name_of(Arena *arena, const Parameter *parameter)
{
    return value_string(arena_adopt(arena, route_spell(parameter), g_free));
}

static Value
parameter_view(Arena *arena, const Parameter *parameter, bool is_in_path)
{
    return value_object_of(
        arena,
        MEMBER("name", is_in_path ? value_string(parameter->name) : name_of(arena, parameter)),
        MEMBER("in", value_string(is_in_path ? "path" : "query")),
        MEMBER("required", value_bool(is_in_path || parameter->traits & IS_REQUIRED)),
        MEMBER("description", value_string(parameter->help)),
        MEMBER("schema", schema_of(arena, parameter)));
}

static Value
parameters_view(Arena *arena, const Operation *operation)
{
    Builder list = { arena };
    if (route_holds(operation, "tenant") && !operation_parameter(operation, "tenant"))
        builder_add(&list, parameter_view(arena, &tenant_parameter, true));
    FOR_EACH_PARAMETER (operation->parameters, parameter) {
        bool is_in_path = route_holds(operation, parameter->name);
        if (is_in_path || !route_has_body(operation))
            builder_add(&list, parameter_view(arena, parameter, is_in_path));
    }
    if (offers_download(operation))
        builder_add(&list, parameter_view(arena, &download_parameter, false));
    return builder_list(&list);
}

static Value
body_view(Arena *arena, const Operation *operation)
{
    Builder properties = { arena };
    Builder required = { arena };
    FOR_EACH_PARAMETER (operation->parameters, parameter) {
        if (!route_has_body(operation) || route_holds(operation, parameter->name))
            continue;
        Value name = name_of(arena, parameter);
        builder_put(&properties, value_as_text(name),
                    value_with(arena, schema_of(arena, parameter), TEXT("description"),
                               value_string(parameter->help)));
        if (parameter->traits & IS_REQUIRED)
            builder_add(&required, name);
    }
    Value schema =
        value_object_of(arena, MEMBER("type", value_string("object")),
                        MEMBER("required", required.count ? builder_list(&required) : VALUE_NONE),
                        MEMBER("properties", builder_object(&properties)));
    Value content = value_object_of(
        arena, MEMBER("application/json", value_object_of(arena, MEMBER("schema", schema))));
    return properties.count
               ? value_object_of(arena, MEMBER("required", value_bool(required.count > 0)),
                                 MEMBER("content", content))
               : VALUE_NONE;
}

static Value
operation_view(Arena *arena, const Operation *operation)
{
    Value responses = value_object_of(arena,
                                      operation->traits & IS_LONG
                                          ? MEMBER("202", reference(arena, "responses/Started"))
                                          : MEMBER("200", reference(arena, "responses/Done")),
                                      MEMBER("default", reference(arena, "responses/Failed")));
    return value_object_of(
        arena,
        MEMBER("operationId",
               value_string(g_strdelimit(arena_strdup(arena, operation->name), " ", '_'))),
        MEMBER("summary", value_string(operation->help)),
        MEMBER("x-role", value_string(role_names[operation->role])),
        MEMBER("x-for-tenants", value_bool(route_is_for_tenants(operation))),
        MEMBER("security", operation->traits & NEEDS_NO_LOGIN ? value_list(NULL, 0) : VALUE_NONE),
        MEMBER("parameters", parameters_view(arena, operation)),
        MEMBER("requestBody", body_view(arena, operation)), MEMBER("responses", responses));
}

/* Sets `value` under `keys`, which end in NULL. */
static Value
with_inside(Arena *arena, Value object, const char *const *keys, Value value)
{
    return *keys ? value_with(arena, object, text_of(*keys),
                              with_inside(arena, value_get(object, *keys), keys + 1, value))
                 : value;
}

Value
openapi_document(Arena *arena)
{
    YamlDocument *parsed = NULL;
    size_t count = 0;
    g_autoptr(GError) error = NULL;
    if (!yaml_read(arena, "openapi", 1, text_of(frame), &parsed, &count, &error))
        g_error("%s", error->message);
    Value document =
        with_inside(arena, parsed->root, (const char *[]){ "components", "schemas", "Code", NULL },
                    value_object_of(arena, MEMBER("type", value_string("string")),
                                    MEMBER("enum", failure_codes(arena))));
    for (const Operation *const *operation = routed_operations(); *operation; operation++) {
        const char *path = arena_printf(arena, API_ROOT "%s", route_path(*operation));
        const char *method =
            arena_adopt(arena, g_ascii_strdown(route_method(arena, *operation), -1), g_free);
        document = with_inside(arena, document, (const char *[]){ "paths", path, method, NULL },
                               operation_view(arena, *operation));
    }
    return document;
}
