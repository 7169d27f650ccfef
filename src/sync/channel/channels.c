#include "sync/channel/channel.h"

Channels *
channels_new(const SyncConfig *config, const char *const *redis_urls, const Cancel *cancel)
{
    Channels *channels = g_new(Channels, 1);
    *channels = (Channels){ g_new0(Channel *, config->instances.count),
                            g_new0(Channel *, config->instances.count) };
    g_autoptr(GHashTable) by_url = g_hash_table_new(g_str_hash, g_str_equal);
    for (size_t i = 0; i < config->instances.count; i++) {
        const char *url = config->redis ? redis_urls[i] : "";
        if (!url || (channels->by_instance[i] = g_hash_table_lookup(by_url, url)))
            continue;
        Channel *channel = config->redis ? redis_channel_new(config, redis_urls, url, cancel)
                                         : memory_channel_new(config);
        channels->by_instance[i] = channels->items[channels->count++] = channel;
        g_hash_table_insert(by_url, (char *)url, channel);
    }
    return channels;
}

void
channels_free(Channels *channels)
{
    for (size_t i = 0; i < channels->count; i++)
        channels->items[i]->free(channels->items[i]);
    g_free(channels->items);
    g_free(channels->by_instance);
    g_free(channels);
}
