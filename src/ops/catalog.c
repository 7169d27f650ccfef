#include "ops/catalog.h"

#include "base/log.h"
#include "connectors/vendors/vendors.h"
#include "data/json.h"
#include "ops/confinement.h"
#include "ops/kind.h"

enum { BODY_FORMAT = 1 };

static GPtrArray *
definition_array(void)
{
    return g_ptr_array_new_with_free_func((GDestroyNotify)definition_free);
}

DocumentKey
catalog_key(const Definition *definition)
{
    return (DocumentKey){ definition->type->per_tenant ? definition->tenant : "",
                          definition->type->key, definition->name };
}

/* A file's name need not be UTF-8. */
static Value
escaped_path(Arena *arena, const char *path)
{
    return value_string(arena_adopt(arena, g_uri_escape_string(path, "/ ", true), g_free));
}

static const char *
unescaped_path(Arena *arena, Value body, const char *key)
{
    const char *text = value_as_text(value_get(body, key)).data;
    char *path = g_uri_unescape_string(text, NULL);
    return path ? arena_adopt(arena, path, g_free) : "";
}

Text
catalog_encode(Arena *arena, const Definition *definition, Text source)
{
    return json_text(
        arena, value_object_of(
                   arena, MEMBER("format", value_integer(arena, BODY_FORMAT)),
                   MEMBER("file", escaped_path(arena, definition->file)),
                   MEMBER("folder", escaped_path(arena, definition->folder)),
                   MEMBER("first_line", value_integer(arena, definition->first_line)),
                   MEMBER("source", value_text(source)),
                   MEMBER("confined", definition->is_confined ? value_bool(true) : VALUE_NONE)));
}

static bool
read_body(Arena *arena, const Document *document, Value *body, GError **error)
{
    const DocumentKey *key = &document->key;
    if (!json_read(arena, document->body, body, error))
        return error_prefix(error, "the stored %s \"%s\": ", key->kind, key->name);
    return value_get_integer(*body, "format", 0) == BODY_FORMAT
           || fail(error, ERROR_FAILED, "%s \"%s\" was saved by a newer tenon", key->kind,
                   key->name);
}

static Origin
origin_in(Arena *arena, Value body)
{
    return (Origin){ unescaped_path(arena, body, "file"), unescaped_path(arena, body, "folder"),
                     (int)value_get_integer(body, "first_line", 1),
                     .is_confined = value_get(body, "confined").kind };
}

bool
catalog_source(Arena *arena, const Document *document, Text *source, GError **error)
{
    Value body;
    if (!read_body(arena, document, &body, error))
        return false;
    *source = value_as_text(value_get(body, "source"));
    return true;
}

bool
catalog_origin(Arena *arena, const Document *document, Origin *origin, GError **error)
{
    Value body;
    if (!read_body(arena, document, &body, error))
        return false;
    *origin = origin_in(arena, body);
    return true;
}

bool
catalog_vendors(void *ops, Builder *sources, GError **error)
{
    Document *documents = NULL;
    size_t count = 0;
    if (!store_list(((Ops *)ops)->store, sources->arena, (DocumentKey){ "", VENDOR_KIND },
                    &documents, &count, error))
        return false;
    for (size_t i = 0; i < count; i++) {
        Text source;
        if (!catalog_source(sources->arena, &documents[i], &source, error))
            return false;
        builder_put(sources, text_of(documents[i].key.name), value_text(source));
    }
    return true;
}

static Definition *
parse_one(Origin origin, Text source, const char *tenant, GError **error)
{
    g_autoptr(GPtrArray) parsed = definitions_parse(definition_types(), origin, source, error);
    if (!parsed)
        return NULL;
    Definition *definition = g_ptr_array_steal_index(parsed, 0);
    if (definition->type->per_tenant)
        definition->tenant = arena_strdup(definition->arena, tenant);
    return definition;
}

static Definition *
copy_for(Ops *ops, const Definition *definition, const char *tenant, Value tables, GError **error)
{
    Origin origin = {
        definition->file, definition->folder, definition->first_line,
        tables,           ops->vendors,       .is_confined = definition->is_confined
    };
    return parse_one(origin, definition->source, tenant, error);
}

static Definition *
decode_with(Ops *ops, const Document *document, Value tables, GError **error)
{
    g_autoptr(Arena) arena = arena_new();
    Value body;
    if (!read_body(arena, document, &body, error))
        return NULL;
    Origin origin = origin_in(arena, body);
    origin.tables = tables;
    origin.presets = ops->vendors;
    Definition *definition =
        parse_one(origin, value_as_text(value_get(body, "source")), document->key.tenant, error);
    if (definition) {
        definition->version = document->version;
        definition->applied_at = document->saved_at;
    }
    return definition;
}

Definition *
catalog_decode(Ops *ops, const Document *document, GError **error)
{
    return decode_with(ops, document, VALUE_NONE, error);
}

static bool
is_of_type(const Document *document, const DefinitionType *wanted)
{
    for (const DefinitionType *const *type = definition_types(); *type; type++) {
        if (g_str_equal((*type)->key, document->key.kind))
            return !wanted || wanted == *type;
    }
    return false;
}

static bool
is_visible(const Ops *ops, const Document *document)
{
    const char *tenant = document->key.tenant;
    return ops->all_tenants
           || (*tenant ? g_str_equal(tenant, ops_tenant(ops)) : !ops_is_limited(ops));
}

static bool
fail_unknown_name(Ops *ops, const Document *all, size_t count, const DefinitionType *type,
                  const char *name, GError **error)
{
    error_set(error, ERROR_NOT_FOUND, "no %s named \"%s\" has been applied",
              type ? type->key : "definition", name);
    error_set_hint(error, "apply one with `tenon apply FILE`, or name another store with --store");

    g_autoptr(GPtrArray) names = g_ptr_array_new();
    for (size_t i = 0; i < count; i++) {
        if (!is_of_type(&all[i], type))
            continue;
        if (g_str_equal(all[i].key.name, name) && !ops->caller)
            return error_hint(error, "tenant %s has one: add --tenant %s", all[i].key.tenant,
                              all[i].key.tenant);
        if (is_visible(ops, &all[i]))
            g_ptr_array_add(names, (char *)all[i].key.name);
    }
    g_ptr_array_add(names, NULL);
    error_suggest(error, name, (const char *const *)names->pdata);
    return false;
}

bool
catalog_documents(Ops *ops, Arena *arena, const DefinitionType *type, const char *name,
                  Document **documents, size_t *count, GError **error)
{
    if (type && type->per_tenant && name && !ops->all_tenants) {
        *documents = arena_array(arena, Document, 1);
        *count = 1;
        if (!store_get(ops->store, arena, (DocumentKey){ ops_tenant(ops), type->key, name },
                       LATEST_VERSION, *documents, error))
            return false;
        if ((*documents)->version)
            return true;
    }
    Document *all = NULL;
    size_t total = 0;
    if (!store_list(ops->store, arena, (DocumentKey){ 0 }, &all, &total, error))
        return false;

    *documents = arena_array(arena, Document, total);
    *count = 0;
    for (size_t i = 0; i < total; i++) {
        if (is_of_type(&all[i], type) && is_visible(ops, &all[i])
            && (!name || g_str_equal(name, all[i].key.name)))
            (*documents)[(*count)++] = all[i];
    }
    return *count > 0 || !name || fail_unknown_name(ops, all, total, type, name, error);
}

GPtrArray *
catalog_list(Ops *ops, const DefinitionType *type, const char *name, GError **error)
{
    g_autoptr(Arena) arena = arena_new();
    Document *documents = NULL;
    size_t count = 0;
    if (!catalog_documents(ops, arena, type, name, &documents, &count, error))
        return NULL;

    g_autoptr(GPtrArray) definitions = definition_array();
    for (size_t i = 0; i < count; i++) {
        Definition *definition = catalog_decode(ops, &documents[i], error);
        if (!definition)
            return NULL;
        g_ptr_array_add(definitions, definition);
    }
    return g_steal_pointer(&definitions);
}

static bool
has_key(const Definition *definition, DocumentKey key)
{
    DocumentKey own = catalog_key(definition);
    return g_str_equal(own.tenant, key.tenant) && g_str_equal(own.kind, key.kind)
           && g_str_equal(own.name, key.name);
}

Definition *
catalog_get(Ops *ops, DocumentKey key, GError **error)
{
    return catalog_get_version(ops, key, LATEST_VERSION, VALUE_NONE, error);
}

Definition *
catalog_get_version(Ops *ops, DocumentKey key, int64_t version, Value tables, GError **error)
{
    for (guint i = 0; ops->unapplied && i < ops->unapplied->len; i++) {
        if (has_key(ops->unapplied->pdata[i], key))
            return copy_for(ops, ops->unapplied->pdata[i], key.tenant, tables, error);
    }
    g_autoptr(Arena) arena = arena_new();
    Document document;
    if (!store_get(ops->store, arena, key, version, &document, error))
        return NULL;
    if (document.version > 0)
        return decode_with(ops, &document, tables, error);
    error_set(error, ERROR_NOT_FOUND, "tenant %s has no %s named \"%s\"", key.tenant, key.kind,
              key.name);
    error_set_hint(error, "put it in the same file, or apply it first");
    return NULL;
}

/* The tenants that a definition which names none goes to. */
static GPtrArray *
chosen_tenants(Ops *ops, Arena *arena, GError **error)
{
    Document *documents = NULL;
    size_t count = 0;
    if (ops->all_tenants && !catalog_documents(ops, arena, NULL, NULL, &documents, &count, error))
        return NULL;

    GPtrArray *tenants = g_ptr_array_new();
    for (size_t i = 0; i < count; i++) {
        const char *tenant = documents[i].key.tenant;
        if (*tenant && (i == 0 || !g_str_equal(tenant, documents[i - 1].key.tenant)))
            g_ptr_array_add(tenants, (char *)tenant);
    }
    if (tenants->len == 0)
        g_ptr_array_add(tenants, (char *)ops_tenant(ops));
    return tenants;
}

/* Takes the definition, and gives it its folder and its confinement.
 *
 * One that comes through the API has no folder of its own, so it keeps that of the one it replaces.
 * One that replaces a confined one stays confined: an admin who edits a line of it has not read the
 * others. */
static Definition *
settle(Ops *ops, Definition *taken, GError **error)
{
    g_autoptr(Definition) definition = taken;
    if (!ops->caller && !definition->type->per_tenant)
        return g_steal_pointer(&definition);
    Arena *arena = definition->arena;
    Document stored;
    Origin earlier = { 0 };
    if (!store_get(ops->store, arena, catalog_key(definition), LATEST_VERSION, &stored, error)
        || (stored.version && !catalog_origin(arena, &stored, &earlier, error)))
        return NULL;
    bool inherits = earlier.is_confined && !definition->is_confined && !ops->trusts;
    if (inherits)
        log_warning(
            "%s \"%s\" was written by a user of tenant %s, and stays confined; `tenon apply --trust` ends that",
            definition->type->key, definition->name, definition->tenant);
    if (!ops->caller && !inherits)
        return g_steal_pointer(&definition);

    definition->is_confined |= inherits;
    definition->folder = earlier.folder && !definition->is_confined
                             ? earlier.folder
                             : tenant_files(ops, arena, definition->tenant);
    return copy_for(ops, definition, definition->tenant, VALUE_NONE, error);
}

static bool
add_once(Ops *ops, GPtrArray *definitions, Definition *taken, GError **error)
{
    Definition *definition = taken ? settle(ops, taken, error) : NULL;
    if (!definition)
        return false;
    g_ptr_array_add(definitions, definition);
    for (guint i = 0; i + 1 < definitions->len; i++) {
        const Definition *earlier = definitions->pdata[i];
        if (has_key(earlier, catalog_key(definition)))
            return fail(error, ERROR_INVALID, "%s:%u: %s \"%s\" is also defined at %s:%u",
                        definition->file, (unsigned)definition->tree.line, definition->type->key,
                        definition->name, earlier->file, (unsigned)earlier->tree.line);
    }
    return true;
}

static bool
add_for_tenants(Ops *ops, GPtrArray *definitions, Definition *taken, const GPtrArray *tenants,
                GError **error)
{
    g_autoptr(Definition) definition = taken;
    if (definition->tenant && ops->tenant && !g_str_equal(definition->tenant, ops->tenant)) {
        error_set(error, ERROR_INVALID, "%s:%u: this %s belongs to tenant %s, not %s",
                  definition->file, (unsigned)value_get(definition->tree, "tenant").line,
                  definition->type->key, definition->tenant, ops->tenant);
        return error_hint(error, "remove the `tenant` key to use it for any tenant");
    }
    if (definition->tenant || !definition->type->per_tenant)
        return add_once(ops, definitions, g_steal_pointer(&definition), error);

    for (guint i = 0; i + 1 < tenants->len; i++) {
        if (!add_once(ops, definitions,
                      copy_for(ops, definition, tenants->pdata[i], VALUE_NONE, error), error))
            return false;
    }
    definition->tenant = arena_strdup(definition->arena, tenants->pdata[tenants->len - 1]);
    return add_once(ops, definitions, g_steal_pointer(&definition), error);
}

static GPtrArray *
read_file(Ops *ops, Arena *arena, const char *path, GError **error)
{
    if (!ops->caller)
        return definitions_load(definition_types(), ops->vendors, path, error);
    Origin origin = { path,
                      tenant_files(ops, arena, ops->tenant),
                      1,
                      .presets = ops->vendors,
                      .is_file = true,
                      .is_confined = ops_is_limited(ops) };
    Text source;
    return ops_read_file(ops, arena, path, &source, error)
                   && ops_require(ops, ROLE_ADMIN, "send a definition", error)
               ? definitions_parse(definition_types(), origin, source, error)
               : NULL;
}

GPtrArray *
catalog_read_files(Ops *ops, char *const *paths, GError **error)
{
    g_autoptr(Arena) arena = arena_new();
    g_autoptr(GPtrArray) tenants = chosen_tenants(ops, arena, error);
    if (!tenants)
        return NULL;

    g_autoptr(GPtrArray) definitions = definition_array();
    for (; *paths; paths++) {
        g_autoptr(GPtrArray) read = read_file(ops, arena, *paths, error);
        if (!read)
            return NULL;
        while (read->len > 0) {
            if (!add_for_tenants(ops, definitions, g_ptr_array_steal_index(read, 0), tenants,
                                 error))
                return NULL;
        }
    }
    return g_steal_pointer(&definitions);
}

bool
catalog_prefer_file(Ops *ops, const char *target, GError **error)
{
    if (!catalog_is_file(target))
        return true;
    g_clear_pointer(&ops->unapplied, g_ptr_array_unref);
    ops->unapplied = ops_find(ops, target, NULL, error);
    return ops->unapplied != NULL;
}

bool
catalog_is_file(const char *target)
{
    return !name_is_valid(target);
}

GPtrArray *
ops_find(Ops *ops, const char *target, const DefinitionType *type, GError **error)
{
    if (!catalog_is_file(target))
        return catalog_list(ops, type, target, error);

    g_autoptr(GPtrArray) definitions =
        catalog_read_files(ops, (char *[]){ (char *)target, NULL }, error);
    if (!definitions || !type)
        return g_steal_pointer(&definitions);
    for (guint i = definitions->len; i-- > 0;) {
        if (((Definition *)definitions->pdata[i])->type != type)
            g_ptr_array_remove_index(definitions, i);
    }
    if (definitions->len > 0)
        return g_steal_pointer(&definitions);
    error_set(error, ERROR_INVALID, "%s holds no %s", target, type->key);
    return NULL;
}
