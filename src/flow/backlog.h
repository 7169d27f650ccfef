/* The units that are ready to be sent: a bounded window onto the ledger's pending records.
 *
 * While the target keeps up, records come straight from the page that they were read on. Otherwise
 * the backlog falls behind and reads them from the ledger. Either way it holds every pending record
 * up to some seq, in order. Calls that may move records run inside the run's transaction. */
#pragma once

#include "flow/group.h"

typedef struct Backlog Backlog;

Backlog *backlog_new(FlowContext *context);
void backlog_free(Backlog *backlog);

/* Records that have just become pending, with their content, in `arena`. */
void backlog_offer(Backlog *backlog, Arena *arena, Record **records, size_t count);

/* Forgets what it holds, because records have changed under it. */
void backlog_rewind(Backlog *backlog);

/* Notes that earlier records have become pending again. */
void backlog_rescan(Backlog *backlog);

/* Gives nothing out until reading has ended. */
void backlog_await_reading(Backlog *backlog);

/* Also lets groups close. */
void backlog_reading_ended(Backlog *backlog, ReadSoFar read);

/* Holds and takes nothing more. */
void backlog_halt(Backlog *backlog);

/* Whether backlog_fill() has something to do. With no jobs under way it may start over. */
bool backlog_wants_fill(const Backlog *backlog, bool has_jobs);
void backlog_fill(Backlog *backlog, bool has_jobs);

bool backlog_is_full(const Backlog *backlog);
bool backlog_is_empty(const Backlog *backlog);

/* Whether there is a batch for the step. With `flush`, a short one will do. */
bool backlog_has_batch(const Backlog *backlog, const Step *step, bool flush);

/* Takes the next batch. The array keeps its units' arenas. */
GPtrArray *backlog_take(Backlog *backlog, const Step *step);

/* Puts a batch back at the front, as two halves. */
void backlog_return_halves(Backlog *backlog, const GPtrArray *units);

/* For a unit whose records have passed a step and are pending for the next. */
void backlog_advance(Backlog *backlog, Unit *unit);
