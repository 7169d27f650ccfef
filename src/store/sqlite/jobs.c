/* Jobs and log entries. */

#include "store/sqlite/ledger_private.h"

static void
write_job(Ledger *ledger, Arena *arena, const Job *job)
{
    db_run(ledger->db,
           "REPLACE INTO job VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
           bind_job(ledger, job->kind, job->seq), bind_int(job->status), bind_int(job->step),
           bind_string(job->api), bind_int(job->retries), bind_int(job->created_at),
           bind_int(job->handle_at), bind_int(job->active_begin), bind_int(job->active_end),
           bind_int(job->dispatch_begin), bind_int(job->dispatch_end), bind_text(job->records),
           bind_text(job->data_range), bind_text(job->sdk), bind_text(job->history),
           bind_text(job->result), bind_blob(blob_pack(arena, job->response)),
           bind_blob(blob_pack(arena, job->answers)));
}

void
sqlite_ledger_begin_job(Ledger *ledger, Job *job, const Move *moves, size_t count)
{
    g_autoptr(Arena) arena = arena_new();
    job->seq = ++ledger->counters.last_job[job->kind];
    write_job(ledger, arena, job);
    if (!job->is_pruned)
        db_run(ledger->db, "INSERT INTO request VALUES (?, ?, ?)",
               bind_job(ledger, job->kind, job->seq), bind_blob(blob_pack(arena, job->params)),
               bind_blob(blob_pack(arena, job->outputs)));
    claim_records(ledger, moves, count);
}

void
sqlite_ledger_settle_job(Ledger *ledger, const Job *job, const Move *moves, size_t count)
{
    g_autoptr(Arena) arena = arena_new();
    write_job(ledger, arena, job);
    release_records(ledger, job, moves, count);
}

static Text
column_unpacked(Ledger *ledger, Arena *arena, Rows *rows, int column)
{
    Text blob = column_bytes(rows, column);
    if (!blob.data || !blob_unpack(ledger, blob, ledger->scratch))
        return (Text){ 0 };
    return text_copy(arena, text_of_buffer(ledger->scratch));
}

bool
sqlite_ledger_job(Ledger *ledger, Arena *arena, JobKind kind, Seq seq, JobDetail detail, Job *job)
{
    Bind key = bind_job(ledger, kind, seq);
    g_autoptr(Rows) rows = db_query(ledger->db, "SELECT * FROM job WHERE key = ?", key);
    if (!db_next(ledger->db, rows))
        return false;
    *job = (Job){
        .kind = kind,
        .seq = seq,
        .status = sqlite3_column_int(rows, 1),
        .step = sqlite3_column_int(rows, 2),
        .api = column_copy(arena, rows, 3).data,
        .retries = sqlite3_column_int(rows, 4),
        .created_at = sqlite3_column_int64(rows, 5),
        .handle_at = sqlite3_column_int64(rows, 6),
        .active_begin = sqlite3_column_int64(rows, 7),
        .active_end = sqlite3_column_int64(rows, 8),
        .dispatch_begin = sqlite3_column_int64(rows, 9),
        .dispatch_end = sqlite3_column_int64(rows, 10),
        .records = column_copy(arena, rows, 11),
        .data_range = column_copy(arena, rows, 12),
        .sdk = column_copy(arena, rows, 13),
        .history = column_copy(arena, rows, 14),
        .result = column_copy(arena, rows, 15),
    };
    job->response = column_unpacked(ledger, arena, rows, 16);
    job->answers = column_unpacked(ledger, arena, rows, 17);
    if (detail == JOB_BRIEF)
        return true;

    g_autoptr(Rows) request = db_query(ledger->db, "SELECT * FROM request WHERE key = ?", key);
    job->is_pruned = !db_next(ledger->db, request);
    if (!job->is_pruned) {
        job->params = column_unpacked(ledger, arena, request, 1);
        job->outputs = column_unpacked(ledger, arena, request, 2);
    }
    return true;
}

Seq
sqlite_ledger_job_after(Ledger *ledger, JobKind kind, int status, Seq after)
{
    const char *sql =
        status == ANY_STATUS || status == JOB_FINISHED
            ? "SELECT key FROM request CROSS JOIN job USING (key)"
              " WHERE key > ? AND key <= ? AND ? IN (-1, status) ORDER BY key LIMIT 1"
            : "SELECT key FROM job INDEXED BY job_status CROSS JOIN request USING (key)"
              " WHERE key > ? AND key <= ? AND status = ? AND status <> 2"
              " ORDER BY key LIMIT 1";
    return db_integer(ledger->db, sql, bind_job(ledger, kind, after),
                      bind_job(ledger, kind, LAST_JOB), bind_int(status))
           & LAST_JOB;
}

void
sqlite_ledger_add_log(Ledger *ledger, const LogEntry *entry)
{
    db_run(ledger->db, "INSERT INTO log VALUES (?, ?, ?, ?, ?)",
           bind_key(ledger, ++ledger->counters.last_log), bind_int(entry->status),
           bind_int(entry->created_at), bind_text(entry->text), bind_text(entry->content));
}

bool
sqlite_ledger_log_after(Ledger *ledger, Arena *arena, int status, Seq after, LogEntry *entry)
{
    g_autoptr(Rows) rows = db_query(
        ledger->db,
        "SELECT * FROM log WHERE key > ? AND key <= ? AND ? IN (-1, status) ORDER BY key LIMIT 1",
        bind_key(ledger, after), bind_key(ledger, LAST_SEQ), bind_int(status));
    if (!db_next(ledger->db, rows))
        return false;
    *entry =
        (LogEntry){ column_seq(rows, 0), sqlite3_column_int(rows, 1), sqlite3_column_int64(rows, 2),
                    column_copy(arena, rows, 3), column_copy(arena, rows, 4) };
    return true;
}
