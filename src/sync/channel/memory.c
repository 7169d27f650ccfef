/* The channel of a sync that has no Redis: one process hands entries from task to task. */
#include "base/lock.h"
#include "sync/channel/channel.h"

typedef struct {
    Entry entry;
    Arena *arena;
} Parcel;

typedef struct {
    GQueue parcels; /* not read yet */
    char *receipt;
} Mailbox;

typedef struct {
    Channel channel;
    const SyncConfig *config;
    pthread_mutex_t lock;
    Mailbox *mailboxes;
    uint64_t serial;
} MemoryChannel;

static Entry
entry_copy(Arena *arena, const Entry *entry)
{
    Entry copy = { entry->id };
    for (size_t i = 0; i < FIELD_COUNT; i++)
        copy.fields[i] = text_copy(arena, entry->fields[i]);
    return copy;
}

static void
parcel_free(void *parcel)
{
    arena_unref(((Parcel *)parcel)->arena);
}

static bool
serves(const MemoryChannel *memory, size_t instance, const char *tenant)
{
    return g_str_equal(config_instance(memory->config, instance)->tenant, tenant);
}

static bool
append_entry(Channel *channel, const char *tenant, Entry *entry, G_GNUC_UNUSED GError **error)
{
    MemoryChannel *memory = (MemoryChannel *)channel;
    LOCKED(&memory->lock);
    entry->id = (EntryId){ 1, ++memory->serial };
    for (size_t i = 0; i < memory->config->instances.count; i++) {
        if (!serves(memory, i, tenant))
            continue;
        Arena *arena = arena_new();
        Parcel *parcel = arena_array(arena, Parcel, 1);
        *parcel = (Parcel){ entry_copy(arena, entry), arena };
        g_queue_push_tail(&memory->mailboxes[i].parcels, parcel);
    }
    return true;
}

static void
remove_parcel(GQueue *parcels, EntryId id)
{
    for (GList *link = parcels->head; link; link = link->next) {
        Parcel *parcel = link->data;
        if (parcel->entry.id.serial < id.serial)
            continue;
        if (parcel->entry.id.serial == id.serial) {
            g_queue_delete_link(parcels, link);
            parcel_free(parcel);
        }
        return;
    }
}

static bool
remove_entries(Channel *channel, const char *tenant, const EntryId *ids, size_t count,
               G_GNUC_UNUSED GError **error)
{
    MemoryChannel *memory = (MemoryChannel *)channel;
    LOCKED(&memory->lock);
    for (size_t i = 0; i < memory->config->instances.count; i++) {
        for (size_t id = 0; id < count && serves(memory, i, tenant); id++)
            remove_parcel(&memory->mailboxes[i].parcels, ids[id]);
    }
    return true;
}

static bool
collect_receipts(Channel *channel, Arena *arena, Text *receipts, G_GNUC_UNUSED GError **error)
{
    MemoryChannel *memory = (MemoryChannel *)channel;
    LOCKED(&memory->lock);
    for (size_t i = 0; i < memory->config->instances.count; i++) {
        char *receipt = g_steal_pointer(&memory->mailboxes[i].receipt);
        if (receipt)
            receipts[i] = text_of(arena_adopt(arena, receipt, g_free));
    }
    return true;
}

/* Reading an entry takes it away. If it is then not applied, the publisher sends it again. */
static bool
read_entries(Channel *channel, Arena *arena, size_t instance, const EntryId *unacknowledged_after,
             G_GNUC_UNUSED Micros patience, Entries *entries, G_GNUC_UNUSED GError **error)
{
    MemoryChannel *memory = (MemoryChannel *)channel;
    LOCKED(&memory->lock);
    GQueue *parcels = &memory->mailboxes[instance].parcels;
    *entries = (Entries){ arena_array(arena, Entry, ENTRIES_A_READ) };
    while (!unacknowledged_after && parcels->length > 0 && entries->count < ENTRIES_A_READ) {
        Parcel *parcel = arena_adopt(arena, g_queue_pop_head(parcels), parcel_free);
        entries->items[entries->count++] = parcel->entry;
    }
    return true;
}

static bool
post_receipt(Channel *channel, size_t instance, Text receipt, G_GNUC_UNUSED GError **error)
{
    MemoryChannel *memory = (MemoryChannel *)channel;
    LOCKED(&memory->lock);
    g_free(memory->mailboxes[instance].receipt);
    memory->mailboxes[instance].receipt = g_strndup(receipt.data, receipt.size);
    return true;
}

static void
free_channel(Channel *channel)
{
    MemoryChannel *memory = (MemoryChannel *)channel;
    for (size_t i = 0; i < memory->config->instances.count; i++) {
        g_queue_clear_full(&memory->mailboxes[i].parcels, parcel_free);
        g_free(memory->mailboxes[i].receipt);
    }
    g_free(memory->mailboxes);
    g_free(memory);
}

Channel *
memory_channel_new(const SyncConfig *config)
{
    MemoryChannel *memory = g_new0(MemoryChannel, 1);
    *memory = (MemoryChannel){
        .channel = { .append = append_entry,
                     .remove = remove_entries,
                     .collect = collect_receipts,
                     .read = read_entries,
                     .report = post_receipt,
                     .free = free_channel },
        .config = config,
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .mailboxes = g_new0(Mailbox, config->instances.count),
    };
    return &memory->channel;
}
