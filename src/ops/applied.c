/* Shows the definitions that have been applied, and takes them out again. */

#include "data/yaml.h"
#include "ops/catalog.h"
#include "ops/definitions.h"
#include "ops/flow.h"

static const Column version_columns[] = {
    { "KIND", "kind" },
    { "NAME", "name" },
    { "TENANT", "tenant" },
    { "VERSION", "version" },
    { "SAVED", "saved_at", SHOW_TIME },
    { 0 },
};
static const Column removed_columns[] = {
    { "KIND", "kind" }, { "NAME", "name" }, { "TENANT", "tenant" }, { "RESULT", "result" }, { 0 },
};

#define KEY_MEMBERS(key)                                                                           \
    MEMBER("kind", value_string((key).kind)), MEMBER("name", value_string((key).name)),            \
        MEMBER("tenant", value_string(*(key).tenant ? (key).tenant : NULL))

/* NULL when there is none. */
static const Kind *
kind_named(const char *name)
{
    const Kind *const *kind = kinds;
    while (*kind && g_strcmp0((*kind)->type.key, name) != 0)
        kind++;
    return *kind;
}

static bool
find(Ops *ops, Arena *arena, Naming naming, Document **documents, size_t *count, GError **error)
{
    const Kind *kind = kind_named(naming.kind);
    if (naming.kind && !kind)
        return fail(error, ERROR_INVALID, "there is no kind of definition \"%s\"", naming.kind);
    return catalog_documents(ops, arena, kind ? &kind->type : NULL, naming.name, documents, count,
                             error);
}

/* These hold commands and settings for sub-applications. */
static bool
is_for_admins(DocumentKey key)
{
    return g_str_equal(key.kind, "plugin") || g_str_equal(key.kind, "template");
}

static bool
report_document(const Ops *ops, const Document *document, const Column *columns, Report *report,
                GError **error)
{
    if (is_for_admins(document->key) && !ops_require(ops, ROLE_ADMIN, "read it", NULL))
        return true;
    g_autoptr(Arena) arena = arena_new();
    Text source;
    Origin origin;
    if (!catalog_source(arena, document, &source, error)
        || !catalog_origin(arena, document, &origin, error))
        return false;
    YamlDocument *parsed = NULL;
    size_t count = 0;
    bool has_tree = yaml_read(arena, origin.file, 1, source, &parsed, &count, NULL) && count > 0;
    report_row(report, columns,
               value_object_of(arena, KEY_MEMBERS(document->key),
                               MEMBER("version", value_integer(arena, document->version)),
                               MEMBER("saved_at", value_seconds(arena, document->saved_at)),
                               MEMBER("confined", value_bool(origin.is_confined)),
                               MEMBER("source", value_text(source)),
                               MEMBER("tree", has_tree ? parsed->root : value_null())));
    return true;
}

bool
ops_export(Ops *ops, Naming naming, Report *report, GError **error)
{
    g_autoptr(Arena) arena = arena_new();
    Document *documents = NULL;
    size_t count = 0;
    bool ok = find(ops, arena, naming, &documents, &count, error);
    for (size_t i = 0; ok && i < count; i++)
        ok = report_document(ops, &documents[i], NULL, report, error);
    return ok;
}

bool
ops_versions(Ops *ops, Naming naming, Report *report, GError **error)
{
    g_autoptr(Arena) arena = arena_new();
    Document *documents = NULL;
    size_t count = 0;
    bool ok = find(ops, arena, naming, &documents, &count, error);
    for (size_t i = 0; ok && i < count; i++) {
        for (int64_t version = documents[i].version; ok && version > 0; version--) {
            g_autoptr(Arena) scratch = arena_new();
            Document earlier;
            ok = store_get(ops->store, scratch, documents[i].key, version, &earlier, error)
                 && (!earlier.version
                     || report_document(ops, &earlier, version_columns, report, error));
        }
    }
    return ok;
}

/* A request in doubt is settled by the version of the flow that made it. The lease, which the
 * caller keeps, lets no run make another meanwhile. */
static Ledger *
hold_settled(Ops *ops, DocumentKey flow, GError **error)
{
    g_autoptr(Ledger) ledger = ledger_open(ops->store, flow.tenant, flow.name, LEDGER_RUN, error);
    if (!ledger) {
        error_set_hint(error, "pause the flow, and try again when its run has ended");
        return NULL;
    }
    ledger_begin(ledger);
    const Tally *tally = ledger_tally(ledger);
    int64_t in_doubt = tally->by_status[RECORD_QUEUE] + tally->by_status[RECORD_UNKNOWN];
    if (!ledger_commit(ledger, error))
        return NULL;
    if (in_doubt == 0)
        return g_steal_pointer(&ledger);
    error_set(error, ERROR_CONFLICT, "flow \"%s\" has records that are QUEUE or UNKNOWN",
              flow.name);
    error_set_hint(error, "run it, and resolve those that stay UNKNOWN");
    return NULL;
}

static bool
remove_one(Ops *ops, DocumentKey key, Report *report, GError **error)
{
    const Kind *kind = kind_named(key.kind);
    if (g_str_equal(key.kind, "sync"))
        return fail(error, ERROR_INVALID, "a sync is removed with `tenon sync remove`");
    if (is_for_admins(key))
        return fail(error, ERROR_INVALID, "a %s stays, since tenants are made from it", key.kind);
    g_autoptr(Ledger) held = kind == &flow_kind ? hold_settled(ops, key, error) : NULL;
    if ((kind == &flow_kind && !held) || !store_delete(ops->store, key, error))
        return false;
    for (const char *const *companion = kind->companions; companion && *companion; companion++) {
        if (!store_delete(ops->store, (DocumentKey){ key.tenant, *companion, key.name }, error))
            return false;
    }
    g_autoptr(Arena) arena = arena_new();
    report_row(report, removed_columns,
               value_object_of(arena, KEY_MEMBERS(key), MEMBER("result", value_string("removed"))));
    return true;
}

bool
ops_remove(Ops *ops, Naming naming, Report *report, GError **error)
{
    g_autoptr(Arena) arena = arena_new();
    Document *documents = NULL;
    size_t count = 0;
    bool ok = find(ops, arena, naming, &documents, &count, error);
    for (size_t i = 1; ok && i < count; i++) {
        if (!g_str_equal(documents[i].key.kind, documents[0].key.kind))
            return fail(error, ERROR_INVALID,
                        "both a %s and a %s are named \"%s\": say which with --kind",
                        documents[0].key.kind, documents[i].key.kind, naming.name);
    }
    for (size_t i = 0; ok && i < count; i++)
        ok = remove_one(ops, documents[i].key, report, error);
    return ok;
}
