/* Decimals in Lua: userdata that hold a number's text. There is one object for each text, so that
 * long IDs can be the keys of a table. See source.c for how operators come here. */
#include "expr/script/machine.h"

#include <math.h>

#define DECIMAL "number"
#define COMPARER "comparer"

/* What `__equal | b` makes; b is its user value. */
typedef struct {
    bool wants_equal, has_operand;
} Comparer;

void
number_push(lua_State *lua, Value number)
{
    if (number.size <= LONGEST_INTEGER && !strpbrk(number.text, ".eE")
        && !g_str_equal(number.text, "-0")) {
        lua_pushinteger(lua, g_ascii_strtoll(number.text, NULL, 10));
        return;
    }
    lua_getfield(lua, LUA_REGISTRYINDEX, "decimals");
    if (lua_getfield(lua, -1, number.text) == LUA_TNIL) {
        lua_pop(lua, 1);
        memcpy(lua_newuserdatauv(lua, number.size + 1, 0), number.text, number.size + 1);
        luaL_setmetatable(lua, DECIMAL);
        lua_pushvalue(lua, -1);
        lua_setfield(lua, -3, number.text);
    }
    lua_remove(lua, -2);
}

bool
number_is_at(lua_State *lua, int index)
{
    return lua_type(lua, index) == LUA_TNUMBER || luaL_testudata(lua, index, DECIMAL);
}

/* A float, as ^ and math.sqrt() give, is taken only if a short decimal stands for it. */
static Value
float_value(lua_State *lua, Arena *arena, double number)
{
    char digits[G_ASCII_DTOSTR_BUF_SIZE];
    g_ascii_formatd(digits, sizeof digits, "%.15g", number);
    Value plain = VALUE_NONE;
    if (g_ascii_strtod(digits, NULL) != number
        || !decimal_plain(arena, value_string(digits), &plain, NULL))
        luaL_error(lua, "%f is not an exact number: pass it through round(x, places)", number);
    return plain;
}

Value
number_at(lua_State *lua, Arena *arena, int index)
{
    const char *digits = luaL_testudata(lua, index, DECIMAL);
    if (digits)
        return value_number(text_of(digits));
    if (lua_isinteger(lua, index))
        return value_integer(arena, lua_tointeger(lua, index));
    if (lua_type(lua, index) == LUA_TNUMBER)
        return float_value(lua, arena, lua_tonumber(lua, index));
    if (lua_type(lua, index) != LUA_TSTRING)
        luaL_error(lua, "attempt to use a %s value as a number", luaL_typename(lua, index));
    size_t size = 0;
    digits = lua_tolstring(lua, index, &size);
    return value_text((Text){ digits, size });
}

static Arena *
fresh_scratch(lua_State *lua)
{
    arena_reset(machine_of(lua)->scratch);
    return machine_of(lua)->scratch;
}

static const struct {
    const char *event;
    DecimalOperation *operation;
} operations[] = {
    { "__add", decimal_add },    { "__sub", decimal_subtract },      { "__mul", decimal_multiply },
    { "__div", decimal_divide }, { "__idiv", decimal_floor_divide }, { "__mod", decimal_modulo },
    { "__pow", decimal_power },  { "__unm", decimal_subtract },
};

static int
push_result(lua_State *lua, Value result, GError *error)
{
    if (error)
        return machine_raise(lua, error);
    number_push(lua, result);
    return 1;
}

static int
to_decimal(lua_State *lua)
{
    Arena *arena = fresh_scratch(lua);
    Value number = number_at(lua, arena, 1);
    GError *error = NULL;
    decimal_plain(arena, number, &number, &error);
    return push_result(lua, number, error);
}

/* `x * __exact` is x as a string or a decimal, so that the operator after it comes here too. */
static int
to_operand(lua_State *lua)
{
    Value number = number_at(lua, fresh_scratch(lua), 1);
    if (lua_type(lua, 1) == LUA_TNUMBER)
        lua_pushstring(lua, number.text);
    else
        lua_pushvalue(lua, 1);
    return 1;
}

static int
calculate(lua_State *lua)
{
    if (luaL_testudata(lua, 2, "exact"))
        return to_operand(lua);
    size_t which = lua_tointeger(lua, lua_upvalueindex(1));
    Arena *arena = fresh_scratch(lua);
    Value left =
        which == G_N_ELEMENTS(operations) - 1 ? value_number(TEXT("0")) : number_at(lua, arena, 1);
    Value right = number_at(lua, arena, 2), result = VALUE_NONE;
    GError *error = NULL;
    operations[which].operation(arena, left, right, &result, &error);
    return push_result(lua, result, error);
}

static bool
is_infinite(lua_State *lua, int index)
{
    return lua_type(lua, index) == LUA_TNUMBER && isinf(lua_tonumber(lua, index));
}

static int
order_of(lua_State *lua, int a, int b)
{
    if (is_infinite(lua, a) || is_infinite(lua, b))
        return (is_infinite(lua, a) ? lua_tonumber(lua, a) > 0 : lua_tonumber(lua, b) < 0) ? 1 : -1;
    Arena *arena = fresh_scratch(lua);
    int order = 0;
    GError *error = NULL;
    return decimal_compare(number_at(lua, arena, a), number_at(lua, arena, b), &order, &error)
               ? order
               : machine_raise(lua, error);
}

static bool
is_null(lua_State *lua, int index)
{
    return lua_isnil(lua, index) || lua_islightuserdata(lua, index);
}

static int
is_less(lua_State *lua)
{
    lua_pushboolean(lua, order_of(lua, 1, 2) < 0);
    return 1;
}

static int
is_at_most(lua_State *lua)
{
    const Comparer *comparer = luaL_testudata(lua, 2, COMPARER);
    if (!comparer) {
        lua_pushboolean(lua, order_of(lua, 1, 2) <= 0);
        return 1;
    }
    lua_getiuservalue(lua, 2, 1);
    bool has_decimal = lua_isuserdata(lua, 1) || lua_isuserdata(lua, 3);
    bool is_equal = lua_rawequal(lua, 1, 3) || (is_null(lua, 1) && is_null(lua, 3))
                    || (has_decimal && number_is_at(lua, 1) && number_is_at(lua, 3)
                        && order_of(lua, 1, 3) == 0);
    lua_pushboolean(lua, is_equal == comparer->wants_equal);
    return 1;
}

static void
push_comparer(lua_State *lua, Comparer comparer)
{
    *(Comparer *)lua_newuserdatauv(lua, sizeof comparer, 1) = comparer;
    luaL_setmetatable(lua, COMPARER);
}

static int
take_operand(lua_State *lua)
{
    const Comparer *comparer = luaL_checkudata(lua, 1, COMPARER);
    /* The author's own |, as in a == b | c. */
    if (comparer->has_operand) {
        lua_getiuservalue(lua, 1, 1);
        lua_arith(lua, LUA_OPBOR);
    }
    push_comparer(lua, (Comparer){ comparer->wants_equal, true });
    lua_pushvalue(lua, 2);
    lua_setiuservalue(lua, -2, 1);
    return 1;
}

static int
to_string(lua_State *lua)
{
    lua_pushstring(lua, luaL_checkudata(lua, 1, DECIMAL));
    return 1;
}

static int
concatenate(lua_State *lua)
{
    for (int i = 1; i <= 2; i++) {
        if (!lua_isstring(lua, i) && !number_is_at(lua, i))
            return luaL_error(lua, "attempt to concatenate a %s value", luaL_typename(lua, i));
        luaL_tolstring(lua, i, NULL);
    }
    lua_concat(lua, 2);
    return 1;
}

static int
round_number(lua_State *lua)
{
    static const char *const methods[] = { "common", "even", "ceil", "floor", "down", NULL };
    Arena *arena = fresh_scratch(lua);
    char digits[G_ASCII_DTOSTR_BUF_SIZE];
    bool is_float = lua_type(lua, 1) == LUA_TNUMBER && !lua_isinteger(lua, 1);
    Value number = is_float
                       ? value_string(g_ascii_dtostr(digits, sizeof digits, lua_tonumber(lua, 1)))
                       : number_at(lua, arena, 1);
    int64_t places = luaL_optinteger(lua, 2, 0);
    Rounding rounding = luaL_checkoption(lua, 3, "common", methods);
    GError *error = NULL;
    decimal_round(arena, number, places, rounding, &number, &error);
    return push_result(lua, number, error);
}

static int
is_number(lua_State *lua)
{
    lua_pushboolean(lua, number_is_at(lua, 1));
    return 1;
}

/* Sets the arithmetic of the metatable on top of the stack, and pops it. */
static void
set_arithmetic(lua_State *lua)
{
    for (size_t i = 0; i < G_N_ELEMENTS(operations); i++) {
        lua_pushinteger(lua, (lua_Integer)i);
        lua_pushcclosure(lua, calculate, 1);
        lua_setfield(lua, -2, operations[i].event);
    }
    lua_pop(lua, 1);
}

static void
new_metatable(lua_State *lua, const char *name, const luaL_Reg *events)
{
    luaL_newmetatable(lua, name);
    luaL_setfuncs(lua, events, 0);
}

void
numbers_open(lua_State *lua)
{
    push_weak_table(lua, "v");
    lua_setfield(lua, LUA_REGISTRYINDEX, "decimals");
    new_metatable(lua, DECIMAL,
                  (luaL_Reg[]){ { "__lt", is_less },
                                { "__le", is_at_most },
                                { "__tostring", to_string },
                                { "__concat", concatenate },
                                { 0 } });
    set_arithmetic(lua);
    lua_pushliteral(lua, "");
    lua_getmetatable(lua, -1);
    set_arithmetic(lua);
    new_metatable(lua, COMPARER,
                  (luaL_Reg[]){ { "__bor", take_operand }, { "__le", is_at_most }, { 0 } });
    new_metatable(lua, "exact", (luaL_Reg[]){ { "__mul", to_operand }, { 0 } });
    lua_pop(lua, 3);

    push_comparer(lua, (Comparer){ true });
    lua_setfield(lua, -2, "__equal");
    push_comparer(lua, (Comparer){ false });
    lua_setfield(lua, -2, "__unequal");
    lua_newuserdatauv(lua, 0, 0);
    luaL_setmetatable(lua, "exact");
    lua_setfield(lua, -2, "__exact");
    luaL_setfuncs(lua,
                  (luaL_Reg[]){ { "__decimal", to_decimal },
                                { "round", round_number },
                                { "is_number", is_number },
                                { 0 } },
                  0);
}
