#include "evaluation.h"

#include <lauxlib.h>
#include <lualib.h>
#include <pthread.h>

/* The body of f(x), its argument, and what it gives. */
typedef const char *const Case[3];

static const char *
called(Arena *arena, const char *body, const char *argument)
{
    return evaluated(arena, arena_printf(arena, "function f(x) %s\nend", body),
                     arena_printf(arena, "script('f', %s)", argument));
}

static void
check_scripts(Case *cases, size_t count)
{
    int wrong = 0;
    for (size_t i = 0; i < count; i++) {
        g_autoptr(Arena) arena = arena_new();
        wrong += mismatches(cases[i][0], called(arena, cases[i][0], cases[i][1]), cases[i][2]);
    }
    assert_int_equal(wrong, 0);
}

static void
numbers_stay_exact(void **state G_GNUC_UNUSED)
{
    static Case cases[] = {
        { "return x", "[1.50, 1e3, 12345678901234567890123, -7]",
          "[1.50,1e3,12345678901234567890123,-7]" },
        { "return x + 1", "9223372036854775807", "9223372036854775808" },
        { "return x * x", "999999999999", "999999999998000000000001" },
        { "return {x * 1.1, 0.1 + .2, 7 / 2, 10 / 2, 7 // 2, -x, 2 ^ 10, 1.5 ^ 2}", "3",
          "[3.3,0.3,3.5,5,3,-3,1024,2.25]" },
        { "return {x + 1, tonumber(x), tonumber('a') == nil, 8 / 2 / 2, 2 * -x}", "'1.10'",
          "[2.10,1.10,true,2,-2.20]" },
        { "return {x == 0, 0 ~= x, x < 0.01, x < math.huge, x == '0.00', type(x)}", "0.00",
          "[true,false,true,true,false,\"number\"]" },
        { "return {3 == 1 | 2, not 1 == 2, 1 + 1 == 2, 'a' == 'a', {} == {}}", "0",
          "[true,false,true,true,false]" },
        { "return ({[1234567890123456789] = 'found'})[x]", "1234567890123456789", "\"found\"" },
        { "return {round(x, 1), math.floor(x), math.ceil(x), math.abs(x), math.max(x, -3)}",
          "-2.25", "[-2.3,-3,-2,2.25,-2.25]" },
        { "return ('%.2f|%06.1f|%5d|%s|%%'):format(x, -x, 7, x) .. x", "1.005",
          "\"1.01|-001.0|    7|1.005|%1.005\"" },
        { "return math.sqrt(x)", "2", "! not an exact number" },
        { "return round(math.sqrt(x), 3)", "2", "1.414" },
        { "return '1.5 * 2 == 3' .. [==[ / ]==] --[[ ' ]] .. 0x10 -- \"", "0",
          "\"1.5 * 2 == 3 / 16\"" },
        { "return x.absent * 2", "record", "! script:1: attempt to use a nil value as a number" },
    };
    check_scripts(cases, G_N_ELEMENTS(cases));
}

static void
tables_keep_their_order_and_nulls(void **state G_GNUC_UNUSED)
{
    static Case cases[] = {
        { "return x", "{'z': 1, 'n': none, 'a': {}, 'l': [none, []]}",
          "{\"z\":1,\"n\":null,\"a\":{},\"l\":[null,[]]}" },
        { "x.b = nil; x.y = 1; x['c d'] = null; x.a = 2; return x", "{'z': 1, 'b': 2}",
          "{\"z\":1,\"y\":1,\"c d\":null,\"a\":2}" },
        { "return {z = 1, m = {2, 3}, a = 3}", "0", "{\"z\":1,\"m\":[2,3],\"a\":3}" },
        { "local s = '' for k in pairs(x) do s = s .. k end return s",
          "{'z': 1, 'n': none, 'b': 2, 'q': 3}", "\"zbq\"" },
        { "table.insert(x, 9) table.insert(x, 1, 2.5) table.remove(x, 2) table.sort(x) return table.concat(x, ' ')",
          "[7, 1]", "\"1 2.5 9\"" },
        { "return {1, nil, 3}", "0", "! no gaps" },
        { "local t = {} t[1] = t return t", "0", "! holds itself" },
        { "return f", "0", "! cannot hold a function" },
        { "return x:sub(1, 1)", "店铺", "! not UTF-8" },
        { "error('no stock', 0)", "0", "! no stock" },
        { "return = 1", "0", "! script:1: unexpected symbol" },
    };
    check_scripts(cases, G_N_ELEMENTS(cases));
}

static void
a_script_reaches_nothing_outside(void **state G_GNUC_UNUSED)
{
    static Case cases[] = {
        { "return io or os or load or loadfile or dofile or require or package or debug or print or _G "
          "or string.dump or collectgarbage or setmetatable or getmetatable or xpcall or coroutine",
          "0", "null" },
    };
    check_scripts(cases, G_N_ELEMENTS(cases));
}

static void
a_script_is_stopped_at_its_limits(void **state G_GNUC_UNUSED)
{
    static Case cases[] = {
        { "while true do pcall(function() while true do end end) end", "0",
          "! more than 2 seconds" },
        { "return ('a'):rep(99):find(('a*'):rep(20) .. 'b')", "0", "! more than 2 seconds" },
        { "while true do x = x .. x end", "'a'", "! more than 64 MiB" },
        { "return (''):rep(1 << 60)", "0", "\"\"" },
    };
    check_scripts(cases, G_N_ELEMENTS(cases));
}

static const char *
random_text(Arena *arena, GRand *random, const char *const *parts, int kinds, int most)
{
    const char *text = "";
    for (int count = g_rand_int_range(random, 0, most); count > 0; count--)
        text = arena_printf(arena, "%s%s", text, parts[g_rand_int_range(random, 0, kinds)]);
    return text;
}

static void
patterns_match_as_luas_own_do(void **state G_GNUC_UNUSED)
{
    static const char *const letters[] = { "a", "b", "1", " ", "(", ")", "-", "A" };
    static const char *const items[] = { "a",    "b*",    ".-",       "%d+",    "%s?",
                                         "%A",   "[ab]+", "[^a-b]",   "[%d-]",  "()",
                                         "(a*)", "(.)%1", "%b()",     "%f[%w]", "^",
                                         "$",    "%-",    "(%w(.?))", "[]a]" };
    static const char script[] =
        "function f(s, p)\n"
        "  local out = {}\n"
        "  local function note(ok, ...) out[#out + 1] = ok and table.concat({...}, ',') or 'error' end\n"
        "  note(pcall(string.find, s, p, 2)) note(pcall(string.match, s, p))\n"
        "  note(pcall(string.gsub, s, p, '<%0%1>')) note(pcall(string.gsub, s, p, {a = 'x'}, 2))\n"
        "  note(pcall(function() for a, b in s:gmatch(p) do note(true, a, b) end end))\n"
        "  return table.concat(out, ';')\n"
        "end";
    g_autoptr(Arena) arena = arena_new();
    g_autoptr(GRand) random = g_rand_new_with_seed(7);
    Compiler compiler = sample_compiler(arena, script);
    const Expr *expr = expr_compile(&compiler, value_string("script('f', s, p)"), NULL);
    lua_State *lua = arena_adopt(arena, luaL_newstate(), (GDestroyNotify)lua_close);
    luaL_openlibs(lua);
    assert_int_equal(luaL_dostring(lua, script), LUA_OK);

    for (int round = 0; round < 2000; round++) {
        const char *text = random_text(arena, random, letters, G_N_ELEMENTS(letters), 9);
        const char *pattern = random_text(arena, random, items, G_N_ELEMENTS(items), 5);
        Scope scope = { arena, .record = value_object_of(arena, MEMBER("s", value_string(text)),
                                                         MEMBER("p", value_string(pattern))) };
        Text ours;
        assert_true(expr_eval_text(expr, &scope, &ours, NULL));
        lua_getglobal(lua, "f");
        lua_pushstring(lua, text);
        lua_pushstring(lua, pattern);
        lua_call(lua, 2, 1);
        assert_false(mismatches(arena_printf(arena, "'%s' '%s'", text, pattern), ours.data,
                                lua_tostring(lua, -1)));
        lua_pop(lua, 1);
    }
}

static void *
count_wrong_calls(void *expr)
{
    size_t wrong = 0;
    for (int64_t i = 0; i < 300; i++) {
        g_autoptr(Arena) arena = arena_new();
        Scope scope = { arena,
                        .record = value_object_of(arena, MEMBER("n", value_integer(arena, i))) };
        Value result;
        int64_t total = 0;
        wrong += !expr_eval(expr, &scope, &result, NULL) || !value_as_integer(result, &total)
                 || total != i;
    }
    return GSIZE_TO_POINTER(wrong);
}

static void
calls_share_no_globals_even_between_threads(void **state G_GNUC_UNUSED)
{
    g_autoptr(Arena) arena = arena_new();
    Compiler compiler =
        sample_compiler(arena, "function f(n) total = (total or 0) + n return total end");
    const Expr *expr = expr_compile(&compiler, value_string("script('f', n)"), NULL);
    pthread_t threads[4];
    for (size_t i = 0; i < G_N_ELEMENTS(threads); i++)
        assert_int_equal(pthread_create(&threads[i], NULL, count_wrong_calls, (void *)expr), 0);
    for (size_t i = 0; i < G_N_ELEMENTS(threads); i++) {
        void *wrong = NULL;
        pthread_join(threads[i], &wrong);
        assert_null(wrong);
    }
}

int
main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(numbers_stay_exact),
        cmocka_unit_test(tables_keep_their_order_and_nulls),
        cmocka_unit_test(a_script_reaches_nothing_outside),
        cmocka_unit_test(a_script_is_stopped_at_its_limits),
        cmocka_unit_test(patterns_match_as_luas_own_do),
        cmocka_unit_test(calls_share_no_globals_even_between_threads),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
