/* The steps that act on a tenant's database and its Redis user. */
#include "base/fault.h"
#include "defs/secrets.h"
#include "ops/access/login.h"
#include "ops/confinement.h"
#include "ops/tenant_job.h"
#include "tenant/database.h"
#include "tenant/directory/schema.h"
#include "tenant/migrations.h"
#include "tenant/redis_user.h"

#include <errno.h>
#include <ftw.h>
#include <stdio.h>

/* For the tenant's flows. */
#define DATABASE_SECRET "database_url"

enum { SECRET_BYTES = 24, OPEN_FOLDERS = 16 };

const char *
job_url(const TenantJob *job, const Expr *url, GError **error)
{
    Text text;
    return expr_eval_text(url, &job->scope, &text, error) ? text.data : NULL;
}

Postgres *
job_master(const TenantJob *job, GError **error)
{
    const char *url = job_url(job, job->template->master, error);
    Postgres *master = url ? postgres_connect(url, job->ops.stop, error) : NULL;
    if (!master)
        g_prefix_error(error, "the master: ");
    return master;
}

RedisPool *
job_redis(const TenantJob *job, GError **error)
{
    const char *url = job_url(job, job->template->redis, error);
    return url ? redis_pool_new(url, job->ops.stop) : NULL;
}

static Postgres *
connect_server(const TenantJob *job, GError **error)
{
    const char *url = job_url(job, job->template->databases, error);
    return url ? database_server_connect(url, &job->tenant, job->ops.stop, error) : NULL;
}

static bool
save_credentials(TenantJob *job, GError **error)
{
    return tenant_credentials_save(job->ops.store, job->tenant.name, &job->credentials, error);
}

static bool
keep_url(TenantJob *job, const char **kept, const char *url, GError **error)
{
    bool is_same = g_strcmp0(*kept, url) == 0;
    *kept = url;
    return is_same || save_credentials(job, error);
}

bool
step_provide_database(TenantJob *job, GError **error)
{
    TenantRecord *tenant = &job->tenant;
    TenantCredentials *credentials = &job->credentials;
    g_autoptr(Postgres) server = connect_server(job, error);
    if (!server)
        return false;
    if (!credentials->database_password) {
        credentials->database_password = random_hex(job->arena, SECRET_BYTES);
        credentials->redis_password = random_hex(job->arena, SECRET_BYTES);
        credentials->key = credentials->key ?: random_hex(job->arena, SECRET_BYTES);
        if (!save_credentials(job, error))
            return false;
    }
    if (!database_provide(server, tenant, credentials->database_password, error))
        return false;
    const char *url = database_url(job->arena, job_url(job, job->template->databases, NULL), tenant,
                                   credentials->database_password);
    if (g_strcmp0(url, credentials->database_url) != 0
        && !secret_put(job->ops.store, tenant->name, DATABASE_SECRET, text_of(url), true, error))
        return false;
    job->result = tenant->database;
    bool was_noted = tenant->has_database;
    tenant->has_database = true;
    return keep_url(job, &credentials->database_url, url, error)
           && (was_noted || job_save(job, error));
}

bool
step_provide_redis(TenantJob *job, GError **error)
{
    TenantCredentials *credentials = &job->credentials;
    if (!job->template->redis)
        return keep_url(job, &credentials->redis_url, NULL, error);
    g_autoptr(RedisPool) redis = job_redis(job, error);
    if (!redis
        || !redis_user_provide(redis, &job->tenant, credentials->redis_password, job->sync.prefix,
                               error))
        return false;
    job->result = arena_printf(job->arena, "a user for the keys tenant:%s:*", job->tenant.id);
    return keep_url(job, &credentials->redis_url,
                    redis_user_url(job->arena, job_url(job, job->template->redis, NULL),
                                   &job->tenant, credentials->redis_password),
                    error);
}

static bool
migrate_side(TenantJob *job, Side side, size_t *count, GError **error)
{
    g_autoptr(GArray) migrations = g_array_new(false, false, sizeof(Migration));
    for (guint i = 0; i < job->fresh->len; i++) {
        if (!migrations_read(job->arena, job->fresh->pdata[i], side, migrations, error))
            return false;
    }
    if (migrations->len == 0)
        return true;
    g_autoptr(Postgres) database =
        side == ON_MASTER ? job_master(job, error)
                          : postgres_connect(job->credentials.database_url, job->ops.stop, error);
    return database && migrations_run(database, migrations, count, error);
}

/* Before the other plugins' migrations, which may use the master's own columns. */
static bool
migrate_directory(TenantJob *job, const Definition *plugin, size_t *count, GError **error)
{
    g_autoptr(GArray) migrations = g_array_new(false, false, sizeof(Migration));
    g_autoptr(Postgres) master = job_master(job, error);
    g_autoptr(Postgres) tenant =
        master ? postgres_connect(job->credentials.database_url, job->ops.stop, error) : NULL;
    return tenant && directory_prepare_master(master, error)
           && migrations_read(job->arena, plugin, ON_TENANT, migrations, error)
           && migrations_run(tenant, migrations, count, error)
           && directory_fit_tenant(master, tenant, error);
}

bool
step_migrate(TenantJob *job, GError **error)
{
    const Definition *directory = plugins_find(job->fresh, DIRECTORY_PLUGIN);
    size_t count = 0;
    g_ptr_array_remove(job->fresh, (Definition *)directory);
    if ((directory && !migrate_directory(job, directory, &count, error))
        || !migrate_side(job, ON_MASTER, &count, error)
        || !migrate_side(job, ON_TENANT, &count, error))
        return false;
    job->result = count ? arena_printf(job->arena, "%zu run", count) : NULL;
    return true;
}

/* A tenant that comes back gets new passwords, unless it was only suspended. */
static bool
forget_credentials(TenantJob *job, GError **error)
{
    job->credentials = (TenantCredentials){ job->credentials.version, .key = job->credentials.key };
    return store_delete(job->ops.store, secret_key(job->tenant.name, DATABASE_SECRET), error)
           && save_credentials(job, error);
}

static bool
revoke_database(TenantJob *job, GError **error)
{
    g_autoptr(Postgres) server = connect_server(job, error);
    return server && database_revoke(server, &job->tenant, error);
}

static bool
revoke_redis(TenantJob *job, GError **error)
{
    g_autoptr(RedisPool) redis = job_redis(job, error);
    return redis && redis_user_revoke(redis, &job->tenant, error);
}

/* Passwords are saved before any server learns them, so with none there is nothing to revoke. */
bool
step_revoke(TenantJob *job, GError **error)
{
    bool is_for_good = job->tenant.state == TENANT_REMOVING;
    if (is_for_good && !logins_remove_tenant(job->ops.store, job->tenant.name, error))
        return false;
    if (!job->credentials.database_password)
        return true;
    job->result = is_for_good ? "revoked" : "shut out";
    return revoke_database(job, error) && (!job->template->redis || revoke_redis(job, error))
           && (!is_for_good || forget_credentials(job, error));
}

static int
remove_entry(const char *path, const struct stat *status G_GNUC_UNUSED, int type G_GNUC_UNUSED,
             struct FTW *place G_GNUC_UNUSED)
{
    return remove(path);
}

static bool
remove_files(const TenantJob *job, GError **error)
{
    const char *log = app_log(job->ops.store, job->arena, job->tenant.name);
    const char *paths[] = { app_home(job->ops.store, job->arena, job->tenant.name), log,
                            arena_printf(job->arena, "%s.1", log),
                            tenant_files(&job->ops, job->arena, job->tenant.name) };
    for (size_t i = 0; i < G_N_ELEMENTS(paths); i++) {
        if (nftw(paths[i], remove_entry, OPEN_FOLDERS, FTW_DEPTH | FTW_PHYS) != 0
            && errno != ENOENT)
            return fail(error, ERROR_FAILED, "cannot delete %s: %s", paths[i], g_strerror(errno));
    }
    return true;
}

static bool
purge_servers(TenantJob *job, GError **error)
{
    g_autoptr(Postgres) server = connect_server(job, error);
    if (!server || !database_drop(server, &job->tenant, error))
        return false;
    g_autoptr(RedisPool) redis = job->template->redis ? job_redis(job, error) : NULL;
    return !job->template->redis
           || (redis && redis_keys_delete(redis, &job->tenant, NULL, "*", error));
}

bool
step_purge(TenantJob *job, GError **error)
{
    job->result = arena_printf(job->arena, "%s is deleted", job->tenant.database);
    /* The credentials' document is the first thing to be made, and the last to go. */
    if (job->credentials.version > 0 && !purge_servers(job, error))
        return false;
    FAULT_POINT("tenant.servers-purged");
    return remove_files(job, error) && job_erase_documents(job, error);
}
