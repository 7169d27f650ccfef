/* Values to and from Lua. A table has no order and holds no nil, so each one that is made from a
 * Value remembers that Value, which gives back its order and its nulls. */
#include "expr/script/machine.h"

#include "data/json.h"

enum { SLOTS_PER_LEVEL = 12 };

void
push_weak_table(lua_State *lua, const char *mode)
{
    lua_newtable(lua);
    if (luaL_newmetatable(lua, mode)) {
        lua_pushstring(lua, mode);
        lua_setfield(lua, -2, "__mode");
    }
    lua_setmetatable(lua, -2);
}

void
values_begin(lua_State *lua)
{
    push_weak_table(lua, "k");
    lua_setfield(lua, LUA_REGISTRYINDEX, "origins");
}

static Value
origin_of(lua_State *lua, int table)
{
    lua_getfield(lua, LUA_REGISTRYINDEX, "origins");
    lua_pushvalue(lua, table);
    lua_rawget(lua, -2);
    const Value *origin = lua_touserdata(lua, -1);
    lua_pop(lua, 2);
    return origin ? *origin : VALUE_NONE;
}

static void
push_table(lua_State *lua, const Value *value)
{
    bool is_list = value->kind == VALUE_LIST;
    lua_createtable(lua, is_list ? (int)value->size : 0, is_list ? 0 : (int)value->size);
    for (uint32_t i = 0; i < value->size; i++) {
        if (is_list)
            lua_pushinteger(lua, i + 1);
        else
            lua_pushlstring(lua, value->members[i].key, value->members[i].key_size);
        if (is_list && value_is_absent(value->items[i]))
            lua_pushlightuserdata(lua, NULL);
        else
            value_push(lua, is_list ? &value->items[i] : &value->members[i].value);
        lua_rawset(lua, -3);
    }
    lua_getfield(lua, LUA_REGISTRYINDEX, "origins");
    lua_pushvalue(lua, -2);
    lua_pushlightuserdata(lua, (void *)value);
    lua_rawset(lua, -3);
    lua_pop(lua, 1);
}

void
value_push(lua_State *lua, const Value *value)
{
    luaL_checkstack(lua, SLOTS_PER_LEVEL, NULL);
    if (value->kind == VALUE_BAD_TEXT)
        luaL_error(lua, "an argument holds broken text, such as half of a surrogate pair");
    else if (value->kind == VALUE_LIST || value->kind == VALUE_OBJECT)
        push_table(lua, value);
    else if (value->kind == VALUE_TEXT)
        lua_pushlstring(lua, value->text, value->size);
    else if (value->kind == VALUE_NUMBER)
        number_push(lua, *value);
    else if (value->kind == VALUE_BOOL)
        lua_pushboolean(lua, value->truth);
    else
        lua_pushnil(lua);
}

typedef struct {
    int64_t rank;     /* an integer's own value, or where the script first assigns a name */
    const char *name; /* NULL for an integer */
    lua_Integer slot;
} NewKey;

static int
compare_keys(const void *a, const void *b)
{
    const NewKey *left = a, *right = b;
    if (!left->name != !right->name)
        return left->name ? 1 : -1;
    if (left->rank != right->rank)
        return left->rank < right->rank ? -1 : 1;
    return g_strcmp0(left->name, right->name);
}

static NewKey
describe_key(lua_State *lua, lua_Integer slot)
{
    if (lua_isinteger(lua, -1))
        return (NewKey){ lua_tointeger(lua, -1), NULL, slot };
    const char *name = lua_type(lua, -1) == LUA_TSTRING ? lua_tostring(lua, -1)
                       : lua_type(lua, -1) == LUA_TUSERDATA && number_is_at(lua, -1)
                           ? lua_touserdata(lua, -1)
                           : "";
    size_t rank = GPOINTER_TO_SIZE(g_hash_table_lookup(machine_of(lua)->program->key_ranks, name));
    return (NewKey){ rank ? (int64_t)rank : INT64_MAX, name, slot };
}

/* Adds the keys that the table came with to the list at `keys`, and to the set just above it. */
static void
add_old_keys(lua_State *lua, int table, int keys)
{
    Value origin = origin_of(lua, table);
    for (size_t i = 0; origin.kind == VALUE_OBJECT && i < origin.size; i++) {
        const Member *member = &origin.members[i];
        lua_pushlstring(lua, member->key, member->key_size);
        lua_pushvalue(lua, -1);
        bool is_there = lua_rawget(lua, table) != LUA_TNIL || value_is_absent(member->value);
        lua_pushvalue(lua, -2);
        if (lua_rawget(lua, keys + 1) == LUA_TNIL && is_there) {
            lua_pushvalue(lua, -3);
            lua_rawseti(lua, keys, (lua_Integer)lua_rawlen(lua, keys) + 1);
            lua_pushvalue(lua, -3);
            lua_pushboolean(lua, true);
            lua_rawset(lua, keys + 1);
        }
        lua_pop(lua, 3);
    }
}

static void
push_keys(lua_State *lua, int table)
{
    for (int i = 0; i < 3; i++)
        lua_newtable(lua);
    int keys = lua_gettop(lua) - 2, old = keys + 1, unsorted = keys + 2;
    add_old_keys(lua, table, keys);

    lua_Integer count = 0, before = (lua_Integer)lua_rawlen(lua, keys);
    for (lua_pushnil(lua); lua_next(lua, table); lua_pop(lua, 2)) {
        lua_pushvalue(lua, -2);
        if (lua_rawget(lua, old) == LUA_TNIL) {
            lua_pushvalue(lua, -3);
            lua_rawseti(lua, unsorted, ++count);
        }
    }
    NewKey *order = lua_newuserdatauv(lua, count * sizeof(NewKey), 0);
    for (lua_Integer i = 0; i < count; i++, lua_pop(lua, 1)) {
        lua_rawgeti(lua, unsorted, i + 1);
        order[i] = describe_key(lua, i + 1);
    }
    qsort(order, count, sizeof(NewKey), compare_keys);
    for (lua_Integer i = 0; i < count; i++) {
        lua_rawgeti(lua, unsorted, order[i].slot);
        lua_rawseti(lua, keys, before + i + 1);
    }
    lua_settop(lua, keys);
}

int
values_keys(lua_State *lua)
{
    luaL_checktype(lua, 1, LUA_TTABLE);
    push_keys(lua, 1);
    return 1;
}

static Value read_value(lua_State *lua, Eval *eval, int index, int depth);

static Value
read_text(lua_State *lua, Eval *eval, int index)
{
    Text text;
    text.data = lua_tolstring(lua, index, &text.size);
    for (const char *at = text.data, *end = at + text.size; !g_utf8_validate_len(at, end - at, &at);
         at++) {
        if (*at)
            luaL_error(lua, "the result holds text that is not UTF-8");
    }
    return value_text(text_copy(eval->arena, text));
}

static Value
read_table(lua_State *lua, Eval *eval, int table, int depth)
{
    if (depth > JSON_DEFAULT_DEPTH)
        luaL_error(lua, "the result is nested too deeply, or holds itself");
    push_keys(lua, table);
    int keys = lua_gettop(lua);
    lua_Integer count = (lua_Integer)lua_rawlen(lua, keys), positions = 0;
    Builder list = { eval->arena }, object = { eval->arena };
    for (lua_Integer i = 1; i <= count; i++, lua_settop(lua, keys)) {
        lua_rawgeti(lua, keys, i);
        lua_pushvalue(lua, -1);
        lua_rawget(lua, table);
        Value value = read_value(lua, eval, keys + 2, depth + 1);
        if (lua_isinteger(lua, keys + 1) && lua_tointeger(lua, keys + 1) == i && ++positions == i)
            builder_add(&list, value);
        else if (positions == 0 && lua_type(lua, keys + 1) == LUA_TSTRING)
            builder_put(&object, value_as_text(read_text(lua, eval, keys + 1)), value);
        else
            luaL_error(
                lua,
                "a table in the result must be a list with no gaps, or have only strings as keys");
    }
    lua_pop(lua, 1);
    bool is_object = count > 0 ? positions == 0 : origin_of(lua, table).kind == VALUE_OBJECT;
    return is_object ? builder_object(&object) : builder_list(&list);
}

static Value
read_value(lua_State *lua, Eval *eval, int index, int depth)
{
    luaL_checkstack(lua, SLOTS_PER_LEVEL, NULL);
    machine_check_time(lua);
    if (arena_size(eval->arena) - eval->bytes_at_start > MOST_EVAL_BYTES)
        luaL_error(lua, "the result is too large");
    if (number_is_at(lua, index))
        return value_copy(eval->arena, number_at(lua, eval->arena, index));
    if (lua_isstring(lua, index))
        return read_text(lua, eval, index);
    if (lua_istable(lua, index))
        return read_table(lua, eval, index, depth);
    if (lua_isboolean(lua, index))
        return value_bool(lua_toboolean(lua, index));
    if (!lua_isnil(lua, index) && !lua_islightuserdata(lua, index))
        luaL_error(lua, "the result cannot hold a %s", luaL_typename(lua, index));
    return value_null();
}

Value
value_at(lua_State *lua, Eval *eval, int index)
{
    return read_value(lua, eval, lua_absindex(lua, index), 0);
}
