/* Decides what becomes of a group whose members are gathered. */

#include "flow/triage.h"

typedef enum { GROUP_READY, GROUP_BUSY, GROUP_HELD } Readiness;

static Readiness
readiness_of(const RecordState *state)
{
    switch (state->status) {
    case RECORD_AWAIT:
    case RECORD_QUEUE:
        return GROUP_BUSY;
    case RECORD_ERROR:
        /* Where the whole document failed, news of any member lets it go again. */
        return state->flags & RECORD_AT_FAULT ? GROUP_HELD : GROUP_READY;
    case RECORD_UNKNOWN:
    case RECORD_WAITING:
        return GROUP_HELD;
    default:
        return GROUP_READY;
    }
}

/* Drops the records that take no part in the group. */
static Readiness
keep_members(Records *members, SeqSet *handled, bool *is_delivered)
{
    Readiness readiness = GROUP_READY;
    size_t kept = 0;
    for (size_t i = 0; i < members->count; i++) {
        const RecordState *state = &members->items[i].state;
        seq_set_add(handled, members->items[i].seq);
        *is_delivered |= state->delivered_digest != 0;
        if (state->status == RECORD_CONTINUE
            || (state->status == RECORD_UN_HANDLE && !may_be_at_target(state)))
            continue;
        readiness = MAX(readiness, readiness_of(state));
        members->items[kept++] = members->items[i];
    }
    members->count = kept;
    return readiness;
}

static void
drop_latecomers(Triage *triage, Records *members)
{
    size_t kept = 0;
    for (Record *member = members->items; member < members->items + members->count; member++) {
        if (member->state.flags & (RECORD_PLACED | RECORD_FORCED))
            members->items[kept++] = *member;
        else
            triage_leave_unsent(triage, (Records){ member, 1 }, OUTPUT_IGNORE);
    }
    members->count = kept;
}

/* The filter may read the time or another flow, and so say otherwise now than when they joined. */
static void
drop_filtered(Triage *triage, Arena *arena, Records *members)
{
    size_t kept = 0;
    for (Record *member = members->items; member < members->items + members->count; member++) {
        Obstacle obstacle;
        if (may_be_at_target(&member->state)
            || shape_filter(triage->context, arena, member->content, &obstacle) != SHAPE_FILTERED)
            members->items[kept++] = *member;
        else
            triage_move(triage, member, fate_filtered(member->state));
    }
    members->count = kept;
}

static Shaped
divide_if_closed(Triage *triage, Arena *arena, Records *members, ReadSoFar read, bool *closed,
                 Obstacle *obstacle)
{
    FlowContext *context = triage->context;
    /* An open group may be large, and only its closing time needs any content. */
    bool reads_first = context->config->group->closes_at != NULL;
    ledger_load(context->ledger, arena, (Records){ members->items, reads_first });
    Shaped shaped = SHAPED;
    *closed = true;
    if (!reads_first || members->items->content.kind)
        shaped = group_is_closed(context, arena, *members, read, closed, obstacle);
    if (shaped != SHAPED || !*closed)
        return shaped;

    ledger_load(context->ledger, arena, *members);
    for (size_t i = 0; i < members->count; i++) {
        if (!members->items[i].content.kind) {
            obstacle->problem = TEXT("the content of its group is no longer kept");
            return SHAPE_FAILED;
        }
    }
    drop_filtered(triage, arena, members);
    return group_divide(context, arena, *members, obstacle);
}

/* Parts leave one by one. Those that a stop leaves behind must not then look like latecomers. */
static void
place_members(Triage *triage, Records members)
{
    for (Record *member = members.items; member < members.items + members.count; member++) {
        RecordState to = member->state;
        to.flags |= RECORD_PLACED;
        if (to.flags != member->state.flags)
            ledger_move(triage->context->ledger, member, to);
    }
}

typedef struct {
    RecordState state; /* what the members have in common */
    bool has_news, has_newcomers, has_skipped;
} Survey;

static Survey
survey_part(Records part)
{
    Survey survey = { 0 };
    RecordState *shared = &survey.state;
    for (const Record *member = part.items; member < part.items + part.count; member++) {
        const RecordState *own = &member->state;
        survey.has_news |= own->status == RECORD_GATHERED;
        survey.has_newcomers |= !(own->flags & RECORD_PLACED);
        survey.has_skipped |= own->status == RECORD_UN_HANDLE;
        shared->flags |= own->flags;
        if (own->status == RECORD_GATHERED)
            shared->tries = MAX(shared->tries, own->tries);
        if (own->target_job >= shared->target_job && own->delivered_digest) {
            shared->target_job = own->target_job;
            shared->delivered_digest = own->delivered_digest;
        }
        if (own->step > shared->step) {
            shared->step = own->step;
            shared->steps = own->steps;
        }
    }
    return survey;
}

/* A part that is between steps goes on without its newcomers, who are a change to it later. */
static Records
under_way(Records part)
{
    size_t kept = 0;
    for (size_t i = 0; i < part.count; i++) {
        if (part.items[i].state.step > 0)
            part.items[kept++] = part.items[i];
    }
    return (Records){ part.items, kept };
}

/* So that one verdict gives all of them the same status. */
static void
align_members(Records part, const Survey *survey)
{
    unsigned doubt = survey->state.flags & (RECORD_MAYBE_SENT | RECORD_DIFFERS | RECORD_STALE);
    if (doubt & RECORD_MAYBE_SENT && survey->has_newcomers && survey->state.step == 0)
        doubt |= RECORD_DIFFERS;
    for (Record *member = part.items; member < part.items + part.count; member++) {
        member->state.flags |= doubt;
        member->state.tries = survey->state.tries;
        member->state.delivered_digest = survey->state.delivered_digest;
    }
}

static void
triage_part(Triage *triage, Arena *arena, Records part, bool group_is_delivered)
{
    FlowContext *context = triage->context;
    Survey survey = survey_part(part);
    if (!survey.has_news)
        return;
    if (survey.has_skipped) {
        triage_leave_unsent(triage, part, OUTPUT_BLOCKED);
        return;
    }
    Records whole = part;
    if (survey.state.step > 0)
        part = under_way(part);

    Unit *unit = unit_new(arena, part);
    Obstacle obstacle;
    Shaped shaped = group_merge(context, unit, &obstacle);
    bool is_late = group_is_delivered && !(survey.state.flags & RECORD_PLACED);
    if (shaped == SHAPE_FILTERED) {
        triage_leave_unsent(triage, part, OUTPUT_HOLD);
    } else if (shaped != SHAPED) {
        triage_set_aside(triage, part, shaped, &obstacle);
    } else if (triage_unit(triage, unit, survey.state,
                           is_late && context->config->group->late == LATE_CHANGE)) {
        align_members(part, &survey);
        triage->has_gathered |= part.count < whole.count;
    }
}

void
triage_group(Triage *triage, Text key, ReadSoFar read, SeqSet *handled)
{
    FlowContext *context = triage->context;
    g_autoptr(Arena) arena = arena_new();
    Records members =
        ledger_records(context->ledger, arena, (RecordQuery){ BY_GROUP, .text = key });
    bool is_delivered = false;
    Readiness readiness = keep_members(&members, handled, &is_delivered);
    triage->has_gathered |= readiness == GROUP_BUSY;
    if (readiness == GROUP_READY && is_delivered && context->config->group->late == LATE_IGNORE)
        drop_latecomers(triage, &members);
    if (readiness != GROUP_READY || members.count == 0)
        return;

    Obstacle obstacle = { 0 };
    bool closed = false;
    Shaped shaped = divide_if_closed(triage, arena, &members, read, &closed, &obstacle);
    if (shaped != SHAPED)
        triage_set_aside(triage, members, shaped, &obstacle);
    if (shaped != SHAPED || !closed || members.count == 0)
        return;
    if (!is_delivered && members.items[members.count - 1].state.part > 1)
        place_members(triage, members);
    for (size_t start = 0; start < members.count;) {
        Records part = group_part_at(members, start);
        triage_part(triage, arena, part, is_delivered);
        start += part.count;
    }
}
