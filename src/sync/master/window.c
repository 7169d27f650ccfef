#include "sync/master/window.h"

#include "base/fault.h"
#include "sync/master/router.h"

#include <inttypes.h>

/* A chunk ends at either bound. Rows above WIDE_ROW bytes are fetched one by one, which bounds a
 * fetch. */
enum { CHUNK_ROWS = 10000, CHUNK_BYTES = 8 << 20, WIDE_ROW = 8 << 10, FETCH_ROWS = 1000 };

enum { PLACE, XID, TIME, RELATION, AUTHOR, OLD, NEW, IS_WIDE };

/* Where PostgreSQL's binary timestamps start. */
#define YEAR_2000 (946684800 * SECOND)

/* Rows of transactions that the last window's snapshot did not see. It only spares the scan of
 * deleted rows, which an open transaction keeps from being vacuumed: $1 = 0 is always right. */
#define UNSEEN "(xid >= $1::xid8 OR xid = ANY ($2::xid8[]))"

struct Window {
    Postgres *writer;
    Capture *capture;
    Journal *journal;
    const char *begin_sql, *snapshot_sql, *peek_sql, *declare_sql, *wide_sql, *consume_sql;
    GHashTable *layouts; /* relation → Layout */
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
declare_sql(Arena *arena, const Capture *capture)
{
    GString *depth = sql_buffer(arena, "CASE relation WHEN 0 THEN 0");
    for (size_t i = 0; i < capture->layout_count; i++) {
        if (capture->layouts[i].table->depth > 0)
            g_string_append_printf(depth, " WHEN %" PRId64 " THEN %d", capture->layouts[i].relation,
                                   capture->layouts[i].table->depth);
    }
    return arena_printf(
        arena,
        "DECLARE logged NO SCROLL CURSOR FOR SELECT ctid, xid, at, relation, author,"
        " CASE WHEN NOT wide THEN old END, CASE WHEN NOT wide THEN new END, wide"
        " FROM %s, LATERAL (SELECT greatest(octet_length(old), octet_length(new))"
        " > %d) w (wide) WHERE " UNSEEN " ORDER BY %s ELSE 0 END, id",
        capture->names.outbox, WIDE_ROW, depth->str);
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
        .peek_sql = arena_printf(arena, "SELECT FROM %s WHERE " UNSEEN " LIMIT 1", outbox),
        .declare_sql = declare_sql(arena, capture),
        .wide_sql = arena_printf(arena, "SELECT old, new FROM %s WHERE ctid = $1[1]", outbox),
        .consume_sql = arena_printf(arena, "DELETE FROM %s WHERE ctid = ANY ($1)", outbox),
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

static PGresult *
query_unseen(Window *window, Postgres *reader, Arena *arena, const char *sql, GError **error)
{
    return postgres_query_prepared(
        reader, arena, sql,
        PARAMS(param_string(window->next_xid->str), param_string(window->running_xids->str)),
        error);
}

bool
window_peek(Window *window, Postgres *reader, bool *found, GError **error)
{
    g_autoptr(Arena) arena = arena_new();
    const PGresult *rows = query_unseen(window, reader, arena, window->peek_sql, error);
    *found = rows && PQntuples(rows) > 0;
    return rows != NULL;
}

WindowStart
window_open(Window *window, Postgres *reader, GError **error)
{
    g_autoptr(Arena) arena = arena_new();
    if (!postgres_script(reader, arena, window->begin_sql, error)) {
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
    if (!snapshot || !query_unseen(window, reader, arena, window->declare_sql, error))
        return WINDOW_FAILED;
    g_string_assign(window->next_xid, result_string(snapshot, 0, 1));
    g_string_assign(window->running_xids, result_string(snapshot, 0, 2));
    window->router = router_new(reader, window->writer, window->capture, window->journal);
    window->page = NULL;
    return WINDOW_OPEN;
}

static char *
copy_field(Arena *arena, const PGresult *rows, int row, int column)
{
    return (char *)text_copy(arena, result_text(rows, row, column)).data;
}

static bool
take_row(Window *window, Postgres *reader, SqlArray *places, GError **error)
{
    Arena *arena = router_arena(window->router);
    const PGresult *page = window->page;
    int row = window->next_row++;
    int64_t relation = result_binary_integer(page, row, RELATION);
    Logged logged = { g_hash_table_lookup(window->layouts, &relation),
                      copy_field(arena, page, row, OLD),
                      copy_field(arena, page, row, NEW),
                      (uint64_t)result_binary_integer(page, row, XID),
                      result_binary_integer(page, row, TIME) + YEAR_2000,
                      text_copy(arena, result_text(page, row, AUTHOR)) };
    sql_array_add(places, result_text(page, row, PLACE));
    if (result_binary_integer(page, row, IS_WIDE)) {
        g_autoptr(Arena) scratch = arena_new();
        SqlArray *place = sql_array_new(scratch, OF_TID);
        sql_array_add(place, result_text(page, row, PLACE));
        const PGresult *wide = postgres_query_prepared(reader, scratch, window->wide_sql,
                                                       PARAMS(param_array(place)), error);
        if (!wide)
            return false;
        logged.old = copy_field(arena, wide, 0, 0);
        logged.new = copy_field(arena, wide, 0, 1);
    }
    /* No layout: a table that has been taken out of the definition. */
    if (logged.layout)
        router_add(window->router, &logged);
    return true;
}

static bool
read_chunk(Window *window, Postgres *reader, SqlArray *places, bool *exhausted, GError **error)
{
    for (;;) {
        bool page_is_used = window->page && window->next_row == PQntuples(window->page);
        *exhausted = page_is_used && PQntuples(window->page) < FETCH_ROWS;
        if (*exhausted || places->count >= CHUNK_ROWS
            || arena_size(router_arena(window->router)) >= CHUNK_BYTES)
            return true;
        if (window->page && !page_is_used) {
            if (!take_row(window, reader, places, error))
                return false;
            continue;
        }
        arena_reset(window->page_arena);
        const char *fetch = arena_printf(window->page_arena, "FETCH %d logged", FETCH_ROWS);
        window->page = postgres_query_binary(reader, window->page_arena, fetch, NO_PARAMS, error);
        window->next_row = 0;
        if (!window->page)
            return false;
    }
}

static bool
commit_chunk(Window *window, Arena *arena, SqlArray *places, bool last, GError **error)
{
    Postgres *writer = window->writer;
    if (!postgres_script(writer, arena, "BEGIN", error)
        || !router_flush(window->router, last, error))
        return false;
    PGresult *consumed = postgres_query_prepared(writer, arena, window->consume_sql,
                                                 PARAMS(param_array(places)), error);
    if (!consumed)
        return false;
    if (result_changed(consumed) != places->count)
        return fail(error, ERROR_UNAVAILABLE, "something else has emptied the outbox");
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
    if (!read_chunk(window, reader, places, &last, error))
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
