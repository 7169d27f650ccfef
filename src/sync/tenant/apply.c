#include "sync/tenant/apply.h"

#include "sync/tenant/parked.h"

/* Bounds on the search for an order that works. What is left is parked, and tried again later. */
enum { SMALLEST_HALF = 4, MOST_PASSES = 3, MOST_PULLS = 64, MOST_PULLED = 20000 };

GPtrArray *
changes_with(Arena *arena, const GPtrArray *changes, Verdict verdict)
{
    GPtrArray *found = list_new(arena);
    for (size_t i = 0; i < changes->len; i++) {
        if (((Change *)changes->pdata[i])->verdict == verdict)
            g_ptr_array_add(found, changes->pdata[i]);
    }
    return found;
}

static GPtrArray *
unapplied(Arena *arena, const GPtrArray *changes)
{
    GPtrArray *found = list_new(arena);
    for (size_t i = 0; i < changes->len; i++) {
        if (((Change *)changes->pdata[i])->verdict != VERDICT_APPLIED)
            g_ptr_array_add(found, changes->pdata[i]);
    }
    return found;
}

static void
localise_all(Attempt *attempt)
{
    for (size_t t = 0; t < attempt->binding->shape.count; t++) {
        const GPtrArray *changes = attempt->parts[t].changes;
        for (size_t i = 0; i < changes->len; i++)
            identities_localise(attempt, changes->pdata[i]);
    }
}

static bool
attempt_images(Attempt *attempt, GError **error)
{
    if (!adoption_match(attempt, error))
        return false;
    identities_hold_orphans(attempt);
    if (!local_ids_draw(attempt, error))
        return false;
    localise_all(attempt);
    return cascade_rekey(attempt, error) && write_images(attempt, error);
}

/* guard_deletes() has left only rows that the tenant has. */
static bool
attempt_deletes(Attempt *attempt, GError **error)
{
    localise_all(attempt);
    return write_deletes(attempt, error);
}

static void
keep_locals(const Apply *apply, const GPtrArray *changes)
{
    for (size_t i = 0; i < changes->len; i++) {
        Change *change = changes->pdata[i];
        if (!change->local.data && change->identity->state == ROW_MAPPED)
            change->local = text_copy(apply->arena, change->identity->local);
    }
}

/* Deferred constraints are checked before the savepoint is released, to know whom to blame. */
static bool
attempt_all(Apply *apply, Attempt *attempt, const GPtrArray *changes, GError **error)
{
    Postgres *tenant = apply->tenant;
    bool are_images = ((Change *)changes->pdata[0])->cells != NULL;
    if ((apply->cautious
         && !postgres_script(tenant, attempt->arena,
                             "SAVEPOINT attempt; SET CONSTRAINTS ALL DEFERRED", error))
        || !identities_find(attempt, changes, error))
        return false;
    keep_locals(apply, changes);
    return (are_images ? attempt_images : attempt_deletes)(attempt, error)
           && identities_record(attempt, error)
           && (!apply->cautious
               || postgres_script(tenant, attempt->arena,
                                  "SET CONSTRAINTS ALL IMMEDIATE; RELEASE attempt", error));
}

static void
give_verdict(const GPtrArray *changes, Verdict from, Verdict to)
{
    for (size_t i = 0; i < changes->len; i++) {
        Change *change = changes->pdata[i];
        change->verdict = change->verdict == from ? to : change->verdict;
    }
}

/* Sets *refused, with the changes rolled back, when some row's values are at fault. */
static bool
try_changes(Apply *apply, const GPtrArray *changes, bool *refused, GError **error)
{
    g_autoptr(Arena) arena = arena_new();
    g_autoptr(GError) failure = NULL;
    Attempt attempt = { apply->tenant, arena, apply->binding, apply->cautious,
                        apply->stage >= STAGE_LOADING };
    if (attempt_all(apply, &attempt, changes, &failure)) {
        give_verdict(changes, VERDICT_OPEN, VERDICT_APPLIED);
        cycles_report(&attempt);
        apply->needs_load |= attempt.needs_load;
        return true;
    }
    *refused = attempt.refused || postgres_refused_data(apply->tenant);
    if (!*refused || !apply->cautious) {
        apply->refused = *refused;
        g_propagate_error(error, g_steal_pointer(&failure));
        return false;
    }
    Change *first = changes->pdata[0];
    if (changes->len == 1) {
        const char *state = postgres_state(apply->tenant);
        first->verdict = VERDICT_REFUSED;
        first->reason = arena_strdup(apply->arena, failure->message);
        first->collides = g_str_equal(state, "23505") || g_str_equal(state, "23P01");
    }
    return postgres_script(apply->tenant, arena, "ROLLBACK TO attempt; RELEASE attempt", error);
}

bool
apply_sift(Apply *apply, const GPtrArray *changes, GError **error)
{
    bool refused = false;
    if (changes->len == 0)
        return true;
    if (!try_changes(apply, changes, &refused, error))
        return false;
    size_t size = changes->len > 2 * SMALLEST_HALF ? (changes->len + 1) / 2 : 1;
    for (size_t at = 0; refused && changes->len > 1 && at < changes->len; at += size) {
        GPtrArray piece = { changes->pdata + at, MIN(size, changes->len - at) };
        if (!apply_sift(apply, &piece, error))
            return false;
    }
    return true;
}

/* Rows that wait for each other can only go in together, so parked parents join their children. */
static bool
sift_with_parents(Apply *apply, GPtrArray *images, ChangeSet *known, GError **error)
{
    for (size_t pulls = 0, before = images->len; apply->has_parked && pulls < MOST_PULLS; pulls++) {
        GPtrArray *waiting = changes_with(apply->arena, images, VERDICT_WAITING);
        size_t count = waiting->len;
        if (images->len - before > MOST_PULLED)
            return true;
        if (!parked_pull_parents(apply, waiting, known, error))
            return false;
        if (waiting->len == count)
            return true;
        for (size_t i = count; i < waiting->len; i++)
            g_ptr_array_add(images, waiting->pdata[i]);
        if (!apply_sift(apply, waiting, error))
            return false;
    }
    return true;
}

static bool
apply_deletes(Apply *apply, const GPtrArray *deletes, GError **error)
{
    return deletes->len == 0
           || (guard_deletes(apply, deletes, error)
               && apply_sift(apply, changes_with(apply->arena, deletes, VERDICT_OPEN), error));
}

static int
compare_tables(const void *left, const void *right)
{
    const Change *a = *(Change *const *)left, *b = *(Change *const *)right;
    return ((int)a->table->index - (int)b->table->index) * (a->cells ? 1 : -1);
}

static void
reverse(GPtrArray *changes)
{
    for (size_t i = 0; i < changes->len / 2; i++) {
        void *swapped = changes->pdata[i];
        changes->pdata[i] = changes->pdata[changes->len - 1 - i];
        changes->pdata[changes->len - 1 - i] = swapped;
    }
}

/* Another go at what is left, now that other rows have made room. Within a set that was split, a
 * row may also have come before its parent. */
static bool
pass_again(Apply *apply, const GPtrArray *images, const GPtrArray *deletes, GError **error)
{
    Arena *arena = apply->arena;
    GPtrArray *refused = changes_with(arena, images, VERDICT_REFUSED);
    reverse(refused);
    return apply_sift(apply, refused, error) && untangle(apply, images, deletes, error)
           && apply_sift(apply, changes_with(arena, images, VERDICT_WAITING), error)
           && parked_store(apply, images, error)
           && apply_deletes(apply, unapplied(arena, deletes), error)
           && parked_store(apply, deletes, error);
}

bool
apply_changes(Apply *apply, const GPtrArray *changes, GError **error)
{
    Arena *arena = apply->arena;
    ChangeSet known = change_set_new(arena, apply->binding);
    GPtrArray *images = list_new(arena), *deletes = list_new(arena);
    for (size_t i = 0; i < changes->len; i++) {
        Change *change = changes->pdata[i];
        change->local = (Text){ 0 };
        g_ptr_array_add(change->cells ? images : deletes, change);
        if (apply->has_parked)
            change_set_add(&known, change);
    }
    if (apply->cautious) {
        g_ptr_array_sort(images, compare_tables);
        g_ptr_array_sort(deletes, compare_tables);
    }
    if (!rename_rows(apply, images, deletes, error) || !apply_sift(apply, images, error)
        || !sift_with_parents(apply, images, &known, error) || !parked_store(apply, images, error)
        || !apply_deletes(apply, deletes, error) || !parked_store(apply, deletes, error))
        return false;

    for (size_t pass = 0, before = SIZE_MAX; apply->cautious && pass < MOST_PASSES; pass++) {
        GPtrArray *images_left = unapplied(arena, images),
                  *deletes_left = unapplied(arena, deletes);
        size_t left = images_left->len + deletes_left->len;
        if (left == 0 || left == before || images->len + deletes->len == 1)
            break;
        before = left;
        if (!pass_again(apply, images_left, deletes_left, error))
            return false;
    }
    return parked_release(apply, images, deletes, error);
}
