/* The reading half of a run: fetches what the plan asks for and stages it.
 *
 * A page's records, its job and the plan's position are written in one transaction. Pages that are
 * counted by number shift when the source changes under them, so a series that shows signs of that
 * is read again until it holds still. */
#pragma once

#include "flow/backlog.h"
#include "flow/extract.h"

typedef struct Reader Reader;

/* Inside a transaction. A source that cannot be opened fails the context, and is done at once. */
Reader *reader_new(FlowContext *context, Backlog *backlog);

/* The context's HTTP loop must have been freed. */
void reader_free(Reader *reader);

/* Makes requests and takes in replies, outside any transaction. Returns when it is next due. */
Micros reader_poll(Reader *reader);

/* Whether reader_transact() has something to write. Missing records are looked for only while no
 * job is under way. */
bool reader_has_work(const Reader *reader, bool has_jobs);
void reader_transact(Reader *reader, bool has_jobs);

/* Tells it that a job has ended. A page that changes a record in a job waits for that, so that one
 * request for a record is under way at a time and its verdict is about what it carried. */
void reader_unblock(Reader *reader);

bool reader_is_done(const Reader *reader);

/* Done, and nothing was left unread. */
bool reader_is_complete(const Reader *reader);

/* Whether no more records are about to come, so that a short batch should not wait. */
bool reader_is_stalled(const Reader *reader);
