#include "connectors/sql/layout.h"

Action
layout_action(const SqlTargetConfig *config)
{
    if (config->action != ACTION_AUTO)
        return config->action;
    return config->delivery.is_removal ? ACTION_DELETE : ACTION_UPSERT;
}

const Reference *
layout_reference(const Layout *layout, const SqlColumn *column)
{
    for (size_t i = 0; i < layout->reference_count; i++) {
        if (layout->references[i].column == column)
            return &layout->references[i];
    }
    return NULL;
}

static bool
read_table(Session *session, Arena *arena, const char *name, Table *table, UniqueKeys *keys,
           GError **error)
{
    *table = table_named(session->dialect, arena, name);
    return table_describe(session, arena, table, error)
           && table_unique_keys(session, arena, table, keys, error);
}

/* Without one, two writers could each insert the row, and so could a retry of a slow commit. */
static bool
require_unique_index(const Layout *layout, const UniqueKeys *keys, Arena *arena, GError **error)
{
    for (const Columns *index = keys->all; index < keys->all + keys->count; index++) {
        size_t within = 0;
        while (within < index->count && columns_contain(layout->key, index->items[within]))
            within++;
        if (within == index->count)
            return true;
    }
    Statement *names = statement_new(layout->session->dialect, arena);
    statement_add_names(names, "", layout->key);
    error_set(error, ERROR_FAILED, "no unique index of %s keeps (%s) unique", layout->table.name,
              names->sql->str);
    return error_hint(error, "ALTER TABLE %s ADD UNIQUE (%s)", layout->table.quoted,
                      names->sql->str);
}

static bool
read_reference(Layout *layout, const char *name, const ReferenceConfig *config, Arena *arena,
               GError **error)
{
    Reference *reference = &layout->references[layout->reference_count++];
    Table *table = &reference->table;
    Columns own;
    UniqueKeys keys;
    if (!table_columns(&layout->table, arena, (Texts){ &name, 1 }, &own, error)
        || !read_table(layout->session, arena, config->table, table, &keys, error)
        || !table_columns(table, arena, config->key, &reference->key, error))
        return false;
    reference->column = own.items[0];
    reference->gives = keys.primary;
    if (config->column)
        return table_columns(table, arena, (Texts){ &config->column, 1 }, &reference->gives, error);
    return keys.primary.count == 1
           || fail(error, ERROR_FAILED,
                   "%s has no primary key of one column, so \"column\" is needed", table->name);
}

static Columns
key_first(const Layout *layout, Arena *arena)
{
    const Table *table = &layout->table;
    Columns all = { arena_array(arena, const SqlColumn *, table->width + layout->key.count),
                    layout->key.count };
    memcpy(all.items, layout->key.items, all.count * sizeof(SqlColumn *));
    for (size_t i = 0; i < table->width; i++) {
        if (!columns_contain(layout->key, &table->columns[i]))
            all.items[all.count++] = &table->columns[i];
    }
    return all;
}

bool
layout_read(Layout *layout, Session *session, const SqlTargetConfig *config, Arena *arena,
            GError **error)
{
    *layout = (Layout){ session, layout_action(config), config->delivery.is_removal,
                        .references = arena_array(arena, Reference, config->refs.count) };
    UniqueKeys keys;
    if (!read_table(session, arena, config->table, &layout->table, &keys, error)
        || !table_key(&layout->table, arena, config->key, keys.primary, &layout->key, error)
        || !require_unique_index(layout, &keys, arena, error))
        return false;
    layout->answer = keys.primary.count ? keys.primary : layout->key;
    layout->ordered = key_first(layout, arena);
    for (size_t i = 0; i < config->refs.count; i++) {
        const char *name = config->refs.names[i];
        if (!read_reference(layout, name, (const ReferenceConfig *)config->refs.items + i, arena,
                            error))
            return error_prefix(error, "refs.%s: ", name);
    }
    return true;
}
