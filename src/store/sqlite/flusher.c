#include "store/sqlite/flusher.h"

#include <aio.h>
#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

struct Flusher {
    struct aiocb request;
    bool is_under_way;
    int failure;
};

Flusher *
flusher_new(const char *log_path, GError **error)
{
    int fd = open(log_path, O_WRONLY | O_CLOEXEC);
    if (fd < 0) {
        error_set(error, ERROR_FAILED, "cannot open %s: %s", log_path, g_strerror(errno));
        return NULL;
    }
    Flusher *flusher = g_new0(Flusher, 1);
    flusher->request = (struct aiocb){ .aio_fildes = fd, .aio_sigevent.sigev_notify = SIGEV_NONE };
    return flusher;
}

void
flusher_free(Flusher *flusher)
{
    if (!flusher)
        return;
    flusher_end(flusher);
    close(flusher->request.aio_fildes);
    g_free(flusher);
}

void
flusher_begin(Flusher *flusher)
{
    g_assert(!flusher->is_under_way);
    flusher->is_under_way = aio_fsync(O_DSYNC, &flusher->request) == 0;
    flusher->failure = flusher->is_under_way ? 0 : errno;
}

int
flusher_end(Flusher *flusher)
{
    int failure = flusher->failure;
    flusher->failure = 0;
    if (!flusher->is_under_way)
        return failure;
    while ((failure = aio_error(&flusher->request)) == EINPROGRESS)
        aio_suspend((const struct aiocb *[]){ &flusher->request }, 1, NULL);
    aio_return(&flusher->request);
    flusher->is_under_way = false;
    return failure;
}
