/* Removes what is no longer wanted. */

#include "store/mongo/ledger_private.h"

enum { MOST_AT_ONCE = 1000 };

/* Rows are in order of time, so this reads only the oldest: one at first, and more while they go.
 */
static bool
prune_oldest(Ledger *ledger, Table table, int status, Micros before)
{
    RecordQuery query = { BY_STATUS, status, .limit = 1 };
    for (; before > 0 && query.limit <= MOST_AT_ONCE; query.limit *= 10) {
        g_autoptr(Arena) arena = arena_new();
        const GArray *rows = select_rows(ledger, arena, table, query, WITHOUT_BULK);
        for (guint i = 0; i < rows->len; i++) {
            const Row *row = &g_array_index(rows, Row, i);
            if (get_integer(row->parts[STATE].own, "created_at") >= before)
                return false;
            query.after = row->seq;
            /* A target job keeps its times and its answers, which belong to its records. */
            if (table == IN_TJOB)
                remove_request(ledger, arena, row);
            else
                change_row(ledger, (Row){ table, row->seq, .is_removed = true });
        }
        if (rows->len < query.limit)
            return false;
    }
    return before > 0;
}

/* Only the few flows that prune their content pay for this index. */
static void
index_content(Ledger *ledger)
{
    Place records = ledger->home.tables[IN_ADATA];
    g_autoptr(bson_t) command =
        BCON_NEW("createIndexes", BCON_UTF8(records.name), "indexes", "[", "{", "name",
                 "content_at", "key", "{", "tenon.state.status", BCON_INT32(1),
                 "tenon.body.content_at", BCON_INT32(1), "}", "partialFilterExpression", "{",
                 "tenon.body.content_at", "{", "$gt", BCON_INT64(0), "}", "}", "}", "]");
    if (ledger_ok(ledger))
        client_write(records, command, DURABLE, NULL, &ledger->failure);
}

static bool
prune_content(Ledger *ledger, Micros before)
{
    if (before == 0)
        return false;
    index_content(ledger);
    ledger_drain(ledger);
    g_autoptr(Arena) arena = arena_new();
    bson_t *filter = BCON_NEW("tenon.state.status", "{", "$in", "[", BCON_INT32(RECORD_REPEAT),
                              BCON_INT32(RECORD_FINISHED), BCON_INT32(RECORD_CONTINUE), "]", "}",
                              "tenon.body.content_at", "{", "$gt", BCON_INT64(0), "$lt",
                              BCON_INT64(before), "}");
    put_span(filter, ledger->head.marks, IN_ADATA, 0, LAST_SEQ);
    Found found = select_documents(
        ledger, arena, IN_ADATA, filter,
        BCON_NEW("hint", "content_at", "limit", BCON_INT64(MOST_AT_ONCE)), WITHOUT_BULK);
    size_t removed = 0;
    for (size_t i = 0; i < found.count; i++) {
        Row row = row_of_document(IN_ADATA, found.items[i]);
        if (!rows_get(ledger->rows, IN_ADATA, row.seq)) {
            remove_content(ledger, arena, &row);
            removed++;
        }
    }
    return removed == MOST_AT_ONCE;
}

bool
mongo_ledger_prune(Ledger *ledger, Retention before)
{
    if (prune_oldest(ledger, IN_LOG, ANY_STATUS, before.logs))
        return true;
    for (Table table = IN_SJOB; table <= IN_TJOB; table++) {
        if (prune_oldest(ledger, table, JOB_FINISHED, before.jobs)
            || prune_oldest(ledger, table, JOB_FAILED, before.jobs))
            return true;
    }
    if (prune_content(ledger, before.content))
        return true;
    prune_pieces(ledger);
    return false;
}
