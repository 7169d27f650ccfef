#include "sync/tenant/binding.h"

#include "base/log.h"
#include "data/json.h"
#include "sync/tenant/id_cache.h"
#include "sync/tenant/upkeep.h"

#include <inttypes.h>

/* Also makes the master's type safe to put in a statement. */
static const char measured_types[] =
    "^(numeric|real|double precision|bigint|integer|date|time|timestamp|interval)"
    "(\\(\\d+(,\\d+)?\\))?( with(out)? time zone)?(\\[\\])?\\z";

static const char *
exact_type(const ShapeColumn *column, const CatalogColumn *target)
{
    if (column->parent != NOWHERE || !strchr("NDTA", target->category)
        || g_str_equal(column->type, target->type)
        || (type_is_integer(column->type) && type_is_integer(target->bare_type)))
        return NULL;
    if (g_regex_match_simple(measured_types, column->type, 0, 0))
        return column->type;
    bool is_text = g_regex_match_simple("^(text|character)", column->type, 0, 0);
    if (!is_text || !g_regex_match_simple(measured_types, target->type, 0, 0))
        return NULL;
    return target->category == 'N' ? "numeric" : target->bare_type;
}

static bool
lacks_column(const BoundTable *table, const char *name, GError **error)
{
    error_set(error, ERROR_FAILED, "the tenant's table %s has no column \"%s\"",
              table->catalog.name, name);
    return error_hint(error, "Changes wait until the tenant has it, or \"rename\" or \"exclude\" "
                             "says what to do. `tenon sync repair --columns` goes on without it.");
}

static bool
bind_column(Arena *arena, BoundTable *table, size_t index, GError **error)
{
    Value written = table->former.value;
    const ShapeColumn *column = &table->shape->columns[index];
    const char *renamed = value_as_text(value_get(table->config->rename, column->name)).data;
    const char *name = renamed ? renamed : column->name;
    const CatalogColumn *target = catalog_column(&table->catalog, name);
    bool is_needed = index < table->shape->key_count || renamed
                     || texts_contain(table->config->match, column->name)
                     || !value_is_absent(value_get(value_get(written, "columns"), column->origin));
    if (table->shape->mapped && g_str_equal(name, SOURCE_ID)) {
        error_set(error, ERROR_INVALID, "\"%s\" has a column \"" SOURCE_ID "\" of its own",
                  table->shape->name);
        return error_hint(error, "tenon writes the master's ID there. Use \"rename\", \"exclude\" "
                                 "or ids: keep.");
    }
    if (!target)
        return !is_needed || lacks_column(table, name, error);
    if (target->generated)
        return index >= table->shape->key_count
               || fail(error, ERROR_FAILED, "the key of %s is generated", table->catalog.name);
    table->columns[index] =
        (BoundColumn){ target, sql_name(arena, name), exact_type(column, target) };
    for (size_t i = 0; i < table->catalog.link_count; i++)
        table->columns[index].constrained |= g_str_equal(table->catalog.links[i].column, name);
    return true;
}

static bool
check_sent(const BoundTable *table, const char *option, const char *column, GError **error)
{
    return shape_find_column(table->shape, column) != NOWHERE
           || fail(error, ERROR_INVALID, "\"%s\" of \"%s\" names \"%s\", which is not sent", option,
                   table->shape->name, column);
}

static bool
check_options(const BoundTable *table, GError **error)
{
    const TableConfig *config = table->config;
    for (size_t i = 0; i < config->rename.size; i++) {
        if (!check_sent(table, "rename", config->rename.members[i].key, error))
            return false;
    }
    for (size_t i = 0; i < config->match.count; i++) {
        if (!check_sent(table, "match", config->match.items[i], error))
            return false;
    }
    for (size_t i = 0; config->on_delete && i < config->on_delete->set.size; i++) {
        if (!catalog_need_column(&table->catalog, config->on_delete->set.members[i].key, error))
            return false;
    }
    const CatalogColumn *id = table->columns[0].target;
    if (!table->shape->mapped || (id->next_id && type_is_integer(id->bare_type))
        || g_str_equal(id->bare_type, "bigint"))
        return true;
    error_set(error, ERROR_INVALID, "\"%s\" of the tenant's %s cannot be given local IDs", id->name,
              table->catalog.name);
    return error_hint(error, "Make it a bigint or an integer with a default, or use ids: keep.");
}

static bool
read_table(Postgres *tenant, Arena *arena, BoundTable *table, bool may_alter, GError **error)
{
    if (!catalog_read(tenant, arena, table->config->as, &table->catalog, error))
        return error_prefix(error, "in the tenant's database, ");
    table->source_id = table->shape->mapped ? catalog_column(&table->catalog, SOURCE_ID) : NULL;
    if (!table->shape->mapped || table->source_id || !may_alter)
        return true;
    const char *sql = arena_printf(arena, "ALTER TABLE %s ADD COLUMN \"" SOURCE_ID "\" bigint",
                                   table->catalog.name);
    return postgres_script(tenant, arena, sql, error)
               ? read_table(tenant, arena, table, false, error)
               : error_prefix(error, "cannot add \"" SOURCE_ID "\" to %s: ", table->catalog.name);
}

/* The place in the shape of the column that is written to the tenant's `name`, or NOWHERE. */
static int
written_column(const BoundTable *table, const char *name)
{
    for (size_t i = 0; i < table->shape->column_count; i++) {
        if (table->columns[i].target && g_str_equal(table->columns[i].target->name, name))
            return (int)i;
    }
    return NOWHERE;
}

static void
add_link(Arena *arena, const BoundTable *table, Referrer *referrer, const CatalogLink *link)
{
    referrer->join =
        arena_printf(arena, "%s AND c.%s = t.%s", referrer->join, sql_name(arena, link->column),
                     sql_name(arena, link->parent_column));
    int from = written_column(referrer->child, link->column);
    int to = written_column(table, link->parent_column);
    bool rekeys = from != NOWHERE && from < (int)referrer->child->shape->key_count;
    if (!link->acts_on_update || to == NOWHERE)
        return;
    if (to >= (int)table->shape->key_count) {
        g_ptr_array_add(referrer->followed, &table->columns[to]);
        referrer->rekeys |= rekeys;
    } else if (rekeys) {
        g_ptr_array_add(referrer->rekeying, &table->columns[to]);
    }
}

static void
find_referrers(Arena *arena, const Binding *binding, BoundTable *table)
{
    table->referrers = list_new(arena);
    table->retires = table->config->on_delete != NULL;
    for (size_t t = 0; t < binding->shape.count; t++) {
        const BoundTable *child = &binding->tables[t];
        for (size_t i = 0; i < child->shape->column_count; i++)
            table->retires |= child->shape->columns[i].parent == (int)table->index;
        Referrer *referrer = NULL;
        for (size_t i = 0; i < child->catalog.link_count; i++) {
            const CatalogLink *link = &child->catalog.links[i];
            if (link->parent != table->catalog.oid)
                continue;
            if (!referrer || link->constraint != link[-1].constraint) {
                referrer = arena_array(arena, Referrer, 1);
                *referrer =
                    (Referrer){ child, "true", list_new(arena), .rekeying = list_new(arena) };
                g_ptr_array_add(table->referrers, referrer);
            }
            add_link(arena, table, referrer, link);
            table->retires = true;
        }
    }
}

/* The table whose local IDs the tenant has in a column, by the last load or by a foreign key. */
static const char *
expected_parent(const Binding *binding, const BoundTable *table, size_t column)
{
    for (size_t i = 0; i < table->catalog.link_count; i++) {
        const CatalogLink *link = &table->catalog.links[i];
        for (size_t t = 0; t < binding->shape.count; t++) {
            const BoundTable *parent = &binding->tables[t];
            if (link->parent == parent->catalog.oid && shape_has_local_key(&binding->shape, (int)t)
                && written_column(table, link->column) == (int)column
                && written_column(parent, link->parent_column) == 0)
                return parent->shape->name;
        }
    }
    Value references = value_get(table->former.value, "references");
    return value_as_text(value_get(references, table->shape->columns[column].origin)).data;
}

/* The master's IDs, copied among local ones, would point at other rows. */
static bool
check_references(const Binding *binding, const BoundTable *table, GError **error)
{
    for (size_t i = 0; i < table->shape->column_count; i++) {
        const ShapeColumn *column = &table->shape->columns[i];
        const char *parent = expected_parent(binding, table, i);
        if (!parent || !table->columns[i].target || column->parent != NOWHERE)
            continue;
        error_set(error, ERROR_INVALID,
                  "in the tenant, \"%s\" of %s holds local IDs of \"%s\", but nothing maps it",
                  column->name, table->catalog.name, parent);
        return error_hint(error, "Sync that table and add refs: { %s: %s }, or exclude the column.",
                          column->name, parent);
    }
    return true;
}

static Value
describe(Arena *arena, const Shape *shape, const BoundTable *table)
{
    Builder columns = { arena }, references = { arena };
    GString *key = sql_buffer(arena, table->shape->mapped ? "mapped" : "copied");
    for (size_t i = 0; i < table->shape->column_count; i++) {
        const char *origin = table->shape->columns[i].origin;
        if (i < table->shape->key_count)
            sql_list(key, " ", "%s", origin);
        if (!table->columns[i].target)
            continue;
        builder_put(&columns, text_of(origin), value_string(table->columns[i].target->name));
        int parent = table->shape->columns[i].parent;
        if (shape_has_local_key(shape, parent))
            builder_put(&references, text_of(origin), value_string(shape->tables[parent].name));
    }
    return value_object_of(arena, MEMBER("table", value_string(table->catalog.name)),
                           MEMBER("oid", value_integer(arena, table->catalog.oid)),
                           MEMBER("file", value_integer(arena, table->catalog.file)),
                           MEMBER("key", value_string(key->str)),
                           MEMBER("references", builder_object(&references)),
                           MEMBER("columns", builder_object(&columns)));
}

static const char *
check_sql(Arena *arena, const Binding *binding)
{
    GString *oids = sql_buffer(arena, "0"), *floors = sql_buffer(arena, "");
    for (size_t i = 0; i < binding->shape.count; i++) {
        const BoundTable *table = &binding->tables[i];
        const char *sequence = table->shape->mapped ? table->columns[0].target->sequence : NULL;
        sql_list(oids, ",", "%" PRId64, table->catalog.oid);
        g_string_append_printf(floors, ", pg_sequence_last_value(to_regclass(%s))",
                               sequence ? sql_literal(arena, sequence) : "NULL");
    }
    return arena_printf(arena,
                        "SELECT md5(string_agg(concat_ws(' ', c.oid, relname, relfilenode,"
                        "  row_security_active(c.oid),"
                        "  (SELECT string_agg(xmin::text, ',' ORDER BY attnum) FROM pg_attribute"
                        "    WHERE attrelid = c.oid AND attnum > 0),"
                        "  (SELECT sum(oid::bigint) FROM pg_constraint WHERE conrelid = c.oid),"
                        "  (SELECT sum(indexrelid::bigint) FROM pg_index WHERE indrelid = c.oid)),"
                        " ';' ORDER BY c.oid))%s FROM pg_class c WHERE c.oid IN (%s)",
                        floors->str, oids->str);
}

bool
binding_check(Binding *binding, Postgres *tenant, bool *current, GError **error)
{
    g_autoptr(Arena) arena = arena_new();
    const PGresult *row =
        postgres_query_prepared(tenant, arena, binding->check_sql, NO_PARAMS, error);
    if (!row)
        return false;
    if (!binding->fingerprint)
        binding->fingerprint = arena_strdup(binding->arena, PQgetvalue(row, 0, 0));
    *current = g_str_equal(binding->fingerprint, PQgetvalue(row, 0, 0));
    for (size_t i = 0; i < binding->shape.count; i++)
        binding->tables[i].floor = result_integer(row, 0, (int)i + 1);
    return true;
}

/* A table that has a new name in the definition is known by the tenant's table that it fills. */
static Member
find_former(const Shape *shape, const BoundTable *table, Value written)
{
    Member former = { 0 };
    for (size_t i = 0; i < written.size; i++) {
        Member was = written.members[i];
        if (g_str_equal(was.key, table->shape->name))
            return was;
        bool same_target = value_get_integer(was.value, "oid", 0) == table->catalog.oid
                           || text_equal(value_as_text(value_get(was.value, "table")),
                                         text_of(table->catalog.name));
        if (same_target && shape_find_table(shape, was.key) == NOWHERE)
            former = was;
    }
    return former;
}

static bool
bind_table(Postgres *tenant, Binding *binding, const SyncConfig *config, size_t index,
           Value written, bool may_alter, GError **error)
{
    Arena *arena = binding->arena;
    const ShapeTable *shape = &binding->shape.tables[index];
    BoundTable *table = &binding->tables[index];
    *table = (BoundTable){ shape, config_find_table(config, shape->name), index,
                           .columns = arena_array(arena, BoundColumn, shape->column_count) };
    if (!table->config)
        return fail(error, ERROR_INVALID, "the publisher sends \"%s\", which this definition lacks",
                    shape->name);
    if (!read_table(tenant, arena, table, may_alter, error))
        return false;
    table->former = find_former(&binding->shape, table, written);
    for (size_t i = 0; i < shape->column_count; i++) {
        if (!bind_column(arena, table, i, error))
            return false;
    }
    return check_options(table, error);
}

Binding *
binding_new(Postgres *tenant, const SyncConfig *config, Value shape, const char *written,
            bool may_alter, GError **error)
{
    Arena *arena = arena_new();
    g_autoptr(Binding) binding = arena_array(arena, Binding, 1);
    *binding = (Binding){ arena, config->name };
    Value before = VALUE_NONE;
    if (!shape_from_value(arena, value_copy(arena, shape), &binding->shape, error)
        || (written && !json_read(arena, text_of(written), &before, error)))
        return NULL;
    binding->tables = arena_array(arena, BoundTable, binding->shape.count);
    /* Planning the catalog's queries anew for each table would cost more than running them. */
    bool bound = postgres_script(tenant, arena, "SET plan_cache_mode = force_generic_plan", error);
    for (size_t i = 0; bound && i < binding->shape.count; i++)
        bound = bind_table(tenant, binding, config, i, before, may_alter, error);
    if (!postgres_script(tenant, arena, "RESET plan_cache_mode", bound ? error : NULL) || !bound)
        return NULL;
    Builder now = { arena };
    for (size_t i = 0; i < binding->shape.count; i++) {
        if (!check_references(binding, &binding->tables[i], error))
            return NULL;
        find_referrers(arena, binding, &binding->tables[i]);
        builder_put(&now, text_of(binding->shape.tables[i].name),
                    describe(arena, &binding->shape, &binding->tables[i]));
    }
    if (!upkeep_bind(tenant, binding, may_alter, error))
        return NULL;
    binding->written = json_text(arena, builder_object(&now)).data;
    binding->check_sql = check_sql(arena, binding);
    return binding_check(binding, tenant, &(bool){ false }, error) ? g_steal_pointer(&binding)
                                                                   : NULL;
}

void
binding_free(Binding *binding)
{
    id_cache_free(binding->ids);
    arena_unref(binding->arena);
}

void
binding_warn(const Binding *binding, const char *instance)
{
    for (size_t t = 0; t < binding->shape.count; t++) {
        const BoundTable *table = &binding->tables[t];
        for (size_t i = 0; i < table->shape->column_count; i++) {
            const char *name = table->shape->columns[i].name;
            if (!table->columns[i].target && !catalog_column(&table->catalog, name))
                log_warning("instance \"%s\": %s has no column \"%s\", so it is passed over",
                            instance, table->catalog.name, name);
        }
    }
}

Param
binding_entities(Arena *arena, const Binding *binding)
{
    SqlArray *names = sql_array_new(arena, OF_TEXT);
    for (size_t i = 0; i < binding->shape.count; i++)
        sql_array_add(names, text_of(binding->shape.tables[i].name));
    return param_array(names);
}
