/* Reads a file, or those that match a pattern, a page at a time.
 *
 * A run first reads the files that are new or changed. For `on_missing` it then recounts the rest,
 * whose records must not undo what later files changed. A file that is broken is passed over, and
 * fails the run once the others have been read. A position only counts pages, as no run resumes. */
#include "connectors/file/open_file.h"

#include "base/log.h"
#include "data/json.h"

/* A bookmark grows with the folder, so a run stores only so many. */
enum { PAGE_RECORDS = 1000, MOST_BOOKMARKS = 128, MOST_NAMED = 5 };

static const Micros default_settle = 2 * SECOND;
static const Micros longest_wait = 5 * SECOND;

/* A failed run slows the polling, which a file that stays broken must not do to the others. */
static const Micros between_complaints = 5 * MINUTE;

typedef struct {
    const SourceConfig *config;
    const ConnectorContext *context;

    Arena *arena; /* this and all below are for one series of pages */
    const char *path;
    Listing listing;
    bool is_pattern, keeps_track, retries_broken;
    Micros settled_by; /* a file that changed after this is left for a later run */
    bool is_waiting, is_recounting, has_ended;
    size_t next, unsaved;
    ListedFile *listed;
    OpenFile *file;
    uint64_t content; /* the digest of `file` */
    GError *failure;
    size_t failures;
} Source;

static void *
source_open(const void *config, const ConnectorContext *context, GError **error G_GNUC_UNUSED)
{
    return g_memdup2(&(Source){ config, context }, sizeof(Source));
}

static void
forget_series(Source *source)
{
    g_clear_pointer(&source->file, open_file_free);
    g_clear_error(&source->failure);
    arena_unref(source->arena);
    *source = (Source){ source->config, source->context };
}

static void
source_close(void *source)
{
    forget_series(source);
    g_free(source);
}

static bool
begin_series(Source *source, const Fetch *fetch, GError **error)
{
    const ConnectorContext *context = source->context;
    const Place *place = &source->config->place;
    forget_series(source);
    Arena *arena = source->arena = arena_new();
    const char *pattern = place_pattern(place, context, arena, fetch->exchange.names, error);
    if (!pattern
        || !(source->path = place_path(place, context, arena, fetch->exchange.names, error)))
        return false;
    source->is_pattern = pattern_wildcard(pattern) != NULL;
    source->keeps_track = (source->is_pattern || context->is_polling) && !context->is_preview;
    if (!(source->is_pattern ? listing_of_pattern(arena, pattern, &source->listing, error)
                             : listing_of_file(arena, source->path, &source->listing, error)))
        return false;
    if (source->keeps_track)
        listing_recall(&source->listing, fetch->since);
    source->retries_broken =
        !context->is_polling
        || llabs(clock_wall() - source->listing.failed_at) > between_complaints;
    if (source->listing.count == 0 && !context->is_polling)
        log_warning("no file matches %s", source->path);
    return true;
}

/* How long to wait, so that a file which is then as it was listed has settled. */
static Micros
time_to_settle(Source *source)
{
    Micros settle = source->config->settle, now = clock_wall(), wait = 0;
    if (settle < 0 || source->context->is_preview)
        settle = source->keeps_track ? default_settle : 0;
    source->settled_by = settle <= longest_wait ? NEVER : now - settle;
    for (size_t i = 0; i < source->listing.count && settle <= longest_wait; i++) {
        const ListedFile *file = &source->listing.files[i];
        if (file->state == FILE_NEW)
            wait = MAX(wait, settle - MAX(now - file->changed_at, 0));
    }
    return wait;
}

static bool
is_due(const Source *source, const ListedFile *file)
{
    if (source->is_recounting)
        return !file->is_read_in_run;
    return file->state == FILE_BROKEN
               ? source->retries_broken
               : file->state == FILE_NEW && file->changed_at <= source->settled_by;
}

static bool
wants_recount(const Source *source)
{
    for (size_t i = 0; i < source->listing.count; i++) {
        if (source->listing.files[i].state != FILE_READ)
            return false;
    }
    return source->context->finds_missing && !source->is_recounting && !source->listing.is_whole;
}

/* Moves to the next file that is to be read, if there is one. */
static bool
find_due(Source *source)
{
    for (; source->next < source->listing.count; source->next++) {
        if (is_due(source, &source->listing.files[source->next]))
            return true;
    }
    if (!wants_recount(source))
        return false;
    source->is_recounting = true;
    source->next = 0;
    return find_due(source);
}

/* A file that was only touched, or copied again, is closed unread, lest it undo later changes. */
static bool
compare_content(Source *source, GError **error)
{
    ListedFile *listed = source->listed;
    source->content = listed->content;
    if (!source->is_pattern || !source->keeps_track || source->is_recounting)
        return true;
    if (!open_file_digest(source->file, &source->content, error))
        return false;
    source->unsaved += listed->content != 0;
    if (source->content == listed->content) {
        listed->state = FILE_READ;
        g_clear_pointer(&source->file, open_file_free);
    } else {
        listed->content = 0;
    }
    return true;
}

/* Records that a broken file has given are not given again, lest they undo later changes. */
static bool
open_next(Source *source, Value names, GError **error)
{
    ListedFile *listed = source->listed = &source->listing.files[source->next++];
    source->file = open_file_new(source->config, source->context, listed, error);
    if (!source->file || !compare_content(source, error))
        return false;
    while (source->file && open_file_count(source->file) < listed->given
           && !open_file_is_ended(source->file)) {
        g_autoptr(Arena) arena = arena_new();
        Value passed;
        if (!open_file_page(source->file, arena, names,
                            listed->given - open_file_count(source->file), &passed, error))
            return false;
    }
    return true;
}

static void
finish_file(Source *source)
{
    ListedFile *listed = source->listed;
    listed->state = FILE_READ;
    listed->content = source->content;
    listed->is_read_in_run = listed->given == 0;
    listed->given = 0;
    source->unsaved += !source->is_recounting;
    g_clear_pointer(&source->file, open_file_free);
}

/* Takes the error. */
static void
pass_over(Source *source, GError *taken)
{
    g_autoptr(GError) error = taken;
    ListedFile *listed = source->listed;
    int64_t given = source->file ? open_file_count(source->file) : 0;
    g_clear_pointer(&source->file, open_file_free);
    if (!error_is(error, ERROR_FAILED)) {
        bool is_expected =
            source->context->is_polling && clock_wall() - listed->changed_at < MINUTE;
        log_failure(is_expected ? LEVEL_DEBUG : LEVEL_WARNING, error);
        return;
    }
    if (listed->state != FILE_READ) {
        listed->state = FILE_BROKEN;
        listed->given = MAX(listed->given, given);
    }
    source->listing.failed_at = clock_wall();
    if (++source->failures == 1)
        source->failure = g_steal_pointer(&error);
    else if (source->failures <= MOST_NAMED)
        log_failure(LEVEL_ERROR, error);
}

/* Gives the next records of any file, or none at the end. */
static bool
take_records(Source *source, Fetch *fetch, GError **error)
{
    Exchange *exchange = &fetch->exchange;
    while (fetch->records.size == 0 && (source->file || find_due(source))) {
        GError *failure = NULL;
        fetch->starts_part = source->is_pattern && !source->file;
        fetch->is_recount = source->is_recounting;
        if (!source->file && open_next(source, exchange->names, &failure) && !source->file)
            continue;
        if (!failure
            && open_file_page(source->file, exchange->arena, exchange->names, PAGE_RECORDS,
                              &fetch->records, &failure)) {
            if (open_file_is_ended(source->file))
                finish_file(source);
        } else if (source->keeps_track
                   || (source->is_pattern && !error_is(failure, ERROR_FAILED))) {
            pass_over(source, failure);
        } else {
            g_propagate_error(error, failure);
            return false;
        }
    }
    return true;
}

/* A file of no bytes is what a failed export leaves, and no sign that records are gone. */
static bool
has_seen_all(const Listing *listing)
{
    bool has_content = false;
    for (size_t i = 0; i < listing->count; i++) {
        if (!listing->files[i].is_read_in_run)
            return false;
        has_content |= !listing->files[i].is_empty;
    }
    return has_content;
}

static bool
read_page(Source *source, Fetch *fetch, GError **error)
{
    Arena *arena = fetch->exchange.arena;
    if (source->has_ended) {
        g_propagate_error(error, g_steal_pointer(&source->failure));
        return source->failures > 1
               && error_prefix(error, "%zu files cannot be read; the first: ", source->failures);
    }
    if (!take_records(source, fetch, error))
        return false;
    source->has_ended = !source->file && !find_due(source);
    if (source->has_ended) {
        fetch->is_partial = !has_seen_all(&source->listing);
        source->listing.is_whole |= !fetch->is_partial;
    }
    if (source->keeps_track
        && (source->has_ended || source->unsaved > source->listing.count / MOST_BOOKMARKS)) {
        fetch->bookmark = listing_bookmark(&source->listing, arena);
        source->unsaved = 0;
    }
    int64_t page = 0;
    value_as_integer(fetch->position, &page);
    fetch->more = source->has_ended && !source->failure ? MORE_NO : MORE_YES;
    fetch->next = fetch->more == MORE_YES ? value_integer(arena, page + 1) : VALUE_NONE;
    fetch->exchange.reply = json_text(
        arena,
        value_object_of(arena, MEMBER("records", value_integer(arena, fetch->records.size))));
    return true;
}

static Outcome
fetch_page(Source *source, Fetch *fetch)
{
    Exchange *exchange = &fetch->exchange;
    if (!fetch->position.kind && !source->is_waiting) {
        if (!begin_series(source, fetch, &exchange->error))
            return OUTCOME_FAILED;
        exchange->retry_after = time_to_settle(source);
        source->is_waiting = exchange->retry_after > 0;
        if (source->is_waiting) {
            error_set(&exchange->error, ERROR_UNAVAILABLE, "a file has only just changed");
            return OUTCOME_WAIT;
        }
    }
    source->is_waiting = false;
    return read_page(source, fetch, &exchange->error)     ? OUTCOME_DONE
           : error_is(exchange->error, ERROR_UNAVAILABLE) ? OUTCOME_RETRY
                                                          : OUTCOME_FAILED;
}

static void
source_fetch(void *state, Fetch *fetch)
{
    Source *source = state;
    Exchange *exchange = &fetch->exchange;
    exchange->outcome = fetch_page(source, fetch);
    exchange->done = true;
    if (error_is(exchange->error, ERROR_CONFLICT))
        exchange->error->code = ERROR_FAILED;
    if (!source->path)
        return;
    Arena *arena = exchange->arena;
    Value path = place_shown(source->context, arena,
                             fetch->records.size > 0 ? source->listed->path : source->path);
    exchange->api = path.text;
    exchange->params = json_text(arena, value_object_of(arena, MEMBER("path", path)));
}

const SourceConnector file_source = {
    .options = &file_source_options,
    .is_snapshot = true,
    .open = source_open,
    .fetch = source_fetch,
    .close = source_close,
};
