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

typedef struct {
    Ops *ops;
    const Listing *listing;
    Report *report;
    const OpenFlow *flow;
    const char *job_kind;
    JobCache cache;
    int64_t shown;
    bool is_cut;

    Arena *arena;
    GHashTable *by_pattern;
    GPtrArray *causes;
} Lister;

/* Messages about one cause differ in the words that hold a digit: an order's number, an amount. */
static char *
pattern_of(const char *status, const char *problem)
{
    GString *pattern = g_string_new(status);
    for (const char *at = problem; *at;) {
        size_t size = MAX(strspn(at, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "-_."), 1);
        bool varies = strcspn(at, G_CSET_DIGITS) < size;
        buffer_append(pattern, varies ? TEXT("#") : (Text){ at, size });
        at += size;
    }
    return g_string_free(pattern, false);
}

static void
count_cause(Lister *lister, Value status, const char *status_name, Value example, Value problem)
{
    if (problem.kind != VALUE_TEXT)
        return;
    g_autofree char *pattern = pattern_of(status_name, problem.text);
    Cause *cause = g_hash_table_lookup(lister->by_pattern, pattern);
    if (!cause) {
        Arena *arena = lister->arena;
        cause = arena_array(arena, Cause, 1);
        cause->first = value_copy(
            arena, value_object_of(arena, MEMBER("count", value_null()), MEMBER("status", status),
                                   MEMBER("status_name", value_string(status_name)),
                                   MEMBER("problem", problem), MEMBER("example", example)));
        g_hash_table_insert(lister->by_pattern, arena_strdup(arena, pattern), cause);
        g_ptr_array_add(lister->causes, cause);
    }
    cause->count++;
}

/* Returns whether more rows are wanted. */
static bool
show(Lister *lister, Arena *arena, const Column *columns, Value row)
{
    lister->is_cut = lister->listing->limit > 0 && lister->shown++ >= lister->listing->limit;
    if (lister->ops->all_tenants)
        row =
            value_with(arena, row, TEXT("tenant"), value_string(lister->flow->definition->tenant));
    return !lister->is_cut && report_row(lister->report, columns, row)
           && !cancel_fired(lister->ops->stop);
}

static int
compare_counts(gconstpointer a, gconstpointer b)
{
    int64_t difference = (*(Cause *const *)b)->count - (*(Cause *const *)a)->count;
    return (difference > 0) - (difference < 0);
}

static bool
list(Lister *lister, const char *flow, FlowVisitor visit, GError **error)
{
    g_autoptr(Arena) arena = lister->arena = arena_new();
    g_autoptr(GHashTable) by_pattern = g_hash_table_new(g_str_hash, g_str_equal);
    lister->by_pattern = by_pattern;
    g_autoptr(GPtrArray) causes = lister->causes = g_ptr_array_new();
    if (!flows_each(lister->ops, flow, LEDGER_READ, visit, lister, error))
        return false;
    if (cancel_fired(lister->ops->stop))
        return fail(error, ERROR_CANCELLED, "stopped before the end of the list");

    g_ptr_array_sort(causes, compare_counts);
    for (guint i = 0; i < causes->len; i++) {
        const Cause *cause = causes->pdata[i];
        report_row(
            lister->report, cause_columns,
            value_with(arena, cause->first, TEXT("count"), value_integer(arena, cause->count)));
    }
    lister->report->is_cut |= lister->is_cut;
    return true;
}

static bool
is_named(const Selection *selection)
{
    return selection->ids && *selection->ids;
}

static bool
visit_record(Arena *arena, Record *record, void *user)
{
    Lister *lister = user;
    Ledger *ledger = lister->flow->ledger;
    if (lister->listing->by_error) {
        RecordStatus status = shown_status(record->state.status);
        count_cause(lister, value_integer(arena, status), record_status_names[status],
                    value_text(record->id), value_text(record_problem(record)));
        return true;
    }
    Value row = record_view(ledger, arena, &lister->cache, record);
    if (!is_named(&lister->listing->selection))
        return show(lister, arena, record_columns, row);
    return show(lister, arena, NULL,
                value_with(arena, row, TEXT("story"), record_story(ledger, arena, record)));
}

static bool
list_records(const OpenFlow *flow, void *user, GError **error)
{
    Lister *lister = user;
    lister->flow = flow;
    bool ok = records_each(flow->ledger, lister->listing->selection,
                           lister->listing->by_error ? WITHOUT_CONTENT : WITH_CONTENT, visit_record,
                           lister, error);
    job_cache_clear(&lister->cache);
    return ok;
}

bool
ops_records(Ops *ops, const char *flow, const Listing *listing, Report *report, GError **error)
{
    return list(&(Lister){ ops, listing, report }, flow, list_records, error);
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
    if (!listing->limit || listing->by_error || listing->selection.status
        || listing->selection.search)
        return 0;
    Seq start = MAX(last - MAX(listing->limit / lists, 1), 0);
    lister->report->is_cut |= start > 0;
    return start;
}

static bool
show_named_jobs(Lister *lister, GError **error)
{
    Ledger *ledger = lister->flow->ledger;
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

static bool
list_jobs(const OpenFlow *flow, void *user, GError **error)
{
    Lister *lister = user;
    lister->flow = flow;
    int status = ANY_STATUS;
    if (!status_parse(lister->listing->selection.status, job_status_names, &status, error))
        return false;
    if (is_named(&lister->listing->selection))
        return show_named_jobs(lister, error);

    g_autoptr(Arena) arena = arena_new();
    for (JobKind kind = SOURCE_JOB; kind <= TARGET_JOB; kind++) {
        if (lister->job_kind && g_str_equal(lister->job_kind, "target") != (kind == TARGET_JOB))
            continue;
        Seq seq =
            start_of(lister, ledger_next_job(flow->ledger, kind) - 1, lister->job_kind ? 1 : 2);
        for (Job job; (seq = ledger_job_after(flow->ledger, kind, status, seq));
             arena_reset(arena)) {
            if (!ledger_job(flow->ledger, arena, kind, seq, JOB_WHOLE, &job)
                || !offer(lister, arena, job_columns, job_view(flow->ledger, arena, &job),
                          "problem"))
                return true;
        }
    }
    return true;
}

bool
ops_jobs(Ops *ops, const char *flow, const char *kind, const Listing *listing, Report *report,
         GError **error)
{
    return list(&(Lister){ ops, listing, report, .job_kind = kind }, flow, list_jobs, error);
}

static bool
list_logs(const OpenFlow *flow, void *user, GError **error)
{
    Lister *lister = user;
    lister->flow = flow;
    int status = ANY_STATUS;
    if (!status_parse(lister->listing->selection.status, log_status_names, &status, error))
        return false;

    g_autoptr(Arena) arena = arena_new();
    LogEntry entry = { start_of(lister, ledger_last_log(flow->ledger), 1) };
    for (; ledger_log_after(flow->ledger, arena, status, entry.seq, &entry); arena_reset(arena)) {
        bool is_error = entry.status == LOG_ERROR || entry.status == LOG_FATAL;
        if (!offer(lister, arena, log_columns, log_view(flow->ledger, arena, &entry),
                   is_error ? "text" : ""))
            break;
    }
    return true;
}

bool
ops_logs(Ops *ops, const char *flow, const Listing *listing, Report *report, GError **error)
{
    return list(&(Lister){ ops, listing, report }, flow, list_logs, error);
}
