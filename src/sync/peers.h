/* Peers are the processes that follow one sync. Each holds a lock on the master, on a
 * connection that the server closes when it falls silent. They deal the instances out among them,
 * and end the sessions of one that has dropped off the list, which frees its locks and rolls back
 * what it had begun.
 *
 * It only decides who tries: the locks and positions in the databases keep the data right.
 * Safe between threads. Every function accepts NULL, for a process that is no peer. */
#pragma once

#include "net/postgres.h"
#include "sync/crew.h"

Peers *peers_new(Crew *crew);
void peers_free(Peers *peers);

bool peers_assign(Peers *peers, size_t instance);

/* Marks a session as this process's. */
bool peers_sign(const Peers *peers, Postgres *postgres, GError **error);

/* Takes the lock of catalog_try_lock(), if need be from a process that has dropped off. */
bool peers_try_lock(Peers *peers, Postgres *postgres, const char *role, const char *sync,
                    bool *taken, GError **error);

/* Has the processes that follow the sync send a receipt for each of their instances. */
bool peers_ask_for_receipts(Postgres *master, const char *sync, GError **error);
