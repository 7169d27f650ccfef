/* What stands around the records of a file: a JSON list's brackets, XML's outer elements, or
 * nothing. */
#pragma once

#include "connectors/file/place.h"

typedef struct {
    Text opener, closer; /* in the file's encoding; empty when there is no frame */
    Text record_name;    /* for XML */
    const char *encoding;
    const char *description;
} Frame;

/* `path` names XML's elements, as in orders.order. False when those are not two or more names. */
bool frame_make(Arena *arena, const Place *place, const char *path, Frame *frame);

/* Whether a file that starts with `head` and ends with `tail` has this frame, and then how much of
 * `tail` comes before the closer. */
bool frame_fits(const Frame *frame, Text head, Text tail, size_t *body_size);
