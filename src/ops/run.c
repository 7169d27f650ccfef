/* Hands each definition to its kind: to be checked, previewed, run or asked how it stands. */

#include "base/log.h"
#include "ops/catalog.h"
#include "ops/definitions.h"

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
        if (tries && !kind_of(definition)->connect(ops, definition, error))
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

bool
ops_run(Ops *ops, const char *target, const RunOptions *options, StatePolicy state, Report *report,
        GError **error)
{
    g_autoptr(GPtrArray) definitions = apply_target(ops, target, state, error);
    if (!definitions)
        return false;

    g_autoptr(GPtrArray) works = g_ptr_array_new();
    g_autoptr(GError) refusal = NULL;
    for (guint i = 0; i < definitions->len && !refusal; i++) {
        const Definition *definition = definitions->pdata[i];
        if (!kind_of(definition)->start)
            continue;
        Work *work = kind_of(definition)->start(ops, definition, options, &refusal);
        if (work)
            g_ptr_array_add(works, work);
        else
            name_in_error(definition, &refusal);

        /* Without --follow a file runs from top to bottom, so a flow can use an earlier one. */
        if (work && !options->follow) {
            g_ptr_array_set_size(works, 0);
            if (ops_await(ops, &work, 1, report, &refusal) && cancel_fired(ops->stop))
                break;
        }
    }
    if (refusal) {
        cancel_fire(ops->stop);
        ops_await(ops, (Work **)works->pdata, works->len, report, NULL);
        g_propagate_error(error, g_steal_pointer(&refusal));
        return false;
    }
    for (guint i = 0; i < definitions->len; i++) {
        if (kind_of(definitions->pdata[i])->start)
            return ops_await(ops, (Work **)works->pdata, works->len, report, error);
    }
    return fail(error, ERROR_INVALID, "%s holds no flow or sync to run", target);
}

bool
ops_status(Ops *ops, const char *name, Report *report, GError **error)
{
    g_autoptr(GPtrArray) definitions =
        name ? ops_find(ops, name, NULL, error) : catalog_list(ops, NULL, NULL, error);
    if (!definitions)
        return false;
    if (definitions->len == 0)
        log_info("nothing has been applied for tenant %s", ops_tenant(ops));

    /* One that cannot be reached must not hide the others. */
    g_autoptr(GError) failure = NULL;
    for (const Kind *const *kind = kinds; *kind; kind++) {
        for (guint i = 0; (*kind)->status && i < definitions->len; i++) {
            const Definition *definition = definitions->pdata[i];
            g_autoptr(GError) own = NULL;
            if (kind_of(definition) != *kind || (*kind)->status(ops, definition, report, &own))
                continue;
            if (failure)
                log_failure(LEVEL_ERROR, failure);
            g_clear_error(&failure);
            failure = g_steal_pointer(&own);
            name_in_error(definition, &failure);
        }
    }
    if (!failure)
        return true;
    g_propagate_error(error, g_steal_pointer(&failure));
    return false;
}
