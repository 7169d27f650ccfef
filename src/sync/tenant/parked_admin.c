#include "sync/tenant/parked_admin.h"

#define MATCHES_FILTER                                                                             \
    "status <> 'done' AND sync = $1 AND ($2::text IS NULL OR \"entityType\" = $2)"                 \
    " AND ($3::text IS NULL OR \"sourceKey\" = $3)"

#define FILTER_PARAMS(filter)                                                                      \
    PARAMS(param_string((filter).sync), param_string((filter).table), param_string((filter).key))

bool
parked_count(Postgres *tenant, const char *sync, ParkedCounts *counts, GError **error)
{
    g_autoptr(Arena) arena = arena_new();
    const PGresult *row = postgres_query_prepared(
        tenant, arena,
        "SELECT count(*) FILTER (WHERE status IN ('waiting', 'retrying')),"
        " count(*) FILTER (WHERE status = 'dead'), count(*) FILTER (WHERE status = 'held')"
        " FROM " PARKED_TABLE " WHERE status <> 'done' AND sync = $1",
        PARAMS(param_string(sync)), error);
    if (row)
        *counts = (ParkedCounts){ result_integer(row, 0, 0), result_integer(row, 0, 1),
                                  result_integer(row, 0, 2) };
    return row != NULL;
}

const char *
parked_last_reason(Postgres *tenant, Arena *arena, const char *sync, GError **error)
{
    const PGresult *row = postgres_query(
        tenant, arena,
        "SELECT (SELECT concat(\"entityType\" || ' ' || \"sourceKey\" || ': ', error_msg)"
        " FROM " PARKED_TABLE " WHERE status = 'dead' AND sync = $1 ORDER BY id DESC LIMIT 1)",
        PARAMS(param_string(sync)), error);
    return row ? PQgetvalue(row, 0, 0) : NULL;
}

bool
parked_prune(Postgres *tenant, const char *sync, Micros age, GError **error)
{
    g_autoptr(Arena) arena = arena_new();
    return postgres_query(tenant, arena,
                          "DELETE FROM " PARKED_TABLE " WHERE sync = $1"
                          " AND (status = 'done' OR \"entityType\" IS NULL)"
                          " AND at < now() - $2::float8 * interval '1 us'",
                          PARAMS(param_string(sync), param_integer(arena, age)), error);
}

bool
parked_act(Postgres *tenant, ParkedFilter filter, ParkedAction action, size_t *count,
           GError **error)
{
    static const char *const statements[] = {
        [PARKED_RETRY_DEAD] = "UPDATE " PARKED_TABLE " SET due = now() WHERE " MATCHES_FILTER
                              " AND status = 'dead' AND due IS NOT NULL",
        [PARKED_RETRY] =
            "UPDATE " PARKED_TABLE " SET due = now() WHERE " MATCHES_FILTER " AND due IS NOT NULL",
        [PARKED_APPROVE] = "UPDATE " PARKED_TABLE " SET due = now(),"
                           " status = replace(status, 'held', 'waiting') WHERE " MATCHES_FILTER
                           " AND \"entityType\" IS NOT NULL",
        [PARKED_DISCARD] =
            "UPDATE " PARKED_TABLE " SET status = 'done', event = NULL, due = NULL,"
            " \"localKey\" = NULL, at = now() WHERE " MATCHES_FILTER " AND status = 'dead'",
    };
    g_autoptr(Arena) arena = arena_new();
    PGresult *result =
        postgres_query(tenant, arena, statements[action], FILTER_PARAMS(filter), error);
    *count = result ? result_changed(result) : 0;
    return result != NULL;
}

bool
parked_list(Postgres *tenant, ParkedFilter filter, bool (*each)(void *user, const ParkedRow *),
            void *user, GError **error)
{
    g_autoptr(Arena) arena = arena_new();
    if (!postgres_script(tenant, arena, "BEGIN READ ONLY", error)
        || !postgres_query(tenant, arena,
                           "DECLARE parked CURSOR FOR SELECT \"entityType\", \"sourceKey\", action,"
                           " status, \"eventId\", error_msg, tries,"
                           " (extract(epoch FROM at) * 1e6)::bigint FROM " PARKED_TABLE
                           " WHERE " MATCHES_FILTER " ORDER BY status, id",
                           FILTER_PARAMS(filter), error))
        return false;
    for (bool more = true; more;) {
        arena_reset(arena);
        const PGresult *rows = postgres_script(tenant, arena, "FETCH 1000 parked", error);
        if (!rows)
            return false;
        more = PQntuples(rows) > 0;
        for (int i = 0; more && i < PQntuples(rows); i++)
            more =
                each(user, &(ParkedRow){ result_string(rows, i, 0), result_string(rows, i, 1),
                                         result_string(rows, i, 2), result_string(rows, i, 3),
                                         result_string(rows, i, 4), result_string(rows, i, 5),
                                         result_integer(rows, i, 6), result_integer(rows, i, 7) });
    }
    return postgres_script(tenant, arena, "COMMIT", error);
}
