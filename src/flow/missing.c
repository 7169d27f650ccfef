#include "flow/missing.h"

#include "flow/fate.h"

enum { FEW = 100 };

static GArray *
find_missing(Ledger *ledger, SeqSet *seen, SeqSet *suspects, int64_t *present)
{
    GArray *missing = g_array_new(false, false, sizeof(Seq));
    g_autoptr(Arena) arena = arena_new();
    for (Seq seq = 1; seq <= ledger_tally(ledger)->last_record; seq++) {
        if (seq_set_has(seen, seq) || (suspects && !seq_set_has(suspects, seq))) {
            ++*present;
            continue;
        }
        Records found =
            ledger_records(ledger, arena, (RecordQuery){ .after = seq - 1, .limit = 1 });
        if (found.count > 0 && !(found.items->state.flags & RECORD_MISSING))
            g_array_append_val(missing, seq);
        arena_reset(arena);
    }
    return missing;
}

bool
missing_settle(FlowContext *context, SeqSet *seen, SeqSet *suspects)
{
    Ledger *ledger = context->ledger;
    int64_t present = 0;
    g_autoptr(GArray) missing = find_missing(ledger, seen, suspects, &present);

    /* A source that has lost its data, or our rights to it, answers like one that is empty. */
    bool removes = context->config->source->on_missing == ON_MISSING_DELETE;
    if (removes && missing->len > FEW && missing->len > present) {
        context_note(
            context, LOG_NOTICE, VALUE_NONE,
            "%u records, most of the flow's, have left the source; they are held as CHANGED until you retry them",
            missing->len);
        removes = false;
    }

    g_autoptr(Arena) arena = arena_new();
    for (guint i = 0; i < missing->len; i++) {
        Seq seq = g_array_index(missing, Seq, i);
        Records found =
            ledger_records(ledger, arena, (RecordQuery){ .after = seq - 1, .limit = 1 });
        if (found.count > 0)
            ledger_move(ledger, found.items, fate_missing(found.items->state, removes));
        arena_reset(arena);
    }
    context->counts.missing += missing->len;
    return missing->len > 0;
}
