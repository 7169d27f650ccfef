/* What publisher and receivers say to each other: entries one way, receipts the other.
 *
 * Every entry names the position that it follows, and a receiver applies only the one that follows
 * its own. So a duplicate, a gap, an entry for another instance and one from a history that a
 * restored master has forgotten are all passed over alike. Receipts tell the publisher where the
 * receiver stands, and it sends again from there. */
#pragma once

#include "base/error.h"
#include "data/value.h"

/* Of entries, receipts, and the tables on both sides. Data of a later format is refused. */
enum { SYNC_FORMAT = 1 };

bool format_is_known(int64_t format, const char *what, GError **error);

typedef struct {
    int64_t number; /* the events in the tenant's journal up to here, or OFF_JOURNAL */
    int64_t token;  /* random, so that a number that comes round again is a different position */
} Position;

/* Before the first load, and inside any. */
enum { OFF_JOURNAL = -1 };

Position position_new(int64_t number);
const char *position_text(Arena *arena, Position position);
bool position_parse(Text text, Position *position);

static inline bool
position_equal(Position a, Position b)
{
    return a.number == b.number && a.token == b.token;
}

/* The channel's name for an entry. They rise. */
typedef struct {
    uint64_t time, serial;
} EntryId;

Text entry_id_text(Arena *arena, EntryId id);
EntryId entry_id_parse(Text text);

static inline bool
entry_id_before(EntryId a, EntryId b)
{
    return a.time != b.time ? a.time < b.time : a.serial < b.serial;
}

typedef enum {
    FIELD_FORMAT,
    FIELD_FOLLOWS,
    FIELD_POSITION,
    FIELD_KIND,
    FIELD_EVENTS,
    FIELD_LOAD,  /* JSON, on a load's first and last entry */
    FIELD_EVENT, /* alone, in an entry that an application added */
    FIELD_COUNT,
} EntryField;

extern const char *const entry_field_names[FIELD_COUNT];

typedef struct {
    EntryId id;
    Text fields[FIELD_COUNT];
} Entry;

/* After KIND_CHANGES the tenant is as the master once was. After KIND_PART it is on its way. */
#define KIND_CHANGES "changes"
#define KIND_PART "part"
#define KIND_LOAD_BEGIN "load-begin"
#define KIND_LOAD_END "load-end"
/* Follows no position. It only makes receivers send a receipt. */
#define KIND_CALL "call"

size_t entry_size(const Entry *entry);

typedef struct {
    int64_t waiting, dead, held;
} ParkedCounts;

typedef struct {
    bool placed; /* false when the receiver cannot reach its database, and knows no position */
    Position position;
    EntryId seen; /* the last entry that it has dealt with */
    bool drained; /* it has read and acknowledged all that the stream holds */
    bool busy;    /* parked rows are about to be tried again */
    ParkedCounts parked;
    Value floors; /* table → the highest local ID that it has handed out */
    const char *error;
} Receipt;

Text receipt_write(Arena *arena, const Receipt *receipt);
bool receipt_read(Arena *arena, Text text, Receipt *receipt, GError **error);
