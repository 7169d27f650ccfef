/* One SQLite connection, in WAL mode with every commit synced unless db_defer_syncs() says not.
 *
 * Failures are sticky: after one, statements do nothing and give no rows until db_rollback(). So a
 * transition can be written straight through and checked once, and half of one cannot commit. */
#pragma once

#include "base/error.h"
#include "base/text.h"

#include <sqlite3.h>
#include <stdint.h>

typedef struct Db Db;

typedef struct {
    int version;            /* of the format; a file with a higher one is refused */
    const char *statements; /* make it in an empty file */
} Schema;

/* Creates the file if it is not there. */
Db *db_open(const char *path, const Schema *schema, GError **error);
void db_close(Db *db);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Db, db_close)

typedef struct {
    int type;
    int64_t number;
    Text bytes; /* borrowed until the query ends */
} Bind;

static inline Bind
bind_int(int64_t number)
{
    return (Bind){ SQLITE_INTEGER, number };
}

/* NULL for 0, which takes no room and keeps a row out of a partial index. */
static inline Bind
bind_nonzero(int64_t number)
{
    return (Bind){ number ? SQLITE_INTEGER : SQLITE_NULL, number };
}

static inline Bind
bind_text(Text text)
{
    return (Bind){ text.data ? SQLITE_TEXT : SQLITE_NULL, 0, text };
}

static inline Bind
bind_string(const char *string)
{
    return bind_text(text_of(string));
}

static inline Bind
bind_blob(Text bytes)
{
    return (Bind){ bytes.data ? SQLITE_BLOB : SQLITE_NULL, 0, bytes };
}

typedef sqlite3_stmt Rows;
void rows_end(Rows *rows);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Rows, rows_end)

/* `sql` is a literal: statements are kept by its address. Hold the result in a g_autoptr. */
#define db_query(db, sql, ...)                                                                     \
    db_query_binds(db, sql, (Bind[]){ __VA_ARGS__ }, sizeof((Bind[]){ __VA_ARGS__ }) / sizeof(Bind))
Rows *db_query_binds(Db *db, const char *sql, const Bind *binds, size_t count);

/* Whether there is another row. */
bool db_next(Db *db, Rows *rows);

/* Runs a statement and gives the number of rows that it changed. */
#define db_run(db, ...) db_finish(db, db_query(db, __VA_ARGS__))
int64_t db_finish(Db *db, Rows *rows);

/* The first column of the first row, or 0. */
#define db_integer(db, ...) db_first_integer(db, db_query(db, __VA_ARGS__))
int64_t db_first_integer(Db *db, Rows *rows);

/* Valid until the next row. No text for NULL. */
Text column_bytes(Rows *rows, int column);

static inline Text
column_copy(Arena *arena, Rows *rows, int column)
{
    return text_copy(arena, column_bytes(rows, column));
}

/* For what the caller finds wrong, such as a blob that does not decode. */
void db_fail(Db *db, ErrorCode code, const char *format, ...) G_GNUC_PRINTF(3, 4);

/* Whether all has gone well since the last rollback. */
bool db_ok(const Db *db, GError **error);

typedef enum { DB_READ, DB_WRITE } DbAccess;

void db_begin(Db *db, DbAccess access);
bool db_in_transaction(const Db *db);

/* Rolls back instead after a failure. */
bool db_commit(Db *db, GError **error);
void db_rollback(Db *db);

/* While deferred, a commit survives the process at once, and a power cut after the next sync, of
 * this connection or any other. The connection may be used while a sync is under way. */
void db_defer_syncs(Db *db, bool deferred);
void db_sync_begin(Db *db);
bool db_sync_end(Db *db, GError **error);

/* Reads the file through a memory map, which makes scattered reads cheaper. The pages that it
 * touches are the kernel's cache, but count toward the process's resident size. */
void db_map(Db *db, bool mapped);

/* Writes a consistent copy to a new file. */
bool db_copy(Db *db, const char *path, GError **error);
