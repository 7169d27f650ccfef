#include "expr/script/script.h"

#include "base/lru.h"
#include "expr/script/machine.h"

enum { MOST_IDLE_MACHINES = 8 };

typedef struct {
    Program program;
    Lru *idle;
    Arena *arena;
    GPtrArray *functions; /* their names, and then NULL */
} Script;

static int
list_functions(lua_State *lua)
{
    Script *script = lua_touserdata(lua, 1);
    machine_push_globals(lua);
    for (lua_pushnil(lua); lua_next(lua, -2); lua_pop(lua, 1)) {
        if (lua_isfunction(lua, -1) && lua_type(lua, -2) == LUA_TSTRING)
            g_ptr_array_add(
                script->functions,
                (char *)text_excerpt(script->arena, text_of(lua_tostring(lua, -2)), 200));
    }
    return 0;
}

static Script *
script_new(Arena *arena, const char *source, GError **error)
{
    /* As written first, so that a mistake is reported in the author's own words. */
    Machine *machine = machine_new(&(Program){ text_of(source) }, error);
    if (!machine)
        return NULL;
    machine_free(machine);

    Script *script = arena_array(arena, Script, 1);
    *script =
        (Script){ program_make(arena, source),
                  arena_adopt(arena, lru_new(MOST_IDLE_MACHINES, machine_free),
                              (GDestroyNotify)lru_free),
                  arena, arena_adopt(arena, g_ptr_array_new(), (GDestroyNotify)g_ptr_array_unref) };
    machine = machine_new(&script->program, error);
    bool is_sound = machine && machine_run(machine, list_functions, script, error);
    g_clear_pointer(&machine, machine_free);
    g_ptr_array_add(script->functions, NULL);
    return is_sound ? script : NULL;
}

static const Script *
script_of(Compiler *compiler, GError **error)
{
    void **slot = compiler_slot(compiler, "script");
    if (!*slot)
        *slot = script_new(compiler->arena, compiler->script, error);
    if (!*slot && error)
        (*error)->code = ERROR_INVALID;
    return *slot;
}

bool
script_check(Compiler *compiler, GError **error)
{
    return !compiler->script || script_of(compiler, error);
}

bool
script_prepare(Parser *parser, Node *node)
{
    if (!parser->compiler->script)
        return parser_fail(parser, "script() needs Lua source under the flow's \"script\" key");
    const Script *script = script_of(parser->compiler, &parser->error);
    if (!script)
        return false;
    node->binding->prepared = script;
    const char *name = node->parts[1]->value.text;
    const char *const *names = (const char *const *)script->functions->pdata;
    if (g_strv_contains(names, name))
        return true;
    parser_fail(parser, "the script has no function \"%s\"", name);
    error_set_hint(&parser->error, "define it without `local`");
    error_suggest(&parser->error, name, names);
    return false;
}

static int
call_function(lua_State *lua)
{
    Call *call = lua_touserdata(lua, 1);
    Value arguments = call->args[1].value;
    machine_push_globals(lua);
    lua_getfield(lua, -1, call->args[0].text.data);
    for (size_t i = 0; i < arguments.size; i++)
        value_push(lua, &arguments.items[i]);
    lua_call(lua, (int)arguments.size, 1);
    call->result = value_at(lua, call->eval, -1);
    return 0;
}

bool
script_run(Call *call)
{
    const Script *script = call->node->binding->prepared;
    Machine *machine = lru_take(script->idle, "");
    if (!machine && !(machine = machine_new(&script->program, call->error)))
        return false;
    bool succeeded = machine_run(machine, call_function, call, call->error);
    if (succeeded && machine->bytes < SCRIPT_MOST_BYTES / 16)
        lru_put(script->idle, "", machine);
    else
        machine_free(machine);
    return succeeded;
}
