#include "sync/master/stream.h"

#include "base/fault.h"

enum { TAIL_ENTRIES = 100, TAIL_BYTES = 256 << 10 };

static Sent *
remember(Stream *stream, const Entry *entry, Position position, int holders)
{
    Sent *sent = g_new(Sent, 1);
    *sent = (Sent){ entry->id, position, entry_size(entry), holders };
    g_queue_push_tail(&stream->sent, sent);
    return sent;
}

Sent *
stream_append(Stream *stream, Entry *entry, Position position, int holders, GError **error)
{
    if (!stream->channel->append(stream->channel, stream->tenant, entry, error))
        return NULL;
    FAULT_POINT("publish.after-append");
    return remember(stream, entry, position, holders);
}

void
stream_release(Stream *stream, Sent *sent)
{
    if (--sent->holders > 0)
        return;
    stream->spent_count++;
    stream->spent_bytes += sent->size;
}

void
stream_clear(Stream *stream)
{
    g_queue_clear_full(&stream->sent, g_free);
    stream->spent_count = stream->spent_bytes = 0;
    stream->trimmed = (EntryId){ 0 };
}

bool
stream_adopt(Stream *stream, GError **error)
{
    Channel *channel = stream->channel;
    if (!channel->list)
        return true;
    stream_clear(stream);
    EntryId after = { 0 };
    for (bool more = true; more;) {
        g_autoptr(Arena) arena = arena_new();
        Entries entries;
        if (!channel->list(channel, arena, stream->tenant, after, &entries, error))
            return false;
        for (size_t i = 0; i < entries.count; i++) {
            after = entries.items[i].id;
            if (entries.items[i].fields[FIELD_FOLLOWS].data)
                stream_release(stream, remember(stream, &entries.items[i], (Position){ 0 }, 1));
        }
        more = entries.count == ENTRIES_A_READ;
    }
    return true;
}

static bool
exceeds(const Stream *stream, size_t tails)
{
    return stream->spent_count > tails * TAIL_ENTRIES || stream->spent_bytes > tails * TAIL_BYTES;
}

bool
stream_tidy(Stream *stream, bool all, GError **error)
{
    /* Letting the tail double first makes for one command in many entries. */
    if (!exceeds(stream, all ? 0 : 2))
        return true;
    g_autofree EntryId *ids = g_new(EntryId, stream->spent_count);
    size_t count = 0;
    for (GList *link = stream->sent.head, *next; link && exceeds(stream, !all); link = next) {
        Sent *sent = link->data;
        next = link->next;
        if (sent->holders > 0)
            continue;
        ids[count++] = sent->id;
        stream->spent_count--;
        stream->spent_bytes -= sent->size;
        g_queue_delete_link(&stream->sent, link);
        g_free(sent);
    }
    return stream->channel->remove(stream->channel, stream->tenant, ids, count, error);
}

bool
stream_trim(Stream *stream, EntryId done, GError **error)
{
    const Sent *oldest = g_queue_peek_head(&stream->sent),
               *newest = g_queue_peek_tail(&stream->sent);
    if (newest && !entry_id_before(newest->id, done) && entry_id_before(oldest->id, done))
        done = oldest->id;
    if (!stream->channel->remove_before || !entry_id_before(stream->trimmed, done))
        return true;
    stream->trimmed = done;
    return stream->channel->remove_before(stream->channel, stream->tenant, done, error);
}
