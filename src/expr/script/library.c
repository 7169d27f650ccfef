#include "expr/script/machine.h"

#include <lualib.h>

__asm__(".pushsection .rodata\n"
        ".global script_library\n"
        "script_library: .incbin \"expr/script/library.lua\"\n"
        ".byte 0\n"
        ".popsection");
extern const char script_library[];

void
library_push(lua_State *lua)
{
    static const luaL_Reg libraries[] = {
        { LUA_GNAME, luaopen_base },       { LUA_STRLIBNAME, luaopen_string },
        { LUA_TABLIBNAME, luaopen_table }, { LUA_MATHLIBNAME, luaopen_math },
        { LUA_UTF8LIBNAME, luaopen_utf8 },
    };
    for (size_t i = 0; i < G_N_ELEMENTS(libraries); i++) {
        luaL_requiref(lua, libraries[i].name, libraries[i].func, true);
        lua_pop(lua, 1);
    }
    luaL_newlib(lua, ((luaL_Reg[]){ { "find", pattern_find }, { "keys", values_keys }, { 0 } }));
    numbers_open(lua);
    lua_pushlightuserdata(lua, NULL);
    lua_setfield(lua, -2, "null");

    if (luaL_loadbufferx(lua, script_library, strlen(script_library), "=library", "t") != LUA_OK)
        lua_error(lua);
    lua_pushglobaltable(lua);
    lua_pushvalue(lua, -3);
    lua_call(lua, 2, 0);
}
