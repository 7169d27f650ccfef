/* What people type: expressions, schedules and whole definitions. */
#include "harness.h"

#include "data/cron.h"
#include "data/datetime.h"
#include "data/json.h"
#include "ops/kind.h"

#define RECORD                                                                                       \
    "{\"qty\":3,\"price\":\"1.10\",\"remark\":null,\"店铺\":\"旗舰店\",\"broken\":\"\\ud83d\"," \
    "\"lines\":[{\"sku\":\"A\",\"qty\":2,\"price\":1.15},{\"sku\":\"B\",\"qty\":1,\"price\":5}]}"

static GTimeZone *
zone_with_summer(void)
{
    static GTimeZone *zone;
    return zone ?: (zone = g_time_zone_new_identifier("America/New_York"));
}

void
fuzz_expression(Arena *arena, Text input)
{
    if (!g_utf8_validate_len(input.data, input.size, NULL))
        return;
    ExprHost host = { .zone = zone_with_summer(), .now = 1769819400 * SECOND };
    Scope scope = { arena, &host };
    json_read(arena, TEXT(RECORD), &scope.record, NULL);
    Compiler compiler = { arena, value_object_of(arena, MEMBER("warehouses", scope.record)) };
    if (input.size % 2) {
        compiler_ignore_case(&compiler);
        compiler_expect_xml(&compiler);
    }
    GError *error = NULL;
    Value template, result;
    const Expr *expr = *input.data == '{' && json_read(arena, input, &template, NULL)
                           ? template_compile(&compiler, template, &error)
                           : expr_compile(&compiler, value_text(input), &error);
    if (check_outcome(expr, &error)
        && check_outcome(expr_eval(expr, &scope, &result, &error), &error))
        check_value(arena, result);
}

void
fuzz_cron(Arena *arena G_GNUC_UNUSED, Text input)
{
    if (!g_utf8_validate_len(input.data, input.size, NULL))
        return;
    GError *error = NULL;
    Micros time = 1772945940 * SECOND; /* two hours before the clocks go forward */
    Cron cron;
    bool is_schedule = check_outcome(cron_parse(input.data, &cron, &error), &error);
    for (int i = 0; is_schedule && i < 3; i++) {
        Micros next = cron_next(&cron, time, zone_with_summer());
        g_assert(next > time && next % MINUTE == 0);
        time = next;
    }
    check_outcome(datetime_parse(input, zone_with_summer(), &time, &error), &error);
}

void
fuzz_definition(Arena *arena G_GNUC_UNUSED, Text input)
{
    static Ops *ops;
    ops = ops ?: ops_new("/nonexistent");
    GError *error = NULL;
    Origin origin = { "fuzz.yaml", "/nonexistent", 1, .presets = ops->vendors };
    g_autoptr(GPtrArray) definitions = definitions_parse(definition_types(), origin, input, &error);
    check_outcome(definitions, &error);
}
