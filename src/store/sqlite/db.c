#include "store/sqlite/db.h"

#include "base/clock.h"
#include "store/sqlite/checkpointer.h"
#include "store/sqlite/flusher.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

enum { APPLICATION_ID = 0x746e6f6e /* "tnon" */, BUSY_WAIT_SECONDS = 60 };

struct Db {
    sqlite3 *handle;
    char *path;
    GHashTable *statements;
    GError *failure;
    Micros busy_since;
    bool is_mapped, defers_syncs;
    Checkpointer *checkpointer;
    Flusher *flusher;
    int64_t synced_changes;
};

void
db_fail(Db *db, ErrorCode code, const char *format, ...)
{
    if (db->failure)
        return;
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *cause = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    error_set(&db->failure, code, "the store %s: %s", db->path, cause);
}

static void
note_failure(Db *db)
{
    int code = sqlite3_errcode(db->handle);
    bool passing = code == SQLITE_BUSY || code == SQLITE_FULL || code == SQLITE_IOERR;
    int cause =
        code == SQLITE_IOERR || code == SQLITE_CANTOPEN ? sqlite3_system_errno(db->handle) : 0;
    db_fail(db, passing ? ERROR_UNAVAILABLE : ERROR_FAILED, "%s%s%s", sqlite3_errmsg(db->handle),
            cause ? ": " : "", cause ? g_strerror(cause) : "");
}

bool
db_ok(const Db *db, GError **error)
{
    if (db->failure && error)
        *error = g_error_copy(db->failure);
    return !db->failure;
}

/* A busy flow frees the write lock only for moments, which SQLite's own long naps would miss. */
static int
wait_for_lock(void *argument, int tries)
{
    Db *db = argument;
    if (tries == 0)
        db->busy_since = clock_monotonic();
    g_usleep(g_random_int_range(100, 1000));
    return clock_monotonic() - db->busy_since < BUSY_WAIT_SECONDS * SECOND;
}

static void
execute(Db *db, const char *statements)
{
    if (!db->failure && sqlite3_exec(db->handle, statements, NULL, NULL, NULL) != SQLITE_OK)
        note_failure(db);
}

static int64_t
pragma(Db *db, const char *sql)
{
    return db_first_integer(db, db_query_binds(db, sql, NULL, 0));
}

/* Changing the journal mode does not call the busy handler, so two new processes can collide. */
static void
enter_wal_mode(Db *db)
{
    for (int tries = 0; !db->failure; tries++) {
        int code = sqlite3_exec(db->handle, "PRAGMA journal_mode = WAL", NULL, NULL, NULL);
        if (code == SQLITE_OK)
            return;
        if (code != SQLITE_BUSY || !wait_for_lock(db, tries))
            note_failure(db);
    }
}

static void
establish_schema(Db *db, const Schema *schema)
{
    if (pragma(db, "PRAGMA user_version") == 0) {
        db_begin(db, DB_WRITE);
        if (pragma(db, "PRAGMA schema_version") == 0) {
            g_autofree char *stamp =
                g_strdup_printf("PRAGMA application_id = %d; PRAGMA user_version = %d",
                                APPLICATION_ID, schema->version);
            execute(db, schema->statements);
            execute(db, stamp);
        }
        execute(db, "COMMIT");
    }
    int64_t version = pragma(db, "PRAGMA user_version");
    if (pragma(db, "PRAGMA application_id") != APPLICATION_ID) {
        db_fail(db, ERROR_FAILED, "it is not one of tenon's files");
    } else if (version > schema->version) {
        db_fail(db, ERROR_FAILED, "its format is version %d, and this tenon reads up to %d",
                (int)version, schema->version);
        error_set_hint(&db->failure, "use the newer tenon that wrote it");
    }
}

static void
finalize(void *statement)
{
    sqlite3_finalize(statement);
}

static void
configure_library(void)
{
    /* Counting memory would put every allocation of every thread under one lock. */
    sqlite3_config(SQLITE_CONFIG_MEMSTATUS, 0);
}

Db *
db_open(const char *path, const Schema *schema, GError **error)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, configure_library);

    g_autoptr(Db) db = g_new0(Db, 1);
    db->path = g_strdup(path);
    db->statements = g_hash_table_new_full(NULL, NULL, NULL, finalize);
    int flags = SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE | SQLITE_OPEN_NOMUTEX;
    if (sqlite3_open_v2(path, &db->handle, flags, NULL) != SQLITE_OK)
        note_failure(db);
    else
        sqlite3_busy_handler(db->handle, wait_for_lock, db);

    enter_wal_mode(db);
    /* Debian builds SQLite to overwrite whatever is deleted, which doubles the writing. */
    execute(db, "PRAGMA synchronous = FULL; PRAGMA secure_delete = FAST;"
                "PRAGMA cache_size = -8192; PRAGMA journal_size_limit = 33554432");
    if (!db->failure)
        db->checkpointer = checkpointer_new(db->handle);
    establish_schema(db, schema);
    return db_ok(db, error) ? g_steal_pointer(&db) : NULL;
}

void
db_close(Db *db)
{
    if (!db)
        return;
    checkpointer_free(db->checkpointer);
    flusher_free(db->flusher);
    g_hash_table_unref(db->statements);
    sqlite3_close(db->handle);
    g_clear_error(&db->failure);
    g_free(db->path);
    g_free(db);
}

static int
bind(Rows *rows, int place, const Bind *value)
{
    Text bytes = value->bytes;
    switch (value->type) {
    case SQLITE_INTEGER:
        return sqlite3_bind_int64(rows, place, value->number);
    case SQLITE_TEXT:
        return sqlite3_bind_text64(rows, place, bytes.data, bytes.size, SQLITE_STATIC, SQLITE_UTF8);
    case SQLITE_BLOB:
        return sqlite3_bind_blob64(rows, place, bytes.data, bytes.size, SQLITE_STATIC);
    default:
        return sqlite3_bind_null(rows, place);
    }
}

Rows *
db_query_binds(Db *db, const char *sql, const Bind *binds, size_t count)
{
    if (db->failure)
        return NULL;
    Rows *rows = g_hash_table_lookup(db->statements, sql);
    if (!rows) {
        if (sqlite3_prepare_v3(db->handle, sql, -1, SQLITE_PREPARE_PERSISTENT, &rows, NULL)) {
            note_failure(db);
            return NULL;
        }
        g_hash_table_insert(db->statements, (char *)sql, rows);
    }
    for (size_t i = 0; i < count; i++) {
        if (bind(rows, (int)i + 1, &binds[i]) != SQLITE_OK) {
            note_failure(db);
            return NULL;
        }
    }
    return rows;
}

void
rows_end(Rows *rows)
{
    sqlite3_reset(rows);
}

bool
db_next(Db *db, Rows *rows)
{
    if (db->failure)
        return false;
    int code = sqlite3_step(rows);
    if (code != SQLITE_ROW && code != SQLITE_DONE)
        note_failure(db);
    return code == SQLITE_ROW;
}

int64_t
db_finish(Db *db, Rows *rows)
{
    db_next(db, rows);
    rows_end(rows);
    return db->failure ? 0 : sqlite3_changes64(db->handle);
}

int64_t
db_first_integer(Db *db, Rows *rows)
{
    int64_t number = db_next(db, rows) ? sqlite3_column_int64(rows, 0) : 0;
    rows_end(rows);
    return number;
}

Text
column_bytes(Rows *rows, int column)
{
    if (sqlite3_column_type(rows, column) == SQLITE_NULL)
        return (Text){ 0 };
    const char *data = sqlite3_column_blob(rows, column);
    return (Text){ data ? data : "", sqlite3_column_bytes(rows, column) };
}

void
db_begin(Db *db, DbAccess access)
{
    db_finish(db, db_query_binds(db, access == DB_WRITE ? "BEGIN IMMEDIATE" : "BEGIN", NULL, 0));
}

bool
db_in_transaction(const Db *db)
{
    return !sqlite3_get_autocommit(db->handle);
}

bool
db_commit(Db *db, GError **error)
{
    db_finish(db, db_query_binds(db, "COMMIT", NULL, 0));
    if (db_ok(db, error))
        return true;
    db_rollback(db);
    return false;
}

void
db_rollback(Db *db)
{
    g_clear_error(&db->failure);
    if (db_in_transaction(db))
        execute(db, "ROLLBACK");
}

void
db_defer_syncs(Db *db, bool deferred)
{
    if (deferred == db->defers_syncs)
        return;
    if (!db->flusher && !db->failure)
        db->flusher = flusher_new(sqlite3_filename_wal(sqlite3_db_filename(db->handle, "main")),
                                  &db->failure);
    execute(db, deferred ? "PRAGMA synchronous = NORMAL" : "PRAGMA synchronous = FULL");
    if (!db->failure)
        db->defers_syncs = deferred;
    db->synced_changes = sqlite3_total_changes64(db->handle);
}

void
db_sync_begin(Db *db)
{
    int64_t changes = sqlite3_total_changes64(db->handle);
    if (db->defers_syncs && changes != db->synced_changes)
        flusher_begin(db->flusher);
    db->synced_changes = changes;
}

bool
db_sync_end(Db *db, GError **error)
{
    int cause = db->defers_syncs ? flusher_end(db->flusher) : 0;
    return cause == 0
           || fail(error, ERROR_UNAVAILABLE, "the store %s: cannot sync it: %s", db->path,
                   g_strerror(cause));
}

void
db_map(Db *db, bool mapped)
{
    if (mapped != db->is_mapped)
        execute(db, mapped ? "PRAGMA mmap_size = 1073741824" : "PRAGMA mmap_size = 0");
    db->is_mapped = mapped;
}

bool
db_copy(Db *db, const char *path, GError **error)
{
    db_run(db, "VACUUM INTO ?", bind_string(path));
    if (!db_ok(db, error))
        return false;

    /* VACUUM INTO leaves syncing to its caller. */
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    bool synced = (fd >= 0 && fsync(fd) == 0)
                  || fail(error, ERROR_FAILED, "cannot sync %s: %s", path, g_strerror(errno));
    if (fd >= 0)
        close(fd);
    return synced;
}
