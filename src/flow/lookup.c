#include "flow/lookup.h"

#include "data/redact_value.h"
#include "flow/fate.h"

/* A wait is stored as a letter for what is wanted, the flow's name, a space and the key. */
#define WAIT_FORMAT "%c%s %s"
enum { WANTS_CONTENT = 'c', WANTS_RESULT = 'r' };

typedef enum { MATCH_NONE, MATCH_UNSENT, MATCH_ONE, MATCH_SEVERAL } Match;

static bool
counts(const Record *record)
{
    return !(record->state.flags & (RECORD_UNFIT | RECORD_MISSING));
}

static Match
find_match(Ledger *ledger, Arena *arena, Text key, char wanted, Record *record)
{
    if (!ledger)
        return MATCH_NONE;
    size_t matches =
        (wanted == WANTS_RESULT ? ledger_find : ledger_locate)(ledger, arena, key, record)
        && counts(record);
    RecordQuery query = { BY_NUMBER, .text = key, .limit = 2 };
    for (bool goes_on = matches == 0; goes_on;) {
        Records numbered = ledger_records(ledger, arena, query);
        for (size_t i = 0; i < numbered.count; i++) {
            query.after = numbered.items[i].seq;
            if (counts(&numbered.items[i]) && matches++ == 0)
                *record = numbered.items[i];
        }
        goes_on = numbered.count == query.limit && matches < 2;
    }
    if (matches != 1)
        return matches ? MATCH_SEVERAL : MATCH_NONE;
    RecordStatus status = record->state.status;
    bool has_result =
        record->state.delivered_digest
        && (status == RECORD_FINISHED || status == RECORD_REPEAT || status == RECORD_CHANGED);
    return wanted == WANTS_RESULT && !has_result ? MATCH_UNSENT : MATCH_ONE;
}

static Value
result_of(FlowContext *context, Ledger *ledger, Arena *arena, const char *flow,
          const Record *record)
{
    JobCache *cache = g_hash_table_lookup(context->answer_caches, flow);
    if (!cache) {
        cache = g_new0(JobCache, 1);
        g_hash_table_insert(context->answer_caches, g_strdup(flow), cache);
    }
    /* Since it was read, a job that had not ended may have been settled by the other flow. */
    if (cache->job.status != JOB_FINISHED)
        job_cache_clear(cache);
    Value answer = record_answer(ledger, cache, record);
    return value_object_of(arena,
                           MEMBER("result", answer.kind
                                                ? spoil_redacted(arena, value_copy(arena, answer))
                                                : value_null()),
                           MEMBER("steps", steps_value(arena, record->state.steps)));
}

bool
lookup_record(void *user, Arena *arena, const char *flow, Value key, const char *member,
              Value *value, GError **error)
{
    FlowContext *context = user;
    Text text;
    if (!name_is_valid(flow))
        return fail(error, ERROR_FAILED, "\"%s\" cannot be a flow's name", flow);
    if (!key_of_value(arena, key, &text, error))
        return error_prefix(error, "the key to look up in \"%s\": ", flow);

    bool wants_result = member && (g_str_equal(member, "result") || g_str_equal(member, "steps"));
    char wanted = wants_result ? WANTS_RESULT : WANTS_CONTENT;
    Ledger *ledger = ledger_sibling(context->ledger, flow);
    Record record;
    Match match = find_match(ledger, arena, text, wanted, &record);
    if (match == MATCH_SEVERAL)
        return fail(error, ERROR_FAILED, "several records of \"%s\" have the number \"%s\"", flow,
                    text.data);
    if (match != MATCH_ONE) {
        context->waits_for = text_of(arena_printf(arena, WAIT_FORMAT, wanted, flow, text.data));
        return fail(error, ERROR_UNAVAILABLE, "waits for \"%s\"%s to %s \"%s\"", flow,
                    ledger ? "" : ", which has never run,",
                    match == MATCH_NONE ? "read" : "deliver", text.data);
    }
    if (wants_result) {
        *value = result_of(context, ledger, arena, flow, &record);
        return true;
    }
    ledger_load(ledger, arena, (Records){ &record, 1 });
    *value = record.content;
    return value->kind
           || fail(error, ERROR_FAILED, "\"%s\" no longer keeps the content of \"%s\"", flow,
                   text.data);
}

static bool
is_over(FlowContext *context, Arena *arena, Text wait)
{
    const char *space = strchr(wait.data, ' ');
    if (!space)
        return true;
    const char *flow = arena_copy(arena, wait.data + 1, space - wait.data - 1);
    Record record;
    return find_match(ledger_sibling(context->ledger, flow), arena, text_of(space + 1),
                      wait.data[0], &record)
           >= MATCH_ONE;
}

static bool
release_if_over(FlowContext *context, Text wait)
{
    g_autoptr(Arena) arena = arena_new();
    if (!is_over(context, arena, wait))
        return false;
    bool released = false;
    RecordQuery query = { BY_WAIT, .text = wait, .limit = 1000 };
    for (size_t count = query.limit; count == query.limit; arena_reset(arena)) {
        Records waiting = ledger_records(context->ledger, arena, query);
        for (count = 0; count < waiting.count; count++) {
            query.after = waiting.items[count].seq;
            ledger_move(context->ledger, &waiting.items[count],
                        fate_pending(waiting.items[count].state));
        }
        released |= count > 0;
    }
    return released;
}

bool
lookup_release(FlowContext *context)
{
    bool released = false;
    g_autofree char *previous = NULL;
    g_autoptr(Arena) arena = arena_new();
    for (Text wait; (wait = ledger_next_wait(context->ledger, arena, text_of(previous))).data;
         arena_reset(arena)) {
        released |= release_if_over(context, wait);
        g_free(previous);
        previous = g_strdup(wait.data);
    }
    return released;
}

void
lookup_note_delivery(FlowContext *context, const Record *record)
{
    if (!context->notes_deliveries || ledger_tally(context->ledger)->by_status[RECORD_WAITING] == 0)
        return;
    const char *flow = context->config->name;
    g_ptr_array_add(context->ended_waits,
                    g_strdup_printf(WAIT_FORMAT, WANTS_RESULT, flow, record->id.data));
    if (!text_equal(record->number, record->id))
        g_ptr_array_add(context->ended_waits,
                        g_strdup_printf(WAIT_FORMAT, WANTS_RESULT, flow, record->number.data));
}

bool
lookup_release_ended(FlowContext *context)
{
    bool released = false;
    for (guint i = 0; i < context->ended_waits->len; i++)
        released |= release_if_over(context, text_of(context->ended_waits->pdata[i]));
    g_ptr_array_set_size(context->ended_waits, 0);
    return released;
}
