#include "defs/definition.h"

#include "data/yaml.h"
#include "defs/settings.h"

#include <errno.h>
#include <sys/stat.h>

enum { LARGEST_FILE_MIB = 16 };

void
definition_free(Definition *definition)
{
    if (!definition)
        return;
    arena_unref(definition->arena);
}

/* A flow may have a `connection` key too, so the earliest key decides. */
static const DefinitionType *
type_of(const DefinitionType *const *types, const OptionReader *reader, Value tree, GError **error)
{
    for (size_t i = 0; tree.kind == VALUE_OBJECT && i < tree.size; i++) {
        for (const DefinitionType *const *type = types; *type; type++) {
            if (g_str_equal((*type)->key, tree.members[i].key))
                return *type;
        }
    }
    g_autoptr(GPtrArray) keys = g_ptr_array_new();
    for (; *types; types++)
        g_ptr_array_add(keys, (char *)(*types)->key);
    g_ptr_array_add(keys, NULL);
    error_set(error, ERROR_INVALID,
              "a definition starts with its kind and name, as in \"flow: orders\"");
    option_locate(reader, tree, error);
    error_suggest(error, tree.kind == VALUE_OBJECT && tree.size ? tree.members[0].key : "",
                  (const char *const *)keys->pdata);
    return NULL;
}

static Definition *
definition_read(const DefinitionType *const *types, Origin origin, const YamlDocument *document,
                GError **error)
{
    Arena *arena = arena_new();
    g_autoptr(Definition) definition = arena_array(arena, Definition, 1);
    *definition = (Definition){
        .arena = arena,
        .file = arena_strdup(arena, origin.file),
        .folder = arena_strdup(arena, origin.folder),
        .first_line = document->first_line,
        .source = text_copy(arena, document->source),
        .tree = value_copy(arena, document->root),
        .is_confined = origin.is_confined,
    };
    Value tree = definition->tree;
    OptionReader reader = {
        { arena }, definition->file, definition->folder, .presets = origin.presets
    };
    const DefinitionType *type = definition->type = type_of(types, &reader, tree, error);
    if (!type)
        return NULL;
    if (origin.is_confined && !type->per_tenant) {
        option_fail(&reader, tree, error,
                    "a %s serves all tenants, so a tenant's user cannot write one", type->key);
        return NULL;
    }

    /* Expressions anywhere in the definition are compiled against these two. */
    if (type->per_tenant) {
        reader.compiler.tables = settings_override(arena, value_get(tree, "tables"), origin.tables);
        reader.compiler.script = value_as_text(value_get(tree, "script")).data;
    }
    if (!script_check(&reader.compiler, error)) {
        option_locate(&reader, value_get(tree, "script"), error);
        return NULL;
    }
    definition->config = options_read(&reader, type->options(), type->key, tree, error);
    if (!definition->config)
        return NULL;
    definition->name = value_as_text(value_get(tree, type->key)).data;
    definition->tenant = value_as_text(value_get(tree, "tenant")).data;
    definition->secrets = builder_list(&reader.secrets);
    return g_steal_pointer(&definition);
}

GPtrArray *
definitions_parse(const DefinitionType *const *types, Origin origin, Text source, GError **error)
{
    g_autoptr(Arena) arena = arena_new();
    YamlDocument *documents = NULL;
    size_t count = 0;
    if (!yaml_read(arena, origin.file, origin.first_line, source, &documents, &count, error))
        return NULL;
    if (count == 0) {
        error_set(error, ERROR_INVALID, "%s:1: the file holds no definition", origin.file);
        error_set_hint(error, "`tenon init` writes a sample");
        return NULL;
    }

    g_autoptr(GPtrArray) definitions =
        g_ptr_array_new_with_free_func((GDestroyNotify)definition_free);
    for (size_t i = 0; i < count; i++) {
        Definition *definition = definition_read(types, origin, &documents[i], error);
        if (!definition)
            return NULL;
        g_ptr_array_add(definitions, definition);
        if (origin.is_file)
            origin.presets->note(origin.presets, definition->type->key, definition->tree);
    }
    return g_steal_pointer(&definitions);
}

GPtrArray *
definitions_load(const DefinitionType *const *types, Presets *presets, const char *path,
                 GError **error)
{
    struct stat status;
    if (stat(path, &status) != 0) {
        error_set(error, ERROR_INVALID, "cannot read %s: %s", path, g_strerror(errno));
        return NULL;
    }
    if (status.st_size > (off_t)LARGEST_FILE_MIB << 20) {
        error_set(error, ERROR_INVALID, "%s is larger than a definition may be (%d MiB)", path,
                  LARGEST_FILE_MIB);
        return NULL;
    }
    g_autofree char *source = NULL;
    g_autoptr(GError) failure = NULL;
    gsize size = 0;
    if (!g_file_get_contents(path, &source, &size, &failure)) {
        error_set(error, ERROR_INVALID, "%s", failure->message);
        return NULL;
    }
    g_autofree char *absolute = g_canonicalize_filename(path, NULL);
    g_autofree char *folder = g_path_get_dirname(absolute);
    Origin origin = { path, folder, 1, .presets = presets, .is_file = true };
    return definitions_parse(types, origin, (Text){ source, size }, error);
}
