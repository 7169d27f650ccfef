/* What a sync reads from Redis. A sample's parts are a shape, events, and a receipt. */
#include "harness.h"

#include "data/json.h"
#include "sync/channel/protocol.h"
#include "sync/tenant/change.h"

static void
read_events(Arena *arena, Binding *binding, Value events, bool is_external)
{
    ChangeSet set = change_set_new(arena, binding);
    for (size_t i = 0; i < events.size; i++) {
        GError *error = NULL;
        Change *change = change_read(arena, binding, events.items[i], is_external, &error);
        if (!check_outcome(change, &error))
            continue;
        size_t count = change->table->shape->key_count;
        Text *cells = arena_array(arena, Text, count);
        key_split(arena, change->key, cells, count);
        g_assert(text_equal(key_join(arena, cells, count), change->key));
        change_set_add(&set, change);
    }
}

void
fuzz_entry(Arena *arena, Text input)
{
    GError *error = NULL;
    Binding binding = { arena };
    Value shape, events;
    bool has_shape =
        json_read(arena, next_part(arena, &input), &shape, NULL)
        && check_outcome(shape_from_value(arena, shape, &binding.shape, &error), &error);
    if (json_read(arena, next_part(arena, &input), &events, NULL) && events.kind == VALUE_LIST
        && has_shape) {
        binding.tables = arena_array(arena, BoundTable, binding.shape.count);
        for (size_t i = 0; i < binding.shape.count; i++)
            binding.tables[i] = (BoundTable){ &binding.shape.tables[i], .index = i };
        read_events(arena, &binding, events, false);
        read_events(arena, &binding, events, true);
    }
    Receipt receipt;
    if (check_outcome(receipt_read(arena, input, &receipt, &error), &error))
        g_assert(receipt_read(arena, receipt_write(arena, &receipt), &receipt, NULL));
}
