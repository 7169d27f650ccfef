/* Puts definitions into the store. */

#include "data/diff.h"
#include "defs/typed_secrets.h"
#include "ops/catalog.h"
#include "ops/definitions.h"

#include <inttypes.h>

static const Column applied_columns[] = { { "KIND", "kind" },     { "NAME", "name" },
                                          { "TENANT", "tenant" }, { "VERSION", "version" },
                                          { "RESULT", "result" }, { 0 } };

/* The definition as it is stored: with secrets' names in place of typed credentials. */
static Definition *
without_credentials(Ops *ops, Arena *arena, const Definition *definition, Value *unsaved,
                    GError **error)
{
    Text source;
    if (!typed_secrets_find(ops->store, arena, definition, &source, unsaved, error))
        return NULL;
    Document document = { catalog_key(definition),
                          .body = catalog_encode(arena, definition, source) };
    g_autoptr(Definition) clean = catalog_decode(ops, &document, error);
    return clean && typed_secrets_check_none(clean, error) ? g_steal_pointer(&clean) : NULL;
}

static bool
apply_one(Ops *ops, Definition *next, ApplyOptions options, Report *report, GError **error)
{
    g_autoptr(Arena) arena = arena_new();
    Document stored;
    if (!store_get(ops->store, arena, catalog_key(next), LATEST_VERSION, &stored, error))
        return false;
    if (options.base_version && options.base_version != stored.version)
        return fail(error, ERROR_CONFLICT,
                    "%s \"%s\" is at version %" PRId64 ", and this was made from version %" PRId64,
                    next->type->key, next->name, stored.version, options.base_version);
    /* One that this release cannot read must not stand in the way of its correction. */
    g_autoptr(Definition) current = stored.version ? catalog_decode(ops, &stored, NULL) : NULL;
    Value unsaved;
    g_autoptr(Definition) clean = without_credentials(ops, arena, next, &unsaved, error);
    if (!clean || (!options.dry_run && !typed_secrets_save(ops->store, next, unsaved, error)))
        return false;

    bool is_same = current && text_equal(current->source, clean->source)
                   && g_str_equal(current->folder, next->folder)
                   && current->is_confined == next->is_confined;
    const Kind *kind = kind_of(next);
    if (current && kind->replace
        && !kind->replace(ops, current, clean, options.state, options.dry_run, error))
        return false;
    if (!is_same && !options.dry_run
        && !store_put(ops->store, catalog_key(next), stored.version,
                      catalog_encode(arena, next, clean->source), KEEP_HISTORY, error))
        return false;
    next->version = stored.version + !is_same;

    static const char *const results[2][2] = { { "created", "updated" },
                                               { "would be created", "would be updated" } };
    const char *result = is_same ? "unchanged" : results[options.dry_run][stored.version > 0];
    Value before = current ? current->tree : value_object(NULL, 0);
    Value changes = options.dry_run ? value_diff(arena, before, clean->tree) : VALUE_NONE;
    if (report)
        report_row(report, applied_columns,
                   value_object_of(arena, DEFINITION_MEMBERS(next),
                                   MEMBER("version", value_integer(arena, next->version)),
                                   MEMBER("result", value_string(result)),
                                   MEMBER("changes", changes)));
    return true;
}

static bool
apply_each(Ops *ops, GPtrArray *definitions, ApplyOptions options, Report *report, GError **error)
{
    for (guint i = 0; i < definitions->len; i++) {
        g_autoptr(GError) failure = NULL;
        /* Two runs of one file may start together; the second then finds it unchanged. */
        if (apply_one(ops, definitions->pdata[i], options, report, &failure))
            continue;
        if (!error_is(failure, ERROR_CONFLICT)) {
            g_propagate_error(error, g_steal_pointer(&failure));
            return false;
        }
        if (!apply_one(ops, definitions->pdata[i], options, report, error))
            return false;
    }
    return true;
}

bool
ops_apply(Ops *ops, GPtrArray *definitions, ApplyOptions options, Report *report, GError **error)
{
    /* A rehearsal first, so that a refusal leaves none of them applied. */
    ApplyOptions rehearsal = { true, options.state, options.base_version };
    return (options.dry_run || definitions->len == 1
            || apply_each(ops, definitions, rehearsal, NULL, error))
           && apply_each(ops, definitions, options, report, error);
}

/* The version that a rollback goes to. A version that repeats an earlier one, as a rollback does,
 * stands in that one's place, so that rolling back twice goes back twice. */
static bool
find_earlier(Ops *ops, Arena *arena, const Document *latest, Document *earlier, GError **error)
{
    *earlier = (Document){ 0 };
    for (int64_t version = 1; version < latest->version; version++) {
        Document candidate;
        if (!store_get(ops->store, arena, latest->key, version, &candidate, error))
            return false;
        if (text_equal(candidate.body, latest->body))
            break;
        *earlier = candidate;
    }
    return earlier->version > 0
           || fail(error, ERROR_INVALID, "%s \"%s\" is at its first version", latest->key.kind,
                   latest->key.name);
}

bool
ops_rollback(Ops *ops, const char *name, StatePolicy state, Report *report, GError **error)
{
    g_autoptr(Arena) arena = arena_new();
    Document *documents = NULL;
    size_t count = 0;
    if (!catalog_documents(ops, arena, NULL, name, &documents, &count, error))
        return false;

    g_autoptr(GPtrArray) definitions =
        g_ptr_array_new_with_free_func((GDestroyNotify)definition_free);
    for (size_t i = 0; i < count; i++) {
        if (!g_str_equal(documents[i].key.kind, documents[0].key.kind))
            return fail(error, ERROR_INVALID, "both a %s and a %s are named \"%s\"",
                        documents[0].key.kind, documents[i].key.kind, name);
        Document earlier;
        Definition *definition = find_earlier(ops, arena, &documents[i], &earlier, error)
                                     ? catalog_decode(ops, &earlier, error)
                                     : NULL;
        if (!definition)
            return false;
        g_ptr_array_add(definitions, definition);
    }
    return ops_apply(ops, definitions, (ApplyOptions){ .state = state }, report, error);
}
