#include "sync/master/window.h"

#include "base/fault.h"
#include "sync/master/router.h"

#include <inttypes.h>

/* A chunk ends at either bound. */
enum { CHUNK_ROWS = 10000, CHUNK_BYTES = 6 << 20 };

/* The cursor sorts only the rows' places. Their contents come as they are deleted. */
enum { PLACE, SIZE };
enum { ID, XID, TIME, RELATION, AUTHOR, OLD, NEW };

/* Where PostgreSQL's binary timestamps start. */
#define YEAR_2000 (946684800 * SECOND)

struct Window {
    Postgres *writer;
    Capture *capture;
    Journal *journal;
    const char *begin_sql, *snapshot_sql, *peek_sql, *depth_sql, *consume_sql;
    GHashTable *layouts; /* relation → Layout */
    /* The transactions that the last window's snapshot did not see. They only spare the scan of
     * deleted rows, which an open transaction keeps from being vacuumed: 0 is always right. */
    GString *next_xid, *running_xids;
    Router *router; /* while it is open */
    bool flagged;   /* the master says that a window is interrupted */
    PGresult *page;
    int next_row;
    Arena *page_arena;
};

static void
window_clear(void *state)
{
    g_clear_pointer(&((Window *)state)->router, router_free);
}

static const char *
depth_sql(Arena *arena, const Capture *capture)
{
    GString *depth = sql_buffer(arena, "CASE relation WHEN 0 THEN 0");
    for (size_t i = 0; i < capture->layout_count; i++) {
        if (capture->layouts[i].table->depth > 0)
            g_string_append_printf(depth, " WHEN %" PRId64 " THEN %d", capture->layouts[i].relation,
                                   capture->layouts[i].table->depth);
    }
    return g_string_append(depth, " ELSE 0 END")->str;
}

Window *
window_new(Arena *arena, Postgres *writer, Capture *capture, Journal *journal)
{
    const char *outbox = capture->names.outbox;
    Window *window = arena_adopt(arena, arena_array(arena, Window, 1), window_clear);
    *window = (Window){
        .writer = writer,
        .capture = capture,
        .journal = journal,
        .begin_sql = capture_begin_sql(arena, capture),
        .snapshot_sql = arena_printf(arena,
                                     "SELECT %s, pg_snapshot_xmax(pg_current_snapshot()),"
                                     " ARRAY(SELECT pg_snapshot_xip(pg_current_snapshot()))",
                                     capture->watch_sql),
        .peek_sql = arena_printf(arena,
                                 "SELECT FROM %1$s WHERE xid >= $1"
                                 " UNION ALL SELECT FROM %1$s WHERE xid = ANY ($2) LIMIT 1",
                                 outbox),
        .depth_sql = depth_sql(arena, capture),
        .consume_sql = arena_printf(arena,
                                    "DELETE FROM %s WHERE ctid = ANY ($1)"
                                    " RETURNING id, xid, at, relation, author, old, new",
                                    outbox),
        .layouts = arena_adopt(arena, g_hash_table_new(g_int64_hash, g_int64_equal),
                               (GDestroyNotify)g_hash_table_unref),
        .next_xid = sql_buffer(arena, "0"),
        .running_xids = sql_buffer(arena, "{}"),
        .flagged = capture->interrupted,
        .page_arena = arena_adopt(arena, arena_new(), (GDestroyNotify)arena_unref),
    };
    for (size_t i = 0; i < capture->layout_count; i++)
        g_hash_table_insert(window->layouts, &capture->layouts[i].relation, &capture->layouts[i]);
    return window;
}

bool
window_is_open(const Window *window)
{
    return window->router != NULL;
}

bool
window_peek(Window *window, Postgres *reader, bool *found, GError **error)
{
    g_autoptr(Arena) arena = arena_new();
    const PGresult *rows = postgres_query_prepared(
        reader, arena, window->peek_sql,
        PARAMS(param_string(window->next_xid->str), param_string(window->running_xids->str)),
        error);
    *found = rows && PQntuples(rows) > 0;
    return rows != NULL;
}

WindowStart
window_open(Window *window, Postgres *reader, GError **error)
{
    g_autoptr(Arena) arena = arena_new();
    const char *begin = arena_printf(
        arena,
        "%s; DECLARE logged BINARY NO SCROLL CURSOR FOR SELECT ctid,"
        " coalesce(octet_length(old), 0)::bigint + coalesce(octet_length(new), 0) FROM %s"
        " WHERE xid >= '%s' OR xid = ANY ('%s') ORDER BY %s, id; SET LOCAL enable_seqscan = on;"
        " SET LOCAL plan_cache_mode = auto",
        window->begin_sql, window->capture->names.outbox, window->next_xid->str,
        window->running_xids->str, window->depth_sql);
    if (!postgres_script(reader, arena, begin, error)) {
        if (!g_str_equal(postgres_state(reader), "55P03"))
            return g_str_has_prefix(postgres_state(reader), "42P") ? WINDOW_OUTDATED
                                                                   : WINDOW_FAILED;
        g_clear_error(error);
        return postgres_script(reader, arena, "ROLLBACK", error) ? WINDOW_LOCKED : WINDOW_FAILED;
    }
    const PGresult *snapshot =
        postgres_query_prepared(reader, arena, window->snapshot_sql, NO_PARAMS, error);
    if (snapshot && !g_str_equal(result_string(snapshot, 0, 0), window->capture->watched))
        return WINDOW_OUTDATED;
    if (!snapshot)
        return WINDOW_FAILED;
    g_string_assign(window->next_xid, result_string(snapshot, 0, 1));
    g_string_assign(window->running_xids, result_string(snapshot, 0, 2));
    window->router = router_new(reader, window->writer, window->capture, window->journal);
    window->page = NULL;
    return WINDOW_OPEN;
}

static bool
choose_chunk(Window *window, Postgres *reader, SqlArray *places, bool *exhausted, GError **error)
{
    for (int64_t bytes = 0;;) {
        bool page_is_used = window->page && window->next_row == PQntuples(window->page);
        *exhausted = page_is_used && PQntuples(window->page) < CHUNK_ROWS;
        if (*exhausted || places->count >= CHUNK_ROWS || bytes >= CHUNK_BYTES)
            return true;
        if (window->page && !page_is_used) {
            sql_array_add(places, result_text(window->page, window->next_row, PLACE));
            bytes += result_binary_integer(window->page, window->next_row++, SIZE);
            continue;
        }
        arena_reset(window->page_arena);
        const char *fetch = arena_printf(window->page_arena, "FETCH %d logged", CHUNK_ROWS);
        window->page = postgres_script(reader, window->page_arena, fetch, error);
        window->next_row = 0;
        if (!window->page)
            return false;
    }
}

static int
compare_logged(const void *left, const void *right)
{
    const Logged *a = left, *b = right;
    int depths = a->layout->table->depth - b->layout->table->depth;
    return depths ? depths : (a->id > b->id) - (a->id < b->id);
}

static void
route_rows(Window *window, const PGresult *rows)
{
    g_autofree Logged *logged = g_new(Logged, PQntuples(rows) + 1);
    size_t count = 0;
    for (int row = 0; row < PQntuples(rows); row++) {
        int64_t relation = result_binary_integer(rows, row, RELATION);
        logged[count] = (Logged){ g_hash_table_lookup(window->layouts, &relation),
                                  (char *)result_string(rows, row, OLD),
                                  (char *)result_string(rows, row, NEW),
                                  result_binary_integer(rows, row, ID),
                                  (uint64_t)result_binary_integer(rows, row, XID),
                                  result_binary_integer(rows, row, TIME) + YEAR_2000,
                                  result_text(rows, row, AUTHOR) };
        /* No layout: a table that has been taken out of the definition. */
        count += logged[count].layout != NULL;
    }
    qsort(logged, count, sizeof(Logged), compare_logged);
    for (size_t i = 0; i < count; i++)
        router_add(window->router, &logged[i]);
}

static bool
commit_chunk(Window *window, Arena *arena, SqlArray *places, bool last, GError **error)
{
    Postgres *writer = window->writer;
    const PGresult *rows = postgres_script(writer, arena, "BEGIN", error)
                               ? postgres_query_binary(writer, arena, window->consume_sql,
                                                       PARAMS(param_array(places)), error)
                               : NULL;
    if (!rows)
        return false;
    if ((size_t)PQntuples(rows) != places->count)
        return fail(error, ERROR_UNAVAILABLE, "something else has emptied the outbox");
    route_rows(window, rows);
    if (!router_flush(window->router, last, error))
        return false;
    const char *commit = window->flagged != last
                             ? "COMMIT"
                             : arena_printf(arena, "UPDATE %s SET interrupted = %s; COMMIT",
                                            window->capture->names.state, last ? "false" : "true");
    window->flagged = !last;
    FAULT_POINT("publish.before-commit");
    if (!postgres_script(writer, arena, commit, error))
        return false;
    FAULT_POINT("publish.after-commit");
    return true;
}

bool
window_advance(Window *window, Postgres *reader, size_t *moved, GError **error)
{
    g_autoptr(Arena) arena = arena_new();
    SqlArray *places = sql_array_new(arena, OF_TID);
    bool last = false;
    if (!choose_chunk(window, reader, places, &last, error))
        return false;
    bool has_work = places->count > 0 || window->flagged || !journal_is_settled(window->journal);
    if (has_work && !commit_chunk(window, arena, places, last, error))
        return false;
    *moved += places->count;
    if (last) {
        window_clear(window);
        arena_reset(window->page_arena);
        window->capture->interrupted = false;
    }
    return true;
}
