/* Capture: the triggers on the master's tables, and the sync's own tables beside them.
 *
 * A trigger logs whole rows as record text, which is exact for every type and names no column, so
 * no ALTER TABLE can make it fail. Reading that text needs the table's layout. Whatever changes a
 * layout or gets past the triggers changes the fingerprint, and then history starts afresh. */
#pragma once

#include "sync/master/source.h"

/* Quoted names. */
typedef struct {
    const char *state, *outbox, *journal, *departures, *instances, *function, *trigger;
} MasterNames;

MasterNames master_names(Arena *arena, const char *sync);

/* Where the fields of a logged row belong in an image. Each partition has its own. */
typedef struct {
    int64_t relation;
    const SourceTable *table;
    int *slots; /* NOWHERE for a field that is not needed */
    size_t field_count;
} Layout;

typedef struct {
    MasterNames names;
    bool installed;
    const char *identity; /* of the master; it stays with the data when that is moved */
    bool interrupted;     /* the last window was only partly moved to the journal */
    bool has_orphans;     /* a follower has got past its foreign key, so none is relied on */
    Source source;
    Layout *layouts;
    size_t layout_count;
    const char *watch_sql, *watched; /* when its value changes, capture must be started anew */
    const char *saved_signature;
} Capture;

/* A connection on which row-level security gives an error in place of missing rows. */
Postgres *master_connect(const char *url, const Cancel *cancel, GError **error);

/* Fills in the names, the identity and what is saved. Changes nothing. */
bool capture_identify(Postgres *master, Arena *arena, const SyncConfig *config, Capture *capture,
                      GError **error);

/* The same, and the source too. */
bool capture_inspect(Postgres *master, Arena *arena, const SyncConfig *config, Capture *capture,
                     GError **error);

/* After capture_inspect(): sets up or mends capture, and fills in the rest. The caller holds the
 * publisher's lock. */
bool capture_start(Postgres *master, Arena *arena, const SyncConfig *config, Capture *capture,
                   GError **error);

/* Begins a transaction in which the tables can be read as of one moment. */
const char *capture_begin_sql(Arena *arena, const Capture *capture);

/* Sets `has_orphans` for good, in the open transaction. */
bool capture_note_orphans(Postgres *master, Capture *capture, GError **error);

/* Has the next publisher choose columns as if the definition were new. */
bool capture_reselect(Postgres *master, const Capture *capture, GError **error);

/* Takes off the triggers and drops the sync's tables. */
bool capture_remove(Postgres *master, const MasterNames *names, GError **error);

/* What the sync is called in Redis and in the tenants' databases. */
const char *capture_owner(Arena *arena, const Capture *capture, const SyncConfig *config);
