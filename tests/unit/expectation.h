/* For tables of cases, in which a result or a failure is expected as text. */
#pragma once

#include "data/json.h"

#include <setjmp.h>
#include <stdarg.h>

#undef fail
#include <cmocka.h>

/* "! message (hint)". Frees the error. */
static inline const char *
failure_text(Arena *arena, GError *error)
{
    assert_non_null(error);
    const char *hint = error_get_hint(error);
    const char *text = arena_printf(arena, "! %s (%s)", error->message, hint ? hint : "");
    g_error_free(error);
    return text;
}

/* `wanted` is the exact result, or "! " and a part of the failure. Returns 1 for a mismatch. */
static inline int
mismatches(const char *input, const char *got, const char *wanted)
{
    if (wanted[0] == '!' ? got[0] == '!' && strstr(got, wanted + 2) : g_str_equal(got, wanted))
        return 0;
    print_error("%.300s\n    gave   %.300s\n    wanted %s\n", input, got, wanted);
    return 1;
}
