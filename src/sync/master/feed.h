/* A feed is the publisher's side of one instance: what it has confirmed, what is on its way, and
 * whether it goes on from the journal or needs a load. */
#pragma once

#include "sync/master/journal.h"
#include "sync/master/line.h"
#include "sync/master/load.h"
#include "sync/master/stream.h"

typedef struct Feed Feed;
struct Feed {
    size_t index;
    const InstanceConfig *instance;
    Ledger *ledger;
    Line *line;
    Stream *stream;
    Feed *sibling; /* the tenant's instances form a ring */
    size_t siblings;

    Position confirmed; /* where the receiver last said that it was */
    Position cursor;    /* after the last entry sent */
    GQueue flight;      /* the Sent between the two */
    size_t flight_bytes;
    Micros progressed;
    Micros gathers_until; /* 0 while it holds nothing back */
    int empty_reads; /* receipts in a row that found nothing, though entries are on their way */
    int failed_sends;

    Position applied; /* the journal is kept from here, if `loaded` or `anchored` */
    bool loaded;      /* the instance has all up to `applied` */
    bool anchored;    /* a load that ends at `applied` is under way */
    bool adrift;      /* the journal cannot take it on from `confirmed` */
    bool wants_load;
    Load *load;
    int stalled_loads;

    Arena *receipt_arena;
    Receipt receipt; /* the last; `floors` holds the highest ever seen */
    EntryId drained;
    Micros heard;  /* wall time; 0 until this publisher has had a receipt */
    Micros called; /* when it was last heard or asked for a receipt */
    Micros saved;
    bool changed;
    int64_t pruned; /* the journal has nothing before this number */
};

typedef struct {
    Crew *crew;
    Postgres *master;
    const Capture *capture;
    Journal *journal;
    Feed *items;
    size_t count;
    bool window_is_open; /* more entries are about to come */
    bool master_failed;  /* the last failure was the master's, not the channel's */
} Feeds;

/* Forgets what is on its way, and goes on from `position`. */
bool feed_rewind(Feeds *feeds, Feed *feed, Position position, GError **error);

/* The same, for a feed that the journal no longer serves. */
void feed_abandon(Feed *feed);

bool feed_hear(Feeds *feeds, Feed *feed, Text receipt, GError **error);

/* Sends a few entries, and sets *more if there is more to send at once. */
bool feed_send(Feeds *feeds, Feed *feed, bool *more, GError **error);

/* Asks for a receipt, if one is overdue. An idle receiver may otherwise be silent for minutes. */
bool feed_call(Feed *feed, GError **error);

/* Takes over `snapshot`, the connection of a window that has just been completed. */
bool feed_start_load(Feeds *feeds, Feed *feed, Postgres *snapshot, GError **error);
