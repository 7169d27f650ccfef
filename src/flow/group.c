#include "flow/group.h"

#include "data/datetime.h"
#include "data/decimal.h"
#include "data/json.h"
#include "flow/fate.h"

#include <stdlib.h>

bool
group_enrol(FlowContext *context, Arena *arena, const Record *record, RecordState *to)
{
    RecordState state = record->state;
    Scope scope = scope_of(context, arena, record->content);
    Obstacle obstacle = { 0 };
    GError *error = NULL;
    Text key = { 0 };
    bool is_bound = may_be_at_target(&state);

    /* A member that was sent stays in its group even when filtered out: that is a change to it. */
    Shaped shaped = is_bound ? SHAPED : shape_filter(context, arena, record->content, &obstacle);
    if (shaped != SHAPE_FILTERED && !key_text(context->config->group->by, &scope, &key, &error)) {
        key = (Text){ 0 };
        shaped = shape_failure(context, arena, "group.by", error, &obstacle);
    }
    if (shaped == SHAPE_STOPPED)
        return false;

    if (!is_bound && !text_equal(key, state.group)) {
        state.group = key;
        state.part = 0;
        state.flags &= ~RECORD_PLACED;
    } else if (shaped == SHAPED && !text_equal(key, state.group)) {
        shaped = SHAPE_FAILED;
        obstacle.problem =
            text_of(arena_printf(arena, "was delivered %s%s, and now belongs to the group %s",
                                 state.group.data ? "in the group " : "alone",
                                 state.group.data ? state.group.data : "", key.data));
    }
    state.flags =
        shaped == SHAPE_FAILED ? state.flags | RECORD_AT_FAULT : state.flags & ~RECORD_AT_FAULT;
    *to = shaped == SHAPED ? fate_set(state, RECORD_GATHERED, (Text){ 0 })
                           : shape_state(state, shaped, &obstacle);
    return true;
}

void
group_hold_for(FlowContext *context, Arena *arena, Record *unfit)
{
    Scope scope = scope_of(context, arena, unfit->content);
    Obstacle obstacle;
    Text key;
    unfit->state.flags |= RECORD_AT_FAULT;
    if (!unfit->state.group.data
        && shape_filter(context, arena, unfit->content, &obstacle) != SHAPE_FILTERED
        && key_text(context->config->group->by, &scope, &key, NULL))
        unfit->state.group = key;
}

Shaped
group_is_closed(FlowContext *context, Arena *arena, Records members, ReadSoFar read, bool *closed,
                Obstacle *obstacle)
{
    const Grouping *group = context->config->group;
    Micros closes_at = 0;
    for (size_t i = 0; i < members.count; i++) {
        *closed = members.items[i].state.part > 0;
        if (*closed)
            return SHAPED;
        closes_at = MAX(closes_at, members.items[i].created_at + group->quiet_period);
    }
    if (group->closes_at) {
        Scope scope = scope_of(context, arena, members.items[0].content);
        GError *error = NULL;
        Text time;
        if (!expr_eval_text(group->closes_at, &scope, &time, &error)
            || !datetime_parse(time, context->config->zone, &closes_at, &error))
            return shape_failure(context, arena, "group.close_after", error, obstacle);
    }
    *closed = group->closes_at || group->quiet_period ? read.until >= closes_at : read.is_complete;
    return SHAPED;
}

/* Lines may share a blank field, so their key is JSON and not an ID. Without `lines`, each
 * member is a line. */
static bool
line_key(FlowContext *context, Arena *arena, const Record *member, Text *key, GError **error)
{
    const Expr *lines = context->config->group->lines;
    Scope scope = scope_of(context, arena, member->content);
    Value value;
    *key = member->id;
    if (!lines)
        return true;
    if (!expr_eval(lines, &scope, &value, error))
        return error_prefix(error, "at \"%s\": ", member->id.data);
    *key = json_text(arena, value);
    return true;
}

static int
compare_parts(const void *a, const void *b)
{
    const Record *one = a;
    const Record *other = b;
    if (one->state.part != other->state.part)
        return one->state.part - other->state.part;
    return record_compare_seqs(one, other);
}

/* The first part that may still take members. */
static int
open_part(const Grouping *group, Records members)
{
    int last = 1;
    bool last_is_delivered = false;
    for (size_t i = 0; i < members.count; i++)
        last = MAX(last, members.items[i].state.part);
    for (size_t i = 0; i < members.count; i++)
        last_is_delivered |=
            members.items[i].state.part == last && members.items[i].state.delivered_digest;
    return last + (last_is_delivered && group->late == LATE_SEPARATE);
}

Shaped
group_divide(FlowContext *context, Arena *arena, Records members, Obstacle *obstacle)
{
    const Grouping *group = context->config->group;
    int part = open_part(group, members);
    int first_open = part;
    int64_t lines_in_part = 0;
    g_autoptr(GHashTable) part_of_line = g_hash_table_new(g_str_hash, g_str_equal);

    /* Those that have a part go first, so that newcomers find their lines. */
    for (int newcomers = 0; newcomers < 2; newcomers++) {
        for (Record *member = members.items; member < members.items + members.count; member++) {
            if (member->state.part != (newcomers ? 0 : first_open))
                continue;
            GError *error = NULL;
            Text key = member->id;
            if (group->max_lines && !line_key(context, arena, member, &key, &error))
                return shape_failure(context, arena, "group.lines", error, obstacle);
            if (group->max_lines && !g_hash_table_contains(part_of_line, key.data)) {
                if (newcomers && lines_in_part >= group->max_lines) {
                    part++;
                    lines_in_part = 0;
                }
                lines_in_part++;
                g_hash_table_insert(part_of_line, (char *)key.data, GINT_TO_POINTER(part));
            }
            member->state.part = group->max_lines
                                     ? GPOINTER_TO_INT(g_hash_table_lookup(part_of_line, key.data))
                                     : part;
        }
    }
    qsort(members.items, members.count, sizeof(Record), compare_parts);
    return SHAPED;
}

Records
group_part_at(Records members, size_t start)
{
    size_t end = start + 1;
    while (end < members.count && members.items[end].state.part == members.items[start].state.part)
        end++;
    return (Records){ members.items + start, end - start };
}

typedef struct {
    Value content; /* of its first member */
    Value *sums;
    Builder members;
} Line;

static bool
add_to_sums(FlowContext *context, Arena *arena, const Record *member, Value *line, Value *totals,
            GError **error)
{
    const Items *sum = &context->config->group->sum;
    Scope scope = scope_of(context, arena, member->content);
    for (size_t i = 0; i < sum->count; i++) {
        Value amount;
        if (!expr_eval(((const Total *)sum->items)[i].expr, &scope, &amount, error)
            || !decimal_add(arena, line[i], amount, &line[i], error)
            || !decimal_add(arena, totals[i], amount, &totals[i], error))
            return error_prefix(error, "%s, at \"%s\": ", sum->names[i], member->id.data);
    }
    return true;
}

static Value *
zeros(Arena *arena, size_t count)
{
    Value *values = arena_array(arena, Value, count);
    for (size_t i = 0; i < count; i++)
        values[i] = value_number(TEXT("0"));
    return values;
}

static Value
with_sums(Arena *arena, Value object, const Items *sum, const Value *amounts)
{
    for (size_t i = 0; i < sum->count; i++)
        object = value_with(arena, object, text_of(sum->names[i]), amounts[i]);
    return object;
}

static Value
document_of(const Unit *unit, const Items *sum, const GPtrArray *lines, const Value *totals)
{
    Arena *arena = unit->arena;
    Value *items = arena_array(arena, Value, lines->len);
    for (guint i = 0; i < lines->len; i++) {
        const Line *line = lines->pdata[i];
        items[i] = with_sums(arena, line->content, sum, line->sums);
        if (line->members.count > 0)
            items[i] = value_with(arena, items[i], TEXT("members"), builder_list(&line->members));
    }
    const RecordState *state = &unit->records[0].state;
    Value document = ((const Line *)lines->pdata[0])->content;
    document = value_with(arena, document, TEXT("lines"), value_list(items, lines->len));
    document = value_with(arena, document, TEXT("totals"),
                          with_sums(arena, value_object(NULL, 0), sum, totals));
    return value_with(arena, document, TEXT("group"),
                      value_object_of(arena, MEMBER("key", value_text(state->group)),
                                      MEMBER("part", value_integer(arena, state->part))));
}

Shaped
group_merge(FlowContext *context, Unit *unit, Obstacle *obstacle)
{
    Arena *arena = unit->arena;
    const Items *sum = &context->config->group->sum;
    Value *totals = zeros(arena, sum->count);
    g_autoptr(GPtrArray) lines = g_ptr_array_new();
    g_autoptr(GHashTable) by_key = g_hash_table_new(g_str_hash, g_str_equal);

    for (const Record *member = unit->records; member < unit->records + unit->count; member++) {
        Shaped passed = member->state.flags & RECORD_MISSING
                            ? SHAPE_FILTERED
                            : shape_filter(context, arena, member->content, obstacle);
        if (passed == SHAPE_FILTERED)
            continue;
        if (passed != SHAPED)
            return passed;

        GError *error = NULL;
        Text key;
        if (!line_key(context, arena, member, &key, &error))
            return shape_failure(context, arena, "group.lines", error, obstacle);
        Line *line = g_hash_table_lookup(by_key, key.data);
        if (!line) {
            line = arena_array(arena, Line, 1);
            *line = (Line){ member->content, zeros(arena, sum->count), { arena } };
            g_hash_table_insert(by_key, (char *)key.data, line);
            g_ptr_array_add(lines, line);
        }
        if (context->config->group->lines && context->config->map)
            builder_add(&line->members, member->content);
        if (!add_to_sums(context, arena, member, line->sums, totals, &error))
            return shape_failure(context, arena, "group.sum", error, obstacle);
    }
    if (lines->len == 0)
        return SHAPE_FILTERED;
    unit->input = document_of(unit, sum, lines, totals);
    return SHAPED;
}
