#include "ops/flow.h"

#include "base/log.h"
#include "connectors/registry.h"
#include "defs/settings.h"
#include "flow/preview.h"
#include "ops/catalog.h"
#include "ops/confinement.h"
#include "ops/flow_turn.h"

static void
declare_connectors(void)
{
    flow_options_init(connectors);
}

static const OptionTable *
options(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, declare_connectors);
    return &flow_options;
}

void
bound_flow_free(BoundFlow *flow)
{
    if (!flow)
        return;
    g_ptr_array_unref(flow->connections);
    g_hash_table_unref(flow->versions);
    definition_free(flow->definition);
    g_free(flow);
}

static const Definition *
find_connection(void *user, const char *name, GError **error)
{
    BoundFlow *flow = user;
    Definition *connection = catalog_get(
        flow->ops, (DocumentKey){ flow->definition->tenant, "connection", name }, error);
    if (!connection)
        return NULL;
    g_ptr_array_add(flow->connections, connection);
    if (!connection->is_confined || flow->definition->is_confined)
        return connection;
    error_set(error, ERROR_UNAVAILABLE, "connection \"%s\" is confined, and this run is not", name);
    return NULL;
}

static const FlowConfig *
config_at(void *user, int64_t version)
{
    BoundFlow *flow = user;
    void *key = GSIZE_TO_POINTER(version);
    if (version > 0 && !g_hash_table_contains(flow->versions, key))
        g_hash_table_insert(flow->versions, key,
                            catalog_get_version(flow->ops, catalog_key(flow->definition), version,
                                                flow->tenant_tables, NULL));
    const Definition *earlier = g_hash_table_lookup(flow->versions, key);
    return earlier && (!earlier->is_confined || flow->definition->is_confined) ? earlier->config
                                                                               : NULL;
}

static void
add_settings(Arena *arena, Settings *all, const Definition *definition)
{
    const Settings *own = definition->config;
    all->version += definition->version;
    all->vars = settings_override(arena, all->vars, own->vars);
    all->tables = settings_override(arena, all->tables, own->tables);
}

static bool
read_settings(Ops *ops, Arena *arena, const char *tenant, Settings *all, GError **error)
{
    Document *documents = NULL;
    size_t count = 0;
    if (!store_list(ops->store, arena, (DocumentKey){ tenant, settings_kind.type.key }, &documents,
                    &count, error))
        return false;
    for (size_t i = 0; i < count; i++) {
        g_autoptr(Definition) applied = catalog_decode(ops, &documents[i], error);
        if (!applied)
            return false;
        add_settings(arena, all, applied);
    }
    for (guint i = 0; ops->unapplied && i < ops->unapplied->len; i++) {
        const Definition *definition = ops->unapplied->pdata[i];
        if (kind_of(definition) == &settings_kind && g_str_equal(definition->tenant, tenant))
            add_settings(arena, all, definition);
    }
    return true;
}

BoundFlow *
flow_bind(Ops *ops, const char *tenant, const char *name, GError **error)
{
    g_autoptr(Arena) scratch = arena_new();
    Settings settings = { 0 };
    if (!read_settings(ops, scratch, tenant, &settings, error))
        return NULL;
    Definition *definition =
        catalog_get_version(ops, (DocumentKey){ tenant, flow_kind.type.key, name }, LATEST_VERSION,
                            settings.tables, error);
    const Fence *fence = NULL;
    if (!definition || !confine_by_parts(ops, definition, error)
        || !ops_fence(ops, definition, &fence, error)) {
        definition_free(definition);
        return NULL;
    }

    const FlowConfig *config = definition->config;
    BoundFlow *flow = g_new(BoundFlow, 1);
    *flow = (BoundFlow){
        .ops = ops,
        .definition = definition,
        .connections = g_ptr_array_new_with_free_func((GDestroyNotify)definition_free),
        .versions = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)definition_free),
        .tenant_tables = value_copy(definition->arena, settings.tables),
    };
    flow->setup = (FlowSetup){
        .config = config,
        .connectors = { .store = ops->store,
                        .tenant = definition->tenant,
                        .flow = definition->name,
                        .folder = definition->folder,
                        .fence = fence,
                        .stop = ops->stop,
                        .connection = find_connection,
                        .user = flow },
        .vars = settings_override(definition->arena, config->vars, settings.vars),
        .version = definition->version,
        .settings_version = settings.version,
        .config_at = config_at,
        .source_digest = value_digest(value_get(definition->tree, "source")),
    };
    flow->setup.connectors.limits = *config->limits;
    flow->setup.connectors.host = ops_host(ops, definition, &flow->setup.connectors.redactor);
    return flow;
}

static const Column record_columns[] = {
    { "ID", "id" },         { "NUMBER", "number" },   { "STATUS", "status_name" },
    { "OUTPUT", "output" }, { "PROBLEM", "problem" }, { 0 }
};
static const Column request_columns[] = {
    { "ALSO TO", "api" }, { "RECORDS", "records" }, { "REQUEST", "params" }, { 0 }
};

static bool
preview(Ops *ops, const Definition *definition, Report *report, GError **error)
{
    g_autoptr(BoundFlow) flow = flow_bind(ops, definition->tenant, definition->name, error);
    g_autoptr(Arena) arena = arena_new();
    Preview result;
    if (!flow || !flow_preview(&flow->setup, arena, &result, error))
        return false;
    if (report && result.records.size == 0)
        log_info("the source's first page has no records");

    for (size_t i = 0; report && i < result.records.size; i++) {
        report->attention |=
            value_get_integer(result.records.items[i], "status", 0) == RECORD_ERROR;
        report_row(report, record_columns, result.records.items[i]);
    }
    for (size_t i = 0; report && i < result.requests.size; i++)
        report_row(report, i == 0 ? NULL : request_columns, result.requests.items[i]);
    return true;
}

/* A target cannot be tried without writing to it, so this goes as far as a preview does. */
static bool
try_connections(Ops *ops, const Definition *definition, GError **error)
{
    return preview(ops, definition, NULL, error);
}

const Kind flow_kind = {
    .type = { "flow", options, .per_tenant = true },
    .connect = try_connections,
    .replace = flow_replace,
    .preview = preview,
    .start = flow_start,
    .status = flow_status,
    .companions = flow_companions,
};

const Kind settings_kind = { .type = { "settings", settings_options, .per_tenant = true } };
