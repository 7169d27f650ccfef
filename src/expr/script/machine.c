/* One Lua state, held to its limits of time and memory. */
#include "expr/script/machine.h"

#include <stdlib.h>
#include <time.h>

enum { INSTRUCTIONS_PER_CHECK = 100 };

static void *
allocate(void *state, void *block, size_t old_size, size_t size)
{
    Machine *machine = state;
    size_t others = machine->bytes - (block ? old_size : 0);
    if (size > SCRIPT_MOST_BYTES - others)
        return NULL;
    machine->bytes = others + size;
    return g_realloc(block, size);
}

static Micros
processor_time(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return now.tv_sec * SECOND + now.tv_nsec / 1000;
}

static void
on_instructions(lua_State *lua, lua_Debug *event G_GNUC_UNUSED)
{
    machine_check_time(lua);
}

/* The limit is on the processor's time, so that a busy host fails no record. That clock is slow to
 * read, and so only a long call does. */
void
machine_check_time(lua_State *lua)
{
    Machine *machine = machine_of(lua);
    Micros now = clock_monotonic();
    if (now >= machine->next_check) {
        machine->next_check = now + 10 * MILLISECOND;
        if (!machine->processor_deadline)
            machine->processor_deadline = processor_time() + SCRIPT_MOST_SECONDS * SECOND;
        machine->is_out_of_time = processor_time() >= machine->processor_deadline;
    }
    if (machine->is_out_of_time) {
        /* From here on every instruction fails, so pcall() cannot carry on. */
        lua_sethook(lua, on_instructions, LUA_MASKCOUNT, 1);
        luaL_error(lua, "out of time");
    }
}

int
machine_raise(lua_State *lua, GError *error)
{
    const char *message = arena_strdup(machine_of(lua)->scratch, error->message);
    g_error_free(error);
    return luaL_error(lua, "%s", message);
}

bool
machine_run(Machine *machine, lua_CFunction body, void *data, GError **error)
{
    lua_State *lua = machine->lua;
    machine->next_check = clock_monotonic() + 10 * MILLISECOND;
    machine->processor_deadline = 0;
    lua_settop(lua, 0);
    lua_pushcfunction(lua, body);
    lua_pushlightuserdata(lua, data);
    int status = lua_pcall(lua, 1, 0, 0);
    if (machine->is_out_of_time)
        return fail(error, ERROR_FAILED, "the script ran for more than %d seconds",
                    SCRIPT_MOST_SECONDS);
    if (status == LUA_ERRMEM)
        return fail(error, ERROR_FAILED, "the script needs more than %d MiB of memory",
                    SCRIPT_MOST_BYTES >> 20);
    if (status == LUA_OK)
        return true;
    const char *message =
        lua_type(lua, -1) == LUA_TSTRING ? lua_tostring(lua, -1) : "the script failed";
    return fail(error, ERROR_FAILED, "%s", text_excerpt(machine->scratch, text_of(message), 300));
}

static int
set_up(lua_State *lua)
{
    lua_newtable(lua);
    library_push(lua);
    lua_setfield(lua, -2, "__index");
    lua_setfield(lua, LUA_REGISTRYINDEX, "globals");
    Text code = machine_of(lua)->program->code;
    if (luaL_loadbufferx(lua, code.data, code.size, "=script", "t") != LUA_OK)
        return lua_error(lua);
    lua_setfield(lua, LUA_REGISTRYINDEX, "script");
    return 0;
}

Machine *
machine_new(const Program *program, GError **error)
{
    Machine *machine = g_new(Machine, 1);
    *machine = (Machine){ .program = program, .scratch = arena_new() };
    machine->lua = lua_newstate(allocate, machine);
    *(Machine **)lua_getextraspace(machine->lua) = machine;
    lua_sethook(machine->lua, on_instructions, LUA_MASKCOUNT, INSTRUCTIONS_PER_CHECK);
    if (!machine_run(machine, set_up, NULL, error))
        g_clear_pointer(&machine, machine_free);
    return machine;
}

void
machine_free(void *state)
{
    Machine *machine = state;
    lua_close(machine->lua);
    arena_unref(machine->scratch);
    g_free(machine);
}

void
machine_push_globals(lua_State *lua)
{
    values_begin(lua);
    lua_newtable(lua);
    luaL_setmetatable(lua, "globals");
    lua_getfield(lua, LUA_REGISTRYINDEX, "script");
    lua_pushvalue(lua, -2);
    lua_setupvalue(lua, -2, 1); /* _ENV */
    lua_call(lua, 0, 0);
}
