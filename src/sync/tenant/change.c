#include "sync/tenant/change.h"

#include "data/json.h"

/* Both go into indexes. */
enum { LONGEST_KEY = 2000, LONGEST_EVENT_ID = 200 };

const char cell_left_out[] = "";

static void
write_array(GString *out, Arena *arena, Value list)
{
    g_string_append_c(out, '{');
    for (size_t i = 0; i < list.size; i++) {
        Value item = list.items[i];
        Text text = item.kind == VALUE_OBJECT ? json_text(arena, item) : value_as_text(item);
        if (i > 0)
            g_string_append_c(out, ',');
        if (item.kind == VALUE_LIST) {
            write_array(out, arena, item);
            continue;
        }
        g_string_append(out, text.data ? "\"" : "NULL");
        for (size_t at = 0; at < text.size; at++) {
            if (text.data[at] == '"' || text.data[at] == '\\')
                g_string_append_c(out, '\\');
            g_string_append_c(out, text.data[at]);
        }
        g_string_append(out, text.data ? "\"" : "");
    }
    g_string_append_c(out, '}');
}

/* tenon sends each value as PostgreSQL spells it. An application sends JSON as JSON. */
static Text
cell_of(Arena *arena, const ShapeColumn *column, Value value, bool external)
{
    if (value.kind == VALUE_MISSING)
        return (Text){ cell_left_out, 0 };
    if (!external || value.kind == VALUE_NULL)
        return value_as_text(value);
    if (value.kind == VALUE_LIST && g_str_has_suffix(column->type, "[]")) {
        GString *array = sql_buffer(arena, "");
        write_array(array, arena, value);
        return text_of_buffer(array);
    }
    bool is_json = g_str_equal(column->type, "json") || g_str_equal(column->type, "jsonb");
    return is_json || value.kind >= VALUE_LIST ? json_text(arena, value) : value_as_text(value);
}

static Value
member_at(Value object, size_t likely, const char *key)
{
    if (object.kind == VALUE_OBJECT && likely < object.size
        && strcmp(object.members[likely].key, key) == 0)
        return object.members[likely].value;
    return value_get(object, key);
}

static bool
is_canonical_integer(Text text)
{
    const char *digits = text.data + (*text.data == '-');
    return (*digits != '0' || text.size == 1) && g_ascii_isdigit(*digits)
           && g_ascii_string_to_signed(text.data, 10, INT64_MIN, INT64_MAX, NULL, NULL);
}

static bool
read_key(Arena *arena, Change *change, Text *cells, GError **error)
{
    const ShapeTable *shape = change->table->shape;
    Value id = member_at(change->event, 2, "entityId");
    for (size_t i = 0; i < shape->key_count; i++) {
        const char *name = shape->columns[i].name;
        Text named = value_as_text(id.kind == VALUE_OBJECT ? member_at(id, i, name)
                                   : shape->key_count == 1 ? id
                                                           : VALUE_NONE);
        cells[i] = cell_is_given(cells[i]) ? cells[i] : named;
        if (!cells[i].data)
            return fail(error, ERROR_FAILED, "the key column \"%s\" has no value", name);
        if (named.data && !text_equal(named, cells[i]))
            return fail(error, ERROR_FAILED, "\"entityId\" and \"data\" disagree on \"%s\"", name);
    }
    change->key = key_join(arena, cells, shape->key_count);
    if (change->key.size > LONGEST_KEY)
        return fail(error, ERROR_FAILED, "the key is longer than %d bytes", LONGEST_KEY);
    return !shape->mapped || !change->external || is_canonical_integer(change->key)
           || fail(error, ERROR_FAILED, "the key is not a whole number");
}

static bool
holds_nul(Text text)
{
    return text.data && memchr(text.data, '\0', text.size);
}

static bool
check_external(Arena *arena, const Change *change, const Text *cells, GError **error)
{
    const ShapeTable *shape = change->table->shape;
    if (value_find_bad_text(change->event).kind != VALUE_MISSING)
        return fail(error, ERROR_FAILED, "it holds text that is not Unicode");
    for (size_t i = 0; i < shape->column_count; i++) {
        const ShapeColumn *column = &shape->columns[i];
        if (holds_nul(cells[i]) || (column->parent != NOWHERE && cells[i].size > LONGEST_KEY))
            return fail(error, ERROR_FAILED, "\"%s\" cannot hold \"%s\"", column->name,
                        text_excerpt(arena, cells[i], 40));
    }
    return true;
}

static bool
read_header(Arena *arena, const Binding *binding, Change *change, bool *is_delete, GError **error)
{
    Text entity = value_as_text(member_at(change->event, 1, "entityType"));
    Text action = value_as_text(member_at(change->event, 3, "action"));
    Text id = value_as_text(member_at(change->event, 5, "eventId"));
    int table = entity.data ? shape_find_table(&binding->shape, entity.data) : NOWHERE;
    *is_delete = text_equal(action, TEXT("delete"));
    if (id.size == 0 || id.size > LONGEST_EVENT_ID || holds_nul(id))
        return fail(error, ERROR_FAILED, "it needs an \"eventId\" of up to %d bytes",
                    LONGEST_EVENT_ID);
    if (table == NOWHERE)
        return fail(error, ERROR_FAILED, "its \"entityType\", \"%s\", is not a synced table",
                    text_excerpt(arena, entity, 60));
    if (!*is_delete && !text_equal(action, TEXT("update")) && !text_equal(action, TEXT("create")))
        return fail(error, ERROR_FAILED, "its \"action\" is not create, update or delete");
    change->table = &binding->tables[table];
    change->event_id = id.data;
    return true;
}

Change *
change_read(Arena *arena, const Binding *binding, Value event, bool external, GError **error)
{
    Change *change = arena_array(arena, Change, 1);
    change->event = event;
    change->external = external;
    bool is_delete = false;
    if (!read_header(arena, binding, change, &is_delete, error))
        return NULL;
    const ShapeTable *shape = change->table->shape;
    Value data = member_at(event, 4, "data");
    if (data.kind != VALUE_OBJECT && !is_delete) {
        error_set(error, ERROR_FAILED, "its \"data\" is not an object");
        return NULL;
    }
    Text *cells = arena_alloc(arena, shape->column_count * sizeof(Text));
    for (size_t i = 0; i < shape->column_count; i++) {
        cells[i] = cell_of(arena, &shape->columns[i], member_at(data, i, shape->columns[i].name),
                           external);
        change->partial |= !is_delete && i >= shape->key_count && !cell_is_given(cells[i]);
    }
    if (!read_key(arena, change, cells, error)
        || (external && !check_external(arena, change, cells, error)))
        return NULL;
    change->cells = is_delete ? NULL : cells;
    change->passing = external ? VALUE_NONE : value_get(event, "passing");
    if (!external && !shape->mapped)
        change->previous = value_get(event, "previous");
    return change;
}

ChangeSet
change_set_new(Arena *arena, const Binding *binding)
{
    ChangeSet set = { list_new(arena), arena_array(arena, GHashTable *, binding->shape.count) };
    for (size_t i = 0; i < binding->shape.count; i++)
        set.by_table[i] = key_table_new(arena);
    return set;
}

void
change_set_add(ChangeSet *set, Change *change)
{
    GHashTable *keys = set->by_table[change->table->index];
    Change *older = g_hash_table_lookup(keys, &change->key);
    if (!older) {
        g_hash_table_insert(keys, &change->key, change);
        g_ptr_array_add(set->list, change);
        return;
    }
    if (value_is_absent(change->passing) && older->cells)
        change->passing =
            value_is_absent(older->passing) ? member_at(older->event, 4, "data") : older->passing;
    if (value_is_absent(change->previous))
        change->previous = older->previous;
    *older = *change;
}

const char *
row_name(Arena *arena, const BoundTable *table, Text key)
{
    return arena_printf(arena, "%s " TEXT_FORMAT, table->shape->name, TEXT_ARGS(key));
}
