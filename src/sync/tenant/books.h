/* A tenant's bookkeeping, in the schema "tenon" of its own database. The position there is the
 * authority: it moves in the transaction that writes the rows, and a restore takes both back. */
#pragma once

#include "sync/catalog.h"
#include "sync/channel/protocol.h"
#include "sync/config.h"

#define POSITION_TABLE "tenon.\"syncPosition\""
#define ID_MAP_TABLE "tenon.\"syncIdMap\""
#define KEY_MAP_TABLE "tenon.\"syncKeyMap\""
#define RETIRED_TABLE "tenon.\"syncRetired\""
#define PARKED_TABLE "tenon.\"syncIdempotent\""
#define SEEN_TABLE "tenon.\"syncSeen\""

typedef enum {
    STAGE_SETTLED, /* the rows are as the master once was */
    STAGE_PARTWAY,
    STAGE_LOADING,
    STAGE_FIRST_LOAD, /* loading, with no older rows to sweep */
} Stage;

typedef struct {
    bool exists;
    Position position;
    Stage stage;
    const char *master;  /* these three are NULL before the first load */
    const char *shape;   /* JSON */
    const char *written; /* JSON: the tenant's tables and columns that the last load wrote */
} Books;

static inline bool
books_loading(const Books *books)
{
    return books->stage >= STAGE_LOADING;
}

/* Changes nothing. A database that is stamped for someone else gives ERROR_CONFLICT. */
bool books_read(Postgres *tenant, Arena *arena, const SyncConfig *config,
                const InstanceConfig *instance, Books *books, GError **error);

/* The same, after making and stamping them if there are none. */
bool books_open(Postgres *tenant, Arena *arena, const SyncConfig *config,
                const InstanceConfig *instance, Books *books, GError **error);

/* ERROR_CONFLICT if the rows came from another master. */
bool books_check_master(const Books *books, const char *master, GError **error);

/* Compares and sets, in the open transaction. */
bool books_move(Postgres *tenant, const char *sync, Position from, Position to, Stage stage,
                GError **error);

typedef struct {
    bool adopt;   /* stamp the database for this sync and instance, whatever it was stamped for */
    bool columns; /* stop expecting the columns that were written before */
} Reload;

/* Moves to a position that no journal has, which makes the publisher send a load. */
bool books_ask_for_load(Postgres *tenant, const SyncConfig *config, const InstanceConfig *instance,
                        Reload reload, GError **error);
