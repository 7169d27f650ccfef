#include "flow/reader.h"

#include "flow/missing.h"
#include "flow/pager.h"
#include "flow/plan.h"
#include "flow/stage.h"
#include "store/ranges.h"

#include <inttypes.h>

enum { MOST_ROUNDS = 4, MOST_FAILED_IN_A_ROW = 3 };

/* How long reading waits for a busy target before it runs ahead through the store, and how long a
 * short batch waits for a slow source. */
static const Micros patience_with_target = SECOND;
static const Micros patience_with_source = 5 * SECOND;

typedef enum { LISTING_ITEMS, READING, FINDING_MISSING, DONE } Phase;

/* One reading of a series. */
typedef struct {
    int number;
    int64_t first_seen, repeats;
    int64_t earlier_repeats; /* of the round before */
    bool is_resumed;
} Round;

struct Reader {
    FlowContext *context;
    const Source *source;
    Phase phase;
    bool is_complete, is_partial, has_gaps;
    int failed_in_a_row; /* series */
    Pager *pager, *item_pager;
    Plan *plan;
    Stager stager;
    Round round;
    Builder items;
    int64_t unsteady;

    Page *page; /* read, and not yet staged */
    Extraction extraction;
    GError *page_failure;
    bool is_blocked;
    Micros staged_at;
};

static bool
is_snapshot(const Reader *reader)
{
    return reader->source->endpoint.connector->source->is_snapshot;
}

static void
give_up(Reader *reader, GError *error)
{
    g_prefix_error(&error, "source: ");
    context_fail(reader->context, error);
    reader->phase = DONE;
}

/* A record that came before the interruption and comes again after it is a sign of drift too. */
static void
recall_series(Reader *reader, Seq first_job)
{
    g_autoptr(Arena) arena = arena_new();
    Job job;
    for (Seq seq = first_job;
         ledger_job(reader->context->ledger, arena, SOURCE_JOB, seq, JOB_BRIEF, &job);
         seq++, arena_reset(arena)) {
        for (Seq first = 0, last = 0; ranges_next(&job.records, &first, &last);) {
            for (Seq record = first; record <= last; record++)
                reader->round.repeats += !seq_set_add(reader->stager.seen_in_series, record);
        }
    }
}

static void
start_series(Reader *reader, Paging from, Round round)
{
    reader->round = round;
    reader->round.is_resumed = from.position.kind != VALUE_MISSING;
    seq_set_clear(reader->stager.seen_in_series);
    if (reader->round.is_resumed)
        recall_series(reader, from.first_job);
    else
        from.first_job = ledger_next_job(reader->context->ledger, SOURCE_JOB);
    pager_start(reader->pager, plan_names(reader->plan), plan_since(reader->plan), from);
    plan_save(reader->plan, &from);
}

static void
start_next_series(Reader *reader)
{
    GError *error = NULL;
    bool found = false;
    Paging from;
    Stager *stager = &reader->stager;
    if (!plan_next(reader->plan, &found, &from, &error)) {
        give_up(reader, error);
    } else if (found) {
        if (plan_is_new_window(reader->plan))
            seq_set_clear(stager->seen_for_other_items);
        else if (reader->source->for_each && !reader->source->recurse)
            seq_set_add_all(stager->seen_for_other_items, stager->seen_in_series);
        start_series(reader, from, (Round){ 0 });
    } else {
        reader->is_complete = !reader->has_gaps;
        bool saw_all =
            reader->stager.siblings
            || (!reader->source->window && !plan_resumed(reader->plan) && !reader->is_partial);
        bool looks =
            reader->source->on_missing != ON_MISSING_IGNORE && reader->is_complete && saw_all;
        reader->phase = looks ? FINDING_MISSING : DONE;
        /* A snapshot's bookmark waits, as the next run would not look for what is missing. */
        if (!looks || !is_snapshot(reader))
            plan_save(reader->plan, NULL);
    }
}

static void
start_reading(Reader *reader)
{
    reader->phase = READING;
    reader->plan = plan_new(reader->context, builder_list(&reader->items));
    start_next_series(reader);
}

Reader *
reader_new(FlowContext *context, Backlog *backlog)
{
    const Source *source = context->config->source;
    bool watches_lines =
        source->on_missing != ON_MISSING_IGNORE && source->window && source->flatten.count;
    Reader *reader = g_new(Reader, 1);
    *reader = (Reader){ context, source,
                        .stager = { context, backlog, seq_set_new(), seq_set_new(), seq_set_new(),
                                    watches_lines ? seq_set_new() : NULL, seq_set_new(),
                                    .seen_in_part = seq_set_new() },
                        .items = { arena_new() }, .staged_at = clock_monotonic() };

    GError *error = NULL;
    bool lists = source->for_each && source->for_each->call.connector;
    reader->pager = pager_open(context, &source->endpoint, source->concurrency, &error);
    if (reader->pager && lists)
        reader->item_pager = pager_open(context, &source->for_each->call, 1, &error);
    if (error)
        give_up(reader, error);
    else if (lists)
        pager_start(reader->item_pager, VALUE_NONE, VALUE_NONE, paging_start());
    else
        start_reading(reader);
    return reader;
}

void
reader_free(Reader *reader)
{
    if (!reader)
        return;
    pager_close(reader->pager);
    pager_close(reader->item_pager);
    page_free(reader->page);
    g_clear_error(&reader->page_failure);
    plan_free(reader->plan);
    arena_unref(reader->items.arena);
    seq_set_free(reader->stager.seen_in_run);
    seq_set_free(reader->stager.seen_in_series);
    seq_set_free(reader->stager.seen_in_part);
    seq_set_free(reader->stager.seen_for_other_items);
    seq_set_free(reader->stager.spared);
    g_clear_pointer(&reader->stager.siblings, seq_set_free);
    g_free(reader);
}

static bool
take_items(Reader *reader, Page *page, GError **error)
{
    Value items = page->fetch.records;
    for (size_t i = 0; i < items.size; i++)
        builder_add(&reader->items, value_copy(reader->items.arena, items.items[i]));
    return pager_pass(reader->item_pager, page, value_digest(items), error);
}

static bool
take_records(Reader *reader, Page *page, GError **error)
{
    const Exchange *exchange = &page->fetch.exchange;
    return extract_records(reader->context, exchange->arena, page->fetch.records, exchange->names,
                           &reader->extraction, error)
           && plan_descend(reader->plan, exchange->arena, reader->extraction, error)
           && pager_pass(reader->pager, page, reader->extraction.identity, error);
}

static bool
waits_for_target(const Reader *reader)
{
    return backlog_is_full(reader->stager.backlog)
           && clock_monotonic() < reader->staged_at + patience_with_target;
}

Micros
reader_poll(Reader *reader)
{
    if (reader->phase > READING)
        return NEVER;
    Pager *pager = reader->phase == READING ? reader->pager : reader->item_pager;
    Micros due = pager_poll(pager);
    if (!reader->page && (reader->page = pager_take(pager))) {
        Page *page = reader->page;
        page->attempts.job.dispatch_begin = clock_wall();
        reader->extraction = (Extraction){ 0 };
        reader->page_failure = g_steal_pointer(&page->fetch.exchange.error);
        if (!reader->page_failure)
            (reader->phase == READING ? take_records : take_items)(reader, page,
                                                                   &reader->page_failure);
        due = pager_poll(pager);
    }
    if (reader->page && waits_for_target(reader))
        return MIN(due, reader->staged_at + patience_with_target);
    return reader_is_stalled(reader) ? due : MIN(due, reader->staged_at + patience_with_source);
}

bool
reader_has_work(const Reader *reader, bool has_jobs)
{
    if (reader->phase > READING)
        return reader->phase == FINDING_MISSING && !has_jobs;
    return reader->page && !reader->is_blocked && !waits_for_target(reader);
}

void
reader_unblock(Reader *reader)
{
    reader->is_blocked = false;
}

static bool
fail_shortfall(const Paging *paging, GError **error)
{
    error_set(error, ERROR_FAILED,
              "the source counts %" PRId64 " records, but its pages hold %" PRId64, paging->total,
              paging->read);
    return error_hint(
        error,
        "if it caps its results, ask for less at a time; if the count is only an estimate, leave `total` out");
}

/* Why a series that has ended may have passed over records, or NULL. */
static const char *
sign_of_drift(const Reader *reader, const Paging *paging)
{
    const Round *round = &reader->round;
    if (paging_fell_short(paging))
        return "its pages held fewer records than its total";
    if (!paging->is_numbered)
        return NULL;
    /* A record that is always on two pages may be listed twice, or may hide another. A window
     * cannot pass over that, as it is not read again. */
    const Window *window = reader->source->window;
    bool verifies = window && window->verify;
    bool holds_still =
        round->number > 0 && round->first_seen == 0 && round->repeats == round->earlier_repeats;
    if (round->repeats > 0 && (verifies || !holds_still))
        return "a record came on two pages";
    if (paging->total_shrank)
        return "its total shrank";
    /* A record that leaves a window shifts the rest, and without a total nothing shows it. */
    return verifies && !holds_still && paging->total < 0 && paging->filled_pages > 1 ? "" : NULL;
}

static bool
end_series(Reader *reader, const Paging *paging, GError **error)
{
    Round round = reader->round;
    const char *sign = sign_of_drift(reader, paging);
    if (sign && paging_fell_short(paging) && round.number > 0 && round.first_seen == 0)
        return fail_shortfall(paging, error);
    if (sign && round.number + 1 < MOST_ROUNDS) {
        if (*sign)
            context_note(reader->context, LOG_NOTICE, VALUE_NONE,
                         "the source's pages may have shifted (%s); reading them again", sign);
        start_series(reader, paging_start(),
                     (Round){ round.number + 1, .earlier_repeats = round.repeats });
        return true;
    }
    if (sign && paging_fell_short(paging))
        return fail_shortfall(paging, error);
    if (sign && reader->source->window) {
        error_set(error, ERROR_UNAVAILABLE, "its pages shifted in each of %d readings",
                  MOST_ROUNDS);
        return error_hint(
            error,
            "sort by a unique key that does not change, or shorten window.span; window.verify: false accepts a source that lists a record twice");
    }
    if (sign) {
        context_note(reader->context, LOG_NOTICE, VALUE_NONE,
                     "the source's pages keep shifting; the next run finds what this one missed");
        reader->has_gaps = true;
    }
    reader->is_partial |= paging->is_numbered && round.repeats > 0;
    reader->failed_in_a_row = 0;
    start_next_series(reader);
    return true;
}

static void
write_job(Reader *reader, const StageCounts *counts)
{
    Page *page = reader->page;
    Arena *arena = page->fetch.exchange.arena;
    const GError *failure = reader->page_failure;
    Value summary = value_object_of(arena, MEMBER("new", value_integer(arena, counts->added)),
                                    MEMBER("changed", value_integer(arena, counts->changed)),
                                    MEMBER("unchanged", value_integer(arena, counts->unchanged)));
    attempts_conclude(
        &page->attempts, arena, failure ? JOB_FAILED : JOB_FINISHED,
        reader->phase == READING ? reader->extraction.count : page->fetch.records.size, summary,
        failure ? context_problem(reader->context, arena, failure) : (Text){ 0 });
    page->attempts.job.records = counts->records;
    page->attempts.job.dispatch_end = clock_wall();
    ledger_begin_job(reader->context->ledger, &page->attempts.job, NULL, 0);
}

static void
count_page(Reader *reader, const StageCounts *counts)
{
    RunCounts *run = &reader->context->counts;
    run->read += counts->first_seen;
    run->added += counts->added;
    run->changed += counts->changed;
    reader->round.first_seen += counts->first_seen;
    reader->round.repeats += counts->repeats;
    if (counts->unsteady > 0 && !reader->source->endpoint.connector->source->is_feed
        && reader->unsteady == 0)
        context_note(
            reader->context, LOG_NOTICE, VALUE_NONE,
            "an ID came twice in this run with different content; the later counts as a change, so see that `id` is unique");
    reader->unsteady += counts->unsteady;
}

static void
after_failure(Reader *reader, const Page *page)
{
    bool was_read = page->fetch.exchange.outcome == OUTCOME_DONE;
    bool is_first_of_resumed = reader->round.is_resumed && reader->round.first_seen == 0;
    if (reader->phase == READING && is_first_of_resumed && !page->paging.is_numbered
        && page->fetch.exchange.outcome == OUTCOME_FAILED) {
        context_note(reader->context, LOG_NOTICE, VALUE_NONE,
                     "cannot resume at the stored cursor (%s); starting at the first page",
                     reader->page_failure->message);
        g_clear_error(&reader->page_failure);
        start_series(reader, paging_start(), (Round){ 0 });
        return;
    }
    /* One item, such as a shop that has closed, must not keep the others from being read. */
    if (reader->phase == READING && reader->source->for_each
        && error_is(reader->page_failure, ERROR_FAILED)
        && ++reader->failed_in_a_row < MOST_FAILED_IN_A_ROW) {
        g_prefix_error(&reader->page_failure, "source: ");
        context_fail(reader->context, g_steal_pointer(&reader->page_failure));
        reader->has_gaps = true;
        plan_leave_gap(reader->plan);
        start_next_series(reader);
        return;
    }
    /* Where the pages themselves are at fault, resuming among them would only repeat it. */
    Paging again = paging_start();
    if (reader->phase == READING && was_read)
        plan_save(reader->plan, &again);
    give_up(reader, g_steal_pointer(&reader->page_failure));
}

static void
after_page(Reader *reader, const Page *page)
{
    const Paging *paging = &page->paging;
    if (reader->page_failure)
        return;
    reader->is_partial |= page->fetch.is_partial;
    if (page->fetch.last_push)
        ledger_drop_pushes(reader->context->ledger, page->fetch.last_push);
    if (reader->phase == READING)
        plan_bookmark(reader->plan, page->fetch.bookmark);
    /* A snapshot never resumes, so only a new bookmark is worth storing. */
    if (reader->phase == READING && !paging->has_ended && is_snapshot(reader)
        && !page->fetch.bookmark.kind)
        return;
    if (reader->phase == READING && !paging->has_ended)
        plan_save(reader->plan, paging);
    else if (reader->phase == READING)
        end_series(reader, paging, &reader->page_failure);
    else if (paging->has_ended && !paging_fell_short(paging))
        start_reading(reader);
    else if (paging->has_ended)
        fail_shortfall(paging, &reader->page_failure);
}

static void
settle_missing(Reader *reader)
{
    Stager *stager = &reader->stager;
    seq_set_add_all(stager->spared, stager->seen_in_run);
    if (stager->met_nameless && !stager->siblings)
        context_note(reader->context, LOG_NOTICE, VALUE_NONE,
                     "on_missing does nothing while a record has no ID; mend or skip that one");
    else if (missing_settle(reader->context, stager->spared, stager->siblings))
        backlog_rewind(stager->backlog);
}

void
reader_transact(Reader *reader, bool has_jobs)
{
    if (!reader_has_work(reader, has_jobs))
        return;
    FlowContext *context = reader->context;
    if (reader->phase == FINDING_MISSING) {
        settle_missing(reader);
        if (is_snapshot(reader))
            plan_save(reader->plan, NULL);
        reader->phase = DONE;
        return;
    }

    if (reader->page->fetch.starts_part)
        seq_set_clear(reader->stager.seen_in_part);
    reader->stager.is_recount = reader->page->fetch.is_recount;
    StageCounts counts = { 0 };
    if (!reader->page_failure
        && stage_records(&reader->stager, reader->page->fetch.exchange.arena, reader->extraction,
                         ledger_next_job(context->ledger, SOURCE_JOB), &counts,
                         &reader->page_failure)
               == STAGE_BLOCKED) {
        reader->is_blocked = true;
        return;
    }
    count_page(reader, &counts);
    write_job(reader, &counts);
    g_autoptr(Page) page = g_steal_pointer(&reader->page);
    reader->staged_at = clock_monotonic();
    after_page(reader, page);
    if (reader->page_failure)
        after_failure(reader, page);
}

bool
reader_is_done(const Reader *reader)
{
    return reader->phase == DONE;
}

bool
reader_is_complete(const Reader *reader)
{
    return reader->phase == DONE && reader->is_complete;
}

bool
reader_is_stalled(const Reader *reader)
{
    return reader->phase > READING || clock_monotonic() >= reader->staged_at + patience_with_source;
}
