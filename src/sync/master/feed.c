#include "sync/master/feed.h"

#include "base/fault.h"
#include "base/log.h"
#include "data/json.h"

/* With the spent tail, a stream stays under 10,000 entries. */
enum { STREAM_ENTRIES = 9700, ENTRIES_A_STEP = 16 };

/* While a window is being moved, fewer events wait for more, since large batches cost less. */
enum { WORTHWHILE_EVENTS = 5000 };
#define LONGEST_GATHERING SECOND

/* A load holds a snapshot and locks on the master, so it does not wait long for its receiver.
 * Each next one waits twice as long, in case that is only slow. */
#define LOAD_PATIENCE (30 * SECOND)
#define CALL_INTERVAL (5 * SECOND)

static void
release_oldest(Feed *feed)
{
    Sent *sent = g_queue_pop_head(&feed->flight);
    feed->flight_bytes -= sent->size;
    stream_release(feed->stream, sent);
}

static void
drop_flight(Feed *feed)
{
    while (feed->flight.length > 0)
        release_oldest(feed);
    g_clear_pointer(&feed->load, load_free);
    feed->cursor = feed->confirmed;
    feed->empty_reads = 0;
    feed->anchored = feed->wants_load = false;
}

void
feed_abandon(Feed *feed)
{
    drop_flight(feed);
    feed->adrift = feed->changed = true;
    feed->loaded = false;
}

bool
feed_rewind(Feeds *feeds, Feed *feed, Position position, GError **error)
{
    g_autoptr(Arena) arena = arena_new();
    JournalEntry *none = NULL;
    int found = NOWHERE;
    feed->confirmed = position;
    drop_flight(feed);
    /* A tenant that has gone backwards was restored, and a load brings its ID floors. */
    bool may_go_on = position.number >= (feed->loaded ? feed->applied.number : 0);
    if (may_go_on
        && !journal_read(feeds->journal, arena, feed->ledger, position, 0, &none, &found, error)) {
        feeds->master_failed = true;
        return false;
    }
    feed->adrift = false;
    if (found == NOWHERE)
        feed_abandon(feed);
    return true;
}

static bool
confirm(Feed *feed, Position position)
{
    if (position_equal(position, feed->confirmed))
        return true;
    size_t count = 1;
    GList *link = feed->flight.head;
    for (; link && !position_equal(((Sent *)link->data)->position, position); link = link->next)
        count++;
    if (!link)
        return false;
    while (count-- > 0)
        release_oldest(feed);
    feed->confirmed = position;
    feed->progressed = clock_monotonic();
    feed->empty_reads = 0;
    if (position.number != OFF_JOURNAL)
        feed->failed_sends = 0;
    return true;
}

/* Whether the next entry will never be applied: the receiver has gone past it, or keeps finding
 * the stream empty. */
static bool
is_lost(Feed *feed, const Receipt *receipt)
{
    const Sent *next = g_queue_peek_head(&feed->flight);
    if (!next)
        return false;
    if (!entry_id_before(receipt->seen, next->id)) {
        feed->failed_sends += receipt->error != NULL;
        return true;
    }
    feed->empty_reads = receipt->drained ? feed->empty_reads + 1 : 0;
    return feed->empty_reads >= 2 && clock_monotonic() - feed->progressed > SECOND;
}

static Value
highest_floors(Arena *arena, Value known, Value heard)
{
    Value floors = known.kind == VALUE_OBJECT ? value_copy(arena, known) : value_object(NULL, 0);
    for (size_t i = 0; heard.kind == VALUE_OBJECT && i < heard.size; i++) {
        const Member *floor = &heard.members[i];
        if (value_get_integer(heard, floor->key, 0) > value_get_integer(known, floor->key, 0))
            floors = value_with(arena, floors, member_key(floor), floor->value);
    }
    return floors;
}

static bool
keep_receipt(Feed *feed, Text text)
{
    g_autoptr(Arena) arena = arena_new();
    g_autoptr(GError) error = NULL;
    Receipt receipt;
    if (!receipt_read(arena, text, &receipt, &error)) {
        log_warning("instance \"%s\" sent a receipt that cannot be read: %s", feed->instance->id,
                    error->message);
        return false;
    }
    const Receipt *last = &feed->receipt;
    receipt.floors = highest_floors(arena, last->floors, receipt.floors);
    if (!receipt.placed)
        receipt.parked = last->parked;
    feed->changed |= !feed->heard || receipt.busy != last->busy
                     || g_strcmp0(receipt.error, last->error) != 0
                     || memcmp(&receipt.parked, &last->parked, sizeof receipt.parked) != 0;
    feed->receipt = receipt;
    feed->heard = clock_wall();
    feed->called = clock_monotonic();
    arena_unref(feed->receipt_arena);
    feed->receipt_arena = g_steal_pointer(&arena);
    return true;
}

/* Until a load's first entry is confirmed, the receiver is at a position that it cannot keep. */
static bool
awaits_load(Feed *feed)
{
    const Sent *next = g_queue_peek_head(&feed->flight);
    return next && next->position.number == OFF_JOURNAL;
}

bool
feed_hear(Feeds *feeds, Feed *feed, Text text, GError **error)
{
    const Receipt *receipt = &feed->receipt;
    if (!keep_receipt(feed, text) || !receipt->placed)
        return true;
    if (receipt->drained)
        feed->drained = receipt->seen;
    if ((!confirm(feed, receipt->position) || is_lost(feed, receipt))
        && !feed_rewind(feeds, feed, receipt->position, error))
        return false;

    feed->wants_load = feed->adrift;
    if (!feed->adrift && feed->confirmed.number != OFF_JOURNAL && !awaits_load(feed)) {
        feed->changed |= !feed->loaded || !position_equal(feed->applied, feed->confirmed);
        feed->applied = feed->confirmed;
        feed->loaded = true;
        feed->anchored = false;
        feed->stalled_loads = 0;
    }
    return true;
}

static bool
has_room(const Feed *feed)
{
    return feed->flight.length < MAX(STREAM_ENTRIES / feed->siblings, 1)
           && feed->flight_bytes < feed->line->budget;
}

static bool
shares_entry(const Feed *feed, const Feed *other, Position follows)
{
    return other == feed
           || (!feed->load && !other->load && !other->adrift && has_room(other)
               && position_equal(other->cursor, follows));
}

static void
place_entry(Arena *arena, Entry *entry, Position follows, Position position)
{
    entry->fields[FIELD_FORMAT] = value_as_text(value_integer(arena, SYNC_FORMAT));
    entry->fields[FIELD_FOLLOWS] = text_of(position_text(arena, follows));
    entry->fields[FIELD_POSITION] = text_of(position_text(arena, position));
}

/* Instances that are at the same position get one entry between them. */
static bool
send_entry(Feed *feed, Entry entry, Position position, GError **error)
{
    g_autoptr(Arena) arena = arena_new();
    Position follows = feed->cursor;
    place_entry(arena, &entry, follows, position);
    Sent *sent = stream_append(feed->stream, &entry, position, 0, error);
    Feed *other = feed;
    for (size_t i = 0; sent && i < feed->siblings; i++, other = other->sibling) {
        if (!shares_entry(feed, other, follows))
            continue;
        if (other->flight.length == 0)
            other->progressed = clock_monotonic();
        sent->holders++;
        g_queue_push_tail(&other->flight, sent);
        other->flight_bytes += sent->size;
        other->cursor = position;
    }
    return sent != NULL;
}

static Entry
entry_of(Text kind, Text events, Text load)
{
    return (
        Entry){ .fields = { [FIELD_KIND] = kind, [FIELD_EVENTS] = events, [FIELD_LOAD] = load } };
}

bool
feed_call(Feed *feed, GError **error)
{
    bool is_awaited = feed->flight.length > 0 || !(feed->loaded || feed->wants_load);
    if (!is_awaited || clock_monotonic() - MAX(feed->called, feed->progressed) < CALL_INTERVAL)
        return true;
    feed->called = clock_monotonic();
    g_autoptr(Arena) arena = arena_new();
    Entry entry = entry_of(TEXT(KIND_CALL), TEXT("[]"), (Text){ 0 });
    Position nowhere = position_new(OFF_JOURNAL);
    place_entry(arena, &entry, nowhere, nowhere);
    Sent *sent = stream_append(feed->stream, &entry, nowhere, 1, error);
    if (sent)
        stream_release(feed->stream, sent);
    return sent != NULL;
}

bool
feed_start_load(Feeds *feeds, Feed *feed, Postgres *snapshot, GError **error)
{
    g_autoptr(Arena) arena = arena_new();
    const Capture *capture = feeds->capture;
    log_debug("loading instance \"%s\"", feed->instance->id);
    feed->load = load_new(snapshot, &capture->source, feed->instance->tenant);
    feed->applied = feed->ledger->head;
    feed->anchored = feed->changed = true;
    feed->adrift = feed->wants_load = false;
    Value about =
        value_object_of(arena, MEMBER("sync", value_string(feeds->crew->setup.config->name)),
                        MEMBER("master", value_string(capture->identity)),
                        MEMBER("shape", shape_to_value(arena, &capture->source.shape)),
                        MEMBER("floors", feed->receipt.floors));
    return send_entry(feed, entry_of(TEXT(KIND_LOAD_BEGIN), TEXT("[]"), json_text(arena, about)),
                      position_new(OFF_JOURNAL), error);
}

static bool
end_load(Feed *feed, GError **error)
{
    g_autoptr(Arena) arena = arena_new();
    Value about = value_object_of(arena, MEMBER("counts", load_counts(arena, feed->load)));
    FAULT_POINT("load.before-end");
    if (!send_entry(feed, entry_of(TEXT(KIND_LOAD_END), TEXT("[]"), json_text(arena, about)),
                    feed->applied, error))
        return false;
    g_clear_pointer(&feed->load, load_free);
    return true;
}

static bool
send_load(Feeds *feeds, Feed *feed, bool *more, GError **error)
{
    if (!has_room(feed)
        && clock_monotonic() - feed->progressed > LOAD_PATIENCE << MIN(feed->stalled_loads, 7)) {
        feed->stalled_loads++;
        feed_abandon(feed);
        return true;
    }
    Micros deadline = clock_monotonic() + 2 * MILLISECOND;
    for (int i = 0; i < ENTRIES_A_STEP && has_room(feed); i++) {
        Text events;
        *more = true;
        if (!load_next(feed->load, deadline, &events, error)) {
            feeds->master_failed = true;
            return false;
        }
        if (!events.data)
            return !load_is_complete(feed->load) || end_load(feed, error);
        if (!send_entry(feed, entry_of(TEXT(KIND_PART), events, (Text){ 0 }),
                        position_new(OFF_JOURNAL), error))
            return false;
        FAULT_POINT("load.after-entry");
    }
    return true;
}

static bool
is_gathering(const Feeds *feeds, Feed *feed)
{
    Micros now = clock_monotonic();
    if (!feed->gathers_until)
        feed->gathers_until = now + LONGEST_GATHERING;
    if (feeds->window_is_open && now < feed->gathers_until
        && feed->ledger->head.number - feed->cursor.number < WORTHWHILE_EVENTS)
        return true;
    feed->gathers_until = 0;
    return false;
}

static bool
send_journal(Feeds *feeds, Feed *feed, bool *more, GError **error)
{
    if (feed->adrift || position_equal(feed->cursor, feed->ledger->head) || !has_room(feed))
        return true;
    if (is_gathering(feeds, feed))
        return true;

    g_autoptr(Arena) arena = arena_new();
    JournalEntry *entries = NULL;
    int count = 0;
    if (!journal_read(feeds->journal, arena, feed->ledger, feed->cursor, ENTRIES_A_STEP, &entries,
                      &count, error)) {
        feeds->master_failed = true;
        return false;
    }
    if (count == NOWHERE)
        feed_abandon(feed);
    for (int i = 0; i < count && has_room(feed); i++) {
        if (!send_entry(feed, entry_of(entries[i].kind, entries[i].events, (Text){ 0 }),
                        entries[i].position, error))
            return false;
    }
    *more |= count > 0 && !position_equal(feed->cursor, feed->ledger->head);
    return true;
}

bool
feed_send(Feeds *feeds, Feed *feed, bool *more, GError **error)
{
    Position before = feed->cursor;
    bool sent = (feed->load ? send_load : send_journal)(feeds, feed, more, error);
    if (position_equal(before, feed->cursor))
        return sent;
    for (size_t i = feed->siblings; i > 0; i--, feed = feed->sibling)
        crew_wake_receiver(feeds->crew, feed->index);
    return sent;
}
