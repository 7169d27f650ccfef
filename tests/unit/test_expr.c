#include "evaluation.h"
#include "expr/builtin.h"

typedef const char *const Case[2];

static void
check_expressions(Case *cases, size_t count)
{
    int wrong = 0;
    for (size_t i = 0; i < count; i++) {
        g_autoptr(Arena) arena = arena_new();
        wrong += mismatches(cases[i][0], evaluated(arena, NULL, cases[i][0]), cases[i][1]);
    }
    assert_int_equal(wrong, 0);
}

static void
operators_bind_as_in_jinja(void **state G_GNUC_UNUSED)
{
    static Case cases[] = {
        { "1 + 2 * 3", "7" },
        { "10 - 2 - 3", "5" },
        { "2 ** 3 ** 2", "64" },
        { "-2 ** 2", "4" },
        { "1 + 2 ~ 3", "24" },
        { "2 * 3 ~ 4", "\"64\"" },
        { "2 * 1.26 | round(1)", "2.6" },
        { "-qty | abs", "3" },
        { "not qty == 4", "true" },
        { "true or false and false", "true" },
        { "remark or 'x'", "\"x\"" },
        { "qty and 0", "0" },
        { "false and absent", "false" },
        { "1 if false else 2 if false else 3", "3" },
        { "3 > 2 > 2", "false" },
        { "4 not in [1, 2]", "true" },
        { "'30' in (10, 30)", "true" },
        { "'sku' in lines[0]", "true" },
        { "'舰' in 店铺", "true" },
        { "-7 // 2", "-4" },
        { "-7 % 2", "1" },
        { "2 ** -2", "0.25" },
        { "[1] + [2]", "[1,2]" },
        { "lines.0.sku", "\"A\"" },
        { "lines[5:]", "[]" },
        { "'abc'[-2:]", "\"bc\"" },
        { "{'a': 1, 'b': [2]} == {'b': ['2'], 'a': 1.0}", "true" },
        { "'TRUE' == true", "true" },
        { "none == 0", "false" },
        { "'' == 0", "false" },
        { "1234567890123456789 == 1234567890123456788", "false" },
        { "'a\\n\\u4e0a\\''", "\"a\\n上'\"" },
        { "page ~ qty ~ spare ~ vars.org", "\"731100\"" },
        { "{{ qty }}", "3" },
        { "'{{'", "\"{{\"" },
        { "lookup('m', qty).member", "\"member\"" },
        { "lookup('m', qty) | keys | length", "3" },
    };
    check_expressions(cases, G_N_ELEMENTS(cases));
}

static void
filters_handle_their_edges(void **state G_GNUC_UNUSED)
{
    static Case cases[] = {
        { "-2.5 | round", "-3" },
        { "-0.001 | round(2)", "0.00" },
        { "1e3 | round(1)", "1000.0" },
        { "-0.1 | round(0, 'floor')", "-1" },
        { "0.0000000000000000000001 | round(0, 'ceil')", "1" },
        { "remark | round(2)", "null" },
        { "'' | default(1, true)", "1" },
        { "0 | default(1)", "0" },
        { "qty | default(absent)", "3" },
        { "absent | default(other) | default(2)", "2" },
        { "1.0 | translate('warehouses')", "\"CK-SELF\"" },
        { "9 | translate('warehouses', '?')", "\"?\"" },
        { "'X' | translate('warehouses', reverse=true)", "! several keys" },
        { "'1,5' | parse_number", "! not a number such as 1,234.5" },
        { "'0,500' | parse_number", "! not a number" },
        { "' a  b ' | split", "[\"a\",\"b\"]" },
        { "'' | split(',')", "[]" },
        { "'a,b,c' | split(',', 1)", "[\"a\",\"b,c\"]" },
        { "'上海市浦东' | truncate(3, true, '')", "\"上海市\"" },
        { "'%d%%' | format(1, 2)", "! uses 1 of 2" },
        { "'50%' | format(1)", "! a format takes" },
        { "'ab' | regex_replace('', '-')", "\"-a-b-\"" },
        { "remark | sum", "0" },
        { "[1, none] | sum", "! null is not a number" },
        { "[] | max | default(0)", "0" },
        { "['b', 10, 9] | sort", "[10,9,\"b\"]" },
        { "lines | sort('qty') | join('', 'sku')", "\"BA\"" },
        { "lines | map(attribute='gift', default=0)", "[0,0]" },
        { "lines | selectattr('gift', 'defined')", "[]" },
        { "[1, omit, 2 if false]", "[1]" },
        { "'' | date", "null" },
        { "'/w==' | b64decode", "! not UTF-8" },
        { "'a*' | b64decode", "! not base64" },
        { "'2026-01-31T20:00:00Z' | date", "\"2026-02-01\"" },
        { "'2026-03-08 01:30' | parse_date(zone='America/New_York') | timestamp", "1772951400" },
        { "'2024-02-29' | date_add(-1, 'years') | date", "\"2023-02-28\"" },
        { "now() | date_add(9000, 'years')", "! outside the years" },
    };
    check_expressions(cases, G_N_ELEMENTS(cases));
}

static void
wrong_expressions_say_why(void **state G_GNUC_UNUSED)
{
    static Case cases[] = {
        { "qty | rond(2)", "! unknown filter \"rond\" (did you mean \"round\"?)" },
        { "nwo()", "! did you mean \"now\"?" },
        { "round(qty)", "! it is a filter: write VALUE | round" },
        { "qty | translate('warehouse')", "! did you mean \"warehouses\"?" },
        { "qty | round(1, 'ceil', 3)", "! too many arguments (round(precision=0" },
        { "qty | replace('a')", "! needs the argument \"new\"" },
        { "qty | round(digits=1)", "! has no argument \"digits\"" },
        { "qty | round(1.5)", "! must be a whole number" },
        { "qty | round(1, 'cell')", "! did you mean \"ceil\"?" },
        { "lines | map('sku')", "! map(attribute='sku')" },
        { "lines | sum(qty)", "! an expression of item" },
        { "qty = 3", "! compare with ==" },
        { "qty > 1 && true", "! and, or, not" },
        { "qty ＞ 1", "! ASCII" },
        { "Order No", "! record[\"a b\"]" },
        { "(qty", "! expected \")\" at the end" },
        { "'a", "! is not closed" },
        { "qty +", "! expected a value" },
        { "", "! expected a value" },
        { "qty > 2026-01-01", "! in quotes" },
        { "店铺.upper()", "! use a filter" },
        { "secret", "! secret.NAME" },
        { "{'a': 1, 'a': 2}", "! given twice" },
        { "qty | matches('(')", "! missing" },
        { "now() | date('yyyy-MM-dd')", "! is not a format" },
        { "now() | date(zone='UTC+8')", "! unknown time zone" },
        { "script('f')", "! \"script\" key" },
    };
    check_expressions(cases, G_N_ELEMENTS(cases));
}

static void
wrong_data_is_named(void **state G_GNUC_UNUSED)
{
    static Case cases[] = {
        { "pirce * 2", "! field \"pirce\" is missing (did you mean \"price\"?)" },
        { "lines[0].skus", "! field \"lines[0].skus\" is missing (did you mean \"sku\"?)" },
        { "lines.sku", "! is missing: lines is a list of 2" },
        { "remark.a", "! remark is null" },
        { "bill-no", "! record[\"bill-no\"]" },
        { "lines | sum('amount')", "! field \"item.amount\" is missing" },
        { "店铺 * 2", "! 店铺 is \"旗舰店\", not a number" },
        { "remark + 1", "! remark is null, not a number" },
        { "(店铺 * 2) | default(0)", "! not a number" },
        { "qty / 0", "! qty / 0: division by zero" },
        { "remark < 1", "! null is not a number" },
        { "lines ~ ''", "! lines: a list cannot be used as text" },
        { "9 | translate('warehouses')", "! table \"warehouses\" has no key 9" },
        { "broken | default('')", "! field \"broken\" holds broken text" },
        { "${UNSET} | default('')", "! UNSET is not set" },
        { "fail('no ' ~ qty)", "! no 3" },
    };
    check_expressions(cases, G_N_ELEMENTS(cases));
}

static void
runaway_expressions_are_refused(void **state G_GNUC_UNUSED)
{
    static Case cases[] = {
        { "range(99) | map([item, 'a' | ljust(99999)]) | batch(99) | map([item, item, item, item, item]) "
          "| map([item, item, item, item, item]) | map([item, item, item, item, item])",
          "! visits more than" },
        { "1e999999999 + 1", "! more than the 10000 digits" },
        { "1e-999999999 < 1", "! 10000 digits" },
        { "1 | round(999999999)", "! 10000 digits" },
        { "99 ** 9999", "! 10000 digits" },
        { "'a' | ljust(999999999999)", "! longer than 256 MiB" },
        { "range(999999999999)", "! visits more than" },
        { "('a' | ljust(60, 'a') ~ '!') | matches('^(a+)+$')", "! limit" },
    };
    check_expressions(cases, G_N_ELEMENTS(cases));

    static const char *const repeated[] = { "(", "[", "-", "not ", "1+", "a.", "1|abs|abs+" };
    for (size_t i = 0; i < G_N_ELEMENTS(repeated); i++) {
        g_autoptr(GString) source = g_string_new(NULL);
        while (source->len < 100000)
            g_string_append(source, repeated[i]);
        check_expressions(&(Case){ source->str, "! nested more than 200 deep" }, 1);
    }
}

static const Expr *
template_of(Arena *arena, const char *yaml, uint32_t *line, GError **error)
{
    YamlDocument *documents = NULL;
    size_t count = 0;
    assert_true(yaml_read(arena, "t", 1, text_of(yaml), &documents, &count, NULL));
    Compiler compiler = sample_compiler(arena, NULL);
    const Expr *expr = template_compile(&compiler, documents[0].root, error);
    if (line)
        *line = compiler.line;
    return expr;
}

static void
templates_build_trees(void **state G_GNUC_UNUSED)
{
    static Case cases[] = {
        { "{a: '{{ qty }}', b: '{{ qty }} ', c: 1.50, d: x, e: ''}",
          "{\"a\":3,\"b\":\"3 \",\"c\":1.50,\"d\":\"x\",\"e\":\"\"}" },
        { "a: >\n  {{ qty }}\n", "{\"a\":3}" },
        { "'[{{ remark }}{{ true }}]'", "\"[true]\"" },
        { "'${A} $${A} ${{ qty }} $5 {{ secret.k }}'", "\"<A> ${A} $3 $5 <k>\"" },
        { "\"{{ '${A}!' | lower }}{{ '{{' }}\"", "\"<a>!{{\"" },
        { "\"{{ {'a': {'b': 1}}}}\"", "{\"a\":{\"b\":1}}" },
        { "{a: '{{ remark | default(omit) }}', b: '{{ 1 if false }}', c: '{{ remark }}'}",
          "{\"c\":null}" },
        { "{'k{{ qty }}': 1}", "{\"k3\":1}" },
        { "{'k{{ qty }}': 1, k3: 2}", "! comes twice" },
        { "{$each: lines, $where: item.qty < 2, $map: '{{ loop.index }}{{ item.sku }}{{ qty }}'}",
          "[\"1B3\"]" },
        { "{$each: lines, $as: a, $map: {$each: 'range(a.qty)', $map: '{{ a.sku ~ item }}'}}",
          "[[\"A0\",\"A1\"],[\"B0\"]]" },
        { "{$each: remark, $map: 1}", "[]" },
        { "{$each: qty, $map: 1}", "! $each needs a list, but qty is 3" },
        { "{$each: lines, $mpa: 1}", "! did you mean \"$map\"?" },
        { "{$map: 1}", "! go together" },
        { "{$each: lines, $as: record, $map: 1}", "! not reserved" },
        { "'{{ qty }'", "! expected \"}}\"" },
        { "'${A:-b}'", "! $${" },
        { "'{% if a %}'", "! no {% %} statements" },
    };
    int wrong = 0;
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(Arena) arena = arena_new();
        GError *error = NULL;
        const Expr *expr = template_of(arena, cases[i][0], NULL, &error);
        wrong += mismatches(cases[i][0], outcome_of(arena, expr, error), cases[i][1]);
    }
    assert_int_equal(wrong, 0);
}

static void
a_mistake_has_the_line_of_its_value(void **state G_GNUC_UNUSED)
{
    g_autoptr(Arena) arena = arena_new();
    g_autoptr(GError) error = NULL;
    uint32_t line = 0;
    assert_null(template_of(arena, "a: 1\nb:\n  c: '{{ x | nope }}'\nd: 2\n", &line, &error));
    assert_int_equal(line, 3);
    assert_true(error_is(error, ERROR_INVALID));
}

static void
only_the_result_itself_may_be_missing(void **state G_GNUC_UNUSED)
{
    g_autoptr(Arena) arena = arena_new();
    Scope scope = sample_scope(arena);
    Value value = value_null();
    assert_true(
        expr_eval_optional(template_of(arena, "'{{ a.b }}'", NULL, NULL), &scope, &value, NULL));
    assert_int_equal(value.kind, VALUE_MISSING);
    assert_false(expr_eval_optional(template_of(arena, "'{{ page < a }}'", NULL, NULL), &scope,
                                    &value, NULL));
    assert_false(expr_eval_optional(template_of(arena, "'{{ lines[a] }}'", NULL, NULL), &scope,
                                    &value, NULL));
}

static void
mark_data(GString *out, Text piece, bool is_data)
{
    g_string_append_printf(out, is_data ? "[%s]" : "%s", piece.data);
}

static void
escaping_tells_data_from_what_the_author_controls(void **state G_GNUC_UNUSED)
{
    g_autoptr(Arena) arena = arena_new();
    Scope scope = sample_scope(arena);
    const Expr *expr = template_of(
        arena, "'${A}/{{ vars.org }}/{{ qty }}/{{ vars.org ~ qty }}/{{ qty | safe }}'", NULL, NULL);
    Text text;
    assert_true(expr_eval_escaped(expr, &scope, mark_data, &text, NULL));
    assert_string_equal(text.data, "<A>/100/[3]/[1003]/3");
}

static char *
read_manual(void)
{
    g_autofree char *folder = g_path_get_dirname(__FILE__);
    g_autofree char *path = g_build_filename(folder, "../../docs/expressions.md", NULL);
    char *manual = NULL;
    assert_true(g_file_get_contents(path, &manual, NULL, NULL));
    return manual;
}

static void
every_builtin_is_in_the_manual(void **state G_GNUC_UNUSED)
{
    g_autofree char *manual = read_manual();
    for (const Builtin *const *table = builtin_tables; *table; table++) {
        for (const Builtin *builtin = *table; builtin->name; builtin++) {
            g_autofree char *row = g_strdup_printf(
                "^\\| `%s%s(\\(.*\\))?` \\| \\Q%s\\E \\| `.*\\b%s\\b",
                *table == test_builtins ? "is " : "", builtin->name, builtin->help, builtin->name);
            if (!g_regex_match_simple(row, manual, G_REGEX_MULTILINE, 0))
                fail_msg("the manual lacks the help or an example of %s", builtin->name);
        }
    }
}

static void
the_manuals_examples_are_true(void **state G_GNUC_UNUSED)
{
    g_autofree char *manual = read_manual();
    g_autoptr(GRegex) row =
        g_regex_new("\\| `([^`]+)` \\| `([^`]+)` \\|$", G_REGEX_MULTILINE, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    int wrong = 0, count = 0;
    for (g_regex_match(row, manual, 0, &match); g_match_info_matches(match);
         g_match_info_next(match, NULL)) {
        g_autoptr(Arena) arena = arena_new();
        g_auto(GStrv) cells = g_match_info_fetch_all(match);
        g_autoptr(GString) example = g_string_new(cells[1]);
        g_string_replace(example, "\\|", "|", 0);
        wrong += mismatches(example->str,
                            evaluated(arena, "function double(x) return x * 2 end", example->str),
                            cells[2]);
        count++;
    }
    assert_int_equal(wrong, 0);
    assert_true(count > 100);
}

int
main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(operators_bind_as_in_jinja),
        cmocka_unit_test(filters_handle_their_edges),
        cmocka_unit_test(wrong_expressions_say_why),
        cmocka_unit_test(wrong_data_is_named),
        cmocka_unit_test(runaway_expressions_are_refused),
        cmocka_unit_test(templates_build_trees),
        cmocka_unit_test(a_mistake_has_the_line_of_its_value),
        cmocka_unit_test(only_the_result_itself_may_be_missing),
        cmocka_unit_test(escaping_tells_data_from_what_the_author_controls),
        cmocka_unit_test(every_builtin_is_in_the_manual),
        cmocka_unit_test(the_manuals_examples_are_true),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
