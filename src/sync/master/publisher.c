/* All that the publisher knows of the master belongs to a shift, which lasts as long as its lock.
 * After any failure there it starts a new one from what is stored. A failing channel only stops
 * the sending: the journal goes on filling, and the lag stays visible. */
#include "sync/master/publisher.h"

#include "base/log.h"
#include "sync/master/feeds.h"
#include "sync/master/finish_line.h"
#include "sync/master/window.h"

#define FASTEST_POLL MILLISECOND
#define SLOWEST_POLL (40 * MILLISECOND)
#define SPARE_POLL (200 * MILLISECOND)
#define SAVE_INTERVAL (250 * MILLISECOND)
/* For the fingerprint, retention and the channel's owner. */
#define CHORE_INTERVAL SECOND
/* Asking for receipts costs in proportion to the instances. */
#define LISTEN_INTERVAL_EACH (MILLISECOND / 2)

typedef struct {
    Arena *arena;
    Capture capture;
    Postgres *reader;
    Window *window;
    Feeds *feeds;
    bool joined, channel_failed;
    Micros next_window, next_save, next_chores, next_listen;
    int receipts_heard;
} Shift;

struct Publisher {
    Crew *crew;
    Postgres *writer; /* holds the lock */
    Shift shift;      /* with an arena while it holds it */
    Trouble master_trouble, channel_trouble;
    FinishLine finish_line;
    Micros last_busy;
    bool has_worked, left;
};

Publisher *
publisher_new(Crew *crew)
{
    Publisher *publisher = g_new0(Publisher, 1);
    *publisher = (Publisher){ crew, .finish_line = finish_line_new(crew) };
    return publisher;
}

static void
end_shift(Publisher *publisher)
{
    arena_unref(publisher->shift.arena);
    postgres_close(publisher->shift.reader);
    publisher->shift = (Shift){ 0 };
    finish_line_clear(&publisher->finish_line);
}

void
publisher_free(Publisher *publisher)
{
    end_shift(publisher);
    postgres_close(publisher->writer);
    g_free(publisher->master_trouble.message);
    g_free(publisher->channel_trouble.message);
    g_free(publisher);
}

static bool
claim_channel(Publisher *publisher, GError **error)
{
    g_autoptr(Arena) arena = arena_new();
    Channel *channel = publisher->crew->channel;
    const char *owner =
        capture_owner(arena, &publisher->shift.capture, publisher->crew->setup.config);
    return !channel->claim || channel->claim(channel, owner, true, error);
}

/* A sync that is refused its Redis must leave no triggers behind. One whose Redis is down may
 * start to capture. */
static bool
may_capture(Publisher *publisher, GError **error)
{
    g_autoptr(GError) refusal = NULL;
    if (publisher->shift.capture.installed || claim_channel(publisher, &refusal)
        || (error_is(refusal, ERROR_UNAVAILABLE) && publisher->crew->setup.follow))
        return true;
    g_propagate_error(error, g_steal_pointer(&refusal));
    return false;
}

static bool
begin_shift(Publisher *publisher, GError **error)
{
    Crew *crew = publisher->crew;
    const SyncConfig *config = crew->setup.config;
    Postgres *writer = publisher->writer;
    Shift *shift = &publisher->shift;
    end_shift(publisher);
    Arena *arena = shift->arena = arena_new();
    if (!capture_inspect(writer, arena, config, &shift->capture, error)
        || !may_capture(publisher, error))
        return false;
    if (!shift->capture.installed)
        source_warn(&shift->capture.source);
    if (!capture_start(writer, arena, config, &shift->capture, error))
        return false;
    Journal *journal = journal_open(writer, arena, &shift->capture.names, config, error);
    shift->feeds =
        journal ? feeds_open(arena, crew, writer, &shift->capture, journal, error) : NULL;
    if (!shift->feeds)
        return false;
    shift->window = window_new(arena, writer, &shift->capture, journal);
    /* Receivers get a moment to be heard before any is judged to be away. */
    shift->next_chores = clock_monotonic() + CHORE_INTERVAL;
    publisher->has_worked = crew->publishing = true;
    return true;
}

/* For `tenon status`. If the master cannot take it, there is nowhere better to say so. */
static void
save_error(Publisher *publisher, Postgres *master, const char *message)
{
    g_autoptr(Arena) arena = arena_new();
    const char *sql = arena_printf(arena, "UPDATE %s SET error = $1",
                                   master_names(arena, publisher->crew->setup.config->name).state);
    postgres_query(master, arena, sql, PARAMS(param_string(message)), NULL);
}

static bool
is_fatal(const Publisher *publisher, const Trouble *trouble, const GError *error, bool at_start)
{
    bool is_mistake = error_is(error, ERROR_INVALID) || error_is(error, ERROR_CONFLICT);
    if (publisher->crew->setup.follow)
        return is_mistake && at_start;
    return is_mistake || trouble->failures >= MOST_FAILURES;
}

/* Takes the error of something that used both. Returns false if it was the master's. */
static bool
survive_channel(Publisher *publisher, GError **error)
{
    Shift *shift = &publisher->shift;
    if (shift->feeds->master_failed)
        return false;
    g_autoptr(GError) failure = g_steal_pointer(error);
    trouble_note(&publisher->channel_trouble, publisher->crew, "publisher", failure);
    save_error(publisher, publisher->writer, publisher->channel_trouble.message);
    if (is_fatal(publisher, &publisher->channel_trouble, failure,
                 !shift->channel_failed && !shift->joined))
        crew_fail(publisher->crew, failure);
    if (strstr(failure->message, "OOM"))
        shift->feeds->budget = MAX(shift->feeds->budget / 2, 1);
    for (size_t i = 0; i < shift->feeds->count; i++) {
        if (shift->feeds->items[i].load)
            feed_abandon(&shift->feeds->items[i]);
    }
    shift->joined = false;
    shift->channel_failed = true;
    return true;
}

static bool
listen_to_channel(Publisher *publisher, bool *busy, GError **error)
{
    Shift *shift = &publisher->shift;
    Micros now = clock_monotonic();
    if (!shift->joined) {
        if (now < publisher->channel_trouble.retry_at)
            return true;
        shift->joined = claim_channel(publisher, error)
                        && feeds_join_channel(shift->feeds, shift->channel_failed, error);
        return shift->joined;
    }
    if (now < shift->next_listen && shift->receipts_heard == publisher->crew->receipts)
        return true;
    shift->receipts_heard = publisher->crew->receipts;
    shift->next_listen = now + (Micros)shift->feeds->count * LISTEN_INTERVAL_EACH;
    return feeds_listen(shift->feeds, busy, error);
}

/* A load reads from the snapshot of a complete window, so it ends exactly at the journal's head. */
static bool
close_window(Publisher *publisher, GError **error)
{
    Shift *shift = &publisher->shift;
    g_autoptr(Arena) arena = arena_new();
    finish_line_draw(&publisher->finish_line, shift->feeds);
    Feed *feed = shift->joined ? feeds_next_load(shift->feeds) : NULL;
    if (!feed)
        return postgres_script(shift->reader, arena, "COMMIT", error);
    return feed_start_load(shift->feeds, feed, g_steal_pointer(&shift->reader), error)
           || survive_channel(publisher, error);
}

static bool
open_window(Publisher *publisher, GError **error)
{
    Shift *shift = &publisher->shift;
    const SyncSetup *setup = &publisher->crew->setup;
    if (!shift->reader
        && !(shift->reader = master_connect(setup->master_url, publisher->crew->cancel, error)))
        return false;
    bool wanted =
        clock_monotonic() >= shift->next_window || (shift->joined && feeds_next_load(shift->feeds));
    if (!wanted && !window_peek(shift->window, shift->reader, &wanted, error))
        return false;
    WindowStart start = wanted ? window_open(shift->window, shift->reader, error) : WINDOW_LOCKED;
    if (start == WINDOW_OPEN)
        shift->next_window = clock_monotonic() + CHORE_INTERVAL;
    if (start != WINDOW_OUTDATED)
        return start != WINDOW_FAILED;
    g_clear_error(error);
    return feeds_save(shift->feeds, error) && begin_shift(publisher, error);
}

static bool
move_changes(Publisher *publisher, bool *busy, bool *more, GError **error)
{
    Shift *shift = &publisher->shift;
    if (!window_is_open(shift->window) && !open_window(publisher, error))
        return false;
    if (!window_is_open(shift->window))
        return true;
    size_t moved = 0;
    if (!window_advance(shift->window, shift->reader, &moved, error))
        return false;
    *busy |= moved > 0;
    *more |= window_is_open(shift->window);
    return *more || close_window(publisher, error);
}

static bool
do_chores(Publisher *publisher, GError **error)
{
    Shift *shift = &publisher->shift;
    shift->next_chores = clock_monotonic() + CHORE_INTERVAL;
    g_autoptr(Arena) arena = arena_new();
    /* Even with nothing to write: the lock goes with a connection that stays silent. */
    if (!postgres_script(publisher->writer, arena, "", error) || !feeds_expire(shift->feeds, error))
        return false;
    if (publisher->crew->setup.follow)
        trouble_end(&publisher->master_trouble, publisher->crew, "publisher");
    if (!shift->joined)
        return true;
    if (!claim_channel(publisher, error) || !feeds_trim_streams(shift->feeds, error))
        return survive_channel(publisher, error);
    shift->feeds->budget = MIN(shift->feeds->budget + FULL_BUDGET / 64, FULL_BUDGET);
    bool is_steady = clock_monotonic() > publisher->channel_trouble.retry_at + CHORE_INTERVAL;
    if (publisher->channel_trouble.message && is_steady) {
        trouble_end(&publisher->channel_trouble, publisher->crew, "publisher");
        save_error(publisher, publisher->writer, NULL);
    }
    return true;
}

static bool
work(Publisher *publisher, Micros *wake, GError **error)
{
    Shift *shift = &publisher->shift;
    bool busy = false, more = false;
    if (!listen_to_channel(publisher, &busy, error) && !survive_channel(publisher, error))
        return false;
    if (!move_changes(publisher, &busy, &more, error))
        return false;
    if (shift->joined && !feeds_send(shift->feeds, &more, error)
        && !survive_channel(publisher, error))
        return false;

    Micros now = clock_monotonic();
    if (now >= shift->next_chores && !do_chores(publisher, error))
        return false;
    if (now >= shift->next_save) {
        shift->next_save = now + SAVE_INTERVAL;
        if (!feeds_save(shift->feeds, error))
            return false;
    }
    finish_line_judge(&publisher->finish_line, shift->feeds);
    if (busy || more)
        publisher->last_busy = now;
    *wake = more ? now : now + CLAMP((now - publisher->last_busy) / 50, FASTEST_POLL, SLOWEST_POLL);
    return true;
}

static bool
stand_by(Publisher *publisher, Micros *wake, GError **error)
{
    Crew *crew = publisher->crew;
    bool taken = false;
    if (!publisher->writer
        && !(publisher->writer = master_connect(crew->setup.master_url, crew->cancel, error)))
        return error_prefix(error, "the master: ");
    if (!catalog_try_lock(publisher->writer, "publish", crew->setup.config->name, &taken, error))
        return false;
    *wake = clock_monotonic() + (taken ? 0 : SPARE_POLL);
    if (taken)
        return begin_shift(publisher, error);
    log_debug("sync \"%s\": another publisher is working", crew->setup.config->name);
    if (crew->setup.follow)
        return true;
    /* The other one may not have made the tables yet. */
    g_autoptr(GError) failure = NULL;
    if (finish_line_watch(&publisher->finish_line, publisher->writer, &failure)
        || g_str_equal(postgres_state(publisher->writer), "42P01"))
        return true;
    g_propagate_error(error, g_steal_pointer(&failure));
    return false;
}

static Micros
recover(Publisher *publisher, GError *error)
{
    Crew *crew = publisher->crew;
    g_autoptr(Arena) arena = arena_new();
    trouble_note(&publisher->master_trouble, crew, "publisher", error);
    if (publisher->shift.arena && !error_is(error, ERROR_UNAVAILABLE)
        && postgres_script(publisher->writer, arena, "ROLLBACK", NULL))
        save_error(publisher, publisher->writer, publisher->master_trouble.message);
    if (is_fatal(publisher, &publisher->master_trouble, error, !publisher->has_worked)
        && !error_is(error, ERROR_CANCELLED))
        crew_fail(crew, error);
    crew->publishing = false;
    end_shift(publisher);
    g_clear_pointer(&publisher->writer, postgres_close);
    return publisher->master_trouble.retry_at;
}

/* Goes last, to save what the receivers said as they left. A failure costs only a resend. */
static Micros
wind_down(Publisher *publisher)
{
    Shift *shift = &publisher->shift;
    if (!publisher->left && publisher->crew->working > 1)
        return NEVER;
    if (!publisher->left && shift->feeds) {
        if (shift->joined && feeds_listen(shift->feeds, &(bool){ false }, NULL))
            feeds_trim_streams(shift->feeds, NULL);
        if (feeds_expire(shift->feeds, NULL))
            feeds_save(shift->feeds, NULL);
    }
    return crew_leave(publisher->crew, &publisher->left);
}

Micros
publisher_step(void *state)
{
    Publisher *publisher = state;
    Crew *crew = publisher->crew;
    bool nothing_to_do =
        !crew->setup.follow && crew->setup.config->instances.count == 0 && publisher->has_worked;
    if (crew->stopping || nothing_to_do)
        return wind_down(publisher);
    if (clock_monotonic() < publisher->master_trouble.retry_at)
        return publisher->master_trouble.retry_at;

    g_autoptr(GError) error = NULL;
    Micros wake = 0;
    bool ok = publisher->shift.window ? work(publisher, &wake, &error)
                                      : stand_by(publisher, &wake, &error);
    return ok ? wake : recover(publisher, error);
}
