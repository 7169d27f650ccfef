/* A ledger is all that the store knows about one flow: its records (ADATA), its source and target
 * jobs (SJOB, TJOB), its log and its cursor. One thread uses it at a time.
 *
 * Every call belongs to a transaction. Failures are sticky: after one, reads find nothing, writes
 * do nothing, and ledger_commit() reports it. So a step is written straight through, and becomes
 * durable whole or not at all. A ledger that is only read sees what was committed when its
 * transaction began and, on MongoDB, may see later commits too. */
#pragma once

#include "store/store.h"

typedef struct Ledger Ledger;

/* Counts a flow's records, source jobs, target jobs or log entries, from 1. */
typedef int64_t Seq;

/* These numbers are stored. Those below 10 are also what users see. */
typedef enum {
    RECORD_AWAIT = 0,
    RECORD_REPEAT = 1,
    RECORD_FINISHED = 2,
    RECORD_ERROR = 3,
    RECORD_QUEUE = 5,
    RECORD_CONTINUE = 6,
    RECORD_UN_HANDLE = 7,
    RECORD_UNKNOWN = 8,
    RECORD_CHANGED = 9,
    RECORD_WAITING = 10,  /* shown as AWAIT: for what a look-up did not find */
    RECORD_GATHERED = 11, /* shown as AWAIT: for its group to close */
    RECORD_STATUSES,
} RecordStatus;

/* These bits are stored. */
enum {
    RECORD_MAYBE_SENT = 1 << 0, /* a request for its current step had no known outcome */
    RECORD_STALE = 1 << 1,      /* the source changed after its first step was sent */
    RECORD_FORCED = 1 << 2,     /* a user asked for it to be sent, whatever went before */
    RECORD_MISSING = 1 << 3,    /* the source no longer has it */
    RECORD_UNFIT = 1 << 4,      /* it has no ID of its own, or no lines, and is never sent */
    RECORD_REREAD = 1 << 5,     /* its content is wanted, and has been pruned */
    RECORD_DIFFERS = 1 << 6,    /* what may have been sent is not what would be sent now */
    RECORD_PLACED = 1 << 7,     /* its part of its group is fixed */
    RECORD_AT_FAULT = 1 << 8,   /* a member whose ERROR is its own, and not its document's */
};

typedef struct {
    RecordStatus status;
    unsigned flags;
    int step;  /* the next to send; 0 before the first and after the last */
    int part;  /* of its group, from 1, once RECORD_PLACED */
    int tries; /* of this step that ended without a verdict */
    int slot;  /* its place in target_job's request */
    Seq target_job;
    uint64_t sent_digest;      /* of the output that its first step last carried */
    uint64_t delivered_digest; /* of the output that the target has; 0 for none */
    Text group;
    Text steps; /* JSON: each earlier step's answer, by name */
    Text problem;
    Text waits_for;
} RecordState;

/* Where the back end keeps a record's content. */
typedef struct {
    int64_t chunk;
    uint32_t start, size;
} Shelf;

typedef struct {
    Seq seq;
    int64_t revision; /* every write is a compare-and-set on it */
    Text id, number, relation_id;
    Text lines; /* which line of its document it is, as line_pick() takes it */
    uint64_t digest;
    Seq source_job;
    Micros created_at;
    RecordState state;
    Value content; /* missing until ledger_load(), and once pruned */
    Shelf shelf;
} Record;

typedef struct {
    Record *items;
    size_t count;
} Records;

/* For sorting Records. */
static inline int
record_compare_seqs(const void *one, const void *other)
{
    Seq difference = ((const Record *)one)->seq - ((const Record *)other)->seq;
    return (difference > 0) - (difference < 0);
}

typedef enum { SOURCE_JOB, TARGET_JOB } JobKind;

typedef enum {
    JOB_WAITING = 0,
    JOB_RUNNING = 1,
    JOB_FINISHED = 2,
    JOB_FAILED = 3,
    JOB_TO_RETRY = 5,
    JOB_UNKNOWN = 8,
} JobStatus;

typedef struct {
    JobKind kind;
    Seq seq;
    JobStatus status;
    int step, retries;
    const char *api;
    Micros created_at, handle_at, active_begin, active_end, dispatch_begin, dispatch_end;
    Text records; /* as ranges.h writes them */
    /* The rest is JSON. */
    Text params;
    Text outputs; /* the mapped records, kept where the target can confirm them */
    Text data_range, sdk, result;
    Text history;   /* the attempts before the last */
    Text response;  /* to the last */
    Text answers;   /* by slot */
    bool is_pruned; /* known for JOB_WHOLE: only its times, results and answers are left */
} Job;

typedef enum { LOG_RECORD, LOG_NOTICE, LOG_SUCCESS, LOG_ERROR, LOG_FATAL, LOG_DEBUG } LogStatus;

typedef struct {
    Seq seq;
    LogStatus status;
    Micros created_at;
    Text text;
    Text content; /* JSON */
} LogEntry;

/* Opening and transactions. */

typedef enum {
    LEDGER_READ,    /* creates nothing; a flow that never ran reads as empty */
    LEDGER_EDIT,    /* a user's change, which a running flow is told of */
    LEDGER_RECEIVE, /* adds pushes, beside any run */
    LEDGER_RUN,     /* holds the flow's lease: ERROR_CONFLICT while another does */
} LedgerMode;

Ledger *ledger_open(Store *store, const char *tenant, const char *flow, LedgerMode mode,
                    GError **error);

/* Rolls back what is not committed. */
void ledger_close(Ledger *ledger);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Ledger, ledger_close)

/* Another flow of the tenant, to be read inside this ledger's transactions. Owned by `ledger`.
 * NULL while that flow has never run. */
Ledger *ledger_sibling(Ledger *ledger, const char *flow);

/* Returns whether a user has edited the flow's records since this ledger's last transaction. */
bool ledger_begin(Ledger *ledger);
bool ledger_commit(Ledger *ledger, GError **error);

/* Lets the wait for the disk overlap other work, and returns whether this back end can. If so, a
 * commit from now on survives the process at once, but a power cut only when a sync that began
 * after it has ended. Transactions may go on while a sync is under way. */
bool ledger_defer_syncs(Ledger *ledger);
void ledger_sync_begin(Ledger *ledger);
bool ledger_sync_end(Ledger *ledger, GError **error);

/* False once another run may have taken the flow over: nothing more may then be sent. */
bool ledger_is_held(const Ledger *ledger);

/* Transitions. */

typedef struct {
    Record *record; /* new when its seq is 0; gets its seq, revision and shelf */
    Text document;  /* JSON; the lines of one document follow each other and share the pointer */
} Staged;

/* Writes records, each of which has its `content`, or neither that nor a document if it is pruned.
 * `paths` is as line_pick() takes it. */
void ledger_stage(Ledger *ledger, Value paths, const Staged *staged, size_t count);

typedef struct {
    Record *record; /* gets the new state and revision */
    RecordState to;
} Move;

void ledger_move(Ledger *ledger, Record *record, RecordState to);

/* The seq that the next job of that kind will get. */
Seq ledger_next_job(const Ledger *ledger, JobKind kind);

/* Adds a job, giving it its seq, and moves the records that it carries. */
void ledger_begin_job(Ledger *ledger, Job *job, const Move *moves, size_t count);

/* Saves how a job stands, all but its request, and moves its records. */
void ledger_settle_job(Ledger *ledger, const Job *job, const Move *moves, size_t count);

void ledger_log(Ledger *ledger, LogStatus status, Text text, Text content);

/* The same, at the entry's own time. It gets the next seq. */
void ledger_add_log(Ledger *ledger, const LogEntry *entry);

/* The flow's cursor and the like, as JSON. */
Text ledger_state(Ledger *ledger, Arena *arena);
void ledger_set_state(Ledger *ledger, Text state);

/* Stores a digest of the rules that the flow runs under, and returns whether it is a new one. */
bool ledger_note_rules(Ledger *ledger, uint64_t digest);

/* Pushes are what was sent to the flow and is not yet staged: each a JSON list of documents. */
void ledger_add_push(Ledger *ledger, Text documents);

/* The first after `*seq`, which it moves on; or no text. */
Text ledger_push_after(Ledger *ledger, Arena *arena, Seq *seq);
void ledger_drop_pushes(Ledger *ledger, Seq last);

/* What a copy of the ledger must share with it, beside its rows. */
typedef struct {
    Micros created_at; /* 0 for a flow that never ran */
    int number;        /* of 16 bits; with `created_at`, the start of every ObjectId */
    Seq last_job[2], last_log, last_push;
    uint64_t rules;
} Marks;

Marks ledger_marks(const Ledger *ledger);

/* `created_at` and `number` may change only while the ledger has no rows. */
void ledger_set_marks(Ledger *ledger, Marks marks);

/* Forgets the flow. Close the ledger after the commit. */
void ledger_erase(Ledger *ledger);

/* Removes a bounded amount of what is older than each time (0 for nothing), and returns whether
 * there is more. What was delivered, and all that unsettled records need, stays. */
typedef struct {
    Micros logs, jobs, content;
} Retention;
bool ledger_prune(Ledger *ledger, Retention before);

/* Reading. Lists are in order of seq. */

typedef struct {
    int64_t by_status[RECORD_STATUSES];
    Seq last_record;
} Tally;

const Tally *ledger_tally(const Ledger *ledger);

/* Says which IDs this transaction is about to find, so that one request can fetch them all. */
void ledger_expect(Ledger *ledger, const Text *ids, size_t count);

bool ledger_find(Ledger *ledger, Arena *arena, Text id, Record *record);

/* Quicker, and gives only what ledger_load() needs, and the state's flags. */
bool ledger_locate(Ledger *ledger, Arena *arena, Text id, Record *record);

typedef enum {
    BY_SEQ, /* all */
    BY_STATUS,
    BY_NUMBER,    /* those whose number is `text` and differs from their ID */
    BY_ID_PREFIX, /* in order of ID, all at once */
    BY_GROUP,
    BY_WAIT,
} RecordIndex;

typedef struct {
    RecordIndex by;
    RecordStatus status;
    Text text;
    Seq after;
    size_t limit;         /* 0 for none */
    bool only_for_groups; /* of RECORD_GATHERED: a back end may give just `seq` and `state.group` */
} RecordQuery;

Records ledger_records(Ledger *ledger, Arena *arena, RecordQuery query);
Records ledger_job_records(Ledger *ledger, Arena *arena, const Job *job);
void ledger_load(Ledger *ledger, Arena *arena, Records records);

/* The least `waits_for` that is greater than `after`, or no text. */
Text ledger_next_wait(Ledger *ledger, Arena *arena, Text after);

typedef enum { JOB_BRIEF, JOB_WHOLE } JobDetail; /* brief lacks `params` and `outputs` */

bool ledger_job(Ledger *ledger, Arena *arena, JobKind kind, Seq seq, JobDetail detail, Job *job);

enum { ANY_STATUS = -1 };

/* The seq of the first job after `after` with that status, passing over pruned ones; or 0. */
Seq ledger_job_after(Ledger *ledger, JobKind kind, int status, Seq after);

/* The same for the log, giving the entry. */
bool ledger_log_after(Ledger *ledger, Arena *arena, int status, Seq after, LogEntry *entry);

Seq ledger_last_log(const Ledger *ledger);

/* The 24 hex digits that users know a row by, which are also a valid ObjectId. */
typedef enum { IN_ADATA, IN_SJOB, IN_TJOB, IN_LOG } Collection;
const char *ledger_object_id(const Ledger *ledger, Arena *arena, Collection collection, Seq seq);

/* 0 when `id` is not one of that collection's. */
Seq ledger_seq_of(const Ledger *ledger, Collection collection, const char *id);
