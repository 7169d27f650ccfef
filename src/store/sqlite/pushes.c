#include "store/sqlite/ledger_private.h"

void
sqlite_ledger_add_push(Ledger *ledger, Text documents)
{
    db_run(ledger->db, "INSERT INTO push VALUES (?, ?)",
           bind_key(ledger, ++ledger->counters.last_push), bind_text(documents));
}

Text
sqlite_ledger_push_after(Ledger *ledger, Arena *arena, Seq *seq)
{
    g_autoptr(Rows) rows =
        db_query(ledger->db, "SELECT * FROM push WHERE key > ? AND key <= ? ORDER BY key LIMIT 1",
                 bind_key(ledger, *seq), bind_key(ledger, LAST_SEQ));
    if (!db_next(ledger->db, rows))
        return (Text){ 0 };
    *seq = column_seq(rows, 0);
    return column_copy(arena, rows, 1);
}

void
sqlite_ledger_drop_pushes(Ledger *ledger, Seq last)
{
    db_run(ledger->db, "DELETE FROM push WHERE key BETWEEN ? AND ?", bind_key(ledger, 0),
           bind_key(ledger, last));
}
