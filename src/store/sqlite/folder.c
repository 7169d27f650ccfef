#include "store/sqlite/folder.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

/* Each costs up to four descriptors. */
enum { IDLE_CONNECTIONS = 32 };

#define FOR_SQLITE(name) sqlite_##name,
const Backend sqlite_backend = { STORE_FUNCTIONS(FOR_SQLITE) SYNC_FUNCTIONS(FOR_SQLITE) };

Store *
sqlite_store_new(const char *folder)
{
    Store *store = g_new0(Store, 1);
    store->base = (StoreBase){ &sqlite_backend, g_canonicalize_filename(folder, NULL) };
    store->idle = lru_new(IDLE_CONNECTIONS, (GDestroyNotify)db_close);
    return store;
}

void
sqlite_store_free(Store *store)
{
    lru_free(store->idle);
    g_free(store->base.folder);
    g_free(store);
}

char *
store_control_path(const Store *store)
{
    return g_build_filename(store->base.folder, "control.db", NULL);
}

static char *
path_in(const Store *store, const char *subfolder, const char *name, const char *extension)
{
    g_autofree char *escaped = g_uri_escape_string(name, NULL, true);
    return g_strdup_printf("%s/%s/%s.%s", store->base.folder, subfolder, escaped, extension);
}

char *
store_tenant_path(const Store *store, const char *tenant)
{
    return path_in(store, "tenants", tenant, "db");
}

static bool
make_parent(const char *path, GError **error)
{
    g_autofree char *parent = g_path_get_dirname(path);
    return g_mkdir_with_parents(parent, 0700) == 0
           || fail(error, ERROR_FAILED, "cannot create %s: %s", parent, g_strerror(errno));
}

Db *
store_borrow(Store *store, const char *path, const Schema *schema, GError **error)
{
    Db *db = lru_take(store->idle, path);
    if (db)
        return db;
    return make_parent(path, error) ? db_open(path, schema, error) : NULL;
}

void
store_return(Store *store, const char *path, Db *db)
{
    db_rollback(db);
    db_map(db, false);
    db_defer_syncs(db, false);
    if (db_ok(db, NULL))
        lru_put(store->idle, path, db);
    else
        db_close(db);
}

struct Lease {
    LeaseBase base;
    int fd;
};

Lease *
sqlite_store_lease(Store *store, DocumentKey key, GError **error)
{
    g_autofree char *name = g_strjoin(".", key.tenant, key.kind, key.name, NULL);
    g_autofree char *path = path_in(store, "locks", name, "lock");
    if (!make_parent(path, error))
        return NULL;

    g_autoptr(Lease) lease = g_new(Lease, 1);
    lease->base.backend = &sqlite_backend;
    lease->fd = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    if (lease->fd >= 0 && flock(lease->fd, LOCK_EX | LOCK_NB) == 0)
        return g_steal_pointer(&lease);
    if (errno == EWOULDBLOCK)
        lease_refuse(key, error);
    else
        error_set(error, ERROR_FAILED, "cannot lock %s: %s", path, g_strerror(errno));
    return NULL;
}

bool
sqlite_lease_is_held(const Lease *lease G_GNUC_UNUSED)
{
    return true;
}

void
sqlite_lease_release(Lease *lease)
{
    if (lease->fd >= 0)
        close(lease->fd);
    g_free(lease);
}

/* NULL on failure. */
static GPtrArray *
tenant_names(const Store *store, GError **error)
{
    g_autofree char *folder = g_build_filename(store->base.folder, "tenants", NULL);
    g_autoptr(GDir) files = NULL;
    if (g_file_test(folder, G_FILE_TEST_EXISTS) && !(files = g_dir_open(folder, 0, error)))
        return NULL;
    GPtrArray *names = g_ptr_array_new_with_free_func(g_free);
    for (const char *file = NULL; files && (file = g_dir_read_name(files));) {
        char *name = g_str_has_suffix(file, ".db")
                         ? g_uri_unescape_segment(file, strrchr(file, '.'), NULL)
                         : NULL;
        if (name)
            g_ptr_array_add(names, name);
    }
    return names;
}

static bool
add_flows(const Store *store, Arena *arena, const char *tenant, GArray *found, GError **error)
{
    g_autofree char *path = store_tenant_path(store, tenant);
    g_autoptr(Db) db = db_open(path, &tenant_schema, error);
    if (!db)
        return false;
    g_autoptr(Rows) rows = db_query_binds(db, "SELECT name FROM flow ORDER BY name", NULL, 0);
    while (db_next(db, rows)) {
        DocumentKey key = { arena_strdup(arena, tenant), "flow", column_copy(arena, rows, 0).data };
        g_array_append_val(found, key);
    }
    return db_ok(db, error);
}

bool
sqlite_store_flows(Store *store, Arena *arena, DocumentKey **flows, size_t *count, GError **error)
{
    g_autoptr(GPtrArray) tenants = tenant_names(store, error);
    g_autoptr(GArray) found = g_array_new(false, false, sizeof(DocumentKey));
    for (guint i = 0; tenants && i < tenants->len; i++) {
        if (!add_flows(store, arena, tenants->pdata[i], found, error))
            return false;
    }
    *count = found->len;
    *flows = (DocumentKey *)arena_copy(arena, found->data, *count * sizeof(DocumentKey));
    return tenants != NULL;
}

static bool
copy_file(const char *from, const char *to, const Schema *schema, GError **error)
{
    g_autoptr(Db) db = db_open(from, schema, error);
    return db && make_parent(to, error) && db_copy(db, to, error);
}

static bool
copy_tenants(const Store *store, const Store *copy, GError **error)
{
    g_autoptr(GPtrArray) tenants = tenant_names(store, error);
    for (guint i = 0; tenants && i < tenants->len; i++) {
        g_autofree char *from = store_tenant_path(store, tenants->pdata[i]);
        g_autofree char *to = store_tenant_path(copy, tenants->pdata[i]);
        if (!copy_file(from, to, &tenant_schema, error))
            return false;
    }
    return tenants != NULL;
}

bool
sqlite_store_backup(Store *store, const char *folder, GError **error)
{
    g_autofree char *absolute = g_canonicalize_filename(folder, NULL);
    const Store copy = { { .folder = absolute } };
    g_autofree char *from = store_control_path(store);
    g_autofree char *to = store_control_path(&copy);
    if (!g_file_test(from, G_FILE_TEST_EXISTS))
        return fail(error, ERROR_NOT_FOUND, "there is no store at %s", store->base.folder);

    g_autoptr(GDir) existing = g_dir_open(absolute, 0, NULL);
    if (existing && g_dir_read_name(existing))
        return fail(error, ERROR_INVALID, "%s is not empty", folder);

    /* Definitions go last: they then cover every flow copied, and mark the copy as whole. */
    return copy_tenants(store, &copy, error) && copy_file(from, to, &control_schema, error);
}
