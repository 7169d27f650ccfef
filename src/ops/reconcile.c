/* Counts and exact sums of a flow's records: by status, or beside another flow's. */

#include "data/datetime.h"
#include "data/decimal.h"
#include "data/json.h"
#include "ops/catalog.h"
#include "ops/records.h"

typedef struct {
    int64_t count;
    char *sum;
} Amount;

/* The records that share a `by`. A comparison uses the first two amounts for its two sides. */
typedef struct {
    char *by;
    Amount amounts[RECORD_STATUSES];
} Bucket;

typedef struct {
    Ops *ops;
    const Reconciliation *asked;
    Report *report;
    GTree *buckets;
    GError *failure;

    /* The side being added up. */
    int side;
    const Expr *by, *sum, *time;
    ExprHost host;
    Micros from, to;
} Reconciler;

static void
bucket_free(void *data)
{
    Bucket *bucket = data;
    for (size_t i = 0; i < RECORD_STATUSES; i++)
        g_free(bucket->amounts[i].sum);
    g_free(bucket->by);
    g_free(bucket);
}

static int
compare_keys(gconstpointer a, gconstpointer b, gpointer unused G_GNUC_UNUSED)
{
    return strcmp(a, b);
}

static Value
sum_of(const Amount *amount)
{
    return value_number(text_of(amount->sum ? amount->sum : "0"));
}

static bool
is_in_span(const Reconciler *reconciler, const Scope *scope, const Record *record, bool *inside,
           GError **error)
{
    Micros time = record->created_at;
    Text text;
    if (reconciler->time
        && (!expr_eval_text(reconciler->time, scope, &text, error)
            || !datetime_parse(text, reconciler->host.zone, &time, error)))
        return error_prefix(error, "--time: ");
    *inside = time >= reconciler->from && time < reconciler->to;
    return true;
}

static bool
add_up(Reconciler *reconciler, Arena *arena, const Record *record, GError **error)
{
    if (!record->content.kind && (reconciler->by || reconciler->sum || reconciler->time))
        return fail(error, ERROR_FAILED, "its content is no longer kept");
    Scope scope = { arena, &reconciler->host, record->content };
    bool inside = false;
    Value by = value_string("");
    if (!is_in_span(reconciler, &scope, record, &inside, error))
        return false;
    if (!inside)
        return true;
    if (reconciler->by && !expr_eval(reconciler->by, &scope, &by, error))
        return error_prefix(error, "--by: ");

    const char *key = value_as_text(by).data ? value_as_text(by).data : json_text(arena, by).data;
    Bucket *bucket = g_tree_lookup(reconciler->buckets, key);
    if (!bucket) {
        bucket = g_new0(Bucket, 1);
        bucket->by = g_strdup(key);
        g_tree_insert(reconciler->buckets, bucket->by, bucket);
    }
    Amount *amount =
        &bucket->amounts[reconciler->asked->against ? reconciler->side
                                                    : (int)shown_status(record->state.status)];
    amount->count++;
    Value addend;
    if (!reconciler->sum)
        return true;
    if (!expr_eval(reconciler->sum, &scope, &addend, error)
        || !decimal_add(arena, sum_of(amount), addend, &addend, error))
        return error_prefix(error, "--sum: ");
    char *sum = g_strdup(addend.text);
    g_free(amount->sum);
    amount->sum = sum;
    return true;
}

static bool
visit_record(Arena *arena, Record *record, void *user)
{
    Reconciler *reconciler = user;
    const RecordState *state = &record->state;
    bool has_no_lines = state->flags & RECORD_UNFIT && state->status == RECORD_CONTINUE;
    bool is_left_out = state->status == RECORD_CONTINUE || state->status == RECORD_UN_HANDLE
                       || state->flags & RECORD_MISSING;
    bool is_early = !reconciler->time && record->created_at < reconciler->from;
    if (has_no_lines || is_early || (reconciler->asked->against && is_left_out)
        || add_up(reconciler, arena, record, &reconciler->failure))
        return true;
    g_prefix_error(&reconciler->failure, "record \"%s\": ", record->id.data);
    return false;
}

static bool
compile(Compiler *compiler, const char *flag, const char *own, const char *other, const Expr **expr,
        GError **error)
{
    const char *source = other ? other : own;
    *expr = NULL;
    if (source && !g_utf8_validate(source, -1, NULL))
        return fail(error, ERROR_INVALID, "--%s is not UTF-8", flag);
    return !source || (*expr = expr_compile(compiler, value_string(source), error))
           || error_prefix(error, "--%s: ", flag);
}

static bool
add_side(Reconciler *reconciler, const Definition *flow, Ledger *ledger, GError **error)
{
    const Reconciliation *asked = reconciler->asked;
    const FlowConfig *config = flow->config;
    bool is_other = reconciler->side > 0;
    g_autoptr(Arena) arena = arena_new();
    Compiler compiler = { arena, config->tables };
    reconciler->host = (ExprHost){ .vars = config->vars, .zone = config->zone };
    if (!compile(&compiler, "by", asked->by, is_other ? asked->against_by : NULL, &reconciler->by,
                 error)
        || !compile(&compiler, "sum", asked->sum, is_other ? asked->against_sum : NULL,
                    &reconciler->sum, error)
        || !compile(&compiler, "time", asked->time, is_other ? asked->against_time : NULL,
                    &reconciler->time, error)
        || (ledger
            && !records_each(ledger, (Selection){ 0 }, WITH_CONTENT, visit_record, reconciler,
                             error)))
        return false;
    if (!reconciler->failure)
        return true;
    g_propagate_prefixed_error(error, g_steal_pointer(&reconciler->failure), "flow \"%s\", ",
                               flow->name);
    return false;
}

static const Column status_columns[] = {
    { "TENANT", "tenant" }, { "BY", "by" },   { "STATUS", "status_name" },
    { "COUNT", "count" },   { "SUM", "sum" }, { 0 },
};
static const Column comparison_columns[] = {
    { "TENANT", "tenant" },         { "BY", "by" },        { "COUNT", "count" },
    { "AGAINST", "against_count" }, { "SUM", "sum" },      { "AGAINST", "against_sum" },
    { "DIFFERENCE", "difference" }, { "AGREE", "agrees" }, { 0 },
};

static void
report_statuses(const Reconciler *reconciler, Arena *arena, const Bucket *bucket, Value tenant,
                Value by)
{
    for (RecordStatus status = 0; status < RECORD_STATUSES; status++) {
        const Amount *amount = &bucket->amounts[status];
        if (amount->count == 0)
            continue;
        reconciler->report->attention |= status != RECORD_FINISHED && status != RECORD_REPEAT
                                         && status != RECORD_CONTINUE && status != RECORD_UN_HANDLE;
        report_row(
            reconciler->report, status_columns,
            value_object_of(arena, MEMBER("tenant", tenant), MEMBER("by", by),
                            MEMBER("status", value_integer(arena, status)),
                            MEMBER("status_name", value_string(record_status_names[status])),
                            MEMBER("count", value_integer(arena, amount->count)),
                            MEMBER("sum", reconciler->asked->sum ? sum_of(amount) : VALUE_NONE)));
    }
}

/* With sums, counts may differ rightly: one side may have lines, and the other documents. */
static void
report_comparison(const Reconciler *reconciler, Arena *arena, const Bucket *bucket, Value tenant,
                  Value by)
{
    const Amount *own = &bucket->amounts[0];
    const Amount *other = &bucket->amounts[1];
    bool sums = reconciler->asked->sum != NULL;
    Value difference = VALUE_NONE;
    bool agrees = sums ? decimal_subtract(arena, sum_of(own), sum_of(other), &difference, NULL)
                             && decimal_is_zero(difference) && own->count > 0 && other->count > 0
                       : own->count == other->count;
    reconciler->report->attention |= !agrees;
    report_row(reconciler->report, comparison_columns,
               value_object_of(arena, MEMBER("tenant", tenant), MEMBER("by", by),
                               MEMBER("count", value_integer(arena, own->count)),
                               MEMBER("against_count", value_integer(arena, other->count)),
                               MEMBER("sum", sums ? sum_of(own) : VALUE_NONE),
                               MEMBER("against_sum", sums ? sum_of(other) : VALUE_NONE),
                               MEMBER("difference", difference),
                               MEMBER("agrees", value_bool(agrees))));
}

static bool
add_other_side(Reconciler *reconciler, const OpenFlow *flow, GError **error)
{
    const char *name = reconciler->asked->against;
    g_autoptr(Definition) other =
        catalog_get(reconciler->ops,
                    (DocumentKey){ flow->definition->tenant, flow_kind.type.key, name }, error);
    reconciler->side = 1;
    return other && add_side(reconciler, other, ledger_sibling(flow->ledger, name), error);
}

static bool
reconcile_flow(const OpenFlow *flow, void *user, GError **error)
{
    Reconciler *reconciler = user;
    const Reconciliation *asked = reconciler->asked;
    g_autoptr(GTree) buckets = reconciler->buckets =
        g_tree_new_full(compare_keys, NULL, NULL, bucket_free);
    reconciler->side = 0;
    reconciler->from = INT64_MIN;
    reconciler->to = NEVER;
    if (!time_argument("from", asked->from, flow->config->zone, &reconciler->from, error)
        || !time_argument("to", asked->to, flow->config->zone, &reconciler->to, error)
        || !add_side(reconciler, flow->definition, flow->ledger, error)
        || (asked->against && !add_other_side(reconciler, flow, error)))
        return false;

    g_autoptr(Arena) arena = arena_new();
    Value tenant =
        reconciler->ops->all_tenants ? value_string(flow->definition->tenant) : VALUE_NONE;
    for (GTreeNode *node = g_tree_node_first(buckets); node;
         node = g_tree_node_next(node), arena_reset(arena)) {
        const Bucket *bucket = g_tree_node_value(node);
        (asked->against ? report_comparison : report_statuses)(
            reconciler, arena, bucket, tenant, asked->by ? value_string(bucket->by) : VALUE_NONE);
    }
    return true;
}

bool
ops_reconcile(Ops *ops, const char *flow, const Reconciliation *asked, Report *report,
              GError **error)
{
    return flows_each(ops, flow, LEDGER_READ, reconcile_flow, &(Reconciler){ ops, asked, report },
                      error);
}
