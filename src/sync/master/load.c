#include "sync/master/load.h"

#include "sync/master/scope.h"

enum { ENTRY_BYTES = 256 << 10 };

struct Load {
    Postgres *master;
    const Source *source;
    const char *tenant;
    size_t table;
    bool copying, given;
    int64_t *counts;
    Text *cells;
    GString *events;
    EventIds ids;
    Micros time;
};

Load *
load_new(Postgres *master, const Source *source, const char *tenant)
{
    Load *load = g_new0(Load, 1);
    *load = (Load){ master,
                    source,
                    tenant,
                    .counts = g_new0(int64_t, source->count),
                    .events = g_string_new(NULL),
                    .ids = event_ids_new(),
                    .time = clock_wall() };
    return load;
}

void
load_free(Load *load)
{
    postgres_close(load->master);
    g_string_free(load->events, true);
    g_free(load->counts);
    g_free(load->cells);
    g_free(load);
}

bool
load_is_complete(const Load *load)
{
    return load->table == load->source->count && (load->given || load->events->len == 0);
}

static bool
is_tree(const SourceTable *table, size_t index)
{
    bool found = false;
    for (size_t i = 0; i < table->sent_count; i++)
        found |= table->shape->columns[i].parent == (int)index;
    for (size_t i = 0; i < table->catalog.link_count; i++)
        found |= table->catalog.links[i].parent == table->catalog.oid;
    return found;
}

static bool
start_table(Load *load, const SourceTable *table, GError **error)
{
    g_autoptr(Arena) arena = arena_new();
    /* In a tree, the older row is usually the parent. */
    const char *order = "";
    if (is_tree(table, load->table))
        order = arena_printf(arena, " ORDER BY %s", scope_columns(arena, table, table->key_count));
    load->cells = g_renew(Text, load->cells, table->sent_count);
    load->copying = true;
    return postgres_copy_out(load->master,
                             arena_printf(arena, "COPY (SELECT %s FROM %s WHERE %s%s) TO STDOUT",
                                          scope_columns(arena, table, table->sent_count),
                                          scope_from(arena, table),
                                          scope_condition(arena, table, load->tenant), order),
                             error);
}

static void
add_row(Load *load, const SourceTable *table, char *row)
{
    for (size_t i = 0; i < table->sent_count; i++)
        load->cells[i] = row ? copy_next_field(&row) : (Text){ 0 };
    event_open(load->events, load->tenant);
    event_write(load->events, &(Event){ table, "create", load->cells, .time = load->time },
                &load->ids);
    load->counts[load->table]++;
}

bool
load_next(Load *load, Micros deadline, Text *events, GError **error)
{
    *events = (Text){ 0 };
    if (load->given)
        g_string_truncate(load->events, 0);
    load->given = false;
    while (load->table < load->source->count && load->events->len < ENTRY_BYTES) {
        const SourceTable *table = &load->source->tables[load->table];
        char *row = NULL;
        CopyStep step = load->copying || start_table(load, table, error)
                            ? postgres_copy_row(load->master, deadline, &row, error)
                            : COPY_FAILED;
        if (step == COPY_FAILED)
            return error_prefix(error, "cannot read \"%s\" on the master: ", table->config->name);
        if (step == COPY_NOT_YET)
            return true;
        if (step == COPY_ROW) {
            add_row(load, table, row);
        } else {
            load->copying = false;
            load->table++;
        }
    }
    load->given = load->events->len > 0;
    if (load->given)
        *events = events_close(load->events);
    return true;
}

Value
load_counts(Arena *arena, const Load *load)
{
    Builder counts = { arena };
    for (size_t i = 0; i < load->source->count; i++)
        builder_put(&counts, text_of(load->source->shape.tables[i].name),
                    value_integer(arena, load->counts[i]));
    return builder_object(&counts);
}
