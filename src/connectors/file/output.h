/* A file that grows at its end, and that can be put right after a crash.
 *
 * It is a body and then its frame's closer. An append goes where the body ends, and writes the
 * closer again. Failures are ERROR_FAILED. */
#pragma once

#include "connectors/file/frame.h"

typedef struct {
    const char *path;
    int fd; /* -1 for a file that does not exist, and reads as empty */
    const Frame *frame;
    const char *identity; /* differs for a file that takes this one's place */
} Output;

typedef enum {
    OUTPUT_LOOK,   /* changes and locks nothing */
    OUTPUT_REOPEN, /* locks it */
    OUTPUT_CREATE, /* locks it, first making it and its folder if need be */
} OutputMode;

/* Lives, with its lock, as long as `arena`. */
Output *output_open(Arena *arena, const char *path, const Frame *frame, OutputMode mode,
                    GError **error);

/* Whether its path no longer leads to it, as when it has been collected or replaced. */
bool output_is_displaced(const Output *output);

/* Up to `size` bytes from `offset`. */
bool output_read(const Output *output, Arena *arena, int64_t offset, size_t size, Text *bytes,
                 GError **error);

/* Where the body ends. */
bool output_end(const Output *output, Arena *arena, int64_t *offset, GError **error);

/* Makes the body end in `bytes` at `offset`, durably. With no bytes, that cuts it there. */
bool output_write(const Output *output, int64_t offset, Text bytes, GError **error);

typedef enum {
    FOUND_WHOLE,
    FOUND_NOTHING, /* or only a beginning, which is now gone */
    FOUND_OTHER,   /* someone else has changed the file */
} Found;

/* Finds out what became of an output_write() that was interrupted, and tidies up after it. */
bool output_recover(const Output *output, Arena *arena, int64_t offset, Text bytes,
                    const char *identity, Found *found, GError **error);
