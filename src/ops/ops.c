#include "ops/ops.h"

#include "base/log.h"
#include "connectors/vendors/vendors.h"
#include "ops/catalog.h"
#include "ops/kind.h"

#include <errno.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <unistd.h>

static const PoolLimits flow_limits = { .workers = 8, .per_tenant = 4, .per_remote = 4 };
static const PoolLimits sync_limits = { .workers = 16, .per_tenant = 2, .per_remote = 8 };
static const PoolLimits alert_limits = { .workers = 32, .per_tenant = 4, .per_remote = 8 };
static const Micros progress_interval = 100 * MILLISECOND;

static int
new_wake_fd(void)
{
    int fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    if (fd < 0)
        g_error("cannot create an event descriptor: %s", g_strerror(errno));
    return fd;
}

Ops *
ops_new(const char *store_location)
{
    Ops *ops = g_new0(Ops, 1);
    ops->store = store_new(store_location);
    ops->vendors = vendors_new(catalog_vendors, ops);
    ops->flow_pool = pool_new("flow", flow_limits);
    ops->sync_pool = pool_new("sync", sync_limits);
    ops->alert_pool = pool_new("alert", alert_limits);
    ops->stop = cancel_new();
    ops->wake_fd = new_wake_fd();
    return ops;
}

void
ops_free(Ops *ops)
{
    if (!ops)
        return;
    pool_free(ops->flow_pool);
    pool_free(ops->sync_pool);
    pool_free(ops->alert_pool);
    vendors_free(ops->vendors);
    cancel_free(ops->stop);
    store_free(ops->store);
    ops_leave_thread(ops);
    g_free(ops);
}

Ops
ops_for_thread(const Ops *ops)
{
    Ops copy = *ops;
    copy.wake_fd = new_wake_fd();
    copy.unapplied = NULL;
    copy.progress = NULL;
    return copy;
}

void
ops_leave_thread(Ops *ops)
{
    g_clear_pointer(&ops->unapplied, g_ptr_array_unref);
    close(ops->wake_fd);
}

void
ops_notify(Ops *ops)
{
    eventfd_write(ops->wake_fd, 1);
}

/* Returns how many are not done, and shows the progress of the first. */
static size_t
look_at(Ops *ops, Work **works, size_t count)
{
    g_autoptr(GString) line = g_string_new(NULL);
    size_t busy = 0;
    for (size_t i = 0; i < count; i++) {
        if (!works[i]->done(works[i]) && busy++ == 0 && ops->progress && works[i]->progress)
            works[i]->progress(works[i], line);
    }
    if (busy > 1)
        g_string_append_printf(line, " (and %zu more)", busy - 1);
    if (ops->progress)
        ops->progress(busy > 0 ? line->str : NULL);
    return busy;
}

bool
ops_await(Ops *ops, Work **works, size_t count, Report *report, GError **error)
{
    while (look_at(ops, works, count) > 0) {
        const Cancel *stop = cancel_fired(ops->stop) ? NULL : ops->stop;
        eventfd_t wakes = 0;
        wait_for_fd(ops->wake_fd, POLLIN, clock_monotonic() + progress_interval, stop, NULL);
        eventfd_read(ops->wake_fd, &wakes);
    }

    GError *first = NULL;
    for (size_t i = 0; i < count; i++) {
        GError *failure = NULL;
        works[i]->finish(works[i], report, &failure);
        log_unless_first(&first, failure);
    }
    if (first)
        g_propagate_error(error, first);
    return !first;
}
