#include "flow/paging.h"

#include <inttypes.h>

enum { MOST_REPEATS = 2, MOST_EMPTY_UNPROMISED = 10, MOST_EMPTY_PROMISED = 1000 };

static void
count_page(Paging *paging, const Fetch *page, bool is_repeat)
{
    int64_t count = page->records.size;
    /* Some sources count only for the first page, and say 0 after it. */
    if (page->total > 0 || (page->total == 0 && paging->pages == 0 && count == 0)) {
        paging->total_shrank |= page->total < paging->total;
        paging->total = page->total;
    }
    paging->pages++;
    paging->filled_pages += count > 0;
    paging->read += is_repeat ? 0 : count;
    paging->largest_page = MAX(paging->largest_page, count);
    paging->empty_in_a_row = count > 0 ? 0 : paging->empty_in_a_row + 1;
    paging->repeated_in_a_row = is_repeat ? paging->repeated_in_a_row + 1 : 0;
}

/* An empty page may be one whose records were all filtered out at the source. */
static bool
goes_on_after_empty(const Paging *paging)
{
    if (!paging->is_numbered || (paging->total > 0 && paging->largest_page == 0))
        return paging->empty_in_a_row < MOST_EMPTY_UNPROMISED;
    return paging->pages * paging->largest_page < paging->total
           && paging->empty_in_a_row < MOST_EMPTY_UNPROMISED;
}

bool
paging_advance(Paging *paging, const Fetch *page, bool is_repeat, GError **error)
{
    count_page(paging, page, is_repeat);
    bool moves = page->next.kind && value_digest(page->next) != value_digest(paging->position);
    bool is_empty = page->records.size == 0;
    paging->position = page->next;

    if (paging->repeated_in_a_row > MOST_REPEATS) {
        error_set(error, ERROR_FAILED,
                  "the source keeps repeating a page (page %" PRId64 " of this read)",
                  paging->pages);
        return error_hint(
            error,
            "see that it heeds the paging parameter, and name `total` or `more` if it repeats its last page");
    }
    if (page->more == MORE_YES) {
        if (!page->next.kind || (is_empty && !moves))
            return fail(error, ERROR_FAILED,
                        "the source says that it has more, but gives no way on");
        return paging->empty_in_a_row < MOST_EMPTY_PROMISED
               || fail(error, ERROR_FAILED,
                       "the source says that it has more, after %d empty pages",
                       MOST_EMPTY_PROMISED);
    }
    paging->has_ended = page->more == MORE_NO || !page->next.kind
                        || (paging->total >= 0 && paging->read >= paging->total)
                        || (is_empty && !(moves && goes_on_after_empty(paging)));
    return true;
}

Value
paging_save(Arena *arena, const Paging *paging)
{
    return value_object_of(arena, MEMBER("position", paging->position),
                           MEMBER("read", value_integer(arena, paging->read)),
                           MEMBER("total", value_integer(arena, paging->total)),
                           MEMBER("pages", value_integer(arena, paging->pages)),
                           MEMBER("filled_pages", value_integer(arena, paging->filled_pages)),
                           MEMBER("largest_page", value_integer(arena, paging->largest_page)),
                           MEMBER("first_job", value_integer(arena, paging->first_job)),
                           MEMBER("total_shrank", value_integer(arena, paging->total_shrank)));
}

Paging
paging_restore(Value saved)
{
    return (Paging){ .position = value_get(saved, "position"),
                     .read = value_get_integer(saved, "read", 0),
                     .total = value_get_integer(saved, "total", -1),
                     .pages = value_get_integer(saved, "pages", 0),
                     .filled_pages = value_get_integer(saved, "filled_pages", 0),
                     .largest_page = value_get_integer(saved, "largest_page", 0),
                     .first_job = value_get_integer(saved, "first_job", 0),
                     .total_shrank = value_get_integer(saved, "total_shrank", 0) };
}
