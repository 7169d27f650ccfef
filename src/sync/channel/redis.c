/* The channel on Redis. After the sync's prefix, its keys are:
 *
 *   tenant:{tenant}:sync                      a stream, with a group subapp-{id} for each instance
 *   tenant:{tenant}:sync:receipt:{instance}   a stream of one entry, so one XREAD watches them all
 *   tenon:sync                                the sync that these keys belong to */
#include "net/redis_pool.h"
#include "sync/channel/channel.h"

/* An instance that the channel serves. */
typedef struct {
    size_t instance;
    Text receipt_key;
    EntryId collected;
} Served;

typedef struct {
    Channel channel;
    Arena *arena;
    const SyncConfig *config;
    const char *prefix;
    RedisPool *pool;
    Served *served;
    size_t count;
} RedisChannel;

static const redisReply *
call(Channel *channel, Arena *arena, Words command, GError **error)
{
    const redisReply *reply =
        redis_pool_call(((RedisChannel *)channel)->pool, arena, command, error);
    if (!reply)
        g_prefix_error(error, "Redis: ");
    return reply;
}

static Text
stream_key(const Channel *channel, Arena *arena, const char *tenant)
{
    const char *prefix = ((const RedisChannel *)channel)->prefix;
    return text_of(arena_printf(arena, "%stenant:%s:sync", prefix, tenant));
}

static Text
owner_key(const Channel *channel, Arena *arena)
{
    return text_of(arena_printf(arena, "%stenon:sync", ((const RedisChannel *)channel)->prefix));
}

typedef struct {
    Text stream, name;
} Group;

static Group
group_of(const Channel *channel, Arena *arena, size_t index)
{
    const InstanceConfig *instance =
        config_instance(((const RedisChannel *)channel)->config, index);
    return (Group){ stream_key(channel, arena, instance->tenant),
                    text_of(arena_printf(arena, "subapp-%s", instance->id)) };
}

static Text
receipt_key(const Channel *channel, Arena *arena, size_t index)
{
    const InstanceConfig *instance =
        config_instance(((const RedisChannel *)channel)->config, index);
    return text_of(arena_printf(arena, "%s:receipt:%s",
                                stream_key(channel, arena, instance->tenant).data, instance->id));
}

static bool
claim_keys(Channel *channel, const char *owner, bool take, GError **error)
{
    g_autoptr(Arena) arena = arena_new();
    Text key = owner_key(channel, arena);
    const redisReply *holder = call(channel, arena, WORDS(TEXT("GET"), key), error);
    if (holder && holder->type == REDIS_REPLY_NIL && take) {
        holder = call(channel, arena, WORDS(TEXT("SETNX"), key, text_of(owner)), error)
                     ? call(channel, arena, WORDS(TEXT("GET"), key), error)
                     : NULL;
    }
    if (!holder || holder->type == REDIS_REPLY_NIL || g_str_equal(holder->str, owner))
        return holder != NULL;
    error_set(error, ERROR_CONFLICT, "this Redis already carries another sync, %s", holder->str);
    return error_hint(error,
                      "Give this sync a \"prefix\" of its own. If the other is gone for good, "
                      "delete the key %s.",
                      key.data);
}

static bool
append_entry(Channel *channel, const char *tenant, Entry *entry, GError **error)
{
    g_autoptr(Arena) arena = arena_new();
    Text words[3 + 2 * FIELD_COUNT] = { TEXT("XADD"), stream_key(channel, arena, tenant),
                                        TEXT("*") };
    size_t count = 3;
    for (size_t i = 0; i < FIELD_COUNT; i++) {
        if (entry->fields[i].data) {
            words[count++] = text_of(entry_field_names[i]);
            words[count++] = entry->fields[i];
        }
    }
    const redisReply *id = call(channel, arena, (Words){ words, count }, error);
    if (id)
        entry->id = entry_id_parse(reply_text(id));
    return id != NULL;
}

/* An entry that was deleted after it was read comes with no fields. */
static Entries
entries_of(Arena *arena, const redisReply *list)
{
    Entries entries = { arena_array(arena, Entry, list->elements), list->elements };
    for (size_t i = 0; i < list->elements; i++) {
        const redisReply *fields = list->element[i]->element[1];
        entries.items[i].id = entry_id_parse(reply_text(list->element[i]->element[0]));
        for (size_t at = 0; at + 1 < fields->elements; at += 2) {
            for (size_t field = 0; field < FIELD_COUNT; field++) {
                if (g_str_equal(fields->element[at]->str, entry_field_names[field]))
                    entries.items[i].fields[field] = reply_text(fields->element[at + 1]);
            }
        }
        /* One with only unknown fields is an application's mistake, not a deleted entry. */
        if (fields->elements > 0 && entry_size(&entries.items[i]) == 0)
            entries.items[i].fields[FIELD_EVENT] = TEXT("");
    }
    return entries;
}

static Text
entries_a_read(Arena *arena)
{
    return text_of(arena_printf(arena, "%d", ENTRIES_A_READ));
}

static bool
list_entries(Channel *channel, Arena *arena, const char *tenant, EntryId after, Entries *entries,
             GError **error)
{
    after.serial++;
    const redisReply *list =
        call(channel, arena,
             WORDS(TEXT("XRANGE"), stream_key(channel, arena, tenant), entry_id_text(arena, after),
                   TEXT("+"), TEXT("COUNT"), entries_a_read(arena)),
             error);
    if (list)
        *entries = entries_of(arena, list);
    return list != NULL;
}

static bool
call_with_ids(Channel *channel, Arena *arena, Words start, const EntryId *ids, size_t count,
              GError **error)
{
    Text *words = arena_array(arena, Text, start.count + count);
    memcpy(words, start.items, start.count * sizeof(Text));
    for (size_t i = 0; i < count; i++)
        words[start.count + i] = entry_id_text(arena, ids[i]);
    return call(channel, arena, (Words){ words, start.count + count }, error);
}

static bool
remove_entries(Channel *channel, const char *tenant, const EntryId *ids, size_t count,
               GError **error)
{
    g_autoptr(Arena) arena = arena_new();
    return call_with_ids(channel, arena, WORDS(TEXT("XDEL"), stream_key(channel, arena, tenant)),
                         ids, count, error);
}

static bool
remove_entries_before(Channel *channel, const char *tenant, EntryId id, GError **error)
{
    g_autoptr(Arena) arena = arena_new();
    return call_with_ids(channel, arena,
                         WORDS(TEXT("XTRIM"), stream_key(channel, arena, tenant), TEXT("MINID")),
                         &id, 1, error);
}

static bool
collect_receipts(Channel *channel, Arena *arena, Text *receipts, GError **error)
{
    RedisChannel *self = (RedisChannel *)channel;
    size_t count = self->count;
    Text *words = arena_array(arena, Text, 2 + 2 * count);
    words[0] = TEXT("XREAD");
    words[1] = TEXT("STREAMS");
    for (size_t i = 0; i < count; i++) {
        words[2 + i] = self->served[i].receipt_key;
        words[2 + count + i] = entry_id_text(arena, self->served[i].collected);
    }
    const redisReply *streams = call(channel, arena, (Words){ words, 2 + 2 * count }, error);
    if (!streams) {
        /* The next server's clock, and with it the IDs, may be behind this one's. */
        for (size_t i = 0; i < count; i++)
            self->served[i].collected = (EntryId){ 0 };
        return false;
    }
    /* Streams come in the order in which they were asked for. */
    for (size_t i = 0, at = 0; i < count && at < streams->elements; i++) {
        if (!text_equal(reply_text(streams->element[at]->element[0]), self->served[i].receipt_key))
            continue;
        const redisReply *list = streams->element[at++]->element[1];
        const redisReply *latest = list->element[list->elements - 1];
        self->served[i].collected = entry_id_parse(reply_text(latest->element[0]));
        receipts[self->served[i].instance] = reply_text(latest->element[1]->element[1]);
    }
    return true;
}

static bool
read_entries(Channel *channel, Arena *arena, size_t instance, const EntryId *unacknowledged_after,
             Micros patience, Entries *entries, GError **error)
{
    Group group = group_of(channel, arena, instance);
    /* One receiver works at a time, so all share a consumer and inherit what it left pending. */
    Text words[11] = { TEXT("XREADGROUP"), TEXT("GROUP"), group.name,
                       TEXT("tenon"),      TEXT("COUNT"), entries_a_read(arena) };
    size_t count = 6;
    if (patience >= MILLISECOND) {
        words[count++] = TEXT("BLOCK");
        words[count++] = text_of(arena_printf(arena, "%d", (int)(patience / MILLISECOND)));
    }
    words[count++] = TEXT("STREAMS");
    words[count++] = group.stream;
    words[count++] = unacknowledged_after ? entry_id_text(arena, *unacknowledged_after) : TEXT(">");

    g_autoptr(GError) refusal = NULL;
    const redisReply *streams = call(channel, arena, (Words){ words, count }, &refusal);
    /* Redis answers UNBLOCKED when the stream is deleted during the wait. */
    if (refusal && (strstr(refusal->message, "NOGROUP") || strstr(refusal->message, "UNBLOCKED"))) {
        g_clear_error(&refusal);
        if (call(channel, arena,
                 WORDS(TEXT("XGROUP"), TEXT("CREATE"), group.stream, group.name, TEXT("0"),
                       TEXT("MKSTREAM")),
                 &refusal))
            streams = call(channel, arena, (Words){ words, count }, &refusal);
    }
    if (!streams) {
        g_propagate_error(error, g_steal_pointer(&refusal));
        return false;
    }
    *entries =
        streams->elements ? entries_of(arena, streams->element[0]->element[1]) : (Entries){ 0 };
    return true;
}

static bool
acknowledge_entries(Channel *channel, size_t instance, const EntryId *ids, size_t count,
                    GError **error)
{
    g_autoptr(Arena) arena = arena_new();
    Group group = group_of(channel, arena, instance);
    return call_with_ids(channel, arena, WORDS(TEXT("XACK"), group.stream, group.name), ids, count,
                         error);
}

static bool
post_receipt(Channel *channel, size_t instance, Text receipt, GError **error)
{
    g_autoptr(Arena) arena = arena_new();
    return call(channel, arena,
                WORDS(TEXT("XADD"), receipt_key(channel, arena, instance), TEXT("MAXLEN"),
                      TEXT("1"), TEXT("*"), TEXT("receipt"), receipt),
                error);
}

static bool
erase_keys(Channel *channel, GError **error)
{
    RedisChannel *self = (RedisChannel *)channel;
    g_autoptr(Arena) arena = arena_new();
    for (size_t i = 0; i < self->count; i++) {
        Text stream = group_of(channel, arena, self->served[i].instance).stream;
        if (!call(channel, arena, WORDS(TEXT("DEL"), stream, self->served[i].receipt_key), error))
            return false;
    }
    return call(channel, arena, WORDS(TEXT("DEL"), owner_key(channel, arena)), error);
}

static void
free_channel(Channel *channel)
{
    RedisChannel *self = (RedisChannel *)channel;
    redis_pool_free(self->pool);
    arena_unref(self->arena);
}

Channel *
redis_channel_new(const SyncConfig *config, const char *const *urls, const char *url,
                  const Cancel *cancel)
{
    Arena *arena = arena_new();
    RedisChannel *self = arena_array(arena, RedisChannel, 1);
    *self = (RedisChannel){
        .channel = { claim_keys, append_entry, list_entries, remove_entries, remove_entries_before,
                     collect_receipts, read_entries, acknowledge_entries, post_receipt, erase_keys,
                     free_channel },
        .arena = arena,
        .config = config,
        .prefix = config->prefix ? config->prefix : "",
        .pool = redis_pool_new(url, cancel),
    };
    size_t count = 0;
    for (size_t i = 0; i < config->instances.count; i++)
        count += g_strcmp0(urls[i], url) == 0;
    self->served = arena_array(arena, Served, count);
    for (size_t i = 0; i < config->instances.count; i++) {
        if (g_strcmp0(urls[i], url) == 0)
            self->served[self->count++] = (Served){ i, receipt_key(&self->channel, arena, i) };
    }
    return &self->channel;
}
