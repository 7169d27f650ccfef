/* Fetches one series of pages in order: retrying, and asking ahead where positions are known. */
#pragma once

#include "flow/attempts.h"
#include "flow/paging.h"

/* Lives in its own arena, which its records keep. */
typedef struct {
    Fetch fetch;
    Attempts attempts;
    bool is_final; /* done, and not to be tried again */
    Paging paging; /* after pager_pass() */
} Page;

void page_free(Page *page);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Page, page_free)

typedef struct Pager Pager;

Pager *pager_open(FlowContext *context, const Endpoint *endpoint, int64_t concurrency,
                  GError **error);

/* The context's HTTP loop must have been freed. */
void pager_close(Pager *pager);

/* Leaves any earlier series, and starts one at `from`. Copies its arguments. */
void pager_start(Pager *pager, Value names, Value since, Paging from);

/* Makes the requests that are due, and returns when it next has one to make. */
Micros pager_poll(Pager *pager);

/* The next page once it is final, whether or not it was read; NULL until then. */
Page *pager_take(Pager *pager);

/* Moves past a page that was read; no other is given until then. `identity` is a digest of what is
 * on it. On failure the series has ended. */
bool pager_pass(Pager *pager, Page *page, uint64_t identity, GError **error);
