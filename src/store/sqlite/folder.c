#include "store/sqlite/folder.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

/* Each costs three descriptors. */
enum { IDLE_CONNECTIONS = 32 };

Store *
store_new(const char *location)
{
    Store *store = g_new0(Store, 1);
    store->folder = g_canonicalize_filename(location, NULL);
    store->idle = lru_new(IDLE_CONNECTIONS, (GDestroyNotify)db_close);
    return store;
}

void
store_free(Store *store)
{
    if (!store)
        return;
    lru_free(store->idle);
    g_free(store->folder);
    g_free(store);
}

const char *
store_folder(const Store *store)
{
    return store->folder;
}

char *
store_control_path(const Store *store)
{
    return g_build_filename(store->folder, "control.db", NULL);
}

static char *
path_in(const Store *store, const char *subfolder, const char *name, const char *extension)
{
    g_autofree char *escaped = g_uri_escape_string(name, NULL, true);
    return g_strdup_printf("%s/%s/%s.%s", store->folder, subfolder, escaped, extension);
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
    lru_put(store->idle, path, db);
}

struct Lease {
    int fd;
};

Lease *
store_lease(Store *store, DocumentKey key, GError **error)
{
    g_autofree char *name = g_strjoin(".", key.tenant, key.kind, key.name, NULL);
    g_autofree char *path = path_in(store, "locks", name, "lock");
    if (!make_parent(path, error))
        return NULL;

    g_autoptr(Lease) lease = g_new(Lease, 1);
    lease->fd = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    if (lease->fd >= 0 && flock(lease->fd, LOCK_EX | LOCK_NB) == 0)
        return g_steal_pointer(&lease);
    if (errno == EWOULDBLOCK)
        error_set(error, ERROR_CONFLICT, "%s \"%s\" is in use by another run", key.kind, key.name);
    else
        error_set(error, ERROR_FAILED, "cannot lock %s: %s", path, g_strerror(errno));
    return NULL;
}

void
lease_release(Lease *lease)
{
    if (lease && lease->fd >= 0)
        close(lease->fd);
    g_free(lease);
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
    g_autofree char *folder = g_build_filename(store->folder, "tenants", NULL);
    if (!g_file_test(folder, G_FILE_TEST_EXISTS))
        return true;
    g_autoptr(GDir) files = g_dir_open(folder, 0, error);
    for (const char *name = NULL; files && (name = g_dir_read_name(files));) {
        g_autofree char *from = g_build_filename(folder, name, NULL);
        g_autofree char *to = g_build_filename(copy->folder, "tenants", name, NULL);
        if (g_str_has_suffix(name, ".db") && !copy_file(from, to, &tenant_schema, error))
            return false;
    }
    return files != NULL;
}

bool
store_backup(Store *store, const char *folder, GError **error)
{
    g_autofree char *absolute = g_canonicalize_filename(folder, NULL);
    const Store copy = { absolute };
    g_autofree char *from = store_control_path(store);
    g_autofree char *to = store_control_path(&copy);
    if (!g_file_test(from, G_FILE_TEST_EXISTS))
        return fail(error, ERROR_NOT_FOUND, "there is no store at %s", store->folder);

    g_autoptr(GDir) existing = g_dir_open(absolute, 0, NULL);
    if (existing && g_dir_read_name(existing))
        return fail(error, ERROR_INVALID, "%s is not empty", folder);

    /* Definitions go last: they then cover every flow copied, and mark the copy as whole. */
    return copy_tenants(store, &copy, error) && copy_file(from, to, &control_schema, error);
}
