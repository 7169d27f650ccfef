/* The journal holds each tenant's entries on the master, ready to send, until every instance has
 * applied them. A position is valid for as long as its row is there, so a tenant's last row stays.
 *
 * Writes join the connection's open transaction. After a failure the journal must be opened anew.
 */
#pragma once

#include "sync/channel/protocol.h"
#include "sync/master/capture.h"
#include "sync/master/event.h"

typedef struct Journal Journal;

/* One tenant's part of it. */
typedef struct {
    const char *tenant;
    Position head;
    /* The rest is the entry that is being built. */
    GString *events;
    int64_t count;
    Micros oldest;
    bool unsettled; /* no entry says yet that the tenant has all of its window */
} Ledger;

/* Gives each of the definition's tenants a ledger, and drops those of other tenants. */
Journal *journal_open(Postgres *master, Arena *arena, const MasterNames *names,
                      const SyncConfig *config, GError **error);

/* NULL for a tenant that has no instance. */
Ledger *journal_ledger(const Journal *journal, Text tenant);

/* `home` is a tenant or EVERY_TENANT. */
bool journal_add(Journal *journal, Text home, const Event *event, GError **error);

/* Writes what has been added. With `settle`, the window is complete. */
bool journal_flush(Journal *journal, bool settle, GError **error);

bool journal_is_settled(const Journal *journal);

typedef struct {
    Position position;
    Text kind, events;
} JournalEntry;

/* Reads up to `most` entries after `from`. *count is NOWHERE when `from` is not in the journal. */
bool journal_read(Journal *journal, Arena *arena, const Ledger *ledger, Position from, int most,
                  JournalEntry **entries, int *count, GError **error);
