#include "sync/tenant/books.h"

static const char *const stage_names[] = { "settled", "partway", "loading", "first load" };

static const char create_script[] =
    "DO $$ BEGIN IF to_regclass('" POSITION_TABLE "') IS NULL THEN"
    " CREATE TABLE " POSITION_TABLE " (sync text PRIMARY KEY, format int NOT NULL,"
    "  tenant text NOT NULL, instance text NOT NULL, master text, position text NOT NULL,"
    "  stage text NOT NULL, tables text[] NOT NULL, shape text, written text,"
    "  snowflake bigint NOT NULL DEFAULT 0);"
    " CREATE TABLE " ID_MAP_TABLE " (\"entityType\" text COLLATE \"C\", \"sourceId\" bigint,"
    "  \"localId\" bigint NOT NULL, PRIMARY KEY (\"sourceId\", \"entityType\"));"
    " CREATE TABLE " KEY_MAP_TABLE " (\"entityType\" text COLLATE \"C\","
    "  \"sourceKey\" text COLLATE \"C\", \"localKey\" text NOT NULL,"
    "  PRIMARY KEY (\"sourceKey\", \"entityType\"));"
    " CREATE TABLE " RETIRED_TABLE " (\"entityType\" text COLLATE \"C\","
    "  \"sourceKey\" text COLLATE \"C\", \"localKey\" text, \"reloadOnReturn\" bool NOT NULL,"
    "  at timestamptz NOT NULL DEFAULT now(), PRIMARY KEY (\"sourceKey\", \"entityType\"));"
    " CREATE UNLOGGED TABLE " SEEN_TABLE " (\"entityType\" text, \"sourceKey\" text COLLATE \"C\");"
    " CREATE TABLE " PARKED_TABLE " (id bigint GENERATED ALWAYS AS IDENTITY, sync text NOT NULL,"
    "  \"eventId\" text COLLATE \"C\" NOT NULL, \"entityType\" text COLLATE \"C\","
    "  \"sourceId\" bigint, \"sourceKey\" text COLLATE \"C\", \"localKey\" text COLLATE \"C\","
    "  action text, status text NOT NULL, error_msg text, event text,"
    "  external bool NOT NULL DEFAULT false, \"waitsFor\" text, tries int NOT NULL DEFAULT 0,"
    "  due timestamptz, at timestamptz NOT NULL DEFAULT now(), PRIMARY KEY (\"eventId\", sync));"
    " CREATE UNIQUE INDEX ON " PARKED_TABLE " (\"sourceKey\", \"entityType\")"
    "  WHERE status <> 'done';"
    " CREATE INDEX ON " PARKED_TABLE " (status) WHERE status <> 'done';"
    " CREATE INDEX ON " PARKED_TABLE " (\"localKey\") WHERE \"localKey\" IS NOT NULL;"
    " CREATE INDEX ON " PARKED_TABLE " USING spgist (\"waitsFor\") WHERE \"waitsFor\" IS NOT NULL;"
    " CREATE INDEX ON " PARKED_TABLE " (due, id) WHERE due IS NOT NULL;"
    " END IF; END $$";

/* Two syncs may share a database only if they share none of these. */
static Param
claimed_tables(Arena *arena, const SyncConfig *config)
{
    SqlArray *names = sql_array_new(arena, OF_TEXT);
    for (size_t i = 0; i < config->tables.count; i++) {
        sql_array_add(names, text_of(config_table(config, i)->name));
        sql_array_add(names, text_of(config_table(config, i)->as));
    }
    return param_array(names);
}

static bool
refuse_stamp(GError **error)
{
    return error_hint(error, "Check the URLs. If this is the right database, take it over with "
                             "`tenon sync repair --adopt`.");
}

enum { SYNC, FORMAT, TENANT, INSTANCE, SHARES_TABLES, POSITION, STAGE, MASTER, SHAPE, WRITTEN };

static bool
read_row(const PGresult *rows, int row, const SyncConfig *config, const InstanceConfig *instance,
         Books *books, GError **error)
{
    if (!format_is_known(result_integer(rows, row, FORMAT), POSITION_TABLE, error))
        return false;
    bool is_ours = g_str_equal(result_string(rows, row, SYNC), config->name);
    if (!g_str_equal(result_string(rows, row, TENANT), instance->tenant)
        || (is_ours ? !g_str_equal(result_string(rows, row, INSTANCE), instance->id)
                    : result_bool(rows, row, SHARES_TABLES))) {
        error_set(error, ERROR_CONFLICT,
                  "this database belongs to instance \"%s\" of tenant %s in sync \"%s\"",
                  result_string(rows, row, INSTANCE), result_string(rows, row, TENANT),
                  result_string(rows, row, SYNC));
        return refuse_stamp(error);
    }
    if (!is_ours)
        return true;
    *books = (Books){ true, .master = result_string(rows, row, MASTER),
                      .shape = result_string(rows, row, SHAPE),
                      .written = result_string(rows, row, WRITTEN) };
    for (size_t i = 0; i < G_N_ELEMENTS(stage_names); i++) {
        if (g_str_equal(result_string(rows, row, STAGE), stage_names[i]))
            books->stage = (Stage)i;
    }
    return position_parse(result_text(rows, row, POSITION), &books->position)
           || fail(error, ERROR_FAILED, "the position in " POSITION_TABLE " is damaged");
}

static bool
find_tables(Postgres *tenant, Arena *arena, const SyncConfig *config, bool *found, GError **error)
{
    const char *outbox =
        sql_table_name(arena, arena_printf(arena, "tenon.%s_outbox", config->name));
    const PGresult *row = postgres_query_prepared(tenant, arena,
                                                  "SELECT to_regclass('" POSITION_TABLE
                                                  "') IS NOT NULL, to_regclass($1) IS NOT NULL,"
                                                  " current_setting('server_encoding')",
                                                  PARAMS(param_string(outbox)), error);
    if (!row)
        return false;
    if (result_bool(row, 0, 1))
        return fail(error, ERROR_CONFLICT, "this database is the sync's master, or a copy of it");
    const char *encoding = result_string(row, 0, 2);
    if (!g_str_equal(encoding, "UTF8") && !g_str_equal(encoding, "SQL_ASCII"))
        return fail(error, ERROR_FAILED, "the database's encoding is %s, and UTF8 is needed",
                    encoding);
    *found = result_bool(row, 0, 0);
    return true;
}

bool
books_read(Postgres *tenant, Arena *arena, const SyncConfig *config, const InstanceConfig *instance,
           Books *books, GError **error)
{
    bool found = false;
    *books = (Books){ 0 };
    if (!find_tables(tenant, arena, config, &found, error))
        return false;
    if (!found)
        return true;
    const PGresult *rows = postgres_query_prepared(
        tenant, arena,
        "SELECT sync, format, tenant, instance, tables && $1, position, stage, master, shape,"
        " written FROM " POSITION_TABLE,
        PARAMS(claimed_tables(arena, config)), error);
    for (int i = 0; rows && i < PQntuples(rows); i++) {
        if (!read_row(rows, i, config, instance, books, error))
            return false;
    }
    return rows != NULL;
}

static bool
stamp(Postgres *tenant, Arena *arena, const SyncConfig *config, const InstanceConfig *instance,
      const char *on_conflict, GError **error)
{
    const char *sql =
        arena_printf(arena,
                     "INSERT INTO " POSITION_TABLE " AS p (sync, format, tenant,"
                     " instance, position, stage, tables)"
                     " VALUES ($1, %d, $2, $3, $4, '%s', $5) ON CONFLICT (sync) DO %s",
                     SYNC_FORMAT, stage_names[STAGE_LOADING], on_conflict);
    return catalog_create(tenant, create_script, error)
           && postgres_query(tenant, arena, sql,
                             PARAMS(param_string(config->name), param_string(instance->tenant),
                                    param_string(instance->id),
                                    param_string(position_text(arena, position_new(OFF_JOURNAL))),
                                    claimed_tables(arena, config)),
                             error);
}

bool
books_open(Postgres *tenant, Arena *arena, const SyncConfig *config, const InstanceConfig *instance,
           Books *books, GError **error)
{
    return books_read(tenant, arena, config, instance, books, error)
           && (books->exists
               || (stamp(tenant, arena, config, instance, "NOTHING", error)
                   && books_read(tenant, arena, config, instance, books, error)));
}

bool
books_check_master(const Books *books, const char *master, GError **error)
{
    if (!books->master || g_strcmp0(books->master, master) == 0)
        return true;
    error_set(error, ERROR_CONFLICT, "this database was filled from another master (%s, not %s)",
              books->master, master);
    return refuse_stamp(error);
}

bool
books_move(Postgres *tenant, const char *sync, Position from, Position to, Stage stage,
           GError **error)
{
    g_autoptr(Arena) arena = arena_new();
    PGresult *moved = postgres_query_prepared(
        tenant, arena,
        "UPDATE " POSITION_TABLE " SET position = $3, stage = $4 WHERE sync = $1 AND position = $2",
        PARAMS(param_string(sync), param_string(position_text(arena, from)),
               param_string(position_text(arena, to)), param_string(stage_names[stage])),
        error);
    return moved
           && (result_changed(moved) == 1
               || fail(error, ERROR_UNAVAILABLE, "a repair or a restore has moved the position"));
}

/* Takes over the books of a sync that wrote the same tables under another name. */
static bool
take_over(Postgres *tenant, Arena *arena, const SyncConfig *config, GError **error)
{
    return catalog_create(tenant, create_script, error)
           && postgres_query(tenant, arena,
                             "WITH old AS (DELETE FROM " POSITION_TABLE
                             " WHERE sync <> $1 AND tables && $2 RETURNING sync)"
                             " DELETE FROM " PARKED_TABLE " WHERE sync IN (TABLE old)",
                             PARAMS(param_string(config->name), claimed_tables(arena, config)),
                             error);
}

bool
books_ask_for_load(Postgres *tenant, const SyncConfig *config, const InstanceConfig *instance,
                   Reload reload, GError **error)
{
    g_autoptr(Arena) arena = arena_new();
    Books books;
    const char *update = arena_printf(
        arena, "UPDATE SET position = excluded.position%s%s",
        reload.adopt ? ", tenant = excluded.tenant, instance = excluded.instance, master = NULL"
                     : "",
        reload.columns ? ", written = (SELECT json_object_agg(key, value::jsonb - 'columns')"
                         " FROM json_each(p.written::json))"
                       : "");
    g_autoptr(GError) refusal = NULL;
    if (!books_read(tenant, arena, config, instance, &books, &refusal)
        && !(reload.adopt && error_is(refusal, ERROR_CONFLICT) && error_get_hint(refusal))) {
        g_propagate_error(error, g_steal_pointer(&refusal));
        return false;
    }
    return (!reload.adopt || take_over(tenant, arena, config, error))
           && stamp(tenant, arena, config, instance, update, error);
}
