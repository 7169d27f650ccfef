#include "tenant/migrations.h"

#include "base/fault.h"
#include "sync/catalog.h"
#include "tenant/directory/schema.h"

#define NOTES "tenon.\"pluginMigrations\""
#define GUARD "tenon.no_commit"

enum { FORMAT = 1 };

static bool
read_file(Arena *arena, Migration *migration, GError **error)
{
    g_autofree char *bytes = NULL;
    g_autoptr(GError) failure = NULL;
    gsize size = 0;
    if (!g_file_get_contents(migration->path, &bytes, &size, &failure))
        return fail(error, ERROR_INVALID, "plugin \"%s\": %s", migration->plugin, failure->message);
    if (!g_utf8_validate_len(bytes, size, NULL))
        return fail(error, ERROR_INVALID, "plugin \"%s\": %s is not UTF-8 text", migration->plugin,
                    migration->path);
    migration->sql = text_copy(arena, text_without_bom((Text){ bytes, size })).data;
    return true;
}

bool
migrations_read(Arena *arena, const Definition *plugin, Side side, GArray *migrations,
                GError **error)
{
    if (plugin_is_built_in(plugin) && side == ON_TENANT) {
        Migration tables = { DIRECTORY_PLUGIN, "001_tables.sql", "001_tables.sql",
                             directory_tenant_sql };
        g_array_append_val(migrations, tables);
    }
    Texts files =
        side == ON_TENANT ? plugin_of(plugin)->migrations : plugin_of(plugin)->master_migrations;
    for (size_t i = 0; i < files.count; i++) {
        Migration migration = { plugin->name, files.items[i],
                                plugin_path(arena, plugin, files.items[i]) };
        if (!read_file(arena, &migration, error))
            return false;
        g_array_append_val(migrations, migration);
    }
    return true;
}

/* The same after a checkout with other line ends. */
static const char *
checksum(Arena *arena, const Migration *migration)
{
    GString *sql = sql_buffer(arena, migration->sql);
    g_string_replace(sql, "\r\n", "\n", 0);
    return arena_adopt(
        arena, g_compute_checksum_for_string(G_CHECKSUM_SHA256, g_strchomp(sql->str), -1), g_free);
}

/* A file may wrap itself in BEGIN and COMMIT. The BEGIN does no harm. */
static const char *
without_last_commit(Arena *arena, const char *sql)
{
    g_autoptr(GRegex) commit =
        g_regex_new("(?<=;)(\\s|--.*\\n)*+COMMIT( WORK| TRANSACTION)?\\s*+;?(\\s|--.*)*+\\z",
                    G_REGEX_CASELESS, 0, NULL);
    return arena_adopt(arena, g_regex_replace_literal(commit, sql, -1, 0, "", 0, NULL), g_free);
}

/* A COMMIT in the file would have to evaluate the held cursor, and so fails. After a ROLLBACK the
 * session is read-only, and the cursor is not there to close. Either way nothing stays. */
static bool
run_one(Postgres *database, Arena *arena, const Migration *migration, GError **error)
{
    if (!postgres_script(database, arena,
                         "BEGIN READ WRITE;"
                         "DECLARE guard CURSOR WITH HOLD FOR SELECT current_setting('" GUARD "')",
                         error)
        || !postgres_query(database, arena, "INSERT INTO " NOTES " VALUES ($1, $2, $3, $4)",
                           PARAMS(param_string(migration->plugin), param_string(migration->name),
                                  param_string(checksum(arena, migration)),
                                  param_integer(arena, FORMAT)),
                           error)
        || !postgres_script(database, arena, without_last_commit(arena, migration->sql), error)
        || !postgres_script(database, arena, "CLOSE guard", error))
        return false;
    FAULT_POINT("tenant.migration-run");
    return postgres_script(database, arena, "COMMIT; RESET search_path", error);
}

static bool
blame(Postgres *database, const Migration *migration, GError **error)
{
    const char *state = postgres_state(database);
    if (strstr((*error)->message, GUARD) || g_str_equal(state, "34000")
        || g_str_equal(state, "25006")) {
        g_clear_error(error);
        error_set(error, ERROR_FAILED, "it ends its own transaction: divide it into two files");
    }
    g_prefix_error(error, "plugin \"%s\": the migration %s failed: ", migration->plugin,
                   migration->path);
    return error_hint(error, "nothing of that file was kept: mend it, and run the same command");
}

static bool
find_pending(Postgres *database, Arena *arena, const GArray *migrations, GPtrArray *pending,
             GError **error)
{
    const PGresult *notes =
        postgres_script(database, arena, "SELECT plugin, file, checksum FROM " NOTES, error);
    for (guint i = 0; notes && i < migrations->len; i++) {
        Migration *migration = &g_array_index(migrations, Migration, i);
        const char *noted = NULL;
        for (int row = 0; row < PQntuples(notes); row++) {
            if (g_str_equal(result_string(notes, row, 0), migration->plugin)
                && g_str_equal(result_string(notes, row, 1), migration->name))
                noted = result_string(notes, row, 2);
        }
        if (!noted)
            g_ptr_array_add(pending, migration);
        else if (!g_str_equal(noted, checksum(arena, migration))) {
            error_set(error, ERROR_INVALID, "plugin \"%s\": %s has changed since it ran",
                      migration->plugin, migration->path);
            return error_hint(error, "put it back as it was, and make the change in a new file");
        }
    }
    return notes != NULL;
}

bool
migrations_run(Postgres *database, const GArray *migrations, size_t *count, GError **error)
{
    g_autoptr(Arena) arena = arena_new();
    g_autoptr(GPtrArray) pending = g_ptr_array_new();
    if (!postgres_script(database, arena,
                         "SET lock_timeout = '1min';"
                         "SELECT pg_advisory_lock(hashtext('tenon migrations'), 0);"
                         "SET lock_timeout = '5s'",
                         error)
        || !catalog_create(database,
                           "CREATE TABLE IF NOT EXISTS " NOTES " (plugin text, file text,"
                           " checksum text NOT NULL, format int NOT NULL,"
                           " at timestamptz NOT NULL DEFAULT now(), PRIMARY KEY (plugin, file))",
                           error)
        || !find_pending(database, arena, migrations, pending, error)
        || !postgres_script(database, arena, "SET default_transaction_read_only = on", error))
        return false;
    for (guint i = 0; i < pending->len; i++, ++*count) {
        if (!run_one(database, arena, pending->pdata[i], error))
            return blame(database, pending->pdata[i], error);
        FAULT_POINT("tenant.migration-committed");
    }
    return postgres_script(database, arena, "RESET default_transaction_read_only", error);
}
