#include "base/log.h"
#include "ops/alert/alert.h"
#include "ops/alert/config.h"
#include "ops/catalog.h"
#include "ops/sync_parts.h"

struct Watchers {
    Ops ops; /* those that follow get a `stop` of their own */
    bool follows;
    GPtrArray *applied, *works;
};

static bool
concerns(const Definition *alert, const Beat *beat)
{
    const SyncTarget *receiver = beat->receiver;
    const char *id = NULL;
    if (receiver)
        return alert_covers(alert, catalog_key(receiver->definition))
               && alert_tenant_id(receiver->ops->store, alert->arena, alert, &id, NULL)
               && (!id || g_str_equal(id, receiver->only->tenant));
    for (guint i = 0; i < beat->definitions->len; i++) {
        const Definition *other = beat->definitions->pdata[i];
        if (kind_of(other)->start && kind_of(other) != &alert_kind
            && alert_covers(alert, catalog_key(other)))
            return true;
    }
    return false;
}

static void
start_if_concerned(Watchers *watchers, const Definition *alert, Beat beat)
{
    if (kind_of(alert) == &alert_kind && concerns(alert, &beat))
        g_ptr_array_add(watchers->works, watch_start(&watchers->ops, alert, beat));
}

/* The reason for a failure is not logged, since the caller may be another tenant's user. */
static bool
start_applied(Watchers *watchers, Beat beat)
{
    g_autoptr(Arena) arena = arena_new();
    Document *documents = NULL;
    size_t count = 0;
    if (!store_list(watchers->ops.store, arena, (DocumentKey){ .kind = ALERT_KIND }, &documents,
                    &count, NULL))
        return false;
    for (size_t i = 0; i < count; i++) {
        Definition *alert = catalog_decode(&watchers->ops, &documents[i], NULL);
        if (!alert)
            continue;
        g_ptr_array_add(watchers->applied, alert);
        start_if_concerned(watchers, alert, beat);
    }
    return watchers->applied->len == count;
}

Watchers *
watchers_start(Ops *ops, Beat beat)
{
    Watchers *watchers = g_new(Watchers, 1);
    *watchers = (Watchers){ ops_for_thread(ops), beat.follow,
                            g_ptr_array_new_with_free_func((GDestroyNotify)definition_free),
                            g_ptr_array_new() };
    /* An alert is not the caller's: the operator's watches a run that a tenant's user asks for. */
    watchers->ops.caller = NULL;
    if (beat.follow)
        watchers->ops.stop = cancel_new();
    if (!beat.has_no_store) {
        if (!start_applied(watchers, beat))
            log_warning(
                "an alert cannot be read, and does not watch; `tenon alert list --all-tenants` says why");
        return watchers;
    }
    watchers->ops.unapplied = g_ptr_array_ref(ops->unapplied);
    for (guint i = 0; i < ops->unapplied->len; i++)
        start_if_concerned(watchers, ops->unapplied->pdata[i], beat);
    return watchers;
}

void
watchers_finish(Watchers *watchers)
{
    if (watchers->follows)
        cancel_fire(watchers->ops.stop);
    ops_await(&watchers->ops, (Work **)watchers->works->pdata, watchers->works->len, NULL, NULL);
    if (watchers->follows)
        cancel_free(watchers->ops.stop);
    ops_leave_thread(&watchers->ops);
    g_ptr_array_unref(watchers->works);
    g_ptr_array_unref(watchers->applied);
    g_free(watchers);
}
