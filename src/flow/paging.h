/* When a series of pages has ended, and whether it can be trusted. Pure. */
#pragma once

#include "flow/connector.h"
#include "store/ledger.h"

typedef struct {
    Value position; /* of the next page; missing for the first */
    int64_t read;   /* documents so far */
    int64_t total;  /* the latest that the source gave, or -1 */
    int64_t pages, filled_pages, largest_page;
    int empty_in_a_row, repeated_in_a_row;
    Seq first_job; /* of the series; the reader's to set */
    bool total_shrank;
    bool is_numbered; /* by page or offset, so that a change in the source shifts the pages */
    bool has_ended;
} Paging;

static inline Paging
paging_start(void)
{
    return (Paging){ .total = -1 };
}

/* Takes in a page. `is_repeat` says that an earlier page had the same records. Fails when the
 * source will never get to the end. */
bool paging_advance(Paging *paging, const Fetch *page, bool is_repeat, GError **error);

static inline bool
paging_fell_short(const Paging *paging)
{
    return paging->read < paging->total;
}

/* For resuming a run. */
Value paging_save(Arena *arena, const Paging *paging);
Paging paging_restore(Value saved);
