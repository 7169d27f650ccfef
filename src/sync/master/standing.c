#include "sync/master/standing.h"

#define MICROS_SINCE(time) "(extract(epoch FROM clock_timestamp() - " time ") * 1e6)::bigint"

static bool
read_totals(Postgres *master, Arena *arena, const SyncConfig *config, const MasterNames *names,
            Standing *standing, GError **error)
{
    const char *sql = arena_printf(
        arena,
        "SELECT EXISTS (SELECT FROM pg_locks l JOIN pg_database d ON d.oid = l.database"
        "   WHERE datname = current_database() AND locktype = 'advisory' AND granted"
        "   AND classid = hashtext('tenon publish')::oid AND objid = hashtext($1)::oid),"
        "  (SELECT error FROM %s), count(*), min(id), max(id), " MICROS_SINCE(
            "min(at)") ","
                       "  (SELECT sum(kept) FROM (SELECT max(number) - min(number) FROM %s GROUP BY tenant)"
                       "   t (kept)), pg_total_relation_size($2) + pg_total_relation_size($3) FROM %s",
        names->state, names->journal, names->outbox);
    const PGresult *row =
        postgres_query(master, arena, sql,
                       PARAMS(param_string(config->name), param_string(names->outbox),
                              param_string(names->journal)),
                       error);
    if (row)
        *standing = (Standing){ result_bool(row, 0, 0),    result_string(row, 0, 1),
                                result_integer(row, 0, 2), result_integer(row, 0, 3),
                                result_integer(row, 0, 4), result_integer(row, 0, 5),
                                result_integer(row, 0, 6), result_integer(row, 0, 7) };
    return row != NULL;
}

bool
standing_read(Postgres *master, Arena *arena, const SyncConfig *config, Standing *standing,
              GError **error)
{
    MasterNames names = master_names(arena, config->name);
    if (!read_totals(master, arena, config, &names, standing, error))
        return false;
    SqlArray *ids = sql_array_new(arena, OF_TEXT);
    standing->instances = arena_array(arena, InstanceStanding, config->instances.count);
    for (size_t i = 0; i < config->instances.count; i++) {
        sql_array_add(ids, text_of(config_instance(config, i)->id));
        standing->instances[i].silence = NEVER;
    }
    const char *sql = arena_printf(
        arena,
        "SELECT place - 1, loaded AND EXISTS (SELECT FROM %1$s j"
        "   WHERE (j.tenant, j.number, j.token) = (i.tenant, i.number, i.token)), busy, number,"
        "  (SELECT max(number) FROM %1$s WHERE tenant = i.tenant),"
        "  (SELECT " MICROS_SINCE(
            "changed_at") " FROM %1$s"
                          "   WHERE tenant = i.tenant AND number > i.number ORDER BY number LIMIT 1),"
                          "  " MICROS_SINCE(
                              "heard_at") ", waiting, dead, held, error"
                                          " FROM unnest($1) WITH ORDINALITY d (id, place) JOIN %2$s i USING (id)",
        names.journal, names.instances);
    const PGresult *rows = postgres_query(master, arena, sql, PARAMS(param_array(ids)), error);
    for (int i = 0; rows && i < PQntuples(rows); i++) {
        standing->instances[result_integer(rows, i, 0)] = (InstanceStanding){
            .known = true,
            .loaded = result_bool(rows, i, 1),
            .busy = result_bool(rows, i, 2),
            .applied = result_integer(rows, i, 3),
            .head = result_integer(rows, i, 4),
            .lag = result_integer(rows, i, 5),
            .silence = PQgetisnull(rows, i, 6) ? NEVER : result_integer(rows, i, 6),
            .parked = { result_integer(rows, i, 7), result_integer(rows, i, 8),
                        result_integer(rows, i, 9) },
            .error = result_string(rows, i, 10),
        };
    }
    return rows != NULL;
}
