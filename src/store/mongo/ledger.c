/* Opening a ledger, its transactions, and what is kept in its head. */

#include "base/fault.h"
#include "base/log.h"
#include "store/mongo/ledger_private.h"

/* For a commit that a dead process left, to reach a majority. */
static const Micros replication_patience = 30 * SECOND;

GError **
ledger_failure(Ledger *ledger)
{
    return &(ledger->owner ? ledger->owner : ledger)->failure;
}

bool
ledger_ok(Ledger *ledger)
{
    return !*ledger_failure(ledger);
}

void
ledger_fail(Ledger *ledger, ErrorCode code, const char *message)
{
    if (ledger_ok(ledger))
        client_fail(ledger->home.store->client, ledger_failure(ledger), code, "%s", message);
}

static Ledger *
ledger_new(Store *store, const char *tenant, const char *flow, LedgerMode mode)
{
    Arena *arena = arena_new();
    Ledger *ledger = arena_array(arena, Ledger, 1);
    *ledger = (Ledger){
        { &mongo_backend },
        arena,
        home_of(store, arena, tenant, flow),
        mode,
        .head = { .commit = -1 },
        .rows = rows_new(true),
        .entry = g_string_new(NULL),
        .unchecked = g_array_new(false, false, sizeof(Revision)),
        .known = known_new(),
        .scratch = arena_new(),
        .shown = bson_new(),
        .own = bson_new(),
    };
    return ledger;
}

void
mongo_ledger_close(Ledger *ledger)
{
    g_clear_pointer(&ledger->siblings, g_hash_table_unref);
    lock_abandon(ledger);
    g_autoptr(GError) cause = NULL;
    if (ledger->applier
        && !applier_wait(ledger->applier, UNTIL_IT_IS_DONE, &ledger->applied, &cause))
        log_warning(
            "flow \"%s\": its last changes are safe in the journal, and reach its collections when it next runs: %s",
            ledger->home.flow, cause->message);
    applier_free(ledger->applier);
    lease_release(ledger->base.lease);

    head_clear(&ledger->head);
    rows_free(ledger->rows);
    g_string_free(ledger->entry, true);
    g_array_unref(ledger->unchecked);
    job_cache_clear(&ledger->jobs);
    known_free(ledger->known);
    arena_unref(ledger->scratch);
    bson_destroy(ledger->shown);
    bson_destroy(ledger->own);
    g_clear_error(&ledger->failure);
    arena_unref(ledger->arena);
}

static bool
is_applied(const Row *row, const void *applied)
{
    return row->commit <= *(const int64_t *)applied;
}

static void
await_applier(Ledger *ledger, Wait wait)
{
    int64_t applied = 0;
    if (!ledger->applier || !ledger_ok(ledger)
        || !applier_wait(ledger->applier, wait, &applied, &ledger->failure)
        || applied <= ledger->applied)
        return;
    ledger->applied = applied;
    forget_known(ledger);
    rows_drop(ledger->rows, is_applied, &applied);
}

void
ledger_drain(Ledger *ledger)
{
    await_applier(ledger, UNTIL_IT_IS_DONE);
}

static void
begin_writing(Ledger *ledger)
{
    await_applier(ledger, UNTIL_IT_HAS_ROOM);
    if (ledger->head.commit < 0)
        head_read(ledger);
    if (!ledger->head.saved)
        return;
    int64_t latest = lock_acquire(ledger);
    for (Micros deadline = clock_monotonic() + replication_patience;
         ledger_ok(ledger) && ledger->head.commit < latest;) {
        if (!head_read(ledger))
            g_usleep(2 * MILLISECOND);
        if (clock_monotonic() > deadline)
            ledger_fail(ledger, ERROR_UNAVAILABLE, "its last commit has not reached a majority");
    }
}

static void
begin_transaction(Ledger *ledger)
{
    if (ledger->mode == LEDGER_READ) {
        head_read(ledger);
        return;
    }
    forget_known(ledger);
    begin_writing(ledger);
    if (ledger->fence && ledger->head.fence != ledger->fence)
        ledger_fail(ledger, ERROR_CONFLICT, "another run has taken this flow over");
}

static void
outdate_sibling(void *flow G_GNUC_UNUSED, void *sibling, void *user G_GNUC_UNUSED)
{
    ((Ledger *)sibling)->is_current = false;
}

bool
mongo_ledger_begin(Ledger *ledger)
{
    int64_t edits = ledger->head.edits;
    if (ledger->siblings)
        g_hash_table_foreach(ledger->siblings, outdate_sibling, NULL);
    begin_transaction(ledger);
    if (ledger->mode == LEDGER_RECEIVE && !ledger->head.marks.created_at)
        ledger_fail(ledger, ERROR_CONFLICT, "the flow was reset meanwhile");
    return ledger->head.edits != edits;
}

static void
sweep_erased(Ledger *ledger)
{
    if (ledger_ok(ledger) && ledger->head.erased.created_at) {
        FAULT_POINT("erase.before-sweep");
        home_sweep(&ledger->home, ledger->head.erased, &ledger->failure);
    }
}

bool
mongo_ledger_commit(Ledger *ledger, GError **error)
{
    check_revisions(ledger);
    if (ledger_ok(ledger) && ledger->lock.token
        && (ledger->entry->len > 0 || head_has_changed(&ledger->head))) {
        ledger->head.edits += ledger->mode == LEDGER_EDIT;
        head_commit(ledger);
        if (!ledger->head.marks.created_at)
            sweep_erased(ledger);
    }
    lock_abandon(ledger);
    g_string_truncate(ledger->entry, 0);
    job_cache_clear(&ledger->jobs);
    if (ledger_ok(ledger))
        return true;
    ledger->head.commit = -1;
    g_clear_pointer(&ledger->applier, applier_free);
    g_propagate_error(error, g_steal_pointer(&ledger->failure));
    return false;
}

static bool
establish(Ledger *ledger, GError **error)
{
    Head *head = &ledger->head;
    head_read(ledger);
    if (ledger_ok(ledger) && ledger->mode == LEDGER_RECEIVE && head->marks.created_at)
        return true;
    Marks swept = head->erased;
    sweep_erased(ledger);
    if (ledger_ok(ledger) && !head->marks.created_at
        && home_prepare(&ledger->home, &ledger->failure))
        head->commit = -1;

    begin_transaction(ledger);
    if (!head->marks.created_at) {
        head->marks.created_at = clock_wall();
        head->marks.number = (head->erased.number + g_random_int_range(1, 0x10000)) & 0xffff;
    }
    if (head->erased.created_at == swept.created_at)
        head->erased = (Marks){ 0 };
    if (ledger->mode == LEDGER_RUN) {
        ledger->fence = ++head->fence;
        if (ledger_ok(ledger) && !ledger_is_held(ledger))
            ledger_fail(ledger, ERROR_CONFLICT, "another run has taken this flow over");
    }
    return ledger_commit(ledger, error);
}

Ledger *
mongo_ledger_open(Store *store, const char *tenant, const char *flow, LedgerMode mode,
                  GError **error)
{
    g_autoptr(Ledger) ledger = ledger_new(store, tenant, flow, mode);
    if (!home_check(&ledger->home, error) || !deployment_check(store, TO_READ, error))
        return NULL;
    if (mode == LEDGER_RUN
        && !(ledger->base.lease = store_lease(store, (DocumentKey){ tenant, "flow", flow }, error)))
        return NULL;
    return mode == LEDGER_READ || mode == LEDGER_EDIT || establish(ledger, error)
               ? g_steal_pointer(&ledger)
               : NULL;
}

Ledger *
mongo_ledger_sibling(Ledger *ledger, const char *flow)
{
    if (g_str_equal(flow, ledger->home.flow))
        return ledger->head.marks.created_at ? ledger : NULL;
    if (!ledger->siblings)
        ledger->siblings =
            g_hash_table_new_full(g_str_hash, g_str_equal, NULL, (GDestroyNotify)ledger_close);
    Ledger *sibling = g_hash_table_lookup(ledger->siblings, flow);
    if (!sibling) {
        sibling = ledger_new(ledger->home.store, ledger->home.tenant, flow, LEDGER_READ);
        sibling->owner = ledger->owner ? ledger->owner : ledger;
        g_hash_table_insert(ledger->siblings, (char *)sibling->home.flow, sibling);
    }
    if (!sibling->is_current)
        head_read(sibling);
    sibling->is_current = true;
    return sibling->head.marks.created_at ? sibling : NULL;
}

const Tally *
mongo_ledger_tally(const Ledger *ledger)
{
    return &ledger->head.tally;
}

Marks
mongo_ledger_marks(const Ledger *ledger)
{
    return ledger->head.marks;
}

void
mongo_ledger_set_marks(Ledger *ledger, Marks marks)
{
    ledger->head.marks = marks;
}

Text
mongo_ledger_state(Ledger *ledger, Arena *arena)
{
    const GString *state = ledger->head.state;
    return state && ledger_ok(ledger) ? text_copy(arena, text_of_buffer(state)) : (Text){ 0 };
}

void
mongo_ledger_set_state(Ledger *ledger, Text state)
{
    if (ledger->head.state)
        g_string_free(ledger->head.state, true);
    ledger->head.state = state.data ? g_string_new_len(state.data, (gssize)state.size) : NULL;
}

void
mongo_ledger_erase(Ledger *ledger)
{
    Head *head = &ledger->head;
    ledger_drain(ledger);
    g_clear_pointer(&ledger->applier, applier_free);
    g_string_truncate(ledger->entry, 0);
    head->erased = head->marks;
    head->marks = (Marks){ 0 };
    head->tally = (Tally){ 0 };
    head->last_piece = head->dropped_pushes = 0;
    ledger_set_state(ledger, (Text){ 0 });
}
