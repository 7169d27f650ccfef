/* The statements that change the tenant's tables. Its constraints and triggers stay on, and every
 * count is checked, since a cascade, a trigger or a policy can make a write miss in silence.
 *
 * Tables that refer to each other are written in one statement, as foreign keys are checked when a
 * statement ends. */
#include "sync/tenant/attempt.h"

#include "data/json.h"

/* From here on, COPY is quicker than INSERT. */
enum { COPY_ROWS = 100 };

typedef const char *(*Writer)(const Attempt *attempt, Statement *statement, Rows rows);

/* The changes of one group of tables that are to be written in the same way, as Rows. */
typedef GArray Slices;

static Slices *
slices_new(Arena *arena)
{
    return arena_adopt(arena, g_array_new(false, false, sizeof(Rows)),
                       (GDestroyNotify)g_array_unref);
}

static void
slices_add(Slices *slices, Arena *arena, const Part *part, bool (*wanted)(const Change *))
{
    GPtrArray *whole = list_new(arena);
    for (size_t i = 0; i < part->changes->len; i++) {
        Change **change = (Change **)&part->changes->pdata[i];
        if (wanted(*change) && (*change)->partial)
            g_array_append_vals(slices, &(Rows){ (*change)->table, change, 1 }, 1);
        else if (wanted(*change))
            g_ptr_array_add(whole, *change);
    }
    if (whole->len > 0) {
        Rows rows = rows_of(((Change *)whole->pdata[0])->table, whole);
        g_array_append_vals(slices, &rows, 1);
    }
}

static Slices *
slices_of(const Attempt *attempt, size_t first, size_t end, bool (*wanted)(const Change *))
{
    Slices *slices = slices_new(attempt->arena);
    for (size_t i = first; i < end; i++)
        slices_add(slices, attempt->arena, &attempt->parts[i], wanted);
    return slices;
}

static bool
is_new(const Change *change)
{
    return !change->identity->exists;
}

static bool
is_there(const Change *change)
{
    return change->identity->exists;
}

static bool
is_any(G_GNUC_UNUSED const Change *change)
{
    return true;
}

static bool
is_revived(const Change *change)
{
    return change->identity->exists && change->identity->state == ROW_RETIRED;
}

/* Sets *missed to how many rows were not written. */
static bool
write_together(Attempt *attempt, const Slices *slices, Writer writer, size_t *missed,
               GError **error)
{
    Arena *arena = attempt->arena;
    Statement statement = { arena };
    GString *steps = sql_buffer(arena, ""), *counts = sql_buffer(arena, "");
    const char *sql = NULL;
    *missed = 0;
    for (size_t i = 0; i < slices->len; i++) {
        sql = writer(attempt, &statement, g_array_index(slices, Rows, i));
        *missed += g_array_index(slices, Rows, i).count;
        sql_list(steps, ", ", "w%zu AS (%s%s)", i, sql,
                 g_str_has_prefix(sql, "SELECT") ? "" : " RETURNING 1");
        sql_list(counts, " + ", "(SELECT count(*) FROM w%zu)", i);
    }
    if (slices->len > 1)
        sql = arena_printf(arena, "WITH %s SELECT %s", steps->str, counts->str);
    PGresult *result = sql ? statement_run(&statement, attempt->tenant, sql, error) : NULL;
    if (result)
        *missed -= slices->len > 1 ? (size_t)result_integer(result, 0, 0) : result_changed(result);
    return result || !sql;
}

static const char *
target_columns(Arena *arena, Rows rows)
{
    GString *names = sql_buffer(arena, "");
    for (size_t i = 0; i < rows.table->shape->column_count; i++) {
        if (rows_give(rows, i))
            sql_list(names, ", ", "%s", rows.table->columns[i].name);
    }
    return rows.table->source_id ? g_string_append(names, ", \"" SOURCE_ID "\"")->str : names->str;
}

static const char *
insert_sql(const Attempt *attempt, Statement *statement, Rows rows)
{
    GString *values = sql_buffer(attempt->arena, "");
    for (size_t i = 0; i < rows.table->shape->column_count; i++) {
        if (rows_give(rows, i))
            sql_list(values, ", ", "c%zu", i);
    }
    return arena_printf(attempt->arena,
                        "INSERT INTO %s (%s) OVERRIDING SYSTEM VALUE SELECT %s%s FROM %s",
                        rows.table->catalog.name, target_columns(attempt->arena, rows), values->str,
                        rows.table->source_id ? ", source" : "", statement_images(statement, rows));
}

static bool
copy_rows(Attempt *attempt, Rows rows, size_t *missed, GError **error)
{
    const BoundTable *table = rows.table;
    g_autoptr(GString) data = g_string_sized_new(rows.count * 128);
    for (size_t row = 0; row < rows.count; row++) {
        for (size_t i = 0; i < table->shape->column_count; i++) {
            if (table->columns[i].target)
                copy_append_field(data, rows.items[row]->values[i]);
        }
        if (table->source_id)
            copy_append_field(data, rows.items[row]->key);
        copy_end_row(data);
    }
    const char *sql = arena_printf(attempt->arena, "COPY %s (%s) FROM STDIN", table->catalog.name,
                                   target_columns(attempt->arena, rows));
    PGresult *result =
        postgres_copy_in(attempt->tenant, attempt->arena, sql, text_of_buffer(data), error);
    *missed = result ? rows.count - result_changed(result) : 0;
    return result != NULL;
}

static bool
check_none_missed(Attempt *attempt, size_t missed, GError **error)
{
    return missed == 0
           || attempt_refuse(attempt, error,
                             "a trigger or a policy in the tenant skipped the write");
}

static bool
insert_group(Attempt *attempt, const Slices *slices, GError **error)
{
    size_t missed = 0;
    const Rows *only = (const Rows *)slices->data;
    bool can_copy =
        slices->len == 1 && only->count >= COPY_ROWS && !only->table->catalog.row_security;
    return (can_copy ? copy_rows(attempt, *only, &missed, error)
                     : write_together(attempt, slices, insert_sql, &missed, error))
           && check_none_missed(attempt, missed, error);
}

static const char *
update_sql(const Attempt *attempt, Statement *statement, Rows rows)
{
    Arena *arena = attempt->arena;
    const BoundTable *table = rows.table;
    GString *settings = sql_buffer(arena, table->source_id ? "\"" SOURCE_ID "\" = v.source" : "");
    for (size_t i = table->shape->key_count; i < table->shape->column_count; i++) {
        if (rows_give(rows, i) && !table->columns[i].target->always_identity)
            sql_list(settings, ", ", "%s = v.c%zu", table->columns[i].name, i);
    }
    const char *given = statement_images(statement, rows), *key = sql_same_key(arena, table);
    if (settings->len == 0)
        return arena_printf(arena, "SELECT FROM %s t, %s WHERE %s", table->catalog.alone, given,
                            key);
    return arena_printf(arena, "UPDATE %s t SET %s FROM %s WHERE %s", table->catalog.alone,
                        settings->str, given, key);
}

/* Notes the rows that are gone from the table and, in a load, takes out those that are right. */
static bool
survey(Attempt *attempt, Rows rows, GError **error)
{
    Arena *arena = attempt->arena;
    const BoundTable *table = rows.table;
    Statement statement = { arena };
    const char *given = attempt->loading
                            ? statement_images(&statement, rows)
                            : statement_rows(&statement, rows, table->shape->key_count);
    const char *sql = arena_printf(
        arena, "SELECT v.n, t.ctid IS NULL FROM %s LEFT JOIN %s t ON %s WHERE t.ctid IS NULL OR %s",
        given, table->catalog.alone, sql_same_key(arena, table),
        attempt->loading ? arena_printf(arena, "%s <> ''", sql_differences(arena, rows)) : "false");
    const PGresult *found = statement_run(&statement, attempt->tenant, sql, error);
    for (size_t i = 0; i < rows.count; i++)
        rows.items[i]->identity->is_right = attempt->loading;
    for (int i = 0; found && i < PQntuples(found); i++) {
        Identity *identity = rows.items[result_integer(found, i, 0)]->identity;
        identity->is_right = false;
        identity->exists = !result_bool(found, i, 1);
    }
    return found != NULL;
}

static bool
check_rounding(Attempt *attempt, Rows rows, GError **error)
{
    Arena *arena = attempt->arena;
    const BoundTable *table = rows.table;
    for (size_t column = table->shape->mapped; column < table->shape->column_count; column++) {
        if (!table->columns[column].exact_type || !rows_give(rows, column))
            continue;
        const CatalogColumn *target = table->columns[column].target;
        SqlArray *values = sql_array_new(arena, OF_TEXT);
        for (size_t i = 0; i < rows.count; i++)
            sql_array_add(values, rows.items[i]->values[column]);
        const char *sql = arena_printf(
            arena, "SELECT FROM unnest($1) v WHERE v::%1$s::text::%2$s <> v::%2$s LIMIT 1",
            target->type, table->columns[column].exact_type);
        const PGresult *rounded =
            postgres_query(attempt->tenant, arena, sql, PARAMS(param_array(values)), error);
        if (!rounded)
            return false;
        if (PQntuples(rounded) > 0)
            return attempt_refuse(attempt, error,
                                  "the tenant's \"%s\" is %s, which would round the value",
                                  target->name, target->type);
    }
    return true;
}

/* The columns that `on_delete` set, and that no image will overwrite, go back to their defaults. */
static bool
unmark(Attempt *attempt, Rows rows, GError **error)
{
    Arena *arena = attempt->arena;
    const BoundTable *table = rows.table;
    GString *settings = sql_buffer(arena, "");
    Value set = table->config->on_delete->set;
    for (size_t i = 0; i < set.size; i++) {
        const CatalogColumn *marker = catalog_column(&table->catalog, set.members[i].key);
        bool is_synced = false;
        for (size_t column = 0; column < table->shape->column_count; column++)
            is_synced |= table->columns[column].target == marker && rows_give(rows, column);
        if (!is_synced)
            sql_list(settings, ", ", "%s = DEFAULT", sql_name(arena, marker->name));
    }
    Statement statement = { arena };
    const char *sql = arena_printf(
        arena, "UPDATE %s t SET %s FROM %s WHERE %s", table->catalog.alone, settings->str,
        statement_rows(&statement, rows, table->shape->key_count), sql_same_key(arena, table));
    return settings->len == 0 || statement_run(&statement, attempt->tenant, sql, error);
}

static bool
for_each(Attempt *attempt, const Slices *slices, bool (*step)(Attempt *, Rows, GError **),
         GError **error)
{
    for (size_t i = 0; i < slices->len; i++) {
        if (!step(attempt, g_array_index(slices, Rows, i), error))
            return false;
    }
    return true;
}

static bool
needs_update(const Change *change)
{
    return change->identity->exists && !change->identity->is_right;
}

static bool
refers_to_new_rows(const Slices *updates)
{
    for (size_t s = 0; s < updates->len; s++) {
        Rows rows = g_array_index(updates, Rows, s);
        for (size_t column = 0; column < rows.table->shape->column_count; column++) {
            for (size_t i = 0; rows.table->columns[column].constrained && i < rows.count; i++) {
                const Identity *parent = rows.items[i]->parents[column];
                if (parent && !parent->exists && parent->change
                    && parent->change->table->shape->group == rows.table->shape->group)
                    return true;
            }
        }
    }
    return false;
}

/* Updates go first where they can, so that a new row may take a unique value that one gives up. */
static bool
write_group(Attempt *attempt, size_t first, size_t end, GError **error)
{
    if (!for_each(attempt, slices_of(attempt, first, end, is_any), check_rounding, error)
        || !for_each(attempt, slices_of(attempt, first, end, is_there), cascade_prepare, error)
        || ((attempt->careful || attempt->loading)
            && !for_each(attempt, slices_of(attempt, first, end, is_there), survey, error)))
        return false;
    const Slices *inserts = slices_of(attempt, first, end, is_new);
    const Slices *updates = slices_of(attempt, first, end, needs_update);
    bool inserts_first = refers_to_new_rows(updates);
    size_t missed = 0;
    return (!inserts_first || insert_group(attempt, inserts, error))
           && write_together(attempt, updates, update_sql, &missed, error)
           && check_none_missed(attempt, missed, error)
           && for_each(attempt, slices_of(attempt, first, end, is_revived), unmark, error)
           && (inserts_first || insert_group(attempt, inserts, error));
}

static bool
starts_group(const Binding *binding, size_t index)
{
    return index == 0 || index == binding->shape.count
           || binding->shape.tables[index].group != binding->shape.tables[index - 1].group;
}

bool
write_images(Attempt *attempt, GError **error)
{
    for (size_t first = 0, end = 1; first < attempt->binding->shape.count; end++) {
        if (!starts_group(attempt->binding, end))
            continue;
        if (!write_group(attempt, first, end, error))
            return false;
        first = end;
    }
    return true;
}

static const char *
delete_sql(const Attempt *attempt, Statement *statement, Rows rows)
{
    Arena *arena = attempt->arena;
    const BoundTable *table = rows.table;
    const char *given = statement_rows(statement, rows, table->shape->key_count);
    if (!table->config->on_delete)
        return arena_printf(arena, "DELETE FROM %s t USING %s WHERE %s", table->catalog.alone,
                            given, sql_same_key(arena, table));
    GString *settings = sql_buffer(arena, "");
    Value set = table->config->on_delete->set;
    for (size_t i = 0; i < set.size; i++) {
        Value value = set.members[i].value;
        Text text = value.kind >= VALUE_LIST ? json_text(arena, value) : value_as_text(value);
        sql_list(settings, ", ", "%s = %s", sql_name(arena, set.members[i].key),
                 statement_add(statement, (Param){ text }));
    }
    return arena_printf(arena, "UPDATE %s t SET %s FROM %s WHERE %s", table->catalog.alone,
                        settings->str, given, sql_same_key(arena, table));
}

/* A row that was gone already is no fault. One that is still there is. */
static bool
check_gone(Attempt *attempt, Rows rows, GError **error)
{
    Arena *arena = attempt->arena;
    Statement statement = { arena };
    const char *sql =
        arena_printf(arena, "SELECT FROM %s t, %s WHERE %s LIMIT 1", rows.table->catalog.alone,
                     statement_rows(&statement, rows, rows.table->shape->key_count),
                     sql_same_key(arena, rows.table));
    if (rows.table->catalog.row_security)
        return attempt_refuse(attempt, error,
                              "its row is gone, or hidden by a policy in the tenant");
    if (rows.table->config->on_delete)
        return true;
    const PGresult *left = statement_run(&statement, attempt->tenant, sql, error);
    return left && check_none_missed(attempt, PQntuples(left), error);
}

bool
write_deletes(Attempt *attempt, GError **error)
{
    for (size_t end = attempt->binding->shape.count, first = end; first-- > 0;) {
        if (!starts_group(attempt->binding, first))
            continue;
        const Slices *slices = slices_of(attempt, first, end, is_any);
        size_t missed = 0;
        if (!write_together(attempt, slices, delete_sql, &missed, error)
            || (missed > 0 && !for_each(attempt, slices, check_gone, error)))
            return false;
        end = first;
    }
    return true;
}
