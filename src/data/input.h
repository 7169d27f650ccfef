/* A window on the text of a file or of some bytes, decoded to UTF-8 as it is needed. */
#pragma once

#include "base/error.h"
#include "base/text.h"

#include <stdint.h>

typedef struct {
    Text rest;     /* read and not yet passed; holds no NUL, and has one after it */
    bool is_ended; /* nothing follows `rest` */
    int64_t line;  /* on which `rest` begins */
    int fd;        /* what it reads, or -1 for `bytes` */
    Text bytes;
} Input;

/* Both borrow their arguments. `encoding` has passed charset_check(). */
Input *input_of_file(int fd, const char *encoding);
Input *input_of_bytes(Text bytes, const char *encoding);
void input_free(Input *input);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Input, input_free)

/* Reads until `rest`, which may move, has `size` bytes or all that there is. */
bool input_need(Input *input, size_t size, GError **error);

void input_pass(Input *input, size_t size);

/* For a format that names its own encoding: the next bytes as they are, which last until the next
 * call, or none at the end. An Input is read in this way or through `rest`, not both. */
bool input_next_bytes(Input *input, Text *bytes, GError **error);

/* Puts "line N: " before an error that is set, and returns false. */
bool input_blame_line(int64_t line, GError **error);

/* Fails for a record, begun on `line`, that is larger than `most`. */
bool input_check_size(size_t size, size_t most, int64_t line, GError **error);
