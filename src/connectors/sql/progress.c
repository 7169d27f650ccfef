#include "connectors/sql/progress.h"

#include "base/log.h"
#include "connectors/sql/cells.h"
#include "data/datetime.h"

enum { BOOKMARK_VERSION = 1 };

typedef struct {
    const Query *query;
    const SqlSourceConfig *config;
    Arena *arena;
    Value top, settled, pending;
} Progress;

void
progress_add_bound(Statement *statement, const Query *query, Value bound)
{
    if (!bound.kind) {
        statement_append(statement, "TRUE");
        return;
    }
    Value above = value_get(bound, "above");
    statement_append(statement, "(");
    query_compare(statement, query->incremental,
                  above.kind ? ">" : ">=", above.kind ? above : value_get(bound, "from"));
    statement_append(statement, " OR %s IS NULL)", query_column(statement, query->incremental));
}

static bool
is_time(const SqlColumn *column)
{
    return column->kind != SQL_INTEGER && column->kind != SQL_DECIMAL;
}

/* Selects one value from the rows between two limits, of which either may be missing. */
static bool
select_between(const Progress *progress, const char *list, Value low, Value high, Value *result,
               GError **error)
{
    const Query *query = progress->query;
    Statement *statement = query_select(query, progress->arena, list);
    statement_append(statement, " WHERE TRUE");
    for (int is_high = 0; is_high <= 1; is_high++) {
        if (!(is_high ? high : low).kind)
            continue;
        statement_append(statement, " AND ");
        query_compare(statement, query->incremental, is_high ? "<=" : ">=", is_high ? high : low);
    }
    SqlRows rows;
    if (!session_run(query->session, statement, &rows, error))
        return false;
    *result = rows.cells->data ? value_text(*rows.cells) : VALUE_NONE;
    return true;
}

/* A row dated in the future must not carry the mark past the present, nor one from just before the
 * clocks go back past the hour that they repeat. */
static Value
ceiling_of(const Progress *progress)
{
    const Session *session = progress->query->session;
    const SqlColumn *column = progress->query->incremental;
    if (!is_time(column))
        return VALUE_NONE;
    GTimeZone *zone = session->context->host->zone;
    Micros now = clock_wall();
    if (column->kind != SQL_INSTANT)
        now += MIN(datetime_offset(now, zone), datetime_offset(now + 2 * HOUR, zone));
    return value_text(cell_from_time(session, progress->arena, column, now));
}

static bool
find_top(Progress *progress, GError **error)
{
    const Query *query = progress->query;
    const char *list =
        arena_printf(progress->arena, "MAX(%s)", query_column(query->from, query->incremental));
    return select_between(progress, list, progress->settled, ceiling_of(progress), &progress->top,
                          error);
}

/* A time may stay the same while its row changes; a serial number promises only new rows. */
static bool
digest_between(const Progress *progress, Value low, Value high, Value *digest, GError **error)
{
    const Query *query = progress->query;
    Columns columns = query->all;
    if (!is_time(query->incremental)) {
        columns.count = query->key.count + 1;
        columns.items = arena_array(progress->arena, const SqlColumn *, columns.count);
        memcpy(columns.items, query->key.items, query->key.count * sizeof(SqlColumn *));
        columns.items[query->key.count] = query->incremental;
    }
    Statement *list = statement_new(query->session->dialect, progress->arena);
    statement_append(list, "CONCAT(COUNT(*), ' ', COALESCE(SUM(");
    list->dialect->spell_hash(list, columns);
    statement_append(list, "), 0))");
    return select_between(progress, list->sql->str, low, high, digest, error);
}

static Value
pending_of(Arena *arena, Value mark, Micros at)
{
    return value_object_of(arena, MEMBER("mark", mark), MEMBER("at", value_integer(arena, at)));
}

/* A time that lies `overlap` below the highest was chosen at least that long ago. */
static Value
first_pending(const Progress *progress)
{
    const Query *query = progress->query;
    Micros time = 0;
    Text mark = { 0 };
    if (is_time(query->incremental)
        && datetime_parse(value_as_text(progress->top), NULL, &time, NULL))
        mark = cell_from_time(query->session, progress->arena, query->incremental,
                              time - progress->config->overlap);
    return mark.data ? pending_of(progress->arena, value_text(mark), 0)
                     : pending_of(progress->arena, progress->top, clock_wall());
}

/* With no `earlier` list, all that are open. A name that starts with - has lost its old one. */
static Value
still_open(Arena *arena, const SqlRows *names, Value earlier)
{
    Builder open = { arena };
    for (size_t i = 0; i < names->count; i++) {
        Text name = *sql_row(names, i);
        if (!earlier.kind || *name.data == '-' || value_find(earlier, name).kind)
            builder_put(&open, name, value_bool(true));
    }
    return builder_object(&open);
}

static void
warn_of_hidden(Progress *progress)
{
    if (!value_get(progress->pending, "warned").kind)
        log_warning("the database hides its open transactions, so every run checks all rows for "
                    "late commits; %s, or set \"overlap\" to the longest that one can last",
                    progress->query->session->dialect->to_see_transactions);
    progress->pending =
        value_with(progress->arena, progress->pending, TEXT("warned"), value_bool(true));
}

static bool
settle(Progress *progress, GError **error)
{
    Arena *arena = progress->arena;
    Session *session = progress->query->session;
    Value mark = value_get(progress->pending, "mark");
    if (!text_equal(value_as_text(mark), value_as_text(progress->settled))) {
        if (clock_wall()
            < value_get_integer(progress->pending, "at", 0) + progress->config->overlap)
            return true;
        Listing listing = TRANSACTIONS_NOT_NOW;
        SqlRows names = { 0 };
        if (!session->dialect->list_transactions(session, arena, &listing, &names, error))
            return false;
        if (listing == TRANSACTIONS_HIDDEN && !progress->config->trusts_overlap) {
            warn_of_hidden(progress);
            return true;
        }
        if (listing == TRANSACTIONS_NOT_NOW)
            return true;
        Value open = still_open(arena, &names, value_get(progress->pending, "open"));
        progress->pending = value_with(arena, progress->pending, TEXT("open"), open);
        if (open.size > 0)
            return true;
    }
    progress->settled = mark;
    progress->pending = pending_of(arena, progress->top, clock_wall());
    return true;
}

/* The same definition reads other rows once a value in its query has changed. */
static Value
identity_of(const Query *query, Arena *arena)
{
    Builder values = { arena };
    builder_add(&values, value_integer(arena, BOOKMARK_VERSION));
    for (guint i = 0; i < query->from->params->len; i++)
        builder_add(&values, value_text(g_array_index(query->from->params, SqlParam, i).text));
    return value_integer(arena, (int64_t)value_digest(builder_list(&values)));
}

static bool
is_same(Value a, Value b)
{
    return text_equal(value_as_text(a), value_as_text(b));
}

/* The new digest is taken before the old one is checked, so that a row that commits between the two
 * spoils both. */
static bool
find_bound(const Progress *progress, Value since, Value digest, Value *bound, GError **error)
{
    Value settled = value_get(since, "settled"), seen = value_get(since, "seen");
    bool is_same_range = is_same(settled, progress->settled) && is_same(seen, progress->top);
    if (seen.kind && !is_same_range && !digest_between(progress, settled, seen, &digest, error))
        return false;
    if (seen.kind && is_same(digest, value_get(since, "digest")))
        *bound = value_object_of(progress->arena, MEMBER("above", seen));
    else if (settled.kind)
        *bound = value_object_of(progress->arena, MEMBER("from", settled));
    return true;
}

bool
progress_plan(const Query *query, const SqlSourceConfig *config, Arena *arena, Value since,
              Value *bound, Value *bookmark, GError **error)
{
    Value identity = identity_of(query, arena);
    since = is_same(value_get(since, "of"), identity) ? value_copy(arena, since) : VALUE_NONE;
    Progress progress = { query, config, arena, .settled = value_get(since, "settled"),
                          .pending = value_get(since, "pending") };
    *bound = VALUE_NONE;
    *bookmark = value_object(NULL, 0);
    if (!find_top(&progress, error))
        return false;
    /* Nothing reaches the mark any more, as after TRUNCATE or a restore: all is read again. */
    if (!progress.top.kind)
        return true;
    if (!progress.pending.kind)
        progress.pending = first_pending(&progress);
    Value digest;
    if (!settle(&progress, error)
        || !digest_between(&progress, progress.settled, progress.top, &digest, error))
        return false;
    *bookmark = value_object_of(arena, MEMBER("of", identity), MEMBER("settled", progress.settled),
                                MEMBER("pending", progress.pending), MEMBER("seen", progress.top),
                                MEMBER("digest", digest));
    return find_bound(&progress, since, digest, bound, error);
}
