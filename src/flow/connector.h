/* The interface between the flow engine and the systems that it reads and writes.
 *
 * A connector makes one exchange and classifies how it went. The engine alone batches, retries and
 * records. An exchange either is done when its call returns, or runs on the context's HTTP loop,
 * which the engine drives until `done` is set. One thread at a time uses an open connector. */
#pragma once

#include "defs/definition.h"
#include "net/http_loop.h"
#include "store/store.h"

typedef struct {
    int64_t reply;  /* bytes of one reply, after decompression, or of a file that is read whole */
    int64_t record; /* bytes of one source document */
    int64_t depth;
} Limits;

/* Valid from open() to close(), which span one run of a flow. */
typedef struct ConnectorContext {
    HttpLoop *http; /* freed, dropping what is still under way, before close() is called */
    const ExprHost *host;
    Redactor *redactor;
    Store *store;
    const char *tenant, *flow;
    const char *folder;        /* what relative paths start from */
    const struct Fence *fence; /* that every path and address must pass; see net/fence.h */
    Limits limits;
    const Cancel *stop;
    Value line_paths;   /* those that the source's `flatten` follows, each a list of keys */
    bool finds_missing; /* `on_missing` acts after a read that is not partial */
    bool is_polling;    /* under --follow, or served */
    bool is_preview;    /* a target must create, lock and change nothing */
    /* The tenant's connection of that name, or NULL with ERROR_INVALID. */
    const Definition *(*connection)(void *user, const char *name, GError **error);
    void *user;
} ConnectorContext;

/* For a source that reads XML: the records with a list wherever `lists` or `flatten` names one. */
Value connector_with_lists(const ConnectorContext *context, Arena *arena, Value records,
                           Texts lists);
#define LISTS_HELP                                                                                 \
    "For XML: paths in a record, such as lines.line, that are a list even with one element or none."

typedef enum {
    OUTCOME_DONE,
    OUTCOME_WAIT,    /* throttled, with no effect: go again after `retry_after`; not a failure */
    OUTCOME_RETRY,   /* a passing fault that surely had no effect; for a read, any passing fault */
    OUTCOME_UNKNOWN, /* a write that may or may not have taken effect */
    OUTCOME_REFUSED, /* a write that was refused whole, for something in its records */
    OUTCOME_FAILED,  /* no effect, and no other request would do better: the run stops */
} Outcome;

typedef struct {
    Arena *arena; /* for everything below; lives until the engine has recorded the exchange */
    Value names;  /* for the Scope of its templates: window, item, parent, steps */

    /* For the job, both redacted. `params` is JSON. */
    const char *api;
    Text params;

    bool done;
    Outcome outcome;
    GError *error;      /* set unless OUTCOME_DONE; the engine redacts and frees it */
    Micros retry_after; /* how long the other side asked us to wait, or 0 */
    Text reply;         /* JSON, redacted; a source's reply without the records in it */

    void *own; /* the connector's */
} Exchange;

typedef enum { MORE_UNSAID, MORE_YES, MORE_NO } More;

/* Reads one page. The engine decides from `more`, `total` and `next` whether it was the last. */
typedef struct {
    Exchange exchange;
    Value position; /* an earlier page's `next`, which may have been stored; missing at first */

    Value records; /* a list */
    More more;
    int64_t total; /* of records in all pages, or -1 */
    Value next;    /* missing when there can be no other page */

    /* For a source that reads only what is new. A page's `bookmark`, unless missing, is stored with
     * its records, and is `since` for every page of the next run. An edit of the source, or a run
     * with a window, items or parents, has no `since`. */
    Value since, bookmark;
    bool is_partial; /* the read passes over records that it has given before */

    /* For a snapshot of several parts, such as files. An ID of an earlier part may come again, as a
     * change. A recount shows which records are still there, and changes none that is known. */
    bool starts_part, is_recount;

    /* The last of the ledger's pushes on this page. They are dropped as the page is staged. */
    int64_t last_push;
} Fetch;

typedef struct {
    const OptionTable *options;
    /* Reads a fixed set, such as a file, from its start: an ID that comes twice is a mistake and
     * not a change, and an interrupted run starts again. */
    bool is_snapshot;
    /* Gives changes in the order in which they happened: of an ID that comes twice, even on one
     * page, the later counts. */
    bool is_feed;
    void *(*open)(const void *config, const ConnectorContext *context, GError **error);
    /* May be called again with the same Fetch, after the engine has cleared the outcome. */
    void (*fetch)(void *source, Fetch *fetch);
    /* The position after `position` if that page has `count` records, where this can be known
     * without reading it; otherwise missing. May be NULL. */
    Value (*guess_next)(void *source, Arena *arena, Value position, size_t count);
    void (*close)(void *source);

    /* For a source that is pushed to; otherwise NULL. Under --follow it listens from the first run
     * to the last, adds what comes to the ledger's pushes, and then calls `wake` from any thread.
     * The context has no HTTP loop. */
    void *(*listen)(const void *config, const ConnectorContext *context, void (*wake)(void *user),
                    void *user, GError **error);
    void (*stop_listening)(void *listener);
} SourceConnector;

typedef enum {
    VERDICT_UNKNOWN,
    VERDICT_ACCEPTED,
    VERDICT_REJECTED,
    VERDICT_DUPLICATE, /* the target says that it exists already */
} VerdictKind;

typedef struct {
    VerdictKind kind;
    Value answer;        /* the part of the reply that is about this record, redacted; or missing */
    const char *message; /* why it was not accepted */
} Verdict;

/* Writes one batch. For a lone record, `exchange.names` also holds its `steps`. */
typedef struct {
    Exchange exchange;
    Value records;     /* a list of mapped records */
    Verdict *verdicts; /* one each, cleared by the engine; count only with OUTCOME_DONE */
} Write;

typedef enum { ON_CHANGE_AUTO, ON_CHANGE_HOLD, ON_CHANGE_SEND, ON_CHANGE_IGNORE } OnChange;

/* The keys that every target has. It is the first member of a target's configuration, whose option
 * table names `delivery_options` as its base. */
typedef struct {
    int64_t batch; /* 0 when left out: one record a request. A connector's check may set it. */
    int64_t concurrency;
    bool idempotent;
    OnChange on_change;
    /* Set by the connector's check when its confirm() can be used. */
    bool can_confirm;
    Micros confirm_after; /* how long after a write "not found" starts to count */
    bool is_removal;      /* it is a flow's `delete`; set after the connector's check */
} Delivery;

extern const OptionTable delivery_options;
extern const Option delivery_rows[]; /* its rows, for a table that has another base as well */

typedef struct {
    const OptionTable *options;
    void *(*open)(const void *config, const ConnectorContext *context, GError **error);
    /* Builds the request and sets `api` and `params`; nothing leaves. ERROR_FAILED blames the
     * records, and any other error stops the run. */
    bool (*prepare)(void *target, Write *write, GError **error);
    /* Called once the job is durable, and again for each retry. Must never repeat a request by
     * itself unless the first surely had no effect. */
    void (*send)(void *target, Write *write);
    /* Asks what became of an earlier write, perhaps another process's: `records` are as they were
     * mapped and `exchange.params` as prepare() set it. VERDICT_ACCEPTED means found, and
     * VERDICT_REJECTED not found. May be NULL. */
    void (*confirm)(void *target, Write *write);
    void (*close)(void *target);
} TargetConnector;

typedef struct {
    const char *name; /* its key in a definition */
    const char *help;
    const char *(*library)(void); /* such as "libcurl/7.88.1", for a job's SDK; may be NULL */
    const SourceConnector *source;
    const TargetConnector *target;
} Connector;
