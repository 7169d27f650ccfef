#include "sync/shape.h"

static Value
table_to_value(Arena *arena, const Shape *shape, const ShapeTable *table)
{
    Builder columns = { arena };
    for (size_t i = 0; i < table->column_count; i++) {
        const ShapeColumn *column = &table->columns[i];
        Value parent = column->parent == NOWHERE ? VALUE_NONE
                                                 : value_string(shape->tables[column->parent].name);
        builder_add(&columns, value_object_of(arena, MEMBER("name", value_string(column->name)),
                                              MEMBER("origin", value_string(column->origin)),
                                              MEMBER("type", value_string(column->type)),
                                              MEMBER("parent", parent)));
    }
    return value_object_of(arena, MEMBER("keyColumns", value_integer(arena, table->key_count)),
                           MEMBER("mapped", value_bool(table->mapped)),
                           MEMBER("group", value_integer(arena, table->group)),
                           MEMBER("columns", builder_list(&columns)));
}

Value
shape_to_value(Arena *arena, const Shape *shape)
{
    Builder tables = { arena };
    for (size_t i = 0; i < shape->count; i++)
        builder_put(&tables, text_of(shape->tables[i].name),
                    table_to_value(arena, shape, &shape->tables[i]));
    return builder_object(&tables);
}

static bool
table_from_value(Arena *arena, const Shape *shape, Value value, ShapeTable *table)
{
    Value columns = value_get(value, "columns"), mapped = value_get(value, "mapped");
    if (columns.kind != VALUE_LIST || mapped.kind != VALUE_BOOL)
        return false;
    table->mapped = mapped.truth;
    table->group = (int)value_get_integer(value, "group", 0);
    table->key_count = (size_t)value_get_integer(value, "keyColumns", 0);
    table->column_count = columns.size;
    table->columns = arena_array(arena, ShapeColumn, columns.size);
    for (size_t i = 0; i < columns.size; i++) {
        const char *parent = value_as_text(value_get(columns.items[i], "parent")).data;
        ShapeColumn column = { value_as_text(value_get(columns.items[i], "name")).data,
                               value_as_text(value_get(columns.items[i], "origin")).data,
                               value_as_text(value_get(columns.items[i], "type")).data,
                               parent ? shape_find_table(shape, parent) : NOWHERE };
        if (!column.name || !column.origin || !column.type || (parent && column.parent == NOWHERE))
            return false;
        table->columns[i] = column;
    }
    return table->key_count >= 1 && table->key_count <= (table->mapped ? 1 : columns.size)
           && columns.size > 0;
}

bool
shape_from_value(Arena *arena, Value value, Shape *shape, GError **error)
{
    bool valid = value.kind == VALUE_OBJECT;
    shape->count = valid ? value.size : 0;
    shape->tables = arena_array(arena, ShapeTable, shape->count);
    for (size_t i = 0; i < shape->count; i++)
        shape->tables[i].name = value.members[i].key;
    for (size_t i = 0; valid && i < shape->count; i++)
        valid = table_from_value(arena, shape, value.members[i].value, &shape->tables[i]);
    return valid || fail(error, ERROR_FAILED, "the description of the master's tables is damaged");
}

int
shape_find_table(const Shape *shape, const char *name)
{
    for (size_t i = 0; i < shape->count; i++) {
        if (g_str_equal(shape->tables[i].name, name))
            return (int)i;
    }
    return NOWHERE;
}

int
shape_find_column(const ShapeTable *table, const char *name)
{
    for (size_t i = 0; i < table->column_count; i++) {
        if (g_str_equal(table->columns[i].name, name))
            return (int)i;
    }
    return NOWHERE;
}

bool
shape_has_local_key(const Shape *shape, int table)
{
    for (size_t steps = 0; table != NOWHERE && steps < shape->count; steps++) {
        if (shape->tables[table].mapped || shape->tables[table].key_count > 1)
            return shape->tables[table].mapped;
        table = shape->tables[table].columns[0].parent;
    }
    return false;
}

Text
key_join(Arena *arena, const Text *cells, size_t count)
{
    if (count == 1)
        return cells[0];
    size_t room = 1;
    for (size_t i = 0; i < count; i++) {
        if (!cells[i].data)
            return (Text){ 0 };
        room += 2 * cells[i].size + 1;
    }
    char *start = arena_alloc(arena, room), *out = start;
    for (size_t i = 0; i < count; i++) {
        if (i > 0)
            *out++ = ',';
        for (const char *in = cells[i].data; in < cells[i].data + cells[i].size; in++) {
            if (*in == ',' || *in == '\\')
                *out++ = '\\';
            *out++ = *in;
        }
    }
    *out = '\0';
    return (Text){ start, (size_t)(out - start) };
}

void
key_split(Arena *arena, Text key, Text *cells, size_t count)
{
    if (count == 1) {
        cells[0] = key;
        return;
    }
    const char *in = key.data, *end = key.data + key.size;
    char *out = arena_alloc(arena, key.size + count);
    for (size_t i = 0; i < count; i++) {
        const char *start = out;
        for (; in < end && *in != ','; in++) {
            in += *in == '\\' && in + 1 < end;
            *out++ = *in;
        }
        in += in < end;
        cells[i] = (Text){ start, (size_t)(out - start) };
        *out++ = '\0';
    }
}

GHashTable *
key_table_new(Arena *arena)
{
    return arena_adopt(arena, g_hash_table_new(text_hash_key, text_equal_keys),
                       (GDestroyNotify)g_hash_table_unref);
}

GPtrArray *
list_new(Arena *arena)
{
    return arena_adopt(arena, g_ptr_array_new(), (GDestroyNotify)g_ptr_array_unref);
}
