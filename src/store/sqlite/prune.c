/* Removes what is no longer wanted. Rows are in order of time, so each removal looks only at the
 * oldest ones. */

#include "store/sqlite/ledger_private.h"

enum { MOST_AT_ONCE = 2000 };

#define SPAN(ledger) bind_key(ledger, 0), bind_key(ledger, LAST_SEQ)

void
sqlite_ledger_erase(Ledger *ledger)
{
    static const char *const statements[] = {
        "DELETE FROM record WHERE key BETWEEN ? AND ?",
        "DELETE FROM chunk WHERE key BETWEEN ? AND ?",
        "DELETE FROM claim WHERE key BETWEEN ? AND ?",
        "DELETE FROM job WHERE key BETWEEN ? AND ?",
        "DELETE FROM request WHERE key BETWEEN ? AND ?",
        "DELETE FROM log WHERE key BETWEEN ? AND ?",
        "DELETE FROM push WHERE key BETWEEN ? AND ?",
    };
    for (size_t i = 0; i < G_N_ELEMENTS(statements); i++)
        db_run(ledger->db, statements[i], SPAN(ledger));
    db_run(ledger->db, "DELETE FROM flow WHERE number = ?", bind_int(ledger->number));
}

/* The keys that `sql` selects, up to the first whose time is not before `before`. */
static GArray *
oldest_keys(Ledger *ledger, Rows *rows, Micros before)
{
    GArray *keys = g_array_new(false, false, sizeof(int64_t));
    while (keys->len < MOST_AT_ONCE && db_next(ledger->db, rows)
           && sqlite3_column_int64(rows, 1) < before) {
        int64_t key = sqlite3_column_int64(rows, 0);
        g_array_append_val(keys, key);
    }
    rows_end(rows);
    return keys;
}

static bool
remove_keys(Ledger *ledger, const char *sql, const GArray *keys)
{
    for (guint i = 0; i < keys->len; i++)
        db_run(ledger->db, sql, bind_int(g_array_index(keys, int64_t, i)));
    return keys->len == MOST_AT_ONCE;
}

static bool
prune_logs(Ledger *ledger, Micros before)
{
    g_autoptr(GArray) keys = oldest_keys(
        ledger,
        db_query(ledger->db,
                 "SELECT key, created_at FROM log WHERE key BETWEEN ? AND ? ORDER BY key",
                 SPAN(ledger)),
        before);
    return remove_keys(ledger, "DELETE FROM log WHERE key = ?", keys);
}

/* A target job keeps its times and its answers, which belong to its records. */
static bool
prune_jobs(Ledger *ledger, JobKind kind, Micros before)
{
    g_autoptr(GArray) keys =
        oldest_keys(ledger,
                    db_query(ledger->db,
                             "SELECT key, created_at FROM request CROSS JOIN job USING (key)"
                             " WHERE key BETWEEN ? AND ? AND status IN (2, 3) ORDER BY key",
                             bind_job(ledger, kind, 0), bind_job(ledger, kind, LAST_JOB)),
                    before);
    remove_keys(ledger,
                kind == SOURCE_JOB ? "DELETE FROM job WHERE key = ?"
                                   : "UPDATE job SET (records, data_range, history, response)"
                                     " = (NULL, NULL, NULL, NULL) WHERE key = ?",
                keys);
    return remove_keys(ledger, "DELETE FROM request WHERE key = ?", keys);
}

static bool
prune_content(Ledger *ledger, Micros before)
{
    Micros oldest = db_integer(
        ledger->db, "SELECT created_at FROM chunk WHERE key BETWEEN ? AND ? ORDER BY key LIMIT 1",
        SPAN(ledger));
    if (oldest == 0 || oldest >= before || ledger->counters.tally.by_status[RECORD_QUEUE] > 0)
        return false;

    g_autoptr(GArray) keys = oldest_keys(
        ledger,
        db_query(
            ledger->db,
            "SELECT key, created_at FROM chunk WHERE key BETWEEN ?1 AND ?2 AND key - ?1 NOT IN ("
            " SELECT chunk FROM record INDEXED BY record_status WHERE status <> 2"
            "  AND status IN (0, 3, 7, 8, 9, 10, 11) AND key BETWEEN ?1 AND ?2"
            " UNION SELECT chunk FROM record WHERE key > ?3 AND key <= ?2 AND status IS NULL)"
            " ORDER BY key",
            SPAN(ledger), bind_key(ledger, ledger->counters.frontier)),
        before);
    ledger->chunk.key = 0;
    return remove_keys(ledger, "DELETE FROM chunk WHERE key = ?", keys);
}

bool
sqlite_ledger_prune(Ledger *ledger, Retention before)
{
    return prune_logs(ledger, before.logs) || prune_jobs(ledger, SOURCE_JOB, before.jobs)
           || prune_jobs(ledger, TARGET_JOB, before.jobs) || prune_content(ledger, before.content);
}
