/* A channel carries entries to each tenant and receipts back. It may lose or repeat either.
 * Safe between threads. Instances are named by their place in the definition. */
#pragma once

#include "base/cancel.h"
#include "sync/channel/protocol.h"
#include "sync/config.h"

typedef struct {
    Entry *items;
    size_t count;
} Entries;

/* A read gives at most this many entries. */
enum { ENTRIES_A_READ = 16 };

typedef struct Channel Channel;

/* A channel that keeps nothing past a read has no claim, list, remove_before, acknowledge or
 * erase. */
struct Channel {
    /* For the publisher. */

    /* Fails if another sync has the channel. With `take` false it only looks. */
    bool (*claim)(Channel *channel, const char *owner, bool take, GError **error);
    /* Sets the entry's ID. */
    bool (*append)(Channel *channel, const char *tenant, Entry *entry, GError **error);
    bool (*list)(Channel *channel, Arena *arena, const char *tenant, EntryId after,
                 Entries *entries, GError **error);
    bool (*remove)(Channel *channel, const char *tenant, const EntryId *ids, size_t count,
                   GError **error);
    bool (*remove_before)(Channel *channel, const char *tenant, EntryId id, GError **error);
    /* Fills in each instance's latest receipt, where there is one that was not collected yet. */
    bool (*collect)(Channel *channel, Arena *arena, Text *receipts, GError **error);

    /* For receivers. */

    /* Gives entries that are new to the instance, waiting up to `patience` for the first. With
     * `unacknowledged_after`, gives those that it has read before and not acknowledged. */
    bool (*read)(Channel *channel, Arena *arena, size_t instance,
                 const EntryId *unacknowledged_after, Micros patience, Entries *entries,
                 GError **error);
    bool (*acknowledge)(Channel *channel, size_t instance, const EntryId *ids, size_t count,
                        GError **error);
    bool (*report)(Channel *channel, size_t instance, Text receipt, GError **error);

    /* Removes all that the sync keeps in the channel. */
    bool (*erase)(Channel *channel, GError **error);
    void (*free)(Channel *channel);
};

/* One channel for each Redis or, in a sync that has none, one in memory. */
typedef struct {
    Channel **items, **by_instance;
    size_t count;
} Channels;

/* `redis_urls` are by instance, and NULL for those that need no channel here. Each connects when it
 * is first used. */
Channels *channels_new(const SyncConfig *config, const char *const *redis_urls,
                       const Cancel *cancel);
void channels_free(Channels *channels);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Channels, channels_free)

/* Serves the instances that have `url` among `urls`. */
Channel *redis_channel_new(const SyncConfig *config, const char *const *urls, const char *url,
                           const Cancel *cancel);
Channel *memory_channel_new(const SyncConfig *config);
