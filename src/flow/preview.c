#include "flow/preview.h"

#include "data/redact_value.h"
#include "flow/group.h"
#include "flow/pager.h"
#include "flow/plan.h"
#include "flow/targets.h"

/* Early windows are often empty, and an empty page shows nothing. */
enum { MOST_SERIES_TRIED = 5 };

typedef struct {
    FlowContext context;
    Arena *arena;
    Pager *pager, *item_pager;
    Plan *plan;
    Targets targets;
    Value *outputs;   /* by record */
    GPtrArray *units; /* to be sent */
} Previewer;

/* Returns a page that the previewer's arena frees, or NULL. */
static Page *
read_page(Previewer *previewer, Pager *pager, Value names, GError **error)
{
    const ConnectorContext *connectors = &previewer->context.connectors;
    pager_start(pager, names, VALUE_NONE, paging_start());
    while (!cancel_fired(connectors->stop)) {
        Micros due = pager_poll(pager);
        Page *page = arena_adopt(previewer->arena, pager_take(pager), (GDestroyNotify)page_free);
        if (page && page->fetch.exchange.error) {
            g_propagate_prefixed_error(error, g_steal_pointer(&page->fetch.exchange.error),
                                       "source: ");
            return NULL;
        }
        if (page)
            return page;
        http_loop_run(connectors->http, due, connectors->stop);
    }
    error_set(error, ERROR_CANCELLED, "stopped");
    return NULL;
}

static bool
read_items(Previewer *previewer, Value *items, GError **error)
{
    const ForEach *each = previewer->context.config->source->for_each;
    if (!each || each->flow)
        return true;
    previewer->item_pager = pager_open(&previewer->context, &each->call, 1, error);
    Page *page = previewer->item_pager
                     ? read_page(previewer, previewer->item_pager, VALUE_NONE, error)
                     : NULL;
    if (page)
        *items = page->fetch.records;
    return page != NULL;
}

static bool
read_records(Previewer *previewer, Extraction *extraction, GError **error)
{
    FlowContext *context = &previewer->context;
    Value items = VALUE_NONE;
    previewer->pager = pager_open(context, &context->config->source->endpoint, 1, error);
    if (!previewer->pager || !read_items(previewer, &items, error))
        return false;
    previewer->plan = plan_new(context, items);

    for (int tries = 0; tries < MOST_SERIES_TRIED && extraction->count == 0; tries++) {
        bool found = false;
        Paging from;
        if (!plan_next(previewer->plan, &found, &from, error))
            return false;
        if (!found)
            return true;
        Page *page = read_page(previewer, previewer->pager, plan_names(previewer->plan), error);
        if (!page
            || !extract_records(context, previewer->arena, page->fetch.records,
                                page->fetch.exchange.names, extraction, error))
            return false;
    }
    return true;
}

/* `seq` stands for a record's place on the page. */
static void
shape_unit(Previewer *previewer, Records all, Records own, Shaped shaped, Obstacle obstacle)
{
    FlowContext *context = &previewer->context;
    Unit *unit = unit_new(previewer->arena, own);
    unit->step = context->config->steps;
    if (shaped == SHAPED)
        shaped = context->config->group
                     ? group_merge(context, unit, &obstacle)
                     : shape_filter(context, unit->arena, unit->input, &obstacle);
    if (shaped == SHAPED)
        shaped = shape_output(context, unit, &obstacle);
    if (shaped == SHAPED)
        g_ptr_array_add(previewer->units, unit);

    for (size_t i = 0; i < own.count && shaped != SHAPE_STOPPED; i++) {
        Record *record = &all.items[own.items[i].seq];
        if (shaped != SHAPED)
            record->state = shape_state(record->state, shaped, &obstacle);
        else if (i == 0)
            previewer->outputs[record->seq] = unit->output;
    }
}

static void
shape_group(Previewer *previewer, Records all, size_t first, bool *is_taken)
{
    Records members = { arena_array(previewer->arena, Record, all.count - first) };
    for (size_t i = first; i < all.count; i++) {
        const RecordState *state = &all.items[i].state;
        if (state->status == RECORD_GATHERED
            && text_equal(state->group, all.items[first].state.group)) {
            members.items[members.count++] = all.items[i];
            is_taken[i] = true;
        }
    }
    Obstacle obstacle = { 0 };
    Shaped shaped = group_divide(&previewer->context, previewer->arena, members, &obstacle);
    for (size_t start = 0; start < members.count;) {
        Records part = group_part_at(members, start);
        shape_unit(previewer, all, part, shaped, obstacle);
        start += part.count;
    }
}

static void
shape_records(Previewer *previewer, Records all)
{
    FlowContext *context = &previewer->context;
    bool *is_taken = arena_array(previewer->arena, bool, all.count);
    for (Record *record = all.items; record < all.items + all.count && !context->failure;
         record++) {
        if (record->state.status == RECORD_AWAIT && context->config->group)
            group_enrol(context, previewer->arena, record, &record->state);
        else if (record->state.status == RECORD_AWAIT)
            shape_unit(previewer, all, (Records){ record, 1 }, SHAPED, (Obstacle){ 0 });
    }
    for (size_t i = 0; i < all.count && !context->failure; i++) {
        if (all.items[i].state.status == RECORD_GATHERED && !is_taken[i])
            shape_group(previewer, all, i, is_taken);
    }
}

static Value
records_view(Previewer *previewer, Records all)
{
    Arena *arena = previewer->arena;
    Builder rows = { arena };
    for (const Record *record = all.items; record < all.items + all.count; record++) {
        RecordStatus status = shown_status(record->state.status);
        Value output = redact_value(previewer->context.connectors.redactor, arena,
                                    previewer->outputs[record->seq]);
        builder_add(
            &rows, value_object_of(arena, MEMBER("kind", value_string("record")),
                                   MEMBER("id", value_text(record->id)),
                                   MEMBER("number", value_text(record->number)),
                                   MEMBER("relation_id", value_text(record->relation_id)),
                                   MEMBER("status", value_integer(arena, status)),
                                   MEMBER("status_name", value_string(record_status_names[status])),
                                   MEMBER("content", record->content), MEMBER("output", output),
                                   MEMBER("problem", record->state.problem.data
                                                         ? value_text(record->state.problem)
                                                         : VALUE_NONE)));
    }
    return builder_list(&rows);
}

static bool
requests_view(Previewer *previewer, Value *requests, GError **error)
{
    Arena *arena = previewer->arena;
    const Step *step = previewer->context.config->steps;
    const GPtrArray *units = previewer->units;
    size_t batch = MAX(delivery_of(step)->batch, 1);
    Builder rows = { arena };
    for (size_t start = 0; start < units->len; start += batch) {
        size_t count = MIN(batch, units->len - start);
        Write write;
        if (!targets_prepare(&previewer->targets, arena, (Unit **)units->pdata + start, count,
                             &write, error))
            return error_prefix(error, "%s: ", step->name);
        builder_add(&rows,
                    value_object_of(
                        arena, MEMBER("kind", value_string("request")),
                        MEMBER("step", value_string(step->name)),
                        MEMBER("api", value_string(arena_strdup(arena, write.exchange.api))),
                        MEMBER("records", value_integer(arena, (int64_t)count)),
                        MEMBER("params", stored_json(arena, write.exchange.params, value_null()))));
    }
    *requests = builder_list(&rows);
    return true;
}

static bool
look(Previewer *previewer, Preview *preview, GError **error)
{
    FlowContext *context = &previewer->context;
    Extraction extraction = { 0 };
    if (!read_records(previewer, &extraction, error)
        || !targets_open(&previewer->targets, context, error))
        return false;

    Records all = { arena_array(previewer->arena, Record, extraction.count), extraction.count };
    for (size_t i = 0; i < all.count; i++) {
        all.items[i] = extraction.items[i].record;
        all.items[i].seq = (Seq)i;
    }
    previewer->outputs = arena_array(previewer->arena, Value, all.count);
    shape_records(previewer, all);
    if (context->failure) {
        g_propagate_error(error, g_steal_pointer(&context->failure));
        return false;
    }
    preview->records = records_view(previewer, all);
    return requests_view(previewer, &preview->requests, error);
}

bool
flow_preview(const FlowSetup *setup, Arena *arena, Preview *preview, GError **error)
{
    g_autoptr(Ledger) ledger = ledger_open(setup->connectors.store, setup->connectors.tenant,
                                           setup->config->name, LEDGER_READ, error);
    if (!ledger)
        return false;
    Previewer previewer = { .arena = arena, .units = g_ptr_array_new() };
    FlowContext *context = &previewer.context;
    context_init(context, setup, ledger);
    context->connectors.is_preview = true;
    ledger_begin(ledger);

    bool ok = look(&previewer, preview, error) && ledger_commit(ledger, error);
    if (!ok && error)
        redact_error(context->connectors.redactor, *error);
    g_clear_pointer(&context->connectors.http, http_loop_free);
    targets_close(&previewer.targets);
    pager_close(previewer.pager);
    pager_close(previewer.item_pager);
    plan_free(previewer.plan);
    g_ptr_array_unref(previewer.units);
    context_clear(context);
    return ok;
}
