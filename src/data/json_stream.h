/* JSON a record at a time: the lines of JSON Lines, or the items of a list. */
#pragma once

#include "data/format.h"

typedef struct JsonStream JsonStream;

/* Borrows `input`. The limits in `reading` are filled in. */
JsonStream *json_stream_new(Input *input, const Reading *reading, GError **error);
void json_stream_free(JsonStream *stream);

/* Whether it is a document with no list to follow, which is then the one item. */
bool json_stream_is_whole(const JsonStream *stream);

/* Missing at the end. */
bool json_stream_next(JsonStream *stream, Arena *arena, Value *item, GError **error);
