#include "ops/flow.h"

#include "base/log.h"
#include "connectors/registry.h"
#include "defs/settings.h"
#include "flow/preview.h"
#include "ops/catalog.h"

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
    definition_free(flow->definition);
    g_free(flow);
}

static const Definition *
find_connection(void *user, const char *name, GError **error)
{
    BoundFlow *flow = user;
    Definition *connection = catalog_get(
        flow->ops, (DocumentKey){ flow->definition->tenant, "connection", name }, error);
    if (connection)
        g_ptr_array_add(flow->connections, connection);
    return connection;
}

static void
add_settings(Arena *arena, Settings *all, const Definition *definition)
{
    const Settings *own = definition->config;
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
        g_autoptr(Definition) applied = catalog_decode(&documents[i], error);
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
    Definition *definition = catalog_get_with(
        ops, (DocumentKey){ tenant, flow_kind.type.key, name }, settings.tables, error);
    if (!definition)
        return NULL;

    const FlowConfig *config = definition->config;
    BoundFlow *flow = g_new(BoundFlow, 1);
    *flow = (BoundFlow){ ops,
                         definition,
                         g_ptr_array_new_with_free_func((GDestroyNotify)definition_free),
                         { config,
                           { .store = ops->store,
                             .tenant = definition->tenant,
                             .flow = definition->name,
                             .folder = definition->folder,
                             .stop = ops->stop,
                             .connection = find_connection,
                             .user = flow },
                           settings_override(definition->arena, config->vars, settings.vars),
                           definition->version,
                           value_digest(value_get(definition->tree, "source")) } };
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

static bool
has_sent(const Tally *tally)
{
    const int64_t *count = tally->by_status;
    return count[RECORD_FINISHED] || count[RECORD_REPEAT] || count[RECORD_UNKNOWN]
           || count[RECORD_CHANGED] || count[RECORD_QUEUE];
}

bool
flow_move_state(Ops *ops, const Definition *flow, StatePolicy state, bool dry_run, bool *must_ask,
                GError **error)
{
    *must_ask = false;
    if (state == STATE_KEEP || (state == STATE_RESET && dry_run))
        return true;
    g_autoptr(Ledger) ledger = ledger_open(ops->store, flow->tenant, flow->name,
                                           state == STATE_RESET ? LEDGER_RUN : LEDGER_READ, error);
    if (!ledger)
        return false;
    ledger_begin(ledger);
    *must_ask = state == STATE_ASK && has_sent(ledger_tally(ledger));
    if (state == STATE_RESET)
        ledger_erase(ledger);
    return ledger_commit(ledger, error);
}

static bool
require_same(const char *side, const char *before, const char *after, const Definition *next,
             GError **error)
{
    if (g_str_equal(before, after))
        return true;
    error_set(error, ERROR_INVALID,
              "%s:%u: flow \"%s\" has delivered records, and its %s changes from %s to %s",
              next->file, (unsigned)next->tree.line, next->name, side, before, after);
    return error_hint(
        error,
        "add --keep-state to go on from what was delivered, or --reset-state to forget it and send everything again");
}

static bool
replace(Ops *ops, const Definition *current, const Definition *next, StatePolicy state,
        bool dry_run, GError **error)
{
    g_autoptr(Arena) arena = arena_new();
    const char *sources[] = { flow_source_identity(arena, current->config),
                              flow_source_identity(arena, next->config) };
    const char *targets[] = { flow_target_identity(arena, current->config),
                              flow_target_identity(arena, next->config) };
    bool is_same = g_str_equal(sources[0], sources[1]) && g_str_equal(targets[0], targets[1]);
    bool must_ask = false;
    return (is_same && state != STATE_RESET)
           || (flow_move_state(ops, next, state, dry_run, &must_ask, error)
               && (!must_ask
                   || (require_same("source", sources[0], sources[1], next, error)
                       && require_same("target", targets[0], targets[1], next, error))));
}

const Kind flow_kind = {
    .type = { "flow", options, .per_tenant = true },
    .connect = try_connections,
    .replace = replace,
    .preview = preview,
    .start = flow_start,
    .status = flow_status,
};

const Kind settings_kind = { .type = { "settings", settings_options, .per_tenant = true } };
