#include "sync/master/capture.h"

#include "base/fault.h"
#include "base/log.h"
#include "data/json.h"
#include "sync/channel/protocol.h"
#include "sync/master/scope.h"

#include <inttypes.h>

static const char *
own_name(Arena *arena, const char *sync, const char *suffix)
{
    return sql_table_name(arena, arena_printf(arena, "tenon.%s_%s", sync, suffix));
}

MasterNames
master_names(Arena *arena, const char *sync)
{
    return (MasterNames){ own_name(arena, sync, "state"),
                          own_name(arena, sync, "outbox"),
                          own_name(arena, sync, "journal"),
                          own_name(arena, sync, "departures"),
                          own_name(arena, sync, "instances"),
                          own_name(arena, sync, "capture"),
                          sql_name(arena, arena_printf(arena, "tenon_%s", sync)) };
}

Postgres *
master_connect(const char *url, const Cancel *cancel, GError **error)
{
    g_autoptr(Arena) arena = arena_new();
    g_autoptr(Postgres) master = postgres_connect(url, cancel, error);
    bool ready = master
                 && postgres_script(master, arena,
                                    "SET row_security = off; SET work_mem = '64MB';"
                                    "SET random_page_cost = 1.1; SET cursor_tuple_fraction = 1;"
                                    /* Writers queue behind a statement that waits for a lock. */
                                    "SET lock_timeout = '900ms';"
                                    "SET idle_in_transaction_session_timeout = '5min'",
                                    error);
    return ready ? g_steal_pointer(&master) : NULL;
}

static const char *
all_tables(Arena *arena, const MasterNames *names)
{
    return arena_printf(arena, "%s, %s, %s, %s, %s", names->state, names->outbox, names->journal,
                        names->departures, names->instances);
}

static bool
create_tables(Postgres *master, Arena *arena, const Capture *capture, GError **error)
{
    const MasterNames *names = &capture->names;
    const char *script = arena_printf(
        arena,
        "DROP FUNCTION IF EXISTS %6$s CASCADE; DROP TABLE IF EXISTS %7$s;"
        "CREATE TABLE %1$s (format int NOT NULL, identity text NOT NULL, signature text,"
        "  selection json, labels jsonb, reselect bool NOT NULL DEFAULT false,"
        "  interrupted bool NOT NULL DEFAULT false, orphans bool NOT NULL DEFAULT false,"
        "  error text);"
        "INSERT INTO %1$s VALUES (%8$d, %9$s);"
        "CREATE TABLE %2$s (id bigint GENERATED ALWAYS AS IDENTITY, xid xid8, at timestamptz,"
        "  relation oid, author text, old text, new text);"
        "CREATE INDEX ON %2$s (xid);"
        "CREATE TABLE %3$s (tenant text COLLATE \"C\", number bigint, token bigint NOT NULL,"
        "  kind text NOT NULL, changed_at timestamptz NOT NULL DEFAULT now(),"
        "  made_at timestamptz NOT NULL DEFAULT now(), size int NOT NULL DEFAULT 0, events bytea,"
        "  PRIMARY KEY (tenant, number));"
        "ALTER TABLE %3$s ALTER events SET STORAGE EXTERNAL;"
        "CREATE TABLE %4$s (entity text COLLATE \"C\", key text COLLATE \"C\", tenant text);"
        "CREATE INDEX ON %4$s (entity, key);"
        "CREATE TABLE %5$s (id text PRIMARY KEY, tenant text NOT NULL, number bigint NOT NULL,"
        "  token bigint NOT NULL, loaded bool NOT NULL, busy bool, waiting bigint, dead bigint,"
        "  held bigint, error text, floors json, heard_at timestamptz);"
        /* A publication FOR ALL TABLES forbids changing a table that has no replica identity. */
        "ALTER TABLE %1$s REPLICA IDENTITY FULL; ALTER TABLE %2$s REPLICA IDENTITY FULL;"
        "ALTER TABLE %4$s REPLICA IDENTITY FULL;"
        /* Whoever adds a partition must be allowed to execute this. The schema hides it. */
        "CREATE FUNCTION %6$s() RETURNS trigger LANGUAGE plpgsql SECURITY DEFINER"
        "  SET search_path = pg_catalog, pg_temp" POSTGRES_SPELLING(
            " SET ") " AS $$ BEGIN"
                     "  INSERT INTO %2$s (xid, at, relation, author, old, new)"
                     "  VALUES (pg_current_xact_id(), clock_timestamp(), TG_RELID,"
                     "    current_setting('tenon.user', true), textin(record_out(OLD)), textin(record_out(NEW)));"
                     "  RETURN NULL; END $$",
        names->state, names->outbox, names->journal, names->departures, names->instances,
        names->function, all_tables(arena, names), SYNC_FORMAT,
        sql_literal(arena, capture->identity));
    return catalog_create(master, script, error);
}

static bool
read_state(Postgres *master, Arena *arena, Capture *capture, Value *selection, GError **error)
{
    const MasterNames *names = &capture->names;
    const PGresult *found = postgres_query(
        master, arena,
        "SELECT to_regclass($1) IS NOT NULL, num_nulls(to_regclass($2), to_regclass($3),"
        "  to_regclass($4), to_regclass($5), to_regproc($6)) = 0,"
        "  left(md5(system_identifier || current_database()), 16) FROM pg_control_system()",
        PARAMS(param_string(names->state), param_string(names->outbox),
               param_string(names->journal), param_string(names->departures),
               param_string(names->instances), param_string(names->function)),
        error);
    if (!found)
        return false;
    capture->identity = result_string(found, 0, 2);
    if (!result_bool(found, 0, 0))
        return true;

    const char *sql = arena_printf(arena, "SELECT to_json(s) FROM %s s", names->state);
    const PGresult *row = postgres_query(master, arena, sql, NO_PARAMS, error);
    Value state;
    if (!row || PQntuples(row) == 0)
        return row != NULL;
    if (!json_read(arena, result_text(row, 0, 0), &state, error)
        || !format_is_known(value_get_integer(state, "format", 0), names->state, error))
        return false;
    capture->installed = result_bool(found, 0, 1);
    capture->identity = value_get(state, "identity").text;
    capture->interrupted = value_get(state, "interrupted").truth;
    capture->has_orphans = value_get(state, "orphans").truth;
    capture->saved_signature = value_as_text(value_get(state, "signature")).data;
    *selection = value_get(state, "selection");
    for (size_t i = 0; value_get(state, "reselect").truth && i < selection->size; i++) {
        const Member *table = &selection->members[i];
        *selection = value_with(arena, *selection, member_key(table),
                                value_with(arena, table->value, TEXT("options"), VALUE_NONE));
    }
    return true;
}

bool
capture_identify(Postgres *master, Arena *arena, const SyncConfig *config, Capture *capture,
                 GError **error)
{
    *capture = (Capture){ master_names(arena, config->name) };
    return read_state(master, arena, capture, &(Value){ 0 }, error);
}

bool
capture_inspect(Postgres *master, Arena *arena, const SyncConfig *config, Capture *capture,
                GError **error)
{
    Value selection = VALUE_NONE;
    *capture = (Capture){ master_names(arena, config->name) };
    return read_state(master, arena, capture, &selection, error)
           && source_read(master, arena, config, selection, &capture->source, error)
           && scope_check(master, &capture->source, config, error);
}

/* SQL for the synced tables and their partitions, as (root, oid, level). */
static const char *
relations_sql(Arena *arena, const Source *source)
{
    return arena_printf(arena,
                        "WITH RECURSIVE synced (root, oid, level) AS ("
                        " SELECT place - 1, oid, 0 FROM unnest('{%s}'::oid[]) WITH ORDINALITY"
                        "  r (oid, place) UNION ALL"
                        " SELECT root, inhrelid, level + 1 FROM synced"
                        "  JOIN pg_inherits ON inhparent = synced.oid"
                        "  JOIN pg_class c ON c.oid = inhrelid AND relispartition) ",
                        source_oids(arena, source));
}

/* Each row of `plan` is a statement, which gets a transaction of its own: holding one table's lock
 * while waiting for another's could deadlock with a writer. */
static bool
run_each(Postgres *master, Arena *arena, const char *plan, const MasterNames *names, GError **error)
{
    const PGresult *statements =
        postgres_query(master, arena, plan,
                       PARAMS(param_string(names->function), param_string(names->trigger)), error);
    for (int i = 0; statements && i < PQntuples(statements); i++) {
        if (!postgres_script(master, arena, result_string(statements, i, 0), error))
            return error_prefix(
                error, "cannot change the trigger on %s: ", result_string(statements, i, 1));
        FAULT_POINT("publish.trigger-changed");
    }
    return statements != NULL;
}

#define DROP_TRIGGERS                                                                              \
    "SELECT format('DROP TRIGGER %%s ON %%s', $2::text, tgrelid::regclass), tgrelid::regclass"     \
    " FROM pg_trigger WHERE tgfoid = to_regproc($1) AND tgparentid = 0"

static bool
place_triggers(Postgres *master, Arena *arena, const Capture *capture, GError **error)
{
    const char *synced = relations_sql(arena, &capture->source);
    const char *stale = arena_printf(
        arena, "%s" DROP_TRIGGERS " AND tgrelid NOT IN (SELECT oid FROM synced WHERE level = 0)",
        synced);
    /* ALWAYS, or a writer in the replica role would go unseen. */
    const char *missing = arena_printf(
        arena,
        "%s SELECT format(CASE WHEN t.oid IS NULL AND level = 0 THEN 'CREATE TRIGGER %%2$s AFTER"
        " INSERT OR UPDATE OR DELETE ON %%1$s FOR EACH ROW EXECUTE FUNCTION %%3$s();' ELSE '' END"
        " || 'ALTER TABLE %%1$s ENABLE ALWAYS TRIGGER %%2$s', s.oid::regclass, $2::text, $1::text),"
        " s.oid::regclass"
        " FROM synced s LEFT JOIN pg_trigger t ON t.tgrelid = s.oid AND tgfoid = to_regproc($1)"
        " WHERE tgenabled IS DISTINCT FROM 'A' ORDER BY level",
        synced);
    return run_each(master, arena, stale, &capture->names, error)
           && run_each(master, arena, missing, &capture->names, error);
}

static bool
read_layouts(Postgres *master, Arena *arena, Capture *capture, GError **error)
{
    const char *sql =
        arena_printf(arena,
                     "%s SELECT root, oid, attname, count(*) OVER (PARTITION BY oid) FROM synced"
                     " JOIN pg_attribute ON attrelid = oid AND attnum > 0 AND NOT attisdropped"
                     " ORDER BY oid, attnum",
                     relations_sql(arena, &capture->source));
    const PGresult *fields = postgres_query(master, arena, sql, NO_PARAMS, error);
    if (!fields)
        return false;
    capture->layouts = arena_array(arena, Layout, PQntuples(fields));
    for (int row = 0; row < PQntuples(fields);) {
        Layout *layout = &capture->layouts[capture->layout_count++];
        size_t count = result_integer(fields, row, 3);
        *layout = (Layout){ result_integer(fields, row, 1),
                            &capture->source.tables[result_integer(fields, row, 0)],
                            arena_array(arena, int, count), count };
        for (size_t i = 0; i < count; i++)
            layout->slots[i] = columns_find(layout->table, result_string(fields, row++, 2));
    }
    return true;
}

/* TRUNCATE and ALTER … USING give a table a new file. Disabling a trigger, even for a moment,
 * rewrites its row in pg_trigger. Adding a column moves no field, and is left out. */
static const char *
fingerprint_sql(Arena *arena, const Capture *capture)
{
    GString *relations = sql_buffer(arena, ""), *parents = sql_buffer(arena, "0");
    GString *columns = sql_buffer(arena, "");
    for (size_t i = 0; i < capture->layout_count; i++) {
        const Layout *layout = &capture->layouts[i];
        sql_list(relations, ",", "%" PRId64, layout->relation);
        if (layout->table->catalog.partitioned)
            sql_list(parents, ",", "%" PRId64, layout->relation);
    }
    for (size_t t = 0; t < capture->source.count; t++) {
        const SourceTable *table = &capture->source.tables[t];
        for (size_t i = 0; i < table->width; i++)
            sql_list(columns, ",", "%s", sql_literal(arena, table->columns[i].catalog->name));
    }
    return arena_printf(
        arena,
        "md5(concat((SELECT string_agg(concat_ws(' ', c.oid, relname, relnamespace, relfilenode,"
        "   (SELECT concat(xmin, tgenabled) FROM pg_trigger"
        "     WHERE tgrelid = c.oid AND tgfoid = %4$s::regproc),"
        "   (SELECT string_agg(concat_ws(' ', attnum, attname, atttypid, atttypmod), ','"
        "     ORDER BY attnum) FROM pg_attribute WHERE attrelid = c.oid AND attnum > 0"
        "     AND (attisdropped OR attname IN (%3$s)))), ';' ORDER BY c.oid)"
        "  FROM pg_class c WHERE c.oid IN (%1$s, %5$s::regclass::oid)),"
        " (SELECT string_agg(concat_ws(' ', inhrelid, xmin), ',' ORDER BY inhrelid)"
        "  FROM pg_inherits WHERE inhparent IN (%2$s)), (SELECT reselect FROM %6$s)))",
        relations->str, parents->str, columns->str, sql_literal(arena, capture->names.function),
        sql_literal(arena, capture->names.outbox), capture->names.state);
}

/* SQL for the labels of the enums in synced columns, by OID. Renaming one changes rows unseen. */
static const char *
labels_sql(Arena *arena, const Source *source)
{
    GString *types = sql_buffer(arena, "0");
    for (const SourceTable *table = source->tables; table < source->tables + source->count;
         table++) {
        for (size_t i = 0; i < table->width; i++) {
            if (table->columns[i].catalog->enum_type)
                sql_list(types, ",", "%" PRId64, table->columns[i].catalog->enum_type);
        }
    }
    return arena_printf(arena,
                        "(SELECT coalesce(jsonb_object_agg(oid, enumlabel), '{}') FROM pg_enum"
                        " WHERE enumtypid IN (%s))",
                        types->str);
}

/* What may call for a new shape or a refusal, though the logged rows can still be read: keys,
 * references, heirs and labels. */
static const char *
watch_sql(Arena *arena, const Source *source, const char *fingerprint)
{
    return arena_printf(arena,
                        "md5(concat_ws(' ', %1$s, %2$s,"
                        " (SELECT sum(oid::bigint) FROM pg_constraint"
                        "  WHERE conrelid IN (%3$s) AND contype IN ('p', 'f')),"
                        " (SELECT count(*) FROM pg_inherits WHERE inhparent IN (%3$s))))",
                        fingerprint, labels_sql(arena, source), source_oids(arena, source));
}

/* What the definition adds to the fingerprint. */
static uint64_t
source_digest(Arena *arena, const Source *source)
{
    Value parts[] = { shape_to_value(arena, &source->shape), source_selection(arena, source) };
    return value_digest(value_list(parts, G_N_ELEMENTS(parts)));
}

static bool
restart_history(Postgres *master, Arena *arena, Capture *capture, const char *signature,
                GError **error)
{
    const MasterNames *names = &capture->names;
    const char *selection = json_text(arena, source_selection(arena, &capture->source)).data;
    const char *script =
        arena_printf(arena,
                     "DELETE FROM %s; DELETE FROM %s; DELETE FROM %s;"
                     "UPDATE %s SET signature = %s, selection = %s, interrupted = false",
                     names->outbox, names->journal, names->departures, names->state,
                     sql_literal(arena, signature), sql_literal(arena, selection));
    capture->interrupted = false;
    return scope_check_keys(master, &capture->source, error)
           && postgres_script(master, arena, script, error);
}

/* All in one snapshot, so that the layouts fit every row that the outbox keeps. */
static bool
take_fingerprint(Postgres *master, Arena *arena, const SyncConfig *config, Capture *capture,
                 GError **error)
{
    if (!postgres_script(master, arena, "BEGIN ISOLATION LEVEL REPEATABLE READ", error)
        || !capture_inspect(master, arena, config, capture, error)
        || !read_layouts(master, arena, capture, error))
        return false;
    const char *fingerprint = fingerprint_sql(arena, capture);
    capture->watch_sql = watch_sql(arena, &capture->source, fingerprint);
    const char *sql =
        arena_printf(arena,
                     "UPDATE %1$s SET reselect = false, error = NULL, labels = %2$s,"
                     "  signature = CASE WHEN labels IS NULL OR labels <@ %2$s THEN signature END;"
                     "%3$s SELECT %4$s, bool_and(tgenabled IS NOT DISTINCT FROM 'A'), %5$s,"
                     "  (SELECT signature FROM %1$s) FROM synced s"
                     " LEFT JOIN pg_trigger ON tgrelid = s.oid AND tgfoid = %6$s::regproc",
                     capture->names.state, labels_sql(arena, &capture->source),
                     relations_sql(arena, &capture->source), fingerprint, capture->watch_sql,
                     sql_literal(arena, capture->names.function));
    const PGresult *taken = postgres_script(master, arena, sql, error);
    if (!taken)
        return false;
    if (!result_bool(taken, 0, 1))
        return fail(error, ERROR_UNAVAILABLE, "a trigger was switched off during set-up");
    capture->watched = result_string(taken, 0, 2);

    const char *signature = arena_printf(arena, "%s %" PRIx64, result_string(taken, 0, 0),
                                         source_digest(arena, &capture->source));
    bool unbroken = g_strcmp0(signature, result_string(taken, 0, 3)) == 0;
    if (!unbroken && capture->saved_signature)
        log_warning("sync \"%s\": the definition or the master's tables changed in a way that "
                    "triggers do not see (TRUNCATE, ALTER, a disabled trigger, a restore), "
                    "so every instance is loaded again",
                    config->name);
    return (unbroken || restart_history(master, arena, capture, signature, error))
           && postgres_script(master, arena, "COMMIT", error);
}

bool
capture_start(Postgres *master, Arena *arena, const SyncConfig *config, Capture *capture,
              GError **error)
{
    return (capture->installed || create_tables(master, arena, capture, error))
           && place_triggers(master, arena, capture, error)
           && take_fingerprint(master, arena, config, capture, error);
}

/* Locks come before the snapshot, or a table rewritten in between would read as empty. NOWAIT, so
 * that tenon is never part of a deadlock. */
const char *
capture_begin_sql(Arena *arena, const Capture *capture)
{
    GString *tables = sql_buffer(arena, capture->installed ? capture->names.outbox : "");
    for (size_t i = 0; i < capture->source.count; i++)
        sql_list(tables, ", ", "%s", capture->source.tables[i].catalog.alone);
    return arena_printf(arena,
                        "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY;"
                        "LOCK %s IN ACCESS SHARE MODE NOWAIT",
                        tables->str);
}

bool
capture_note_orphans(Postgres *master, Capture *capture, GError **error)
{
    g_autoptr(Arena) arena = arena_new();
    capture->has_orphans = true;
    return postgres_script(
        master, arena, arena_printf(arena, "UPDATE %s SET orphans = true", capture->names.state),
        error);
}

bool
capture_reselect(Postgres *master, const Capture *capture, GError **error)
{
    g_autoptr(Arena) arena = arena_new();
    const char *sql = arena_printf(arena, "UPDATE %s SET reselect = true", capture->names.state);
    return !capture->installed || postgres_script(master, arena, sql, error);
}

bool
capture_remove(Postgres *master, const MasterNames *names, GError **error)
{
    g_autoptr(Arena) arena = arena_new();
    const char *drop = arena_printf(arena, "DROP FUNCTION IF EXISTS %s; DROP TABLE IF EXISTS %s",
                                    names->function, all_tables(arena, names));
    if (!run_each(master, arena, arena_printf(arena, DROP_TRIGGERS), names, error)
        || !postgres_script(master, arena, drop, error))
        return false;
    /* Refused while another sync has tables there, which is as it should be. */
    postgres_script(master, arena, "DROP SCHEMA IF EXISTS tenon", NULL);
    return true;
}

const char *
capture_owner(Arena *arena, const Capture *capture, const SyncConfig *config)
{
    return arena_printf(arena, "\"%s\" of master %s", config->name, capture->identity);
}
