/* What the files of the MongoDB ledger share.
 *
 * A standalone server changes only one document at a time. So a transaction gathers its changes in
 * memory, and commits by storing them as an entry of the flow's journal and then naming that entry
 * in the flow's head, with a compare-and-set. An applier brings the collections up to date a moment
 * later. Until it has, every ledger lays the pending entries over what it reads. */
#pragma once

#include "store/mongo/applier.h"
#include "store/views.h"

typedef struct {
    int64_t commit, token;
} Pending;

typedef struct {
    int64_t commit; /* -1 when it must be read again */
    int64_t fence, edits;
    Marks marks;
    Marks erased; /* of rows that may still have to be removed */
    Tally tally;
    Seq last_piece, dropped_pushes;
    GString *state; /* NULL for none */
    GArray *pending;
    bson_t *saved; /* its fields as last read or written */
} Head;

typedef struct {
    int64_t token; /* 0 while it is not held */
    Micros shown_at;
} Lock;

typedef struct Known Known;

struct Ledger {
    LedgerBase base;
    Arena *arena;
    Home home;
    LedgerMode mode;
    int64_t fence; /* under LEDGER_RUN, once it is established */
    Ledger *owner; /* of a sibling */
    GHashTable *siblings;
    bool is_current; /* a sibling whose head was read in its owner's transaction */
    GError *failure;

    Head head;
    Lock lock;
    Rows *rows; /* the pending entries, and this transaction's changes */
    int64_t applied;
    Applier *applier;

    /* This transaction's. */
    GString *entry;
    GArray *unchecked; /* Revisions that moves have relied on */
    JobCache jobs;

    Known *known;
    Arena *scratch;
    bson_t *shown, *own; /* the part that is being made */
};

typedef struct {
    Seq seq;
    int64_t revision;
} Revision;

/* ledger.c. Failures are sticky: `ledger_ok(ledger) && step(…, ledger_failure(ledger))`. */

GError **ledger_failure(Ledger *ledger);
bool ledger_ok(Ledger *ledger);
void ledger_fail(Ledger *ledger, ErrorCode code, const char *message);

/* Waits until the collections have all that is committed. */
void ledger_drain(Ledger *ledger);

/* journal.c */

void head_clear(Head *head);
bool head_has_changed(const Head *head);

/* Brings the head and the rows up to date, and returns whether they were not. */
bool head_read(Ledger *ledger);
void head_commit(Ledger *ledger);

/* lock.c */

/* Waits for it, and returns the head's commit. */
int64_t lock_acquire(Ledger *ledger);

/* Shows those who wait that a long transaction is alive. */
void lock_keep(Ledger *ledger);
void lock_abandon(Ledger *ledger);

/* select.c. Rows are valid until the arena ends or they are changed. */

typedef enum { WITHOUT_BULK, WITH_BULK } Bulk; /* content, requests and the like */

/* Documents as the collection has them. Takes `filter` and `options`, which may be NULL. */
Found select_documents(Ledger *ledger, Arena *arena, Table table, bson_t *filter, bson_t *options,
                       Bulk bulk);

/* False for one that has been removed. */
bool select_overlay(const Ledger *ledger, Table table, Text document, Row *row);

/* Arrays of Row, which end with the arena. */
GArray *select_rows(Ledger *ledger, Arena *arena, Table table, RecordQuery query, Bulk bulk);

/* One for each of `seqs`, whose own seq is 0 if there is no such row. */
Row *select_seqs(Ledger *ledger, Arena *arena, Table table, const Seq *seqs, size_t count,
                 Bulk bulk);

/* parts.c */

/* Starts a part in `ledger->shown` and `ledger->own`. */
void part_begin(Ledger *ledger);

/* Ends it. The part is valid until `ledger->scratch` is reset. */
Part part_end(Ledger *ledger);

/* Adds the change to the transaction, and resets `ledger->scratch`. */
void change_row(Ledger *ledger, Row change);

/* Shows those fields of a view, a list that ends in NULL, with the types that the layout has. */
void show_fields(Ledger *ledger, Value view, const char *const *names, size_t most);

/* Keeps a text of any size among the part's own fields. */
void keep_text(Ledger *ledger, const Row *row, const char *key, Text text);
Text kept_text(Ledger *ledger, Arena *arena, Part part, const char *key);

/* Shows a value and, unless that is exact, keeps its JSON too. `json` is no text if it is just what
 * json_write() gives. */
void keep_value(Ledger *ledger, const Row *row, const char *key, Value value, Text json);
Value kept_value(Ledger *ledger, Arena *arena, Part part, const char *key);

/* Removes pieces of large texts that no row refers to any more. */
void prune_pieces(Ledger *ledger);

/* known.c. Documents are valid until the next is asked for by ID. */

Known *known_new(void);
void known_free(Known *known);
void forget_known(Ledger *ledger);

/* Asks the server if need be. No text for an ID that the collection lacks. */
Text known_by_id(Ledger *ledger, Text id, Bulk bulk);

/* No text, and false, for what has not been read ahead. */
Text known_by_seq(const Ledger *ledger, Seq seq, Bulk bulk);
bool known_by_group(Ledger *ledger, Text key, Found *members);

/* When the group of one of these is asked for, those of all are read. */
void expect_groups(Ledger *ledger, Records members);

/* records.c */

void check_revisions(Ledger *ledger);
void remove_content(Ledger *ledger, Arena *arena, const Row *row);

/* jobs.c */

void remove_request(Ledger *ledger, Arena *arena, const Row *row);
