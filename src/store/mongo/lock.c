/* Writers of one flow take turns through a lock in its head. It only spares them from failing: the
 * commit's compare-and-set is what keeps them apart, so the lock may be lost or taken away. */

#include "store/mongo/ledger_private.h"

static const Micros sign_interval = 2 * SECOND;
static const Micros longest_silence = 10 * SECOND;
static const Micros longest_wait = 60 * SECOND;

/* A missing field matches null. */
static void
put_holder_is(bson_t *filter, int64_t one, int64_t other)
{
    BCON_APPEND(filter, "lock.token", "{", "$in", "[", BCON_NULL, BCON_INT64(one),
                BCON_INT64(other), "]", "}");
}

static bool
try_lock(Ledger *ledger, int64_t token, int64_t ousted, int64_t *commit)
{
    g_autoptr(bson_t) filter = BCON_NEW("_id", BCON_UTF8(ledger->home.flow));
    put_holder_is(filter, token, ousted);
    g_autoptr(bson_t) lock =
        BCON_NEW("token", BCON_INT64(token), "is_run", BCON_BOOL(ledger->mode == LEDGER_RUN));
    holder_put(lock);
    g_autoptr(bson_t) command =
        BCON_NEW("findAndModify", BCON_UTF8(ledger->home.journal.name), "query",
                 BCON_DOCUMENT(filter), "update", "{", "$set", "{", "lock", BCON_DOCUMENT(lock),
                 "}", "}", "fields", "{", "commit", BCON_INT32(1), "}");
    g_auto(bson_t) reply = BSON_INITIALIZER;
    if (!client_write(ledger->home.journal, command, REVOCABLE, &reply, &ledger->failure))
        return false;
    Text head = get_bytes(bytes_of(&reply), "value");
    *commit = get_integer(head, "commit");
    return head.data != NULL;
}

static Text
read_lock(Ledger *ledger, Arena *arena)
{
    Text head = { 0 };
    if (ledger_ok(ledger)
        && client_get(ledger->home.journal, arena, BCON_NEW("_id", BCON_UTF8(ledger->home.flow)),
                      BCON_NEW("projection", "{", "lock", BCON_INT32(1), "}", "readConcern", "{",
                               "level", "local", "}"),
                      &head, &ledger->failure)
        && !head.data)
        ledger_fail(ledger, ERROR_FAILED, "the flow's head has been removed from tenon_flows");
    return get_bytes(head, "lock");
}

int64_t
lock_acquire(Ledger *ledger)
{
    g_autoptr(Arena) arena = arena_new();
    g_autoptr(GString) seen = g_string_new(NULL);
    int64_t token = random_token();
    int64_t ousted = 0;
    int64_t commit = 0;
    /* Only naps count, so that an outage is not taken for the holder's silence. */
    Micros waited = 0;
    Micros silence = 0;
    for (; ledger_ok(ledger) && !try_lock(ledger, token, ousted, &commit); arena_reset(arena)) {
        Text lock = read_lock(ledger, arena);
        if (!text_equal(lock, text_of_buffer(seen)))
            silence = 0;
        buffer_append(g_string_truncate(seen, 0), lock);
        bool is_former_run =
            ledger->mode == LEDGER_RUN && get_integer(lock, "is_run") && ledger_is_held(ledger);
        bool is_gone = is_former_run || silence >= longest_silence || holder_has_died(lock);
        ousted = is_gone ? get_integer(lock, "token") : 0;
        if (ledger->mode == LEDGER_RUN && ledger_ok(ledger) && !ledger_is_held(ledger))
            ledger_fail(ledger, ERROR_CONFLICT, "another run has taken this flow over");
        else if (waited >= longest_wait)
            ledger_fail(ledger, ERROR_UNAVAILABLE, "another command keeps the flow busy");

        Micros nap = is_gone ? 0 : g_random_int_range(200, 2000) + silence / 20;
        g_usleep(nap);
        waited += nap;
        silence += nap;
    }
    if (ledger_ok(ledger))
        ledger->lock = (Lock){ token, clock_monotonic() };
    return commit;
}

/* Takes `update`. If that fails, the lock falls silent. */
static void
update_lock(Ledger *ledger, bson_t *update)
{
    client_update(ledger->home.journal,
                  BCON_NEW("q", "{", "_id", BCON_UTF8(ledger->home.flow), "lock.token",
                           BCON_INT64(ledger->lock.token), "}", "u", BCON_DOCUMENT(update)),
                  REVOCABLE, NULL, NULL);
    bson_destroy(update);
}

void
lock_keep(Ledger *ledger)
{
    ledger = ledger->owner ? ledger->owner : ledger;
    if (!ledger->lock.token || clock_monotonic() < ledger->lock.shown_at + sign_interval)
        return;
    update_lock(ledger, BCON_NEW("$inc", "{", "lock.signs", BCON_INT32(1), "}"));
    ledger->lock.shown_at = clock_monotonic();
}

void
lock_abandon(Ledger *ledger)
{
    if (ledger->lock.token)
        update_lock(ledger, BCON_NEW("$unset", "{", "lock", "", "}"));
    ledger->lock.token = 0;
}
