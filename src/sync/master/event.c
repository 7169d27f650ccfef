#include "sync/master/event.h"

#include "data/json.h"

EventIds
event_ids_new(void)
{
    EventIds ids = { 0 };
    g_snprintf(ids.prefix, sizeof ids.prefix, "_%08x%08x", g_random_int(), g_random_int());
    return ids;
}

static void
write_digits(GString *out, uint64_t number)
{
    char digits[20], *at = digits + sizeof digits;
    do
        *--at = (char)('0' + number % 10);
    while ((number /= 10) > 0);
    buffer_append(out, (Text){ at, (size_t)(digits + sizeof digits - at) });
}

static void
write_cell(GString *out, Spelling spelling, Text cell)
{
    if (!cell.data)
        buffer_append(out, TEXT("null"));
    else if (spelling == SPELT_BOOL)
        buffer_append(out, *cell.data == 't' ? TEXT("true") : TEXT("false"));
    else if (spelling == SPELT_NUMBER && number_is_valid(cell))
        buffer_append(out, cell);
    else
        json_write_text(out, cell);
}

static void
write_row(GString *out, const SourceTable *table, const Text *cells, size_t count, bool only_unique)
{
    char separator = '{';
    for (size_t i = 0; i < count; i++) {
        if (only_unique && !table->columns[i].catalog->unique)
            continue;
        g_string_append_c(out, separator);
        separator = ',';
        buffer_append(out, table->columns[i].label);
        write_cell(out, table->columns[i].spelling, cells[i]);
    }
    g_string_append_c(out, '}');
}

void
event_open(GString *events, const char *tenant)
{
    g_string_append_c(events, events->len ? ',' : '[');
    buffer_append(events, TEXT("{\"tenantId\":"));
    write_cell(events, SPELT_NUMBER, text_of(tenant));
}

void
event_write(GString *out, const Event *event, EventIds *ids)
{
    const SourceTable *table = event->table;
    buffer_append(out, TEXT(",\"entityType\":"));
    json_write_text(out, text_of(table->config->name));
    buffer_append(out, TEXT(",\"entityId\":"));
    if (table->key_count == 1)
        write_cell(out, table->columns[0].spelling, event->cells[0]);
    else
        write_row(out, table, event->cells, table->key_count, false);
    buffer_append(out, TEXT(",\"action\":\""));
    buffer_append(out, text_of(event->action));
    buffer_append(out, TEXT("\",\"data\":"));
    bool is_delete = g_str_equal(event->action, "delete");
    write_row(out, table, event->cells, is_delete ? table->key_count : table->sent_count, false);
    if (event->passing) {
        buffer_append(out, TEXT(",\"passing\":"));
        write_row(out, table, event->passing, table->sent_count, true);
    }
    if (event->previous) {
        buffer_append(out, TEXT(",\"previous\":"));
        write_row(out, table, event->previous, table->key_count, false);
    }
    buffer_append(out, TEXT(",\"eventId\":\"evt_"));
    write_digits(out, event->time / MILLISECOND);
    buffer_append(out, text_of(ids->prefix));
    write_digits(out, ++ids->count);
    buffer_append(out, TEXT("\",\"timestamp\":"));
    write_digits(out, event->time / MILLISECOND);
    buffer_append(out, TEXT(",\"sourceUser\":"));
    write_cell(out, SPELT_NUMBER, event->user.size ? event->user : (Text){ 0 });
    g_string_append_c(out, '}');
}

Text
events_close(GString *events)
{
    buffer_append(events, events->len ? TEXT("]") : TEXT("[]"));
    return text_of_buffer(events);
}
