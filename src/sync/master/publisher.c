/* All that the publisher knows of the master belongs to a shift, which lasts as long as its lock.
 * After any failure there it starts a new one from what is stored. A failing channel only stops
 * the sending: the journal goes on filling, and the lag stays visible. */
#include "sync/master/publisher.h"

#include "base/log.h"
#include "sync/master/feeds.h"
#include "sync/master/finish_line.h"
#include "sync/master/window.h"
#include "sync/peers.h"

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
    Micros next_window, next_save, next_chores, next_listen;
    int receipts_heard;
} Shift;

struct Publisher {
    Crew *crew;
    Postgres *writer; /* holds the lock */
    Shift shift;      /* with an arena while it holds it */
    GPtrArray *lines;
    Trouble master_trouble;
    FinishLine finish_line;
    Micros last_busy;
    bool has_worked, left;
};

Publisher *
publisher_new(Crew *crew)
{
    Publisher *publisher = g_new0(Publisher, 1);
    *publisher = (Publisher){ crew, .finish_line = finish_line_new(crew) };
    publisher->lines = g_ptr_array_new_with_free_func((GDestroyNotify)line_free);
    for (size_t i = 0; i < crew->channels->count; i++)
        g_ptr_array_add(publisher->lines, line_new(crew, crew->channels->items[i]));
    return publisher;
}

static void
end_shift(Publisher *publisher)
{
    arena_unref(publisher->shift.arena);
    postgres_close(publisher->shift.reader);
    publisher->shift = (Shift){ 0 };
    for (size_t i = 0; i < publisher->lines->len; i++)
        line_reset(publisher->lines->pdata[i]);
    finish_line_clear(&publisher->finish_line);
}

void
publisher_free(Publisher *publisher)
{
    end_shift(publisher);
    postgres_close(publisher->writer);
    g_free(publisher->master_trouble.message);
    g_ptr_array_unref(publisher->lines);
    g_free(publisher);
}

static Postgres *
connect_master(const Crew *crew, GError **error)
{
    g_autoptr(Postgres) master = master_connect(crew->setup.master_url, crew->cancel, error);
    g_autoptr(Arena) arena = arena_new();
    /* The outbox and the journal are mostly deleted rows, which their statistics never show. */
    bool ready = master && peers_sign(crew->peers, master, error)
                 && postgres_script(
                     master, arena,
                     "SET enable_seqscan = off; SET plan_cache_mode = force_generic_plan", error);
    return ready ? g_steal_pointer(&master) : NULL;
}

static bool
claim_channel(Publisher *publisher, const Line *line, GError **error)
{
    g_autoptr(Arena) arena = arena_new();
    Channel *channel = line->channel;
    const char *owner =
        capture_owner(arena, &publisher->shift.capture, publisher->crew->setup.config);
    return !channel->claim || channel->claim(channel, owner, true, error);
}

/* A sync that is refused its Redis must leave no triggers behind. One whose Redis is down may
 * start to capture. */
static bool
may_capture(Publisher *publisher, GError **error)
{
    bool can_wait = publisher->crew->setup.follow || publisher->lines->len > 1;
    for (size_t i = 0; !publisher->shift.capture.installed && i < publisher->lines->len; i++) {
        g_autoptr(GError) refusal = NULL;
        if (claim_channel(publisher, publisher->lines->pdata[i], &refusal)
            || (error_is(refusal, ERROR_UNAVAILABLE) && can_wait))
            continue;
        g_propagate_error(error, g_steal_pointer(&refusal));
        return false;
    }
    return true;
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
        journal ? feeds_open(arena, crew, writer, &shift->capture, journal, publisher->lines, error)
                : NULL;
    if (!shift->feeds)
        return false;
    shift->window = window_new(arena, writer, &shift->capture, journal);
    /* Receivers get a moment to be heard before any is judged to be away. */
    shift->next_chores = clock_monotonic() + CHORE_INTERVAL;
    publisher->has_worked = true;
    crew->publishing = true;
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

static void
save_line_errors(Publisher *publisher)
{
    const char *message = NULL;
    for (size_t i = 0; !message && i < publisher->lines->len; i++)
        message = ((Line *)publisher->lines->pdata[i])->trouble.message;
    save_error(publisher, publisher->writer, message);
}

/* Takes the error of something that used both. Returns false if it was the master's. */
static bool
survive_line(Publisher *publisher, Line *line, GError **error)
{
    if (publisher->shift.feeds->master_failed)
        return false;
    g_autoptr(GError) failure = g_steal_pointer(error);
    bool at_start = !line->has_failed && !line->joined, is_only = publisher->lines->len == 1;
    if (!is_only)
        g_prefix_error(&failure,
                       "for tenant %s: ", ((Feed *)line->feeds->pdata[0])->ledger->tenant);
    line_fail(line, failure);
    save_line_errors(publisher);
    bool gives_up = is_fatal(publisher, &line->trouble, failure, at_start);
    if (gives_up && is_only)
        crew_fail(publisher->crew, failure);
    for (size_t i = 0; i < line->feeds->len; i++) {
        Feed *feed = line->feeds->pdata[i];
        if (feed->load)
            feed_abandon(feed);
        if (gives_up)
            crew_decide(publisher->crew, feed->index, feed->receipt.parked, line->trouble.message);
    }
    return true;
}

static bool
join_line(Publisher *publisher, Line *line, GError **error)
{
    if (!line_may_join(line))
        return true;
    line->joined =
        claim_channel(publisher, line, error) && feeds_join(publisher->shift.feeds, line, error);
    return line->joined;
}

static bool
listen_to_lines(Publisher *publisher, bool *busy, GError **error)
{
    Shift *shift = &publisher->shift;
    Micros now = clock_monotonic();
    bool is_due = now >= shift->next_listen || shift->receipts_heard != publisher->crew->receipts;
    if (is_due) {
        shift->receipts_heard = publisher->crew->receipts;
        shift->next_listen = now + (Micros)shift->feeds->count * LISTEN_INTERVAL_EACH;
    }
    for (size_t i = 0; i < publisher->lines->len; i++) {
        Line *line = publisher->lines->pdata[i];
        bool works = line->joined ? !is_due || feeds_listen(shift->feeds, line, busy, error)
                                  : join_line(publisher, line, error);
        if (!works && !survive_line(publisher, line, error))
            return false;
    }
    return true;
}

/* A load reads from the snapshot of a complete window, so it ends exactly at the journal's head. */
static bool
close_window(Publisher *publisher, GError **error)
{
    Shift *shift = &publisher->shift;
    g_autoptr(Arena) arena = arena_new();
    finish_line_draw(&publisher->finish_line, shift->feeds);
    Feed *feed = feeds_next_load(shift->feeds);
    if (!feed)
        return postgres_script(shift->reader, arena, "COMMIT", error);
    return feed_start_load(shift->feeds, feed, g_steal_pointer(&shift->reader), error)
           || survive_line(publisher, feed->line, error);
}

static bool
open_window(Publisher *publisher, GError **error)
{
    Shift *shift = &publisher->shift;
    if (!shift->reader && !(shift->reader = connect_master(publisher->crew, error)))
        return false;
    bool wanted = clock_monotonic() >= shift->next_window || feeds_next_load(shift->feeds);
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
    *more |= shift->feeds->window_is_open = window_is_open(shift->window);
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
    for (size_t i = 0; i < publisher->lines->len; i++) {
        Line *line = publisher->lines->pdata[i];
        if (line->joined && !(claim_channel(publisher, line, error) && feeds_tend(line, error))
            && !survive_line(publisher, line, error))
            return false;
        if (line->joined && line_recover(line))
            save_line_errors(publisher);
    }
    return true;
}

static bool
work(Publisher *publisher, Micros *wake, GError **error)
{
    Shift *shift = &publisher->shift;
    bool busy = false, more = false;
    if (!listen_to_lines(publisher, &busy, error))
        return false;
    if (!move_changes(publisher, &busy, &more, error))
        return false;
    for (size_t i = 0; i < publisher->lines->len; i++) {
        Line *line = publisher->lines->pdata[i];
        if (line->joined && !feeds_send(shift->feeds, line, &more, error)
            && !survive_line(publisher, line, error))
            return false;
    }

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
    if (!publisher->writer && !(publisher->writer = connect_master(crew, error)))
        return error_prefix(error, "the master: ");
    if (!peers_try_lock(crew->peers, publisher->writer, "publish", crew->setup.config->name, &taken,
                        error))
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
        for (size_t i = 0; i < publisher->lines->len; i++) {
            const Line *line = publisher->lines->pdata[i];
            if (line->joined && feeds_listen(shift->feeds, line, &(bool){ false }, NULL))
                feeds_tend(line, NULL);
        }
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
