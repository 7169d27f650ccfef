#include "connectors/file/output.h"

#include "base/fault.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

/* The most white space that may surround a frame. */
enum { MARGIN = 4096 };

static bool
sync_folder_of(const char *path, GError **error)
{
    g_autofree char *folder = g_path_get_dirname(path);
    int fd = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    bool is_synced = (fd >= 0 && fsync(fd) == 0) || place_fail("sync", folder, error);
    if (fd >= 0)
        close(fd);
    return is_synced;
}

static bool
make_folder_of(const char *path, GError **error)
{
    g_autofree char *folder = g_path_get_dirname(path);
    return access(folder, F_OK) == 0
           || (make_folder_of(folder, error)
               && (mkdir(folder, 0777) == 0 || errno == EEXIST || place_fail("make", folder, error))
               && sync_folder_of(folder, error));
}

static bool
measure(const Output *output, struct statx *status, GError **error)
{
    *status = (struct statx){ 0 };
    return output->fd < 0
           || statx(output->fd, "", AT_EMPTY_PATH, STATX_SIZE | STATX_INO | STATX_BTIME, status)
                  == 0
           || place_fail("read", output->path, error);
}

static void
close_output(void *output)
{
    close(((Output *)output)->fd);
}

/* Gives its frame to a file that is empty, or that a crash left with only a part of one. */
static bool
begin_if_new(const Output *output, Arena *arena, GError **error)
{
    const Frame *frame = output->frame;
    const char *bare = arena_printf(arena, "%s%s", frame->opener.data, frame->closer.data);
    Text head;
    if (!output_read(output, arena, 0, strlen(bare) + 1, &head, error))
        return false;
    if (head.size > strlen(bare) || memcmp(head.data, bare, head.size) != 0)
        return true;
    return (head.size == strlen(bare) || output_write(output, 0, frame->opener, error))
           && sync_folder_of(output->path, error);
}

Output *
output_open(Arena *arena, const char *path, const Frame *frame, OutputMode mode, GError **error)
{
    Output *output = arena_array(arena, Output, 1);
    *output = (Output){ path, -1, frame, "" };
    if (mode != OUTPUT_CREATE && access(path, F_OK) != 0)
        return output;
    if (mode == OUTPUT_CREATE && !make_folder_of(path, error))
        return NULL;
    int flags = (int[]){ O_RDONLY, O_RDWR, O_RDWR | O_CREAT }[mode];
    output->fd = place_open(path, flags, mode == OUTPUT_LOOK ? 0 : LOCK_EX, error);
    if (output->fd < 0)
        return NULL;
    arena_adopt(arena, output, close_output);

    struct statx status;
    if (!measure(output, &status, error))
        return NULL;
    /* With the time of its birth, since the number of a deleted file is soon used again. */
    output->identity = arena_printf(arena, "%llx-%llx-%x", status.stx_ino, status.stx_btime.tv_sec,
                                    status.stx_btime.tv_nsec);
    return mode != OUTPUT_CREATE || begin_if_new(output, arena, error) ? output : NULL;
}

bool
output_is_displaced(const Output *output)
{
    struct stat own, named;
    return output->fd >= 0
           && (fstat(output->fd, &own) != 0 || stat(output->path, &named) != 0
               || own.st_dev != named.st_dev || own.st_ino != named.st_ino);
}

bool
output_read(const Output *output, Arena *arena, int64_t offset, size_t size, Text *bytes,
            GError **error)
{
    char *buffer = arena_alloc(arena, size + 1);
    size_t done = 0;
    for (ssize_t got = 1; output->fd >= 0 && done < size && got > 0; done += got) {
        got = pread(output->fd, buffer + done, size - done, offset + (off_t)done);
        if (got < 0) {
            place_fail("read", output->path, error);
            return false;
        }
    }
    buffer[done] = '\0';
    *bytes = (Text){ buffer, done };
    return true;
}

bool
output_end(const Output *output, Arena *arena, int64_t *offset, GError **error)
{
    struct statx status;
    if (!measure(output, &status, error))
        return false;
    *offset = (int64_t)status.stx_size;
    if (output->frame->closer.size == 0 || *offset == 0)
        return true;

    Text head, tail;
    int64_t start = MAX(*offset - MARGIN, 0);
    if (!output_read(output, arena, 0, MARGIN, &head, error)
        || !output_read(output, arena, start, MARGIN, &tail, error))
        return false;
    size_t size = 0;
    if (!frame_fits(output->frame, head, tail, &size)) {
        error_set(error, ERROR_FAILED, "cannot add to %s: it is not %s", output->path,
                  output->frame->description);
        return error_hint(error, "repair it or move it away");
    }
    *offset = start + (int64_t)size;
    return true;
}

static bool
write_all(const Output *output, int64_t offset, Text bytes)
{
    for (size_t done = 0; done < bytes.size;) {
        ssize_t written =
            pwrite(output->fd, bytes.data + done, bytes.size - done, offset + (off_t)done);
        if (written < 0)
            return false;
        done += written;
    }
    return true;
}

bool
output_write(const Output *output, int64_t offset, Text bytes, GError **error)
{
    g_autoptr(GString) all = g_string_new_len(bytes.data, (gssize)bytes.size);
    buffer_append(all, output->frame->closer);
#ifdef TENON_FAULTS
    if (bytes.size > 1 && write_all(output, offset, (Text){ all->str, all->len / 2 }))
        FAULT_POINT("file.mid-write");
#endif
    return (write_all(output, offset, text_of_buffer(all))
            && ftruncate(output->fd, offset + (off_t)all->len) == 0 && fdatasync(output->fd) == 0)
           || place_fail("write", output->path, error);
}

/* What an interrupted write can leave after the bytes that landed: pieces of a closer, or zeros
 * where the power failed before the data reached the disk. */
static bool
is_debris(const Output *output, Text rest)
{
    Text closer = output->frame->closer;
    for (size_t i = 0; i < rest.size; i++) {
        if (!strchr(closer.data, rest.data[i])
            && !(closer.size > 0 && g_ascii_isspace(rest.data[i])))
            return false;
    }
    return true;
}

bool
output_recover(const Output *output, Arena *arena, int64_t offset, Text bytes, const char *identity,
               Found *found, GError **error)
{
    struct statx status;
    Text there = TEXT("");
    if (!measure(output, &status, error)
        || !output_read(output, arena, offset, bytes.size + MARGIN, &there, error))
        return false;
    size_t landed = 0;
    while (landed < MIN(there.size, bytes.size) && there.data[landed] == bytes.data[landed])
        landed++;
    bool is_last = offset + there.size == status.stx_size
                   && is_debris(output, (Text){ there.data + landed, there.size - landed });

    if (landed == bytes.size) {
        *found = FOUND_WHOLE;
        /* It may not have been synced yet. */
        return is_last ? output_write(output, offset + (int64_t)landed, TEXT(""), error)
                       : fdatasync(output->fd) == 0 || place_fail("sync", output->path, error);
    }
    /* A new file may stand where one was collected that had the records in it. */
    *found = is_last && g_str_equal(identity, output->identity) ? FOUND_NOTHING : FOUND_OTHER;
    return *found == FOUND_OTHER || output_write(output, offset, TEXT(""), error);
}
