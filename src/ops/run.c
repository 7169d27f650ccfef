/* Hands each definition to its kind: to be checked, previewed, run or asked how it stands. */

#include "base/log.h"
#include "ops/alert/alert.h"
#include "ops/catalog.h"
#include "ops/definitions.h"

enum { TENANTS_AT_ONCE = 8 };

static const Column checked_columns[] = {
    { "FILE", "file" }, { "KIND", "kind" }, { "NAME", "name" }, { "RESULT", "result" }, { 0 }
};

static void
hide_applied(Ops *ops, GPtrArray *definitions)
{
    g_clear_pointer(&ops->unapplied, g_ptr_array_unref);
    ops->unapplied = g_ptr_array_ref(definitions);
}

static bool
name_in_error(const Definition *definition, GError **error)
{
    return error_prefix(error, "%s \"%s\": ", definition->type->key, definition->name);
}

bool
ops_check(Ops *ops, char *const *paths, bool connect, Report *report, GError **error)
{
    g_autoptr(GPtrArray) definitions = catalog_read_files(ops, paths, error);
    if (!definitions)
        return false;
    hide_applied(ops, definitions);

    for (guint i = 0; i < definitions->len; i++) {
        const Definition *definition = definitions->pdata[i];
        bool tries = connect && kind_of(definition)->connect;
        if ((kind_of(definition)->check && !kind_of(definition)->check(ops, definition, error))
            || (tries && !kind_of(definition)->connect(ops, definition, error)))
            return name_in_error(definition, error);

        g_autoptr(Arena) arena = arena_new();
        const char *file = text_excerpt(arena, text_of(definition->file), PATH_MAX);
        report_row(report, checked_columns,
                   value_object_of(arena, DEFINITION_MEMBERS(definition),
                                   MEMBER("file", value_string(file)),
                                   MEMBER("result", value_string(tries ? "connected" : "ok"))));
    }
    return true;
}

bool
ops_preview(Ops *ops, const char *target, Report *report, GError **error)
{
    g_autoptr(GPtrArray) definitions = ops_find(ops, target, NULL, error);
    if (!definitions)
        return false;
    hide_applied(ops, definitions);

    bool shown = false;
    for (guint i = 0; i < definitions->len; i++) {
        const Definition *definition = definitions->pdata[i];
        if (!kind_of(definition)->preview)
            continue;
        if (!kind_of(definition)->preview(ops, definition, report, error))
            return name_in_error(definition, error);
        shown = true;
    }
    return shown || fail(error, ERROR_INVALID, "%s holds no flow to preview", target);
}

static GPtrArray *
apply_target(Ops *ops, const char *target, StatePolicy state, GError **error)
{
    g_autoptr(GPtrArray) definitions = ops_find(ops, target, NULL, error);
    if (!definitions)
        return NULL;
    bool ok = (!catalog_is_file(target) && state != STATE_RESET)
              || ops_apply(ops, definitions, (ApplyOptions){ .state = state }, NULL, error);
    return ok ? g_steal_pointer(&definitions) : NULL;
}

typedef struct {
    Ops *ops;
    const RunOptions *options;
    Report *report;
    GPtrArray *waiting; /* definitions */
    GError *failure;
} Runner;

/* Under --follow, all start together. Otherwise a tenant's definitions run one after another, so
 * that a flow can use an earlier one, and a few tenants run side by side. A sync, which is
 * every tenant's, runs alone. */
static void
run_round(Runner *runner)
{
    bool follows = runner->options->follow;
    g_autoptr(GPtrArray) works = g_ptr_array_new();
    g_autoptr(GHashTable) tenants = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = 0; i < runner->waiting->len && (follows || works->len < TENANTS_AT_ONCE);) {
        const Definition *definition = runner->waiting->pdata[i];
        bool is_shared = !definition->type->per_tenant || g_hash_table_contains(tenants, "");
        if (is_shared && !follows && g_hash_table_size(tenants) > 0)
            break;
        if (!g_hash_table_add(tenants, (char *)catalog_key(definition).tenant) && !follows) {
            i++;
            continue;
        }
        g_ptr_array_remove_index(runner->waiting, i);
        GError *error = NULL;
        Work *work = kind_of(definition)->start(runner->ops, definition, runner->options, &error);
        if (work) {
            g_ptr_array_add(works, work);
            continue;
        }
        name_in_error(definition, &error);
        log_unless_first(&runner->failure, error);
        if (follows)
            cancel_fire(runner->ops->stop);
    }
    GError *error = NULL;
    ops_await(runner->ops, (Work **)works->pdata, works->len, runner->report, &error);
    log_unless_first(&runner->failure, error);
}

bool
ops_run(Ops *ops, const char *target, const RunOptions *options, StatePolicy state, Report *report,
        GError **error)
{
    g_autoptr(GPtrArray) definitions = apply_target(ops, target, state, error);
    if (!definitions)
        return false;
    g_autoptr(GPtrArray) waiting = g_ptr_array_new();
    g_autoptr(GPtrArray) alerts = g_ptr_array_new();
    for (guint i = 0; i < definitions->len; i++) {
        const Kind *kind = kind_of(definitions->pdata[i]);
        if (kind->start)
            g_ptr_array_add(kind == &alert_kind ? alerts : waiting, definitions->pdata[i]);
    }
    /* Alerts that are run by themselves look at all that is applied. */
    if (waiting->len == 0)
        g_ptr_array_extend(waiting, alerts, NULL, NULL);
    if (waiting->len == 0)
        return fail(error, ERROR_INVALID, "%s holds no flow or sync to run", target);

    Runner runner = { ops, options, report, waiting };
    Beat beat = { options->follow, definitions };
    Watchers *watchers = options->follow ? watchers_start(ops, beat) : NULL;
    do {
        run_round(&runner);
    } while (waiting->len > 0 && !cancel_fired(ops->stop));
    watchers_finish(watchers ?: watchers_start(ops, beat));
    if (!runner.failure)
        return waiting->len == 0 || fail(error, ERROR_CANCELLED, "stopped before all had run");
    g_propagate_error(error, runner.failure);
    return false;
}

bool
ops_status(Ops *ops, const DefinitionType *type, const char *name, Report *report, GError **error)
{
    g_autoptr(GPtrArray) definitions =
        name ? ops_find(ops, name, type, error) : catalog_list(ops, type, NULL, error);
    if (!definitions)
        return false;
    if (definitions->len == 0 && !type)
        log_info("nothing has been applied for tenant %s", ops_tenant(ops));

    /* One that cannot be reached must not hide the others. */
    g_autoptr(GError) failure = NULL;
    for (const Kind *const *kind = kinds; *kind; kind++) {
        for (guint i = 0; (*kind)->status && i < definitions->len; i++) {
            const Definition *definition = definitions->pdata[i];
            GError *own = NULL;
            if (kind_of(definition) != *kind || (*kind)->status(ops, definition, report, &own))
                continue;
            name_in_error(definition, &own);
            log_unless_first(&failure, own);
        }
    }
    if (!failure)
        return true;
    g_propagate_error(error, g_steal_pointer(&failure));
    return false;
}
