#include "sync/channel/protocol.h"

#include "data/json.h"

#include <inttypes.h>

const char *const entry_field_names[FIELD_COUNT] = { "format", "follows", "position", "kind",
                                                     "events", "load",    "event" };

bool
format_is_known(int64_t format, const char *what, GError **error)
{
    if (format <= SYNC_FORMAT)
        return true;
    error_set(error, ERROR_FAILED, "%s has format %" PRId64 ", and this tenon knows up to %d", what,
              format, SYNC_FORMAT);
    return error_hint(error, "A newer tenon wrote it. Upgrade this one.");
}

Position
position_new(int64_t number)
{
    return (Position){ number, (int64_t)((uint64_t)g_random_int() << 31 ^ g_random_int()) };
}

const char *
position_text(Arena *arena, Position position)
{
    return arena_printf(arena, "%" PRId64 ":%" PRIx64, position.number, position.token);
}

bool
position_parse(Text text, Position *position)
{
    char *end = NULL;
    if (!text.data)
        return false;
    position->number = g_ascii_strtoll(text.data, &end, 10);
    if (*end != ':')
        return false;
    position->token = g_ascii_strtoll(end + 1, &end, 16);
    return end == text.data + text.size;
}

Text
entry_id_text(Arena *arena, EntryId id)
{
    return text_of(arena_printf(arena, "%" PRIu64 "-%" PRIu64, id.time, id.serial));
}

EntryId
entry_id_parse(Text text)
{
    char *end = NULL;
    EntryId id = { g_ascii_strtoull(text.data ? text.data : "", &end, 10) };
    id.serial = *end == '-' ? g_ascii_strtoull(end + 1, NULL, 10) : 0;
    return id;
}

size_t
entry_size(const Entry *entry)
{
    size_t size = 0;
    for (size_t i = 0; i < FIELD_COUNT; i++)
        size += entry->fields[i].size;
    return size;
}

Text
receipt_write(Arena *arena, const Receipt *receipt)
{
    const char *position = receipt->placed ? position_text(arena, receipt->position) : NULL;
    return json_text(
        arena, value_object_of(arena, MEMBER("format", value_integer(arena, SYNC_FORMAT)),
                               MEMBER("position", value_string(position)),
                               MEMBER("seen", value_text(entry_id_text(arena, receipt->seen))),
                               MEMBER("drained", value_bool(receipt->drained)),
                               MEMBER("busy", value_bool(receipt->busy)),
                               MEMBER("waiting", value_integer(arena, receipt->parked.waiting)),
                               MEMBER("dead", value_integer(arena, receipt->parked.dead)),
                               MEMBER("held", value_integer(arena, receipt->parked.held)),
                               MEMBER("floors", receipt->floors),
                               MEMBER("error", value_string(receipt->error))));
}

static bool
flag_of(Value object, const char *key)
{
    Value flag = value_get(object, key);
    return flag.kind == VALUE_BOOL && flag.truth;
}

bool
receipt_read(Arena *arena, Text text, Receipt *receipt, GError **error)
{
    Value value;
    if (!json_read(arena, text, &value, error)
        || !format_is_known(value_get_integer(value, "format", 0), "the receipt", error))
        return false;
    *receipt = (Receipt){
        .seen = entry_id_parse(value_as_text(value_get(value, "seen"))),
        .drained = flag_of(value, "drained"),
        .busy = flag_of(value, "busy"),
        .parked = { value_get_integer(value, "waiting", 0), value_get_integer(value, "dead", 0),
                    value_get_integer(value, "held", 0) },
        .floors = value_get(value, "floors"),
        .error = value_as_text(value_get(value, "error")).data,
    };
    receipt->placed =
        position_parse(value_as_text(value_get(value, "position")), &receipt->position);
    return true;
}
