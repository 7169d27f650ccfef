/* The series of pages that a run reads: one for each window, for each item in it, and for each
 * parent under that. The plan also owns the flow's stored state:
 *
 *   { cursor, rechecked_at, read_at, source, bookmark, series: { start, end, item, paging } }
 *
 * `source` is a digest of the source as written, which `bookmark` and `series` belong to.
 * `series` is there while a run is unfinished, and is where the next one resumes. Every call runs
 * inside the run's transaction, so the state never passes what is staged. */
#pragma once

#include "flow/extract.h"
#include "flow/paging.h"

typedef struct Plan Plan;

/* `items` is the list that the source's `for_each` call gave, or missing. It is borrowed. */
Plan *plan_new(FlowContext *context, Value items);
void plan_free(Plan *plan);

/* Moves to the first or next series. `*found` is false when there is none. */
bool plan_next(Plan *plan, bool *found, Paging *from, GError **error);

/* Whether the current series is the first of its window. */
bool plan_is_new_window(const Plan *plan);

/* Gives the current series up. The cursor stays, and the next run starts there with every item. */
void plan_leave_gap(Plan *plan);

/* The current series' variables. */
Value plan_names(const Plan *plan);

/* The bookmark that the last run left, and a new one for plan_save() to store. */
Value plan_since(const Plan *plan);
void plan_bookmark(Plan *plan, Value bookmark);

/* Notes the children to ask for. */
bool plan_descend(Plan *plan, Arena *arena, Extraction page, GError **error);

/* Stores how far the current series has come; with NULL, that the run has read everything. */
void plan_save(Plan *plan, const Paging *paging);

/* Whether this run began where an earlier one broke off. */
bool plan_resumed(const Plan *plan);

/* The time up to which the source has been read, or 0. */
Micros plan_read_until(Ledger *ledger);
