/* Sends what a call gives while it runs, so that memory does not grow with a list. */
#pragma once

#include "api/invocation.h"
#include "net/http_server.h"

/* What `tenon --server` asks for in Accept. Each line is blank, or an object with one of these:
 *
 *     columns   [{ title, key, show }] or null: how the rows that follow are shown
 *     row       one result
 *     message   { level, text, hint }
 *     progress  a line
 *     end       { attention, is_cut, error }: always the last, so its absence tells of a break
 */
#define EVENTS_TYPE "application/vnd.tenon.events"

/* With it: the rows of a list for which no limit was given. */
#define PAGE_SIZE_HEADER "tenon-page-size"

typedef enum { STREAM_EVENTS, STREAM_JSONL, STREAM_CSV } StreamFormat;

/* Takes an invocation that has been admitted. It is stopped if the client goes away. A download
 * that fails gets the usual reply if nothing has been sent, and is otherwise broken off. */
Outgoing stream_start(Invocation *invocation, StreamFormat format, Arena *arena);
