#include "expectation.h"

static const char *
read_and_write(Arena *arena, const char *text)
{
    GError *error = NULL;
    Value value;
    return json_read_within(arena, text_of(text), 3, &value, &error) ? json_text(arena, value).data
                                                                     : failure_text(arena, error);
}

static void
json_comes_back_as_it_was_or_is_refused(void **state G_GNUC_UNUSED)
{
    static const char *const cases[][2] = {
        { " { \"b\" : 1.10 , \"a\" : [ -0 , 1E+400 , null ] } ",
          "{\"b\":1.10,\"a\":[-0,1E+400,null]}" },
        { "123456789012345678901234567890", "123456789012345678901234567890" },
        { "\xEF\xBB\xBF true\n", "true" },
        { "\"\\u0000\\u4e2d\\ud83d\\ude00\\/ eight by \\\"\\n\"",
          "\"\\u0000中😀/ eight by \\\"\\n\"" },
        { "[\"\\ud83d\" ,1]", "[\"\\ud83d\",1]" },
        { "{\"\":{}}", "{\"\":{}}" },
        { "[[[1]]]", "[[[1]]]" },
        { "[[[[1]]]]", "! deeper than 3" },
        { "", "! empty" },
        { "1 2", "! not valid JSON" },
        { "1,2", "! more text follows" },
        { "1] [2", "! more text follows" },
        { "{}]", "! more text follows" },
        { "[1,]", "! not valid JSON" },
        { "[1", "! not valid JSON" },
        { "{\"a\":1,}", "! not valid JSON" },
        { "{\"a\" 1}", "! not valid JSON" },
        { "[\n01]", "! line 2" },
        { "[1.]", "! misspelt" },
        { "[1x]", "! misspelt" },
        { "[nul]", "! misspelt" },
        { "[truer]", "! misspelt" },
        { "NaN", "! not valid JSON" },
        { "\"\\q\"", "! wrong escape" },
        { "\"\xff\"", "! not UTF-8" },
        { "\"open", "! not closed" },
    };
    g_autoptr(Arena) arena = arena_new();
    int wrong = 0;
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
        wrong += mismatches(cases[i][0], read_and_write(arena, cases[i][0]), cases[i][1]);
    assert_int_equal(wrong, 0);
}

static uint64_t
digest_of(const char *json)
{
    g_autoptr(Arena) arena = arena_new();
    Value value;
    assert_true(json_read(arena, text_of(json), &value, NULL));
    return value_digest(value);
}

static void
a_digest_sees_every_difference_but_the_order_of_keys(void **state G_GNUC_UNUSED)
{
    static const char *const different[] = {
        "null",
        "false",
        "true",
        "1",
        "1.0",
        "\"1\"",
        "\"\"",
        "[]",
        "{}",
        "[[]]",
        "[null]",
        "[1,2]",
        "[2,1]",
        "[[1],2]",
        "[1,[2]]",
        "{\"a\":1,\"b\":2}",
        "{\"a\":2,\"b\":1}",
        "{\"a\":{\"b\":1}}",
        "{\"b\":{\"a\":1}}",
        "{\"a\":null}",
        "[\"ab\",\"c\"]",
        "[\"a\",\"bc\"]",
    };
    for (size_t i = 0; i < G_N_ELEMENTS(different); i++) {
        for (size_t j = 0; j < i; j++)
            assert_int_not_equal(digest_of(different[i]), digest_of(different[j]));
    }
    assert_int_equal(digest_of("{\"a\":1,\"b\":[2]}"), digest_of("{\"b\":[2],\"a\":1}"));
}

static void
a_memo_changes_no_digest(void **state G_GNUC_UNUSED)
{
    g_autoptr(Arena) arena = arena_new();
    Value whole;
    assert_true(json_read(arena, TEXT("{\"a\":true,\"b\":\"x\",\"c\":[1]}"), &whole, NULL));
    const Value series[] = {
        whole,
        value_with(arena, whole, TEXT("c"), value_string("y")),
        value_with(arena, whole, TEXT("a"), value_bool(false)),
        value_string("x"),
        value_with(arena, whole, TEXT("a"), VALUE_NONE),
        value_with(arena, whole, TEXT("d"), whole),
        whole,
    };
    DigestMemo memo = { 0 };
    for (size_t i = 0; i < G_N_ELEMENTS(series); i++)
        assert_int_equal(value_digest_after(&memo, series[i]), value_digest(series[i]));
}

/* Stores hold digests, and another result would make every record look changed. */
static void
a_digest_never_changes(void **state G_GNUC_UNUSED)
{
    assert_int_equal(digest_of("{\"id\":1,\"lines\":[\"订单\",true,null]}"), 0x4e64427bd08fb01a);
}

int
main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(json_comes_back_as_it_was_or_is_refused),
        cmocka_unit_test(a_digest_sees_every_difference_but_the_order_of_keys),
        cmocka_unit_test(a_memo_changes_no_digest),
        cmocka_unit_test(a_digest_never_changes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
