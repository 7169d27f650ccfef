/* Talks to one MongoDB deployment, always to its primary. Safe between threads.
 *
 * A request that meets a lost connection or an election is sent again, so each must do no harm
 * when it is repeated. A read sees all that this process has read or durably written before. */
#pragma once

#include "base/error.h"
#include "store/mongo/bson.h"

typedef struct Client Client;

/* Connects when it is first used, and reports a wrong URL then. */
Client *client_new(const char *url);
void client_free(Client *client);

/* The error names the store, by its hosts. Yields false. */
bool client_fail(const Client *client, GError **error, ErrorCode code, const char *format, ...)
    G_GNUC_PRINTF(4, 5);

typedef struct {
    Client *client;
    const char *database;
    const char *name;
} Place;

typedef enum {
    DURABLE,   /* in the journal of a majority of the replica set */
    REVOCABLE, /* a crash or an election may undo it */
} Durability;

/* Adds the write concern to `command`. A duplicate key is no failure. `reply` may be NULL. */
bool client_write(Place place, bson_t *command, Durability durability, bson_t *reply,
                  GError **error);

/* These take their documents. `*matched` may be NULL, and an upsert that inserts counts. */
bool client_update(Place place, bson_t *statement, Durability durability, int64_t *matched,
                   GError **error);
bool client_delete(Place place, bson_t *filter, Durability durability, GError **error);

typedef struct {
    Text *items;
    size_t count;
} Found;

/* Takes its documents. `options` may be NULL; with no "readConcern" it reads what is durable. */
bool client_find(Place place, Arena *arena, bson_t *filter, bson_t *options, Found *found,
                 GError **error);

/* The same for one document, which is no text when there is none. */
bool client_get(Place place, Arena *arena, bson_t *filter, bson_t *options, Text *document,
                GError **error);

/* A number that nothing else has, and never 0. */
int64_t random_token(void);
