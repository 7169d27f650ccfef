#include "flow/plan.h"

#include "data/json.h"
#include "flow/window.h"

struct Plan {
    FlowContext *context;
    const Source *source;
    Arena *arena;      /* for the whole run */
    Arena *item_arena; /* for the current item, and the tree under it */
    Arena *names_arena;
    Value names;

    Micros started_at, cursor, rechecked_at, read_at;
    Value since, bookmark;
    Arena *bookmark_arena;
    Value interrupted; /* the stored series */
    bool has_begun, is_resumed, is_new_window, has_gap;

    Span span, due; /* `due` is what is left after `span` */
    bool is_due_known, rechecks;

    Value items;
    int64_t item_place; /* a record's seq, or a position in `items` from 1 */
    Value item;

    Builder parents;
    size_t parents_asked;
    GHashTable *parents_known;
};

static Value
stored_state(Ledger *ledger, Arena *arena)
{
    return stored_json(arena, ledger_state(ledger, arena), VALUE_NONE);
}

Micros
plan_read_until(Ledger *ledger)
{
    g_autoptr(Arena) arena = arena_new();
    Value state = stored_state(ledger, arena);
    return value_get_integer(state, "cursor", value_get_integer(state, "read_at", 0));
}

static bool
reads_past_span(const Plan *plan)
{
    return plan->context->setup.to != 0;
}

Plan *
plan_new(FlowContext *context, Value items)
{
    Plan *plan = g_new(Plan, 1);
    *plan = (Plan){ context,        context->config->source,
                    arena_new(),    arena_new(),
                    arena_new(),    .started_at = clock_wall(),
                    .items = items, .parents_known = g_hash_table_new(g_str_hash, g_str_equal) };
    Value state = stored_state(context->ledger, plan->arena);
    plan->cursor = plan->source->window ? value_get_integer(state, "cursor", 0) : 0;
    plan->rechecked_at = value_get_integer(state, "rechecked_at", 0);
    plan->read_at = value_get_integer(state, "read_at", 0);

    if ((uint64_t)value_get_integer(state, "source", 0) != context->setup.source_digest)
        return plan;
    plan->since = plan->bookmark = value_get(state, "bookmark");
    Value series = value_get(state, "series");
    bool had_progress = plan->source->window || value_get_integer(series, "item", 0) > 1
                        || value_get(value_get(series, "paging"), "position").kind;
    plan->is_resumed = series.kind && had_progress && !reads_past_span(plan)
                       && !context->connectors.is_preview
                       && !plan->source->endpoint.connector->source->is_snapshot;
    plan->interrupted = plan->is_resumed ? series : VALUE_NONE;
    return plan;
}

void
plan_free(Plan *plan)
{
    if (!plan)
        return;
    g_hash_table_unref(plan->parents_known);
    arena_unref(plan->bookmark_arena);
    arena_unref(plan->names_arena);
    arena_unref(plan->item_arena);
    arena_unref(plan->arena);
    g_free(plan);
}

static bool
next_span(Plan *plan)
{
    const Window *window = plan->source->window;
    if (!window)
        return !plan->has_begun;
    if (!plan->has_begun && plan->is_resumed) {
        plan->span = (Span){ value_get_integer(plan->interrupted, "start", 0),
                             value_get_integer(plan->interrupted, "end", 0) };
        return true;
    }
    if (!plan->has_gap)
        plan->cursor = MAX(plan->cursor, plan->span.end);
    if (!plan->is_due_known) {
        const FlowSetup *setup = &plan->context->setup;
        plan->due = reads_past_span(plan) ? (Span){ setup->from, setup->to }
                                          : window_due(window, plan->cursor, plan->rechecked_at,
                                                       plan->started_at, &plan->rechecks);
        plan->is_due_known = true;
    }
    plan->span = window_first(window, plan->due);
    plan->due.start = plan->span.end;
    return plan->span.start < plan->span.end;
}

static Value
following_item(Plan *plan, GError **error)
{
    const ForEach *each = plan->source->for_each;
    if (!each->flow)
        return plan->item_place < plan->items.size ? plan->items.items[plan->item_place++]
                                                   : VALUE_NONE;

    Ledger *ledger = ledger_sibling(plan->context->ledger, each->flow);
    if (!ledger) {
        error_set(error, ERROR_FAILED, "for_each: the flow \"%s\" has not run yet", each->flow);
        return VALUE_NONE;
    }
    for (;;) {
        Records next = ledger_records(ledger, plan->item_arena,
                                      (RecordQuery){ .after = plan->item_place, .limit = 1 });
        if (next.count == 0)
            return VALUE_NONE;
        plan->item_place = next.items->seq;
        if (next.items->state.flags & (RECORD_UNFIT | RECORD_MISSING))
            continue;
        ledger_load(ledger, plan->item_arena, next);
        if (!next.items->content.kind)
            error_set(error, ERROR_FAILED, "for_each: \"%s\" no longer keeps the content of \"%s\"",
                      each->flow, next.items->id.data);
        return next.items->content;
    }
}

static bool
next_item(Plan *plan, GError **error)
{
    const ForEach *each = plan->source->for_each;
    for (bool wanted = false; !wanted;) {
        g_hash_table_remove_all(plan->parents_known);
        arena_reset(plan->item_arena);
        plan->parents = (Builder){ plan->item_arena };
        plan->parents_asked = 0;
        if (!each)
            return plan->item_place++ == 0;

        plan->item = following_item(plan, error);
        if (!plan->item.kind)
            return false;
        Scope scope = scope_of(plan->context, plan->item_arena, plan->item);
        scope.fallbacks = value_object_of(plan->item_arena, MEMBER("item", plan->item));
        wanted = true;
        if (each->where && !expr_test(each->where, &scope, &wanted, error))
            return error_prefix(error, "for_each.where: ");
    }
    return true;
}

static void
add_parent(Plan *plan, Value parent)
{
    char *spelling = (char *)json_text(plan->item_arena, parent).data;
    if (g_hash_table_add(plan->parents_known, spelling))
        builder_add(&plan->parents, value_copy(plan->item_arena, parent));
}

/* A tree, and the items of a call, may have changed since a run broke off: they start again. */
static bool
resumes_at_item(const Plan *plan)
{
    return plan->is_resumed && (!plan->source->for_each || plan->source->for_each->flow);
}

static bool
find_series(Plan *plan, GError **error)
{
    plan->is_new_window = false;
    if (plan->parents_asked < plan->parents.count)
        return true;
    while (!plan->has_begun || !next_item(plan, error)) {
        if (*error || !next_span(plan))
            return false;
        bool goes_on = !plan->has_begun && resumes_at_item(plan);
        plan->item_place = goes_on ? value_get_integer(plan->interrupted, "item", 1) - 1 : 0;
        plan->has_begun = plan->is_new_window = true;
    }
    const Recurse *recurse = plan->source->recurse;
    if (recurse)
        add_parent(plan, recurse->root.kind ? recurse->root : value_null());
    return true;
}

bool
plan_next(Plan *plan, bool *found, Paging *from, GError **error)
{
    const Source *source = plan->source;
    GError *failure = NULL;
    *found = find_series(plan, &failure);
    if (failure) {
        g_propagate_error(error, failure);
        return false;
    }
    Value interrupted = plan->interrupted;
    plan->interrupted = VALUE_NONE;
    if (!*found)
        return true;
    bool same_series = resumes_at_item(plan) && !source->recurse
                       && value_get_integer(interrupted, "item", 0) == plan->item_place
                       && value_get_integer(interrupted, "end", 0) == plan->span.end;
    *from = paging_restore(same_series ? value_get(interrupted, "paging") : VALUE_NONE);

    Arena *arena = plan->names_arena;
    arena_reset(arena);
    GTimeZone *zone = plan->context->config->zone;
    Value parent =
        source->recurse ? builder_list(&plan->parents).items[plan->parents_asked++] : VALUE_NONE;
    plan->names = value_object_of(
        arena,
        MEMBER("window",
               source->window ? window_value(arena, source->window, zone, plan->span) : VALUE_NONE),
        MEMBER("item", plan->item), MEMBER("parent", parent));
    return true;
}

bool
plan_is_new_window(const Plan *plan)
{
    return plan->is_new_window;
}

void
plan_leave_gap(Plan *plan)
{
    plan->has_gap = true;
}

Value
plan_names(const Plan *plan)
{
    return plan->names;
}

Value
plan_since(const Plan *plan)
{
    return plan->since;
}

void
plan_bookmark(Plan *plan, Value bookmark)
{
    const Source *source = plan->source;
    if (!bookmark.kind || source->window || source->for_each || source->recurse)
        return;
    arena_unref(plan->bookmark_arena);
    plan->bookmark_arena = arena_new();
    plan->bookmark = value_copy(plan->bookmark_arena, bookmark);
}

bool
plan_descend(Plan *plan, Arena *arena, Extraction page, GError **error)
{
    const Recurse *recurse = plan->source->recurse;
    for (const Extracted *at = page.items; recurse && at < page.items + page.count; at++) {
        if (!at->document_id.data || (at > page.items && at[-1].document == at->document))
            continue;
        Scope scope = scope_of(plan->context, arena, *at->document);
        bool has_children = true;
        Value parent;
        if ((recurse->when && !expr_test(recurse->when, &scope, &has_children, error))
            || (has_children
                && !expr_eval(recurse->by ? recurse->by : plan->source->id, &scope, &parent,
                              error)))
            return error_prefix(error, "recurse, at \"%s\": ", at->document_id.data);
        if (has_children)
            add_parent(plan, parent);
    }
    return true;
}

static Value
if_set(Arena *arena, int64_t number)
{
    return number ? value_integer(arena, number) : VALUE_NONE;
}

static Value
series_value(Arena *arena, const Plan *plan, const Paging *paging)
{
    return value_object_of(arena, MEMBER("start", if_set(arena, plan->span.start)),
                           MEMBER("end", if_set(arena, plan->span.end)),
                           MEMBER("item", value_integer(arena, plan->item_place)),
                           MEMBER("paging", paging_save(arena, paging)));
}

void
plan_save(Plan *plan, const Paging *paging)
{
    if (reads_past_span(plan))
        return;
    if (!paging && !plan->is_resumed && !plan->has_gap)
        plan->read_at = plan->started_at;
    if (!paging && plan->rechecks && !plan->has_gap)
        plan->rechecked_at = plan->started_at;

    g_autoptr(Arena) arena = arena_new();
    Value state = value_object_of(
        arena, MEMBER("cursor", if_set(arena, plan->cursor)),
        MEMBER("rechecked_at", if_set(arena, plan->rechecked_at)),
        MEMBER("read_at", if_set(arena, plan->read_at)),
        MEMBER("source", value_integer(arena, (int64_t)plan->context->setup.source_digest)),
        MEMBER("bookmark", plan->bookmark),
        MEMBER("series",
               paging && !plan->has_gap ? series_value(arena, plan, paging) : VALUE_NONE));
    ledger_set_state(plan->context->ledger, json_text(arena, state));
}

bool
plan_resumed(const Plan *plan)
{
    return plan->is_resumed;
}
