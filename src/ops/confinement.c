#include "ops/confinement.h"

#include "defs/settings.h"
#include "ops/catalog.h"
#include "ops/connection.h"
#include "ops/flow.h"

#include <errno.h>

/* Its name is the network, and its tenant "" for all. Its body is the format's version. */
#define ALLOWANCE_KIND "allowance"
#define ALLOWANCE_BODY "1"

static const Column network_columns[] = {
    { "NETWORK", "network" }, { "TENANT", "tenant" }, { "RESULT", "result" }, { 0 }
};

const char *
tenant_files(const Ops *ops, Arena *arena, const char *tenant)
{
    return arena_printf(arena, "%s/files/%s", store_folder(ops->store),
                        tenant ? tenant : DEFAULT_TENANT);
}

static bool
list_allowances(const Ops *ops, Arena *arena, Document **documents, size_t *count, GError **error)
{
    return store_list(ops->store, arena, (DocumentKey){ .kind = ALLOWANCE_KIND }, documents, count,
                      error);
}

static bool
applies_to(const Document *allowance, const char *tenant)
{
    return !*allowance->key.tenant || g_str_equal(allowance->key.tenant, tenant);
}

bool
ops_fence(const Ops *ops, const Definition *definition, const Fence **result, GError **error)
{
    *result = NULL;
    if (!definition->is_confined)
        return true;
    Arena *arena = definition->arena;
    g_autoptr(Arena) scratch = arena_new();
    Document *documents = NULL;
    size_t count = 0;
    if (!list_allowances(ops, scratch, &documents, &count, error))
        return false;
    Fence *fence = arena_array(arena, Fence, 1);
    Network *allowed = arena_array(arena, Network, count);
    *fence = (Fence){ definition->tenant, tenant_files(ops, arena, definition->tenant), allowed };
    for (size_t i = 0; i < count; i++)
        fence->count += applies_to(&documents[i], fence->tenant)
                        && text_equal(documents[i].body, TEXT(ALLOWANCE_BODY))
                        && network_parse(documents[i].key.name, &allowed[fence->count], NULL);
    *result = fence;
    return g_mkdir_with_parents(fence->folder, 0700) == 0
           || fail(error, ERROR_FAILED, "cannot create %s: %s", fence->folder, g_strerror(errno));
}

static bool
is_among(const GPtrArray *parts, DocumentKey key)
{
    for (guint i = 0; i < parts->len; i++) {
        const Definition *part = parts->pdata[i];
        if (g_str_equal(part->type->key, key.kind) && g_str_equal(part->name, key.name))
            return true;
    }
    return false;
}

/* The tenant's connections and settings, with those under check in place of the applied ones.
 * `owned` frees those that are read here. One that cannot be read is refused when a flow asks for
 * it. */
static bool
gather_parts(Ops *ops, const char *tenant, GPtrArray *parts, GPtrArray *owned, GError **error)
{
    for (guint i = 0; ops->unapplied && i < ops->unapplied->len; i++) {
        if (g_strcmp0(((Definition *)ops->unapplied->pdata[i])->tenant, tenant) == 0)
            g_ptr_array_add(parts, ops->unapplied->pdata[i]);
    }
    g_autoptr(Arena) arena = arena_new();
    const char *const wanted[] = { connection_kind.type.key, settings_kind.type.key };
    Document *documents[G_N_ELEMENTS(wanted)] = { NULL };
    size_t counts[G_N_ELEMENTS(wanted)] = { 0 };
    bool any_confined = parts->len > 0;
    for (size_t kind = 0; kind < G_N_ELEMENTS(wanted); kind++) {
        if (!store_list(ops->store, arena, (DocumentKey){ tenant, wanted[kind] }, &documents[kind],
                        &counts[kind], error))
            return false;
        Origin origin;
        for (size_t i = 0; i < counts[kind]; i++)
            any_confined |=
                catalog_origin(arena, &documents[kind][i], &origin, NULL) && origin.is_confined;
    }
    for (size_t kind = 0; any_confined && kind < G_N_ELEMENTS(wanted); kind++) {
        for (const Document *at = documents[kind]; at < documents[kind] + counts[kind]; at++) {
            /* Settings under check add to the applied ones. */
            bool is_hidden = kind == 0 && is_among(parts, at->key);
            Definition *part = is_hidden ? NULL : catalog_decode(ops, at, NULL);
            if (!part)
                continue;
            g_ptr_array_add(owned, part);
            g_ptr_array_add(parts, part);
        }
    }
    return true;
}

static bool
mentions_a_variable(const Definition *user, const Definition *settings)
{
    Value vars = ((const Settings *)settings->config)->vars;
    for (size_t i = 0; i < vars.size; i++) {
        if (strstr(user->source.data, "vars") && strstr(user->source.data, vars.members[i].key))
            return true;
    }
    return false;
}

static bool
takes_confined_variable(const Definition *user, const GPtrArray *parts)
{
    for (guint i = 0; i < parts->len; i++) {
        const Definition *part = parts->pdata[i];
        if (kind_of(part) == &settings_kind && part->is_confined && mentions_a_variable(user, part))
            return true;
    }
    return false;
}

bool
confine_by_parts(Ops *ops, Definition *flow, GError **error)
{
    g_autoptr(GPtrArray) parts = g_ptr_array_new();
    g_autoptr(GPtrArray) owned = g_ptr_array_new_with_free_func((GDestroyNotify)definition_free);
    if (!flow->is_confined && !gather_parts(ops, flow->tenant, parts, owned, error))
        return false;
    flow->is_confined |= takes_confined_variable(flow, parts);
    for (guint i = 0; i < parts->len; i++) {
        const Definition *part = parts->pdata[i];
        if (kind_of(part) == &connection_kind && flow_uses_connection(flow->config, part->name))
            flow->is_confined |= part->is_confined || takes_confined_variable(part, parts);
    }
    return true;
}

static bool
report_network(Report *report, DocumentKey key, const char *result)
{
    g_autoptr(Arena) arena = arena_new();
    report_row(report, network_columns,
               value_object_of(arena, MEMBER("network", value_string(key.name)),
                               MEMBER("tenant", value_string(*key.tenant ? key.tenant : "*")),
                               MEMBER("result", result ? value_string(result) : VALUE_NONE)));
    return true;
}

static bool
find_allowance(Ops *ops, Arena *arena, const char *network, Document *document, GError **error)
{
    DocumentKey key = { ops->all_tenants ? "" : ops_tenant(ops), ALLOWANCE_KIND, network };
    return network_parse(network, &(Network){ 0 }, error)
           && store_get(ops->store, arena, key, LATEST_VERSION, document, error);
}

bool
ops_network_allow(Ops *ops, const char *network, Report *report, GError **error)
{
    g_autoptr(Arena) arena = arena_new();
    Document known;
    return find_allowance(ops, arena, network, &known, error)
           && store_put(ops->store, known.key, known.version, TEXT(ALLOWANCE_BODY), DROP_HISTORY,
                        error)
           && report_network(report, known.key, "allowed");
}

bool
ops_network_revoke(Ops *ops, const char *network, Report *report, GError **error)
{
    g_autoptr(Arena) arena = arena_new();
    Document known;
    return find_allowance(ops, arena, network, &known, error)
           && (known.version
               || fail(error, ERROR_NOT_FOUND, "%s has not been allowed for %s", network,
                       ops->all_tenants ? "all tenants together" : "this tenant alone"))
           && store_delete(ops->store, known.key, error)
           && report_network(report, known.key, "revoked");
}

bool
ops_network_list(Ops *ops, Report *report, GError **error)
{
    g_autoptr(Arena) arena = arena_new();
    Document *documents = NULL;
    size_t count = 0;
    bool ok = list_allowances(ops, arena, &documents, &count, error);
    for (size_t i = 0; i < count; i++) {
        if (!ops->tenant || applies_to(&documents[i], ops->tenant))
            report_network(report, documents[i].key, NULL);
    }
    return ok;
}
