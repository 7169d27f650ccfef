/* What the parts of the Lua hook share. Functions that take a lua_State run in protected mode and
 * may leave by a Lua error, so they hold nothing that needs freeing. */
#pragma once

#include "expr/eval.h"

#include <lauxlib.h>
#include <lua.h>

enum { SCRIPT_MOST_SECONDS = 2, SCRIPT_MOST_BYTES = 64 << 20 };

/* Whole numbers of up to this many characters are Lua's own; all others are decimals. */
enum { LONGEST_INTEGER = 15 };

typedef struct {
    Text code;
    GHashTable *key_ranks; /* a key that the script assigns → where it first does, from 1 */
} Program;

typedef struct {
    lua_State *lua;
    const Program *program;
    Arena *scratch; /* for one operation on numbers */
    size_t bytes;
    Micros next_check, processor_deadline;
    bool is_out_of_time;
} Machine;

static inline Machine *
machine_of(lua_State *lua)
{
    return *(Machine **)lua_getextraspace(lua);
}

/* machine.c */

Machine *machine_new(const Program *program, GError **error);
void machine_free(void *machine);

/* Calls `body` with `data` as its one argument, within the limits. */
bool machine_run(Machine *machine, lua_CFunction body, void *data, GError **error);

/* Runs the script, and pushes the table of its globals. */
void machine_push_globals(lua_State *lua);

/* Raises an error once the call has had its time. For C loops, which no hook interrupts. */
void machine_check_time(lua_State *lua);

/* Frees `error`, and raises its message. */
int machine_raise(lua_State *lua, GError *error);

/* source.c: rewrites Lua whose syntax is right, so that its arithmetic is exact. */
Program program_make(Arena *arena, const char *source);

/* numbers.c */

/* Adds to the table on top of the stack. */
void numbers_open(lua_State *lua);
void number_push(lua_State *lua, Value number);
bool number_is_at(lua_State *lua, int index);

/* A number or a string, which lasts while that stays on the stack and `arena` lives. */
Value number_at(lua_State *lua, Arena *arena, int index);

/* values.c */

/* `mode` is "k" or "v", as for __mode. */
void push_weak_table(lua_State *lua, const char *mode);

/* Forgets where the tables of earlier calls came from. */
void values_begin(lua_State *lua);
void value_push(lua_State *lua, const Value *value);
Value value_at(lua_State *lua, Eval *eval, int index);

/* A Lua function: the keys of a table, in the order in which they would be written out. */
int values_keys(lua_State *lua);

/* pattern.c: string.find(), with a check on the time. */
int pattern_find(lua_State *lua);

/* library.c: pushes the table of all that a script may use. */
void library_push(lua_State *lua);
