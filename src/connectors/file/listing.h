/* The files that a source's path names, and the bookmark that says which have been read.
 *
 * A file is known by its stamp: a digest of its name, size and times. One whose stamp has changed
 * may still have the content that was read. The bookmark holds only the files that are there now:
 *
 *   { version, read: base64 of their stamps, contents: base64 of the digests of name and content,
 *     broken: { stamp: records given }, failed_at, is_whole }
 */
#pragma once

#include "base/clock.h"
#include "base/error.h"
#include "data/value.h"

#include <sys/stat.h>

typedef enum { FILE_NEW, FILE_BROKEN, FILE_READ } FileState;

typedef struct {
    const char *path;
    const char *name; /* the end of `path`, from the first folder that has a wildcard */
    uint64_t stamp;
    Micros changed_at;
    bool is_empty;
    FileState state;
    int64_t given;       /* records that were staged before it proved broken */
    bool is_read_in_run; /* from its first record to its last */
    uint64_t content;    /* the digest of what was last read whole under this name, or 0 */
} ListedFile;

typedef struct {
    ListedFile *files; /* in the order of their names */
    size_t count;
    Micros failed_at; /* when the broken files were last tried */
    bool is_whole;    /* one run has seen every record of exactly these files */
} Listing;

bool listing_of_file(Arena *arena, const char *path, Listing *listing, GError **error);

/* `pattern` is for glob(). */
bool listing_of_pattern(Arena *arena, const char *pattern, Listing *listing, GError **error);

/* The first wildcard of a pattern, or NULL. */
const char *pattern_wildcard(const char *pattern);

uint64_t listing_stamp(const char *name, const struct stat *status);

void listing_recall(Listing *listing, Value bookmark);
Value listing_bookmark(const Listing *listing, Arena *arena);
