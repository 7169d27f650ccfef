/* Chooses the columns of one table that the publisher reads. */
#include "data/json.h"
#include "sync/master/source.h"

#include <inttypes.h>

int
columns_find(const SourceTable *table, const char *name)
{
    for (size_t i = 0; i < table->width; i++) {
        if (g_str_equal(table->columns[i].catalog->name, name))
            return (int)i;
    }
    return NOWHERE;
}

static Spelling
spelling_of(const CatalogColumn *column)
{
    const char *const fractions[] = { "numeric", "real", "double precision", NULL };
    if (type_is_integer(column->bare_type) || g_strv_contains(fractions, column->bare_type))
        return SPELT_NUMBER;
    return g_str_equal(column->bare_type, "boolean") ? SPELT_BOOL : SPELT_STRING;
}

static SourceColumn *
include(Arena *arena, SourceTable *table, const CatalogColumn *column)
{
    int known = columns_find(table, column->name);
    if (known != NOWHERE)
        return &table->columns[known];
    Text name = json_text(arena, value_string(column->name));
    table->columns[table->width] = (SourceColumn){
        .catalog = column,
        .origin = column->name,
        .label = text_of(arena_printf(arena, "%s:", name.data)),
        .spelling = spelling_of(column),
    };
    return &table->columns[table->width++];
}

static bool
include_named(Arena *arena, SourceTable *table, Texts names, GError **error)
{
    for (size_t i = 0; i < names.count; i++) {
        const CatalogColumn *column = catalog_need_column(&table->catalog, names.items[i], error);
        if (!column)
            return false;
        include(arena, table, column);
    }
    return true;
}

static bool
choose_key(Arena *arena, SourceTable *table, GError **error)
{
    const CatalogTable *catalog = &table->catalog;
    if (!include_named(arena, table, table->config->key, error))
        return false;
    for (size_t place = 1; !table->config->key.count && place == table->width + 1; place++) {
        for (size_t i = 0; i < catalog->column_count; i++) {
            if (catalog->columns[i].key_position == (int)place)
                include(arena, table, &catalog->columns[i]);
        }
    }
    table->key_count = table->width;
    for (size_t i = 0; i < table->key_count; i++) {
        if (texts_contain(table->config->exclude, table->columns[i].catalog->name))
            return fail(error, ERROR_INVALID, "the key column \"%s\" of %s cannot be excluded",
                        table->columns[i].catalog->name, catalog->name);
    }
    if (table->key_count > 0)
        return true;
    error_set(error, ERROR_INVALID, "table %s has no primary key", catalog->name);
    return error_hint(error, "Name the columns that identify a row with \"key\".");
}

static const char *
text_at(Value object, const char *key)
{
    const char *text = value_as_text(value_get(object, key)).data;
    return text ? text : "";
}

/* The column that was sent as `was`: by its name or, if it has been renamed, by its number. */
static const CatalogColumn *
successor(const SourceTable *table, Value previous, Value was)
{
    const CatalogColumn *named = catalog_column(&table->catalog, text_at(was, "name"));
    if (named || value_get_integer(previous, "oid", 0) != table->catalog.oid)
        return named;
    for (size_t i = 0; i < table->catalog.column_count; i++) {
        if (table->catalog.columns[i].number == value_get_integer(was, "number", 0))
            return &table->catalog.columns[i];
    }
    return NULL;
}

static bool
choose_again(Arena *arena, SourceTable *table, Value previous, GError **error)
{
    Value columns = value_get(previous, "columns");
    for (size_t i = 0; i < columns.size; i++) {
        const CatalogColumn *column = successor(table, previous, columns.items[i]);
        if (!column) {
            error_set(error, ERROR_FAILED, "the synced column \"%s\" of %s is gone",
                      text_at(columns.items[i], "name"), table->catalog.name);
            return error_hint(error, "Put it back, or stop sending it with \"exclude\" or "
                                     "\"columns\". Changes are kept meanwhile.");
        }
        include(arena, table, column)->former_parent =
            value_as_text(value_get(columns.items[i], "parent")).data;
    }
    return true;
}

static bool
was_sent(Value previous, const char *name)
{
    Value columns = value_get(previous, "columns");
    for (size_t i = 0; i < columns.size; i++) {
        if (g_str_equal(text_at(columns.items[i], "name"), name))
            return true;
    }
    return false;
}

static bool
choose_afresh(Arena *arena, SourceTable *table, Value previous, GError **error)
{
    const TableConfig *config = table->config;
    if (config->columns.items)
        return include_named(arena, table, config->columns, error);
    /* A slip in `exclude` would send the very column that was to be kept back. */
    for (size_t i = 0; i < config->exclude.count; i++) {
        if (!was_sent(previous, config->exclude.items[i])
            && !catalog_need_column(&table->catalog, config->exclude.items[i], error))
            return false;
    }
    for (size_t i = 0; i < table->catalog.column_count; i++) {
        if (!texts_contain(config->exclude, table->catalog.columns[i].name))
            include(arena, table, &table->catalog.columns[i]);
    }
    return true;
}

static void
inherit_origins(SourceTable *table, Value previous)
{
    Value columns = value_get(previous, "columns");
    for (size_t i = 0; i < columns.size; i++) {
        const CatalogColumn *column = successor(table, previous, columns.items[i]);
        int place = column ? columns_find(table, column->name) : NOWHERE;
        if (place != NOWHERE)
            table->columns[place].origin = text_at(columns.items[i], "origin");
    }
}

static bool
mentions(const char *condition, const char *name)
{
    for (const char *at = condition; (at = strcasestr(at, name)); at++) {
        if ((at == condition || !g_ascii_isalnum(at[-1])) && !g_ascii_isalnum(at[strlen(name)]))
            return true;
    }
    return false;
}

static bool
choose_routing(Arena *arena, SourceTable *table, GError **error)
{
    const TableConfig *config = table->config;
    const char *owner = config->via ? config->via : config->tenant_column;
    table->owner = NOWHERE;
    if (owner) {
        const CatalogColumn *column = catalog_need_column(&table->catalog, owner, error);
        if (!column)
            return false;
        include(arena, table, column)->routes = true;
        table->owner = columns_find(table, owner);
    }
    for (size_t i = 0; config->where && i < table->catalog.column_count; i++) {
        if (mentions(config->where, table->catalog.columns[i].name))
            include(arena, table, &table->catalog.columns[i])->routes = true;
    }
    return true;
}

static const char *
options_digest(Arena *arena, const SourceTable *table)
{
    return arena_printf(arena, "%" PRIx64, table->config->digest);
}

bool
columns_choose(Arena *arena, SourceTable *table, Value previous, GError **error)
{
    table->columns = arena_array(arena, SourceColumn, table->catalog.column_count);
    bool unchanged = g_str_equal(text_at(previous, "options"), options_digest(arena, table));
    if (!choose_key(arena, table, error)
        || !(unchanged ? choose_again : choose_afresh)(arena, table, previous, error))
        return false;
    table->sent_count = table->width;
    inherit_origins(table, previous);
    return choose_routing(arena, table, error);
}

Value
columns_selection(Arena *arena, const Shape *shape, const SourceTable *table)
{
    Builder columns = { arena };
    for (size_t i = 0; i < table->sent_count; i++) {
        const SourceColumn *column = &table->columns[i];
        Value number = value_integer(arena, column->catalog->number);
        int parent = table->shape->columns[i].parent;
        Value parent_name = value_string(parent == NOWHERE ? NULL : shape->tables[parent].name);
        builder_add(&columns,
                    value_object_of(arena, MEMBER("name", value_string(column->catalog->name)),
                                    MEMBER("origin", value_string(column->origin)),
                                    MEMBER("number", number), MEMBER("parent", parent_name)));
    }
    return value_object_of(arena, MEMBER("options", value_string(options_digest(arena, table))),
                           MEMBER("oid", value_integer(arena, table->catalog.oid)),
                           MEMBER("columns", builder_list(&columns)));
}
