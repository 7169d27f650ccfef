/* Runs the harness that $TENON_HARNESS names: under libFuzzer, or once on each file that is given.
 */
#include "harness.h"

#include "data/json.h"

static const struct {
    const char *name;
    Harness *run;
} harnesses[] = {
    { "api", fuzz_api },     { "cron", fuzz_cron },
    { "csv", fuzz_csv },     { "definition", fuzz_definition },
    { "entry", fuzz_entry }, { "expression", fuzz_expression },
    { "json", fuzz_json },   { "xlsx", fuzz_xlsx },
    { "xml", fuzz_xml },
};

Text
next_part(Arena *arena, Text *input)
{
    Text mark = TEXT("\n%%\n");
    const char *found = memmem(input->data, input->size, mark.data, mark.size);
    Text part = text_copy(
        arena, (Text){ input->data, found ? (size_t)(found - input->data) : input->size });
    size_t taken = part.size + (found ? mark.size : 0);
    *input = (Text){ input->data + taken, input->size - taken };
    return part;
}

bool
check_outcome(bool succeeded, GError **error)
{
    g_assert(succeeded == !*error);
    if (*error && !g_utf8_validate((*error)->message, -1, NULL))
        g_error("a message is not UTF-8: %s", (*error)->message);
    g_clear_error(error);
    return succeeded;
}

static void
check_text(Text text)
{
    g_assert(text.data[text.size] == '\0');
    for (const char *at = text.data; at < text.data + text.size; at += strlen(at) + 1)
        g_assert(g_utf8_validate(at, -1, NULL));
}

static void
check_parts(Value value)
{
    if (value.kind == VALUE_TEXT)
        check_text(value_as_text(value));
    g_assert(value.kind != VALUE_NUMBER || number_is_valid(value_as_text(value)));
    for (size_t i = 0; value.kind == VALUE_LIST && i < value.size; i++)
        check_parts(value.items[i]);
    for (size_t i = 0; value.kind == VALUE_OBJECT && i < value.size; i++) {
        check_text(member_key(&value.members[i]));
        check_parts(value.members[i].value);
    }
}

void
check_value(Arena *arena, Value value)
{
    check_parts(value);
    Text written = json_text(arena, value);
    Value read;
    g_assert(json_read_within(arena, written, JSON_MOST_DEPTH, &read, NULL));
    g_assert(text_equal(written, json_text(arena, read)));
}

static Harness *
chosen_harness(void)
{
    for (size_t i = 0; i < G_N_ELEMENTS(harnesses); i++) {
        if (g_strcmp0(harnesses[i].name, g_getenv("TENON_HARNESS")) == 0)
            return harnesses[i].run;
    }
    g_error("TENON_HARNESS names no harness");
}

int
LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    g_autoptr(Arena) arena = arena_new();
    /* Outside the arena, so that ASan sees a read past its end. */
    g_autofree char *input = g_malloc0(size + 1);
    memcpy(input, bytes, size);
    chosen_harness()(arena, (Text){ input, size });
    return 0;
}

#ifndef TENON_FUZZING
int
main(int count, char **paths)
{
    g_assert(count > 1);
    while (*++paths) {
        g_autofree char *bytes = NULL;
        gsize size = 0;
        if (!g_file_get_contents(*paths, &bytes, &size, NULL))
            g_error("cannot read %s", *paths);
        LLVMFuzzerTestOneInput((const uint8_t *)bytes, size);
    }
    return 0;
}
#endif
