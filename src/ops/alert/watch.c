#include "ops/alert/watch.h"

#include "base/fault.h"
#include "base/log.h"
#include "ops/alert/channel.h"
#include "ops/alert/digest.h"
#include "ops/alert/keeper.h"
#include "ops/sync_parts.h"

#include <stdatomic.h>

/* All in multiples of `every`. A problem that comes and goes is told less often after a few times.
 */
enum { QUICK_MESSAGES = 5, SLOW_GAP = 30, CALM = 60, SLOWEST_RETRY = 30 };

/* A look that is slow is made less often, so that watching takes a tenth of one worker at most. */
enum { REST_PER_LOOK = 9, TRIES_OF_ONE_LOOK = 3 };

static const Micros lease_retry = 50 * MILLISECOND;
static const Micros first_retry = 250 * MILLISECOND;
static const Micros longest_lone_look = 10 * SECOND;

typedef struct {
    Work work;
    Ops *ops;
    const Definition *alert;
    const AlertConfig *config;
    Beat beat;
    Task *task;
    Micros gives_up_at; /* for a lone look */
    int tries;
    Micros surveyed_in, retry_after;
    char *complaint; /* the last that was logged */
    atomic_bool is_done;
} Watch;

static void
note_arrival(const Watch *watch, Book *book)
{
    Micros now = clock_wall();
    Micros every = watch->config->every;
    book->streak = now - book->sent_at > CALM * every ? 1 : book->streak + 1;
    book->sent_at = now;
    book->quiet_until = now + (book->streak < QUICK_MESSAGES ? 1 : SLOW_GAP) * every;
    book->outbox = VALUE_NONE;
    book->failures = 0;
    book->failure = NULL;
}

static void
note_failure(const Watch *watch, Book *book, const GError *failure)
{
    Micros every = watch->config->every;
    Micros wait = backoff_delay((int)++book->failures, every, SLOWEST_RETRY * every);
    book->quiet_until = clock_wall() + MAX(wait, watch->retry_after);
    book->failure = text_excerpt(book->arena, text_of(failure->message), 500);
}

static bool
send_outbox(Watch *watch, Keeper *keeper, GError **error)
{
    Book *book = &keeper->book;
    Dispatch dispatch = { watch->ops, watch->alert, watch->beat.has_no_store };
    FAULT_POINT("alert.before-send");
    if (channel_send(&dispatch, book->outbox, error)) {
        FAULT_POINT("alert.after-send");
        note_arrival(watch, book);
        return keeper_save(keeper, error);
    }
    watch->retry_after = dispatch.retry_after;
    if (!error_is(*error, ERROR_CANCELLED))
        note_failure(watch, book, *error);
    keeper_save(keeper, NULL);
    return error_prefix(error, "its message is kept, since it could not be sent: ");
}

/* A lone look is the last that its process makes, so it keeps no silence. */
static bool
may_speak(const Watch *watch, const Book *book)
{
    /* Longer than any that is ever set, once the clock has been put back. */
    Micros silence = book->quiet_until - clock_wall();
    return !watch->beat.follow || silence <= 0
           || silence > DAY + 2 * SLOW_GAP * watch->config->every;
}

static bool
tell(Watch *watch, Keeper *keeper, const Survey *survey, GError **error)
{
    Book *book = &keeper->book;
    book_update(book, survey, clock_wall());
    for (;;) {
        bool speaks = may_speak(watch, book);
        Value news = speaks && !book->outbox.kind
                         ? book_take_news(book, watch->config->remind, clock_wall())
                         : VALUE_NONE;
        if (news.size > 0)
            book->outbox = digest_message(book->arena, watch->alert, news, clock_wall());
        if (!keeper_save(keeper, error))
            return false;
        if (!speaks || !book->outbox.kind)
            return true;
        if (!send_outbox(watch, keeper, error))
            return false;
    }
}

/* The survey is taken with the keeper open, so that an older one never follows a newer. */
static bool
look(Watch *watch, Postgres *tenant, GError **error)
{
    const SyncTarget *receiver = watch->beat.receiver;
    g_auto(Survey) survey = survey_new(watch->ops, watch->alert);
    g_auto(Keeper) keeper = { 0 };
    Micros began_at = clock_monotonic();
    bool is_open = receiver && watch->beat.has_no_store
                       ? keeper_open_in(&keeper, tenant, receiver->config->name, survey.arena,
                                        watch->alert, error)
                       : keeper_open(&keeper, watch->ops->store, survey.arena, watch->alert, error);
    if (!is_open
        || !(receiver
                 ? survey_parked(&survey, receiver->config->name, receiver->only, tenant, error)
                 : survey_take(&survey, watch->beat.definitions, error)))
        return false;
    watch->surveyed_in = clock_monotonic() - began_at;
    return tell(watch, &keeper, &survey, error);
}

static bool
look_at_instance(const SyncTarget *target, const InstanceConfig *instance, Postgres *tenant,
                 void *watch, GError **error)
{
    g_autoptr(Arena) arena = arena_new();
    Books books;
    return books_read(tenant, arena, target->config, instance, &books, error)
           && (!books.exists || look(watch, tenant, error));
}

static bool
look_anywhere(Watch *watch, GError **error)
{
    if (!watch->beat.receiver)
        return look(watch, NULL, error);
    /* With an arena of this thread's own. */
    SyncTarget target = *watch->beat.receiver;
    g_autoptr(Arena) arena = arena_new();
    target.scope.arena = arena;
    return sync_target_each(&target, look_at_instance, watch, error);
}

/* Logs a failure once, however often it comes in a row. */
static void
complain(Watch *watch, GError **error)
{
    if (error_is(*error, ERROR_CANCELLED) || g_strcmp0(watch->complaint, (*error)->message) == 0)
        return;
    g_free(watch->complaint);
    watch->complaint = g_strdup((*error)->message);
    g_prefix_error(error, "alert \"%s\": ", watch->alert->name);
    log_failure(LEVEL_WARNING, *error);
}

/* NEVER when it is to give up. */
static Micros
next_try(Watch *watch, const GError *error)
{
    Micros wait = NEVER;
    if (error_is(error, ERROR_CONFLICT))
        wait = lease_retry;
    else if (error_is(error, ERROR_UNAVAILABLE) && ++watch->tries < TRIES_OF_ONE_LOOK)
        wait = MAX(watch->retry_after, backoff_delay(watch->tries, first_retry, SECOND));
    return wait < watch->gives_up_at - clock_monotonic() ? clock_monotonic() + wait : NEVER;
}

static Micros
step(void *state)
{
    Watch *watch = state;
    if (!watch->is_done && !cancel_fired(watch->ops->stop)) {
        g_autoptr(GError) error = NULL;
        look_anywhere(watch, &error);
        bool follows = watch->beat.follow;
        Micros next = follows ? clock_monotonic()
                                    + MAX(watch->config->every, REST_PER_LOOK * watch->surveyed_in)
                              : next_try(watch, error);
        /* Another process that is looking may be looking at other things. */
        if (follows && error_is(error, ERROR_CONFLICT))
            return clock_monotonic() + backoff_delay(1, watch->config->every / 2, NEVER);
        if (error && (follows || next == NEVER))
            complain(watch, &error);
        if (next != NEVER)
            return next;
    }
    watch->is_done = true;
    ops_notify(watch->ops);
    return NEVER;
}

static bool
done(Work *work)
{
    Watch *watch = (Watch *)work;
    if (cancel_fired(watch->ops->stop))
        task_wake(watch->task);
    return watch->is_done;
}

static bool
finish(Work *work, Report *report G_GNUC_UNUSED, GError **error G_GNUC_UNUSED)
{
    Watch *watch = (Watch *)work;
    task_remove(watch->task);
    g_free(watch->complaint);
    g_free(watch);
    return true;
}

Work *
watch_start(Ops *ops, const Definition *alert, Beat beat)
{
    Watch *watch = g_new(Watch, 1);
    *watch = (Watch){ { done, .finish = finish },
                      ops,
                      alert,
                      alert->config,
                      beat,
                      .gives_up_at = clock_monotonic() + longest_lone_look };
    watch->task = pool_add(ops->alert_pool, step, watch, alert->tenant, NULL);
    return &watch->work;
}
