/* The layout of a tenant's file, which docs/store.md explains.
 *
 * Flows share the tables. Every `key` is the flow's number shifted left by 40 bits, plus a sequence
 * number, so that a flow's rows lie together in the order in which they were made. */

#include "store/sqlite/folder.h"

const Schema tenant_schema = {
    1,
    "CREATE TABLE flow ("
    "  number INTEGER PRIMARY KEY AUTOINCREMENT, name TEXT NOT NULL UNIQUE,"
    "  created_at INTEGER NOT NULL, fence INTEGER NOT NULL DEFAULT 0,"
    "  edits INTEGER NOT NULL DEFAULT 0, counters BLOB, state TEXT);"

    /* Source documents, a few to a compressed chunk. `paths` are the lists that were flattened. */
    "CREATE TABLE chunk ("
    "  key INTEGER PRIMARY KEY, created_at INTEGER NOT NULL, paths TEXT, body BLOB NOT NULL);"

    /* A record is written once. While `status` is NULL, its state is that of the claim that covers
     * it, or AWAIT if none does; any other change writes the state into the row. */
    "CREATE TABLE record ("
    "  key INTEGER PRIMARY KEY, flow INTEGER NOT NULL, id TEXT NOT NULL, number TEXT,"
    "  relation_id TEXT, chunk INTEGER, start INTEGER, size INTEGER, lines TEXT,"
    "  digest INTEGER NOT NULL, source_job INTEGER NOT NULL, created_at INTEGER NOT NULL,"
    "  group_key TEXT, status INTEGER, revision INTEGER, flags INTEGER, target_job INTEGER,"
    "  slot INTEGER, sent_digest INTEGER, delivered_digest INTEGER, step INTEGER, part INTEGER,"
    "  tries INTEGER, steps TEXT, problem TEXT, waits_for TEXT);"
    "CREATE UNIQUE INDEX record_id ON record (flow, id);"
    "CREATE INDEX record_number ON record (flow, number) WHERE number IS NOT NULL;"
    "CREATE INDEX record_status ON record (status) WHERE status <> 2;"
    "CREATE INDEX record_group ON record (flow, group_key) WHERE group_key IS NOT NULL;"
    "CREATE INDEX record_waiting ON record (flow, waits_for) WHERE waits_for IS NOT NULL;"

    /* Records `key` to `last` went into `job` from `slot` on; `digests` has 8 bytes for each. They
     * are QUEUE until `finished`. */
    "CREATE TABLE claim ("
    "  key INTEGER PRIMARY KEY, last INTEGER NOT NULL, job INTEGER NOT NULL,"
    "  slot INTEGER NOT NULL, finished INTEGER NOT NULL, digests BLOB NOT NULL);"

    /* Source and target jobs, told apart by bit 39 of the key. The request has a table of its own,
     * so that settling a job does not write it again. */
    "CREATE TABLE job ("
    "  key INTEGER PRIMARY KEY, status INTEGER NOT NULL, step INTEGER NOT NULL, api TEXT,"
    "  retries INTEGER NOT NULL, created_at INTEGER NOT NULL, handle_at INTEGER NOT NULL,"
    "  active_begin INTEGER NOT NULL, active_end INTEGER NOT NULL,"
    "  dispatch_begin INTEGER NOT NULL, dispatch_end INTEGER NOT NULL,"
    "  records TEXT, data_range TEXT, sdk TEXT, history TEXT, result TEXT,"
    "  response BLOB, answers BLOB);"
    "CREATE INDEX job_status ON job (status) WHERE status <> 2;"
    "CREATE TABLE request (key INTEGER PRIMARY KEY, params BLOB, outputs BLOB);"

    "CREATE TABLE push (key INTEGER PRIMARY KEY, documents TEXT NOT NULL);"

    "CREATE TABLE log ("
    "  key INTEGER PRIMARY KEY, status INTEGER NOT NULL, created_at INTEGER NOT NULL,"
    "  text TEXT NOT NULL, content TEXT);",
};
