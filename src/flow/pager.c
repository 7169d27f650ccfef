#include "flow/pager.h"

struct Pager {
    FlowContext *context;
    const Endpoint *endpoint;
    const SourceConnector *connector;
    void *source;
    int64_t concurrency;

    Arena *series;    /* holds `names`, `since` and `identities` */
    Arena *positions; /* holds the position in `paging` */
    Value names, since;
    Paging paging;
    GHashTable *identities;
    bool is_held; /* a page has been taken and not passed, or the series has ended */
    GQueue asked;
    GQueue abandoned; /* under way, and no longer wanted */
};

void
page_free(Page *page)
{
    if (!page)
        return;
    g_clear_error(&page->fetch.exchange.error);
    arena_unref(page->fetch.exchange.arena);
}

Pager *
pager_open(FlowContext *context, const Endpoint *endpoint, int64_t concurrency, GError **error)
{
    const SourceConnector *connector = endpoint->connector->source;
    void *source = connector->open(endpoint->config, &context->connectors, error);
    if (!source)
        return NULL;
    Pager *pager = g_new(Pager, 1);
    *pager = (Pager){ context,        endpoint,
                      connector,      source,
                      concurrency,    .identities = g_hash_table_new(g_int64_hash, g_int64_equal),
                      .is_held = true };
    return pager;
}

void
pager_close(Pager *pager)
{
    if (!pager)
        return;
    pager->connector->close(pager->source);
    g_queue_clear_full(&pager->asked, (GDestroyNotify)page_free);
    g_queue_clear_full(&pager->abandoned, (GDestroyNotify)page_free);
    g_hash_table_unref(pager->identities);
    arena_unref(pager->series);
    arena_unref(pager->positions);
    g_free(pager);
}

static void
abandon_asked(Pager *pager)
{
    while (pager->asked.length > 0)
        g_queue_push_tail(&pager->abandoned, g_queue_pop_head(&pager->asked));
}

static void
set_paging(Pager *pager, Paging paging)
{
    Arena *old = pager->positions;
    pager->positions = arena_new();
    pager->paging = paging;
    pager->paging.position = value_copy(pager->positions, paging.position);
    arena_unref(old);
}

void
pager_start(Pager *pager, Value names, Value since, Paging from)
{
    abandon_asked(pager);
    g_hash_table_remove_all(pager->identities);
    arena_unref(pager->series);
    pager->series = arena_new();
    pager->names = value_copy(pager->series, names);
    pager->since = value_copy(pager->series, since);
    set_paging(pager, from);
    pager->is_held = false;
}

static void
make_request(Pager *pager, Page *page)
{
    Fetch *fetch = &page->fetch;
    attempts_begin(&page->attempts, &fetch->exchange);
    fetch->records = value_list(NULL, 0);
    fetch->more = MORE_UNSAID;
    fetch->total = -1;
    fetch->next = fetch->bookmark = VALUE_NONE;
    fetch->since = pager->since;
    pager->connector->fetch(pager->source, fetch);
}

static void
ask_for(Pager *pager, Value position)
{
    Arena *arena = arena_new();
    Page *page = arena_array(arena, Page, 1);
    page->fetch.exchange = (Exchange){ arena, value_copy(arena, pager->names) };
    page->fetch.position = value_copy(arena, position);
    attempts_init(&page->attempts, pager->context, arena, SOURCE_JOB, pager->endpoint, NULL);
    g_queue_push_tail(&pager->asked, page);
    make_request(pager, page);
}

static Value
guess_after(Pager *pager, const Page *page, int64_t count)
{
    if (!pager->connector->guess_next)
        return VALUE_NONE;
    return pager->connector->guess_next(pager->source, page->fetch.exchange.arena,
                                        page->fetch.position, count);
}

/* Only pages that the total promises, so that no request goes past the end. */
static void
ask_ahead(Pager *pager)
{
    const Paging *paging = &pager->paging;
    while (pager->asked.length < pager->concurrency && paging->largest_page > 0
           && paging->read + pager->asked.length * paging->largest_page < paging->total) {
        Value position = guess_after(pager, g_queue_peek_tail(&pager->asked), paging->largest_page);
        if (!position.kind)
            return;
        ask_for(pager, position);
    }
}

static Micros
tend(Pager *pager, Page *page)
{
    Attempts *attempts = &page->attempts;
    if (attempts->due && attempts->due <= clock_monotonic())
        make_request(pager, page);
    if (!attempts->due && !page->is_final && page->fetch.exchange.done)
        page->is_final = !attempts_again(attempts, pager->context, &page->fetch.exchange, true);
    return attempts->due ? attempts->due : NEVER;
}

Micros
pager_poll(Pager *pager)
{
    while (pager->abandoned.length > 0
           && ((Page *)g_queue_peek_head(&pager->abandoned))->fetch.exchange.done)
        page_free(g_queue_pop_head(&pager->abandoned));
    if (pager->is_held)
        return NEVER;

    if (pager->asked.length == 0)
        ask_for(pager, pager->paging.position);
    ask_ahead(pager);
    Micros due = NEVER;
    for (GList *link = pager->asked.head; link; link = link->next) {
        Micros own = tend(pager, link->data);
        due = MIN(due, own);
    }
    return due;
}

Page *
pager_take(Pager *pager)
{
    Page *page = g_queue_peek_head(&pager->asked);
    if (pager->is_held || !page || !page->is_final)
        return NULL;
    pager->is_held = true;
    page->paging = pager->paging;
    page->paging.position = page->fetch.position;
    page->paging.is_numbered = guess_after(pager, page, 1).kind != VALUE_MISSING;
    return g_queue_pop_head(&pager->asked);
}

static bool
is_repeat(Pager *pager, const Page *page, uint64_t identity)
{
    if (pager->connector->is_snapshot || pager->connector->is_feed || page->fetch.records.size == 0)
        return false;
    return !g_hash_table_add(pager->identities,
                             arena_copy(pager->series, &identity, sizeof identity));
}

bool
pager_pass(Pager *pager, Page *page, uint64_t identity, GError **error)
{
    bool ok = paging_advance(&page->paging, &page->fetch, is_repeat(pager, page, identity), error);
    set_paging(pager, page->paging);
    pager->is_held = !ok || page->paging.has_ended;

    const Page *next = g_queue_peek_head(&pager->asked);
    if (next
        && (pager->is_held
            || value_digest(next->fetch.position) != value_digest(page->paging.position)))
        abandon_asked(pager);
    return ok;
}
