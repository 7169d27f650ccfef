#include "sync/master/feeds.h"

#include "base/fault.h"
#include "base/log.h"
#include "data/json.h"

/* Each takes a connection to the master. */
enum { MOST_LOADS = 4 };

/* How stale `heard_at` may grow while nothing else changes. */
#define HEARD_PRECISION (2 * SECOND)

static void
close_feed(void *state)
{
    Feed *feed = state;
    feed_abandon(feed);
    arena_unref(feed->receipt_arena);
}

static void
add_feed(Arena *arena, Feeds *feeds, size_t index, Line *line, GHashTable *by_ledger)
{
    const InstanceConfig *instance = config_instance(feeds->crew->setup.config, index);
    Ledger *ledger = journal_ledger(feeds->journal, text_of(instance->tenant));
    Feed *feed = &feeds->items[index], *first = g_hash_table_lookup(by_ledger, ledger);
    *feed = (Feed){ index,          instance,        ledger,
                    line,           .sibling = feed, .called = clock_monotonic(),
                    .changed = true };
    g_ptr_array_add(line->feeds, feed);
    /* One that has never been heard from gets new entries, in case it turns out to want them. */
    feed->confirmed = feed->cursor = feed->applied = ledger->head;
    if (first) {
        feed->stream = first->stream;
        feed->sibling = first->sibling;
        first->sibling = feed;
    } else {
        feed->stream = arena_array(arena, Stream, 1);
        *feed->stream = (Stream){ line->channel, instance->tenant };
        arena_adopt(arena, feed->stream, (GDestroyNotify)stream_clear);
        g_hash_table_insert(by_ledger, ledger, feed);
    }
    arena_adopt(arena, feed, close_feed);
}

static bool
restore_feeds(Arena *arena, Feeds *feeds, GError **error)
{
    SqlArray *ids = sql_array_new(arena, OF_TEXT), *tenants = sql_array_new(arena, OF_TEXT);
    for (size_t i = 0; i < feeds->count; i++) {
        sql_array_add(ids, text_of(feeds->items[i].instance->id));
        sql_array_add(tenants, text_of(feeds->items[i].instance->tenant));
    }
    const char *sql = arena_printf(
        arena,
        "WITH dropped AS (DELETE FROM %1$s WHERE NOT id = ANY ($1))"
        " SELECT place - 1, number, token, loaded AND EXISTS (SELECT FROM %2$s j"
        "   WHERE (j.tenant, j.number, j.token) = (i.tenant, i.number, i.token)),"
        "  waiting, dead, held, floors, error"
        " FROM unnest($1, $2) WITH ORDINALITY d (id, tenant, place) JOIN %1$s i USING (id, tenant)",
        feeds->capture->names.instances, feeds->capture->names.journal);
    const PGresult *rows = postgres_query(feeds->master, arena, sql,
                                          PARAMS(param_array(ids), param_array(tenants)), error);
    for (int i = 0; rows && i < PQntuples(rows); i++) {
        Feed *feed = &feeds->items[result_integer(rows, i, 0)];
        feed->loaded = result_bool(rows, i, 3);
        if (feed->loaded)
            feed->confirmed = feed->cursor = feed->applied =
                (Position){ result_integer(rows, i, 1), result_integer(rows, i, 2) };
        feed->receipt.parked =
            (ParkedCounts){ result_integer(rows, i, 4), result_integer(rows, i, 5),
                            result_integer(rows, i, 6) };
        feed->receipt.error = result_string(rows, i, 8);
        if (!PQgetisnull(rows, i, 7)
            && !json_read(arena, result_text(rows, i, 7), &feed->receipt.floors, error))
            return false;
    }
    return rows != NULL;
}

static Line *
line_with(const GPtrArray *lines, const Channel *channel)
{
    Line **line = (Line **)lines->pdata;
    while ((*line)->channel != channel)
        line++;
    return *line;
}

Feeds *
feeds_open(Arena *arena, Crew *crew, Postgres *master, const Capture *capture, Journal *journal,
           const GPtrArray *lines, GError **error)
{
    size_t count = crew->setup.config->instances.count;
    Feeds *feeds = arena_array(arena, Feeds, 1);
    *feeds = (Feeds){ crew, master, capture, journal, arena_array(arena, Feed, count), count };
    g_autoptr(GHashTable) by_ledger = g_hash_table_new(NULL, NULL);
    for (size_t i = 0; i < count; i++)
        add_feed(arena, feeds, i, line_with(lines, crew->channels->by_instance[i]), by_ledger);
    for (Feed *feed = feeds->items; feed < feeds->items + count; feed++) {
        feed->siblings = 1;
        for (const Feed *other = feed->sibling; other != feed; other = other->sibling)
            feed->siblings++;
    }
    return restore_feeds(arena, feeds, error) ? feeds : NULL;
}

bool
feeds_join(Feeds *feeds, const Line *line, GError **error)
{
    g_autoptr(Arena) arena = arena_new();
    for (size_t i = 0; line->has_failed && i < line->feeds->len; i++) {
        Feed *feed = line->feeds->pdata[i];
        if (!feed_rewind(feeds, feed, feed->confirmed, error))
            return false;
    }
    /* After a failure nothing is kept, in case Redis is full of these very entries. */
    for (size_t i = 0; i < line->feeds->len; i++) {
        Stream *stream = ((Feed *)line->feeds->pdata[i])->stream;
        if (!stream_adopt(stream, error) || !stream_tidy(stream, line->has_failed, error))
            return false;
    }
    /* These receipts may be from receivers that are long gone. */
    if (!line->channel->collect(line->channel, arena, arena_array(arena, Text, feeds->count),
                                error))
        return false;
    crew_call_roll(feeds->crew);
    return true;
}

bool
feeds_listen(Feeds *feeds, const Line *line, bool *progress, GError **error)
{
    g_autoptr(Arena) arena = arena_new();
    Text *receipts = arena_array(arena, Text, feeds->count);
    if (!line->channel->collect(line->channel, arena, receipts, error))
        return false;
    for (size_t i = 0; i < line->feeds->len; i++) {
        Feed *feed = line->feeds->pdata[i];
        Position before = feed->confirmed;
        if (receipts[feed->index].data
            && !(feed_hear(feeds, feed, receipts[feed->index], error)
                 && stream_tidy(feed->stream, false, error)))
            return false;
        *progress |= !position_equal(before, feed->confirmed);
    }
    return true;
}

bool
feeds_send(Feeds *feeds, const Line *line, bool *more, GError **error)
{
    for (size_t i = 0; i < line->feeds->len; i++) {
        if (!feed_send(feeds, line->feeds->pdata[i], more, error))
            return false;
    }
    return true;
}

Feed *
feeds_next_load(const Feeds *feeds)
{
    Feed *next = NULL;
    size_t loads = 0;
    for (Feed *feed = feeds->items; feed < feeds->items + feeds->count; feed++) {
        loads += feed->load != NULL;
        /* Longest without entries first, so that one which keeps failing starves no other. */
        if (feed->wants_load && feed->line->joined
            && (!next || feed->progressed < next->progressed))
            next = feed;
    }
    return loads < MOST_LOADS ? next : NULL;
}

static Value
feed_row(Arena *arena, const Feed *feed)
{
    const Receipt *receipt = &feed->receipt;
    Value silence = feed->heard ? value_seconds(arena, clock_wall() - feed->heard) : VALUE_NONE;
    return value_object_of(arena, MEMBER("id", value_string(feed->instance->id)),
                           MEMBER("tenant", value_string(feed->instance->tenant)),
                           MEMBER("number", value_integer(arena, feed->applied.number)),
                           MEMBER("token", value_integer(arena, feed->applied.token)),
                           MEMBER("loaded", value_bool(feed->loaded)),
                           MEMBER("busy", value_bool(receipt->busy || !receipt->drained)),
                           MEMBER("waiting", value_integer(arena, receipt->parked.waiting)),
                           MEMBER("dead", value_integer(arena, receipt->parked.dead)),
                           MEMBER("held", value_integer(arena, receipt->parked.held)),
                           MEMBER("error", value_string(receipt->error)),
                           MEMBER("floors", receipt->floors), MEMBER("silence", silence));
}

/* The first journal entry that the tenant's instances still need. */
static int64_t
needed_from(const Feed *feed)
{
    int64_t number = feed->ledger->head.number;
    for (size_t i = feed->siblings; i > 0; i--, feed = feed->sibling) {
        if (feed->loaded || feed->anchored)
            number = MIN(number, feed->applied.number);
    }
    return number;
}

bool
feeds_save(Feeds *feeds, GError **error)
{
    g_autoptr(Arena) arena = arena_new();
    Builder rows = { arena };
    SqlArray *tenants = sql_array_new(arena, OF_TEXT), *numbers = sql_array_new(arena, OF_TEXT);
    for (Feed *feed = feeds->items; feed < feeds->items + feeds->count; feed++) {
        if (feed->changed || feed->heard - feed->saved >= HEARD_PRECISION) {
            builder_add(&rows, feed_row(arena, feed));
            feed->changed = false;
            feed->saved = feed->heard;
        }
        if (needed_from(feed) > feed->pruned) {
            feed->pruned = needed_from(feed);
            sql_array_add(tenants, text_of(feed->ledger->tenant));
            sql_array_add_integer(numbers, feed->pruned);
        }
    }
    if (rows.count == 0 && tenants->count == 0)
        return true;
    const char *sql = arena_printf(
        arena,
        "WITH pruned AS (DELETE FROM %1$s j USING unnest($2, $3::bigint[]) p (tenant, number)"
        "  WHERE j.tenant = p.tenant AND j.number < p.number)"
        " INSERT INTO %2$s AS i SELECT id, tenant, number, token, loaded, busy, waiting, dead, held,"
        "  error, floors, now() - (r ->> 'silence')::float8 * interval '1 s'"
        " FROM json_array_elements($1) r, json_populate_record(NULL::%2$s, r)"
        " ON CONFLICT (id) DO UPDATE SET (tenant, number, token, loaded, busy, waiting, dead, held,"
        "  error, floors, heard_at) = (excluded.tenant, excluded.number, excluded.token,"
        "  excluded.loaded, excluded.busy, excluded.waiting, excluded.dead, excluded.held,"
        "  excluded.error, excluded.floors, coalesce(excluded.heard_at, i.heard_at))",
        feeds->capture->names.journal, feeds->capture->names.instances);
    FAULT_POINT("publish.before-prune");
    return postgres_query(feeds->master, arena, sql,
                          PARAMS(param_string(json_text(arena, builder_list(&rows)).data),
                                 param_array(tenants), param_array(numbers)),
                          error);
}

bool
feeds_expire(Feeds *feeds, GError **error)
{
    g_autoptr(Arena) arena = arena_new();
    const SyncConfig *config = feeds->crew->setup.config;
    GPtrArray *behind = list_new(arena);
    SqlArray *tenants = sql_array_new(arena, OF_TEXT), *numbers = sql_array_new(arena, OF_TEXT);
    for (Feed *feed = feeds->items; feed < feeds->items + feeds->count; feed++) {
        bool holds = feed->loaded || (feed->anchored && !feed->load);
        if (holds && feed->applied.number < feed->ledger->head.number) {
            g_ptr_array_add(behind, feed);
            sql_array_add(tenants, text_of(feed->ledger->tenant));
            sql_array_add_integer(numbers, feed->applied.number);
        }
    }
    if (behind->len == 0)
        return true;
    const char *sql = arena_printf(
        arena,
        "SELECT place - 1 FROM unnest($1, $2::bigint[]) WITH ORDINALITY b (tenant, number, place)"
        " WHERE (SELECT made_at FROM %s j WHERE j.tenant = b.tenant AND j.number > b.number"
        "  ORDER BY j.number LIMIT 1) < now() - $3::float8 * interval '1 us'",
        feeds->capture->names.journal);
    const PGresult *expired = postgres_query(
        feeds->master, arena, sql,
        PARAMS(param_array(tenants), param_array(numbers), param_integer(arena, config->retention)),
        error);
    for (int i = 0; expired && i < PQntuples(expired); i++) {
        Feed *feed = behind->pdata[result_integer(expired, i, 0)];
        log_warning("sync \"%s\": instance \"%s\" is further behind than the retention, and will "
                    "be loaded again when it returns",
                    config->name, feed->instance->id);
        feed_abandon(feed);
    }
    return expired != NULL;
}

bool
feeds_tend(const Line *line, GError **error)
{
    for (size_t i = 0; i < line->feeds->len; i++) {
        Feed *feed = line->feeds->pdata[i];
        EntryId done = feed->drained;
        for (const Feed *other = feed->sibling; other != feed; other = other->sibling)
            done = entry_id_before(other->drained, done) ? other->drained : done;
        if (!feed_call(feed, error) || !stream_tidy(feed->stream, false, error)
            || !stream_trim(feed->stream, done, error))
            return false;
    }
    return true;
}
