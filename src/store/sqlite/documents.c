#include "store/sqlite/folder.h"

const Schema control_schema = {
    1,
    "CREATE TABLE document ("
    "  tenant TEXT NOT NULL, kind TEXT NOT NULL, name TEXT NOT NULL, version INTEGER NOT NULL,"
    "  body BLOB NOT NULL, saved_at INTEGER NOT NULL,"
    "  PRIMARY KEY (kind, tenant, name, version));",
};

#define KEY_BINDS(key) bind_string((key).tenant), bind_string((key).kind), bind_string((key).name)
#define KEY_MATCHES "tenant = ?1 AND kind = ?2 AND name = ?3"
#define LATEST_WHERE(condition)                                                                    \
    "SELECT tenant, kind, name, max(version), body, saved_at FROM document WHERE " condition       \
    " AND name = coalesce(?3, name) GROUP BY kind, tenant, name ORDER BY tenant, kind, name"

/* A borrowed connection to control.db, inside a transaction. */
typedef struct {
    Store *store;
    char *path;
    Db *db;
} Control;

static void
control_end(Control *control)
{
    if (control->db)
        store_return(control->store, control->path, control->db);
    g_free(control->path);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Control, control_end)

/* A reader of a store that does not exist succeeds, with no connection. */
static bool
control_begin(Control *control, DbAccess access, GError **error)
{
    control->path = store_control_path(control->store);
    if (access == DB_READ && !g_file_test(control->path, G_FILE_TEST_EXISTS))
        return true;
    control->db = store_borrow(control->store, control->path, &control_schema, error);
    if (control->db)
        db_begin(control->db, access);
    return control->db != NULL;
}

static Document
document_of(Arena *arena, Rows *rows)
{
    return (Document){
        { column_copy(arena, rows, 0).data, column_copy(arena, rows, 1).data,
          column_copy(arena, rows, 2).data },
        sqlite3_column_int64(rows, 3),
        column_copy(arena, rows, 4),
        sqlite3_column_int64(rows, 5),
    };
}

bool
sqlite_store_get(Store *store, Arena *arena, DocumentKey key, int64_t version, Document *document,
                 GError **error)
{
    *document = (Document){ key };
    g_auto(Control) control = { store };
    if (!control_begin(&control, DB_READ, error))
        return false;
    if (!control.db)
        return true;

    g_autoptr(Rows) rows = db_query(control.db,
                                    "SELECT * FROM document WHERE " KEY_MATCHES
                                    " AND ?4 IN (0, version) ORDER BY version DESC LIMIT 1",
                                    KEY_BINDS(key), bind_int(version));
    if (db_next(control.db, rows))
        *document = document_of(arena, rows);
    return db_ok(control.db, error);
}

bool
sqlite_store_list(Store *store, Arena *arena, DocumentKey key, Document **documents, size_t *count,
                  GError **error)
{
    *count = 0;
    g_auto(Control) control = { store };
    if (!control_begin(&control, DB_READ, error))
        return false;
    if (!control.db)
        return true;

    g_autoptr(GArray) found = g_array_new(false, false, sizeof(Document));
    const char *sql = key.kind && key.tenant ? LATEST_WHERE("kind = ?2 AND tenant = ?1")
                      : key.kind             ? LATEST_WHERE("kind = ?2 AND ?1 IS NULL")
                                 : LATEST_WHERE("tenant = coalesce(?1, tenant) AND ?2 IS NULL");
    g_autoptr(Rows) rows = db_query(control.db, sql, KEY_BINDS(key));
    while (db_next(control.db, rows)) {
        Document document = document_of(arena, rows);
        g_array_append_val(found, document);
    }
    *count = found->len;
    *documents = (Document *)arena_copy(arena, found->data, *count * sizeof(Document));
    return db_ok(control.db, error);
}

bool
sqlite_store_save(Store *store, const Document *document, int64_t previous, History history,
                  GError **error)
{
    DocumentKey key = document->key;
    g_auto(Control) control = { store };
    if (!control_begin(&control, DB_WRITE, error))
        return false;
    Db *db = control.db;
    if (db_integer(db, "SELECT max(version) FROM document WHERE " KEY_MATCHES, KEY_BINDS(key))
        != previous)
        db_fail(db, ERROR_CONFLICT, "%s \"%s\" was changed meanwhile", key.kind, key.name);
    if (history == DROP_HISTORY)
        db_run(db, "DELETE FROM document WHERE " KEY_MATCHES, KEY_BINDS(key));
    db_run(db, "INSERT INTO document VALUES (?, ?, ?, ?, coalesce(?, x''), ?)", KEY_BINDS(key),
           bind_int(document->version), bind_blob(document->body), bind_int(document->saved_at));
    return db_commit(db, error);
}

bool
sqlite_store_delete(Store *store, DocumentKey key, GError **error)
{
    g_auto(Control) control = { store };
    if (!control_begin(&control, DB_WRITE, error))
        return false;
    db_run(control.db, "DELETE FROM document WHERE " KEY_MATCHES, KEY_BINDS(key));
    return db_commit(control.db, error);
}
