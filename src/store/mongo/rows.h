/* Changes to a ledger's rows that its collections do not have yet, the latest for each row. */
#pragma once

#include "store/ledger.h"
#include "store/mongo/bson.h"

/* A Collection, or one of these. The numbers are stored. */
enum { IN_PUSH = IN_LOG + 1, IN_TEXT, TABLES };
typedef int Table;

/* After the flow's name. */
extern const char *const table_suffixes[TABLES];

/* A row has two parts, so that a change of state does not write its body again. */
typedef enum { BODY, STATE, PARTS } PartKind;

/* Two BSON documents: the fields that users see, and tenon's own. Neither, for no part. */
typedef struct {
    Text shown, own;
} Part;

typedef struct {
    Table table;
    Seq seq;
    int64_t commit; /* the last that changed it */
    Part parts[PARTS];
    bool is_new, is_removed;

    /* The first of these changes. */
    int64_t first_commit;
    Micros first_at;
} Row;

/* Whether the row answers the query, apart from its `after` and `limit`. Jobs and log entries have
 * a status too, and ANY_STATUS matches all that have one. */
bool row_matches(const Row *row, RecordQuery query);

typedef struct Rows Rows;

Rows *rows_new(bool is_searchable);
void rows_free(Rows *rows);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Rows, rows_free)

/* Copies the parts that the change has over those of its row. */
void rows_change(Rows *rows, const Row *change);

/* Removes the rows that `is_done` picks. */
void rows_drop(Rows *rows, bool (*is_done)(const Row *row, const void *user), const void *user);

/* What these give is valid until that row is changed or dropped. */

const Row *rows_get(const Rows *rows, Table table, Seq seq);

/* The table's next row in order of seq, or its first after NULL. */
const Row *rows_next(const Rows *rows, Table table, const Row *row);

/* Adds the rows that answer the query to an array of Row, in the order of its index. */
void rows_search(const Rows *rows, Table table, RecordQuery query, GArray *found);

const Row *rows_with_id(const Rows *rows, Text id);

/* The least `waits_for` that is greater than `after`, or no text. */
Text rows_next_wait(const Rows *rows, Text after);

/* An entry of the journal is one change after another. */
void entry_add(GString *entry, const Row *change);

/* False if it is damaged. */
bool entry_replay(Text entry, int64_t commit, Rows *rows);
