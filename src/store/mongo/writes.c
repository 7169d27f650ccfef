#include "store/mongo/writes.h"

/* A command may hold 16 MB, and 100,000 writes. */
enum { MOST_BYTES = 4 << 20, MOST_WRITES = 10000 };

static void
send_waiting(Writes *writes)
{
    static const char *const words[][2] = { [INSERTS] = { "insert", "documents" },
                                            [UPDATES] = { "update", "updates" },
                                            [ORDERED_UPDATES] = { "update", "updates" },
                                            [DELETES] = { "delete", "deletes" } };
    g_autoptr(bson_t) waiting = g_steal_pointer(&writes->waiting);
    g_autoptr(bson_t) command =
        BCON_NEW(words[writes->kind][0], BCON_UTF8(writes->place.name), words[writes->kind][1],
                 BCON_ARRAY(waiting), "ordered", BCON_BOOL(writes->kind == ORDERED_UPDATES));
    g_auto(bson_t) reply = BSON_INITIALIZER;
    if (client_write(writes->place, command, DURABLE, &reply, &writes->failure))
        writes->missed += (int64_t)writes->count - get_integer(bytes_of(&reply), "n");
    writes->count = 0;
}

void
writes_add(Writes *writes, const bson_t *write)
{
    if (writes->waiting
        && (writes->waiting->len + write->len > MOST_BYTES || writes->count == MOST_WRITES))
        send_waiting(writes);
    if (writes->failure)
        return;
    writes->waiting = writes->waiting ?: bson_new();
    bson_append_document(writes->waiting, INDEX_KEY(writes->count++), -1, write);
}

bool
writes_finish(Writes *writes, GError **error)
{
    if (writes->waiting)
        send_waiting(writes);
    if (!writes->failure)
        return true;
    g_propagate_error(error, g_steal_pointer(&writes->failure));
    return false;
}
