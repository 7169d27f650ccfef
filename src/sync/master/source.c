/* Links the tables by their references, and puts parents first. */
#include "sync/master/source.h"

#include "base/log.h"

#include <inttypes.h>

static SourceTable *
table_named(const Source *source, const char *name)
{
    for (size_t i = 0; name && i < source->count; i++) {
        if (g_str_equal(source->tables[i].config->name, name))
            return &source->tables[i];
    }
    return NULL;
}

static SourceTable *
table_with_oid(const Source *source, int64_t oid)
{
    for (size_t i = 0; i < source->count; i++) {
        if (source->tables[i].catalog.oid == oid)
            return &source->tables[i];
    }
    return NULL;
}

static bool
is_sole_key(const SourceTable *table, const char *column)
{
    return table->key_count == 1 && columns_find(table, column) == 0;
}

/* The table whose key the column holds. A foreign key to some other column passes on whatever
 * that column refers to, as (orderId, line) does to the order. */
static SourceTable *
parent_of(const Source *source, const SourceTable *table, const char *column, size_t steps)
{
    SourceTable *parent =
        table_named(source, value_as_text(value_get(table->config->refs, column)).data);
    for (size_t i = 0; !parent && steps > 0 && i < table->catalog.link_count; i++) {
        const CatalogLink *link = &table->catalog.links[i];
        SourceTable *target = table_with_oid(source, link->parent);
        if (target && g_str_equal(link->column, column))
            parent = is_sole_key(target, link->parent_column)
                         ? target
                         : parent_of(source, target, link->parent_column, steps - 1);
    }
    int place = columns_find(table, column);
    if (parent || place == NOWHERE)
        return parent;
    parent = table_named(source, table->columns[place].former_parent);
    return parent && parent->key_count == 1 ? parent : NULL;
}

static bool
check_table(const Source *source, const SourceTable *table, GError **error)
{
    const TableConfig *config = table->config;
    if (table_with_oid(source, table->catalog.oid) != table)
        return fail(error, ERROR_INVALID, "table %s is listed twice", table->catalog.name);
    for (size_t i = 0; i < config->refs.size; i++) {
        const Member *ref = &config->refs.members[i];
        if (!catalog_need_column(&table->catalog, ref->key, error))
            return false;
        if (table_named(source, ref->value.text)->key_count != 1)
            return fail(error, ERROR_INVALID,
                        "\"%s\" of %s cannot refer to \"%s\", whose key has several columns",
                        ref->key, table->catalog.name, ref->value.text);
    }
    return true;
}

static bool
refuse_via(const Source *source, const SourceTable *table, GError **error)
{
    const char *via = table->config->via;
    for (size_t i = 0; i < table->catalog.link_count; i++) {
        const CatalogLink *link = &table->catalog.links[i];
        const SourceTable *target = table_with_oid(source, link->parent);
        if (!target || !g_str_equal(link->column, via))
            continue;
        error_set(error, ERROR_INVALID, "\"%s\" of %s does not hold the whole key of \"%s\"", via,
                  table->catalog.name, target->config->name);
        return error_hint(error, "If \"%s\" alone tells its rows apart, give \"%s\" key: [%s].",
                          link->parent_column, target->config->name, link->parent_column);
    }
    error_set(error, ERROR_INVALID, "\"%s\" of %s refers to none of this sync's tables", via,
              table->catalog.name);
    return error_hint(error, "\"via\" follows a reference. Add refs: { %s: TABLE }.", via);
}

static bool
link_via(const Source *source, SourceTable *table, GError **error)
{
    const char *via = table->config->via;
    if (!via)
        return true;
    table->via = parent_of(source, table, via, source->count);
    if (!table->via)
        return refuse_via(source, table, error);
    table->via->has_followers = true;
    for (size_t i = 0; i < table->catalog.link_count; i++) {
        const CatalogLink *link = &table->catalog.links[i];
        table->via_is_strict |= link->strict && link->parent == table->via->catalog.oid
                                && g_str_equal(link->column, via);
    }
    return true;
}

static bool
link_tables(const Source *source, GError **error)
{
    for (size_t i = 0; i < source->count; i++) {
        if (!link_via(source, &source->tables[i], error))
            return false;
    }
    for (SourceTable *table = source->tables; table < source->tables + source->count; table++) {
        table->depth = 0;
        for (const SourceTable *at = table->via; at; at = at->via) {
            if (++table->depth > (int)source->count)
                return fail(error, ERROR_INVALID,
                            "following \"via\" from %s goes round in a circle and finds no tenant",
                            table->catalog.name);
        }
    }
    return true;
}

static void
mark_ancestors(const Source *source, const SourceTable *table, bool *reached)
{
    if (!table || reached[table - source->tables])
        return;
    reached[table - source->tables] = true;
    for (size_t i = 0; i < table->width; i++)
        mark_ancestors(source, parent_of(source, table, table->columns[i].catalog->name, 1),
                       reached);
    for (size_t i = 0; i < table->catalog.link_count; i++)
        mark_ancestors(source, table_with_oid(source, table->catalog.links[i].parent), reached);
}

typedef struct {
    int ancestors, group;
    SourceTable table;
} Ranked;

static int
compare_ranks(const void *left, const void *right)
{
    const Ranked *a = left, *b = right;
    if (a->ancestors != b->ancestors)
        return a->ancestors - b->ancestors;
    if (a->group != b->group)
        return a->group - b->group;
    return a->table.depth != b->table.depth ? a->table.depth - b->table.depth
                                            : (int)(a->table.config - b->table.config);
}

/* A child has more ancestors than its parent, unless the two are in one cycle. */
static Ranked *
rank_tables(Arena *arena, const Source *source)
{
    size_t count = source->count;
    bool *reaches = arena_array(arena, bool, count *count);
    for (size_t i = 0; i < count; i++)
        mark_ancestors(source, &source->tables[i], reaches + i * count);
    Ranked *ranks = arena_array(arena, Ranked, count);
    for (size_t i = 0; i < count; i++) {
        ranks[i].table = source->tables[i];
        for (size_t other = 0; other < count; other++) {
            ranks[i].ancestors += reaches[i * count + other];
            if (reaches[i * count + other] && reaches[other * count + i])
                ranks[i].group = (int)other;
        }
    }
    qsort(ranks, count, sizeof(Ranked), compare_ranks);
    return ranks;
}

static ShapeTable
describe(Arena *arena, const Source *source, const SourceTable *table, int group)
{
    ShapeTable shape = { table->config->name, arena_array(arena, ShapeColumn, table->sent_count),
                         table->sent_count, table->key_count, .group = group };
    for (size_t i = 0; i < table->sent_count; i++) {
        const CatalogColumn *column = table->columns[i].catalog;
        const SourceTable *parent = parent_of(source, table, column->name, source->count);
        /* Tenants find a parent by its key's text, which is not how citext compares. Such a key is
         * copied anyway. */
        if (parent && g_str_has_suffix(parent->columns[0].catalog->bare_type, "citext"))
            parent = NULL;
        shape.columns[i] = (ShapeColumn){ column->name, table->columns[i].origin, column->type,
                                          parent ? (int)(parent - source->tables) : NOWHERE };
    }
    shape.mapped = table->key_count == 1 && table->config->ids == IDS_MAP
                   && type_is_integer(table->columns[0].catalog->bare_type)
                   && shape.columns[0].parent == NOWHERE;
    return shape;
}

bool
source_read(Postgres *master, Arena *arena, const SyncConfig *config, Value selection,
            Source *source, GError **error)
{
    size_t count = config->tables.count;
    *source = (Source){ arena_array(arena, SourceTable, count),
                        count,
                        { arena_array(arena, ShapeTable, count), count } };
    for (size_t i = 0; i < count; i++) {
        SourceTable *table = &source->tables[i];
        table->config = config_table(config, i);
        if (!catalog_read(master, arena, table->config->name, &table->catalog, error)
            || !columns_choose(arena, table, value_get(selection, table->config->name), error))
            return false;
    }
    for (size_t i = 0; i < count; i++) {
        if (!check_table(source, &source->tables[i], error))
            return false;
    }
    if (!link_tables(source, error))
        return false;

    const Ranked *ranks = rank_tables(arena, source);
    for (size_t i = 0; i < count; i++)
        source->tables[i] = ranks[i].table;
    for (size_t i = 0; i < count; i++) {
        source->shape.tables[i] = describe(arena, source, &source->tables[i], ranks[i].group);
        source->tables[i].shape = &source->shape.tables[i];
    }
    /* Again, since the tables have moved. */
    return link_tables(source, error);
}

Value
source_selection(Arena *arena, const Source *source)
{
    Builder tables = { arena };
    for (size_t i = 0; i < source->count; i++)
        builder_put(&tables, text_of(source->tables[i].config->name),
                    columns_selection(arena, &source->shape, &source->tables[i]));
    return builder_object(&tables);
}

const char *
source_oids(Arena *arena, const Source *source)
{
    GString *oids = sql_buffer(arena, "");
    for (size_t i = 0; i < source->count; i++)
        sql_list(oids, ",", "%" PRId64, source->tables[i].catalog.oid);
    return oids->str;
}

void
source_warn(const Source *source)
{
    for (size_t t = 0; t < source->count; t++) {
        const SourceTable *table = &source->tables[t];
        for (size_t i = table->key_count == 1; i < table->sent_count; i++) {
            const ShapeColumn *column = &table->shape->columns[i];
            if (column->parent == NOWHERE && (int)i != table->owner
                && g_regex_match_simple(".(Id|_id)s?$", column->name, 0, 0))
                log_warning("%s.%s looks like a reference, but nothing maps it, so tenants get the "
                            "master's value; add it to \"refs\" or \"exclude\" if that is wrong",
                            table->shape->name, column->name);
        }
    }
}
