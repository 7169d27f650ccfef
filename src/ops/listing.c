/* Lists records, jobs and log entries. */

#include "ops/records.h"

static const Column record_columns[] = {
    { "TENANT", "tenant" },
    { "ID", "id" },
    { "NUMBER", "number" },
    { "STATUS", "status_name" },
    { "READ AT", "created_at", SHOW_TIME },
    { "PROBLEM", "problem" },
    { "RESPONSE", "response" },
    { 0 },
};
static const Column job_columns[] = {
    { "TENANT", "tenant" },
    { "JOB", "_id" },
    { "KIND", "kind" },
    { "STATUS", "status_name" },
    { "STARTED", "created_at", SHOW_TIME },
    { "TOOK", "active_time", SHOW_DURATION },
    { "RECORDS", "records" },
    { "RETRIES", "retries" },
    { "API", "api" },
    { "PROBLEM", "problem" },
    { 0 },
};
static const Column log_columns[] = {
    { "TENANT", "tenant" },
    { "TIME", "created_at", SHOW_TIME },
    { "LEVEL", "status_name" },
    { "TEXT", "text", SHOW_WRAPPED },
    { 0 },
};
static const Column cause_columns[] = {
    { "COUNT", "count" },
    { "STATUS", "status_name" },
    { "EXAMPLE", "example" },
    { "PROBLEM", "problem", SHOW_WRAPPED },
    { 0 },
};

typedef struct {
    int64_t count;
    Value first; /* its row, but for the count */
} Cause;

typedef struct Lister Lister;
struct Lister {
    Ops *ops;
    const Listing *listing;
    Report *report;
    bool (*list)(Lister *lister, GError **error);
    const char *job_kind;
    const Column *log_columns;
    LogView log_view;

    Ledger *ledger;
    const char *tenant; /* when rows are to name it */
    const char *after;  /* the _id in this ledger after which to go on, or NULL */
    JobCache cache;
    int64_t shown;
    bool is_cut;

    Arena *arena;
    GHashTable *by_pattern;
    GPtrArray *causes;
};

Listing
listing_of(const Call *call)
{
    bool by_error = call_switch(call, "by-error");
    bool newest = call_switch(call, "newest");
    const char *after = call_text(call, "after");
    Selection selection = { call_texts(call, "id"),    call_text(call, "status"),
                            call_text(call, "search"), call_text(call, "find"),
                            call_text(call, "cause"),  by_error,
                            { .is_backward = newest } };
    /* Those that are named have no order to page by. */
    int64_t usual = call->pages && selection_names(&selection) ? 0 : call->page_size;
    return (Listing){ selection, by_error, call_number(call, "limit", usual), after,
                      !call->pages && !newest && !after };
}

static void
count_cause(Lister *lister, Value status, const char *status_name, Value example, Value problem)
{
    if (problem.kind != VALUE_TEXT)
        return;
    g_autofree char *pattern = cause_of(status_name, problem.text);
    Cause *cause = g_hash_table_lookup(lister->by_pattern, pattern);
    if (!cause) {
        Arena *arena = lister->arena;
        cause = arena_array(arena, Cause, 1);
        cause->first = value_copy(
            arena, value_object_of(arena, MEMBER("count", value_null()), MEMBER("status", status),
                                   MEMBER("status_name", value_string(status_name)),
                                   MEMBER("problem", problem), MEMBER("example", example),
                                   MEMBER("cause", value_string(pattern))));
        g_hash_table_insert(lister->by_pattern, arena_strdup(arena, pattern), cause);
        g_ptr_array_add(lister->causes, cause);
    }
    cause->count++;
}

/* Returns whether more rows are wanted. */
static bool
show(Lister *lister, Arena *arena, const Column *columns, Value row)
{
    lister->is_cut |= lister->listing->limit > 0 && lister->shown++ >= lister->listing->limit;
    if (lister->is_cut)
        return false;
    const char *tenant = lister->tenant;
    if (tenant)
        row = value_with(arena, row, TEXT("tenant"), value_string(tenant));
    lister->is_cut = !report_row(lister->report, columns, row);
    if (!lister->is_cut && !selection_names(&lister->listing->selection))
        g_snprintf(lister->report->next, sizeof lister->report->next, "%s%s%s",
                   tenant ? tenant : "", tenant ? "." : "", value_get(row, "_id").text);
    return !lister->is_cut && !cancel_fired(lister->ops->stop);
}

static int
compare_counts(gconstpointer a, gconstpointer b)
{
    int64_t difference = (*(Cause *const *)b)->count - (*(Cause *const *)a)->count;
    return (difference > 0) - (difference < 0);
}

/* A cursor is the _id of a page's last row, after its tenant and a dot where there are several. */
static bool
list_flow(const OpenFlow *flow, void *user, GError **error)
{
    Lister *lister = user;
    lister->ledger = flow->ledger;
    lister->tenant = lister->ops->all_tenants ? flow->definition->tenant : NULL;
    lister->after = lister->listing->after;
    const char *dot = lister->tenant && lister->after ? strchr(lister->after, '.') : NULL;
    if (dot) {
        int order =
            strcmp(lister->tenant, arena_copy(lister->arena, lister->after, dot - lister->after));
        if (order < 0)
            return true;
        lister->after = order == 0 ? dot + 1 : NULL;
    }
    return lister->list(lister, error);
}

static bool
end_list(Lister *lister, GError **error)
{
    if (!lister->is_cut)
        *lister->report->next = '\0';
    lister->report->is_cut |= lister->listing->limit > 0 && lister->shown > lister->listing->limit;
    return !cancel_fired(lister->ops->stop)
           || fail(error, ERROR_CANCELLED, "stopped before the end of the list");
}

static bool
list(Lister *lister, const char *flow, GError **error)
{
    g_autoptr(Arena) arena = lister->arena = arena_new();
    g_autoptr(GHashTable) by_pattern = g_hash_table_new(g_str_hash, g_str_equal);
    lister->by_pattern = by_pattern;
    g_autoptr(GPtrArray) causes = lister->causes = g_ptr_array_new();
    if (!flows_each(lister->ops, flow, LEDGER_READ, list_flow, lister, error)
        || !end_list(lister, error))
        return false;

    g_ptr_array_sort(causes, compare_counts);
    for (guint i = 0; i < causes->len; i++) {
        const Cause *cause = causes->pdata[i];
        report_row(
            lister->report, cause_columns,
            value_with(arena, cause->first, TEXT("count"), value_integer(arena, cause->count)));
    }
    return true;
}

static bool
read_heading(const Lister *lister, Collection collection, Heading *heading, GError **error)
{
    *heading = lister->listing->selection.heading;
    heading->from = lister->after ? ledger_seq_of(lister->ledger, collection, lister->after) : 0;
    return !lister->after || heading->from > 0
           || fail(error, ERROR_INVALID, "\"%s\" is not a cursor of this list", lister->after);
}

static bool
visit_record(Arena *arena, Record *record, void *user)
{
    Lister *lister = user;
    Ledger *ledger = lister->ledger;
    if (lister->listing->by_error) {
        RecordStatus status = shown_status(record->state.status);
        count_cause(lister, value_integer(arena, status), record_status_names[status],
                    value_text(record->id), value_text(record_problem(record)));
        return true;
    }
    Value row = record_view(ledger, arena, &lister->cache, record);
    if (!selection_names(&lister->listing->selection))
        return show(lister, arena, record_columns, row);
    return show(lister, arena, NULL,
                value_with(arena, row, TEXT("story"), record_story(ledger, arena, record)));
}

static bool
list_records(Lister *lister, GError **error)
{
    Selection selection = lister->listing->selection;
    bool ok = read_heading(lister, IN_ADATA, &selection.heading, error)
              && records_each(lister->ledger, selection,
                              lister->listing->by_error ? WITHOUT_CONTENT : WITH_CONTENT,
                              visit_record, lister, error);
    job_cache_clear(&lister->cache);
    return ok;
}

bool
ops_records(Ops *ops, const char *flow, const Listing *listing, Report *report, GError **error)
{
    return list(&(Lister){ ops, listing, report, list_records }, flow, error);
}

/* `problem` is the key that says what went wrong. */
static bool
offer(Lister *lister, Arena *arena, const Column *columns, Value row, const char *problem)
{
    const char *search = lister->listing->selection.search;
    if (search && !value_mentions(row, search))
        return true;
    if (!lister->listing->by_error)
        return show(lister, arena, columns, row);
    count_cause(lister, value_get(row, "status"), value_get(row, "status_name").text,
                value_get(row, "_id"), value_get(row, problem));
    return true;
}

/* Where to start so that a short list has the latest rows. */
static Seq
start_of(Lister *lister, Seq last, int lists)
{
    const Listing *listing = lister->listing;
    if (!listing->shows_tail || !listing->limit || listing->by_error || listing->selection.status
        || listing->selection.search)
        return 0;
    Seq start = MAX(last - MAX(listing->limit / lists, 1), 0);
    lister->report->is_cut |= start > 0;
    return start;
}

static bool
show_named_jobs(Lister *lister, GError **error)
{
    Ledger *ledger = lister->ledger;
    for (char *const *id = lister->listing->selection.ids; *id; id++) {
        g_autoptr(Arena) arena = arena_new();
        Seq target = ledger_seq_of(ledger, IN_TJOB, *id);
        Job job;
        if (!ledger_job(ledger, arena, target ? TARGET_JOB : SOURCE_JOB,
                        target ? target : ledger_seq_of(ledger, IN_SJOB, *id), JOB_WHOLE, &job))
            return fail(error, ERROR_NOT_FOUND, "there is no job \"%s\"", *id);
        offer(lister, arena, NULL, job_view(ledger, arena, &job), "problem");
    }
    return true;
}

/* Over one kind of job, or over the log. */
typedef struct {
    SeqWalk walk;
    Lister *lister;
    int status;
    Collection collection;
    Arena *arena;
} RowWalk;

static JobKind
kind_in(const RowWalk *walk)
{
    return walk->collection == IN_TJOB ? TARGET_JOB : SOURCE_JOB;
}

static Seq
row_after(RowWalk *walk, Seq after)
{
    Ledger *ledger = walk->lister->ledger;
    if (walk->collection != IN_LOG)
        return ledger_job_after(ledger, kind_in(walk), walk->status, after);
    LogEntry entry;
    arena_reset(walk->arena);
    return ledger_log_after(ledger, walk->arena, walk->status, after, &entry) ? entry.seq : 0;
}

static size_t
fetch_rows(SeqWalk *walk, Seq after, Seq before, size_t most)
{
    size_t count = 0;
    while (count < most && (after = row_after((RowWalk *)walk, after)) && after < before)
        walk->seqs[count++] = after;
    return count;
}

static bool
visit_job(SeqWalk *base, size_t index)
{
    RowWalk *walk = (RowWalk *)base;
    Ledger *ledger = walk->lister->ledger;
    Job job;
    arena_reset(walk->arena);
    return !ledger_job(ledger, walk->arena, kind_in(walk), base->seqs[index], JOB_WHOLE, &job)
           || offer(walk->lister, walk->arena, job_columns, job_view(ledger, walk->arena, &job),
                    "problem");
}

/* Source jobs come before target jobs, or after them where the latest come first. */
static bool
list_jobs(Lister *lister, GError **error)
{
    const Selection *selection = &lister->listing->selection;
    g_autoptr(Arena) arena = arena_new();
    RowWalk walk = { { .fetch = fetch_rows, .visit = visit_job }, lister, .arena = arena };
    if (!status_parse(selection->status, job_status_names, &walk.status, error))
        return false;
    if (selection_names(selection))
        return show_named_jobs(lister, error);

    for (int turn = 0; turn < 2; turn++) {
        bool is_target = (turn == 1) != selection->heading.is_backward;
        walk.collection = is_target ? IN_TJOB : IN_SJOB;
        if (lister->job_kind && g_str_equal(lister->job_kind, "target") != is_target)
            continue;
        if (turn == 0 && !lister->job_kind && lister->after
            && !ledger_seq_of(lister->ledger, walk.collection, lister->after))
            continue;
        Heading heading;
        if (!read_heading(lister, walk.collection, &heading, error))
            return false;
        lister->after = NULL;
        walk.walk.last = ledger_next_job(lister->ledger, kind_in(&walk)) - 1;
        heading.from += start_of(lister, walk.walk.last, lister->job_kind ? 1 : 2);
        if (!seq_walk(&walk.walk, heading))
            break;
    }
    return true;
}

bool
ops_jobs(Ops *ops, const char *flow, const char *kind, const Listing *listing, Report *report,
         GError **error)
{
    return list(&(Lister){ ops, listing, report, list_jobs, .job_kind = kind }, flow, error);
}

static bool
visit_entry(SeqWalk *base, size_t index)
{
    RowWalk *walk = (RowWalk *)base;
    Lister *lister = walk->lister;
    LogEntry entry;
    arena_reset(walk->arena);
    if (!ledger_log_after(lister->ledger, walk->arena, ANY_STATUS, base->seqs[index] - 1, &entry))
        return false;
    Value row = lister->log_view
                    ? lister->log_view(lister->ops, lister->ledger, walk->arena, &entry)
                    : log_view(lister->ledger, walk->arena, &entry);
    bool is_error = entry.status == LOG_ERROR || entry.status == LOG_FATAL;
    return !row.kind
           || offer(lister, walk->arena, lister->log_columns, row, is_error ? "text" : "");
}

static bool
list_log(Lister *lister, GError **error)
{
    g_autoptr(Arena) arena = arena_new();
    RowWalk walk = { { ledger_last_log(lister->ledger), fetch_rows, visit_entry },
                     lister,
                     .collection = IN_LOG,
                     .arena = arena };
    Heading heading;
    if (!status_parse(lister->listing->selection.status, log_status_names, &walk.status, error)
        || !read_heading(lister, IN_LOG, &heading, error))
        return false;
    if (!lister->log_view || !lister->ops->tenant)
        heading.from += start_of(lister, walk.walk.last, 1);
    seq_walk(&walk.walk, heading);
    return true;
}

bool
ops_logs(Ops *ops, const char *flow, const Listing *listing, Report *report, GError **error)
{
    return list(&(Lister){ ops, listing, report, list_log, .log_columns = log_columns }, flow,
                error);
}

bool
list_log_as(Ops *ops, Ledger *ledger, const Listing *listing, const Column *columns, LogView view,
            Report *report, GError **error)
{
    Lister lister = { ops,
                      listing,
                      report,
                      .log_columns = columns,
                      .log_view = view,
                      .ledger = ledger,
                      .after = listing->after };
    return list_log(&lister, error) && end_list(&lister, error);
}
