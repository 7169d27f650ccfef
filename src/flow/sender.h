/* The writing half of a run: turns batches into target jobs, and replies into verdicts.
 *
 * sender_begin() makes a job durable as running, and only sender_send(), once that is on the disk,
 * lets its request leave. So a job that is found running may have been sent, and no other was. */
#pragma once

#include "flow/backlog.h"

typedef struct Sender Sender;

/* Inside a transaction: also settles what an earlier process left unfinished. A target that cannot
 * be opened fails the context, and nothing is sent. */
Sender *sender_new(FlowContext *context, Backlog *backlog);

/* The context's HTTP loop must have been freed. */
void sender_free(Sender *sender);

/* When it next has something to do; NEVER when that depends on a reply. With
 * `flush`, short batches go too. */
Micros sender_due(const Sender *sender, bool flush);

/* Records the replies that have come. Returns whether a job has ended. */
bool sender_settle(Sender *sender);

bool sender_can_begin(const Sender *sender, bool flush);

/* Begins the jobs, and the retries, that are due. */
void sender_begin(Sender *sender, bool flush);
bool sender_has_unsent(const Sender *sender);
void sender_send(Sender *sender);

/* Begins nothing more, and returns the jobs that wait for a retry to the ledger. */
void sender_halt(Sender *sender);

/* Stops waiting for replies. The context's HTTP loop must have been freed. */
void sender_abandon(Sender *sender);

bool sender_has_jobs(const Sender *sender);
bool sender_is_done(const Sender *sender);
