/* Where an alert's book is kept: in the store or, for a receiver that has none, in its instance's
 * database. An open keeper excludes all others of that book, in any process. */
#pragma once

#include "net/postgres.h"
#include "ops/alert/book.h"

typedef struct {
    Store *store;
    Lease *lease;
    Postgres *database; /* borrowed; NULL for the store */
    DocumentKey key;
    int64_t version;
    Text saved;
    Book book;
} Keeper;

/* Each gives ERROR_CONFLICT while another is open. The book lives in the arena. A database's lock
 * lasts as long as its connection. */
bool keeper_open(Keeper *keeper, Store *store, Arena *arena, const Definition *alert,
                 GError **error);
bool keeper_open_in(Keeper *keeper, Postgres *database, const char *sync, Arena *arena,
                    const Definition *alert, GError **error);

/* Durably, if the book has changed. */
bool keeper_save(Keeper *keeper, GError **error);

void keeper_close(Keeper *keeper);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Keeper, keeper_close)

/* The store's book as it stands, to be read only. */
bool keeper_peek(Store *store, Arena *arena, const Definition *alert, Book *book, GError **error);
