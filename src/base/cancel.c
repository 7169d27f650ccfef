#include "base/cancel.h"

#include <errno.h>
#include <poll.h>
#include <stdatomic.h>
#include <sys/eventfd.h>
#include <unistd.h>

struct Cancel {
    atomic_bool fired;
    int fd;
};

Cancel *
cancel_new(void)
{
    Cancel *cancel = g_new0(Cancel, 1);
    cancel->fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    if (cancel->fd < 0)
        g_error("cannot create an event descriptor: %s", g_strerror(errno));
    return cancel;
}

void
cancel_free(Cancel *cancel)
{
    if (!cancel)
        return;
    close(cancel->fd);
    g_free(cancel);
}

void
cancel_fire(Cancel *cancel)
{
    cancel->fired = true;
    eventfd_write(cancel->fd, 1);
}

bool
cancel_fired(const Cancel *cancel)
{
    return cancel && cancel->fired;
}

int
cancel_fd(const Cancel *cancel)
{
    return cancel ? cancel->fd : -1;
}

bool
wait_for_fd(int fd, short events, Micros deadline, const Cancel *cancel, GError **error)
{
    struct pollfd watched[] = { { fd, events }, { cancel_fd(cancel), POLLIN } };
    for (;;) {
        int ready = poll(watched, G_N_ELEMENTS(watched), clock_wait_ms(deadline));
        if (ready < 0 && errno != EINTR)
            return fail(error, ERROR_FAILED, "cannot wait: %s", g_strerror(errno));
        if (ready > 0 && watched[0].revents)
            return true;
        if (cancel_fired(cancel))
            return fail(error, ERROR_CANCELLED, "stopped");
        if (clock_monotonic() >= deadline)
            return fail(error, ERROR_UNAVAILABLE, "timed out");
    }
}
