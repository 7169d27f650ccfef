#include "cli/displays.h"

#include "data/json.h"

#include <stdio.h>

static bool
print_changes(Report *report G_GNUC_UNUSED, const Column *columns G_GNUC_UNUSED, Value row)
{
    g_autoptr(Arena) arena = arena_new();
    printf("%s %s: %s\n", value_get(row, "kind").text, value_get(row, "name").text,
           value_get(row, "result").text);
    Value changes = value_get(row, "changes");
    for (size_t i = 0; i < changes.size; i++) {
        const char *path = value_get(changes.items[i], "path").text;
        Value from = value_get(changes.items[i], "from");
        Value to = value_get(changes.items[i], "to");
        if (from.kind)
            printf("  - %s: %s\n", path, json_text(arena, from).data);
        if (to.kind)
            printf("  + %s: %s\n", path, json_text(arena, to).data);
    }
    return true;
}

static bool
has_line_starting(const char *source, const char *start)
{
    g_autofree char *inside = g_strconcat("\n", start, NULL);
    return g_str_has_prefix(source, start) || strstr(source, inside);
}

static bool
print_yaml(Report *report, const Column *columns G_GNUC_UNUSED, Value row)
{
    Display *display = (Display *)report;
    const char *source = value_get(row, "source").text;
    Value tenant = value_get(row, "tenant");
    printf("%s%s%s", display->has_printed && !has_line_starting(source, "---") ? "---\n" : "",
           source, g_str_has_suffix(source, "\n") ? "" : "\n");
    if (display->names_tenants && tenant.kind == VALUE_TEXT
        && !has_line_starting(source, "tenant:"))
        printf("tenant: \"%s\"\n", tenant.text);
    display->has_printed = true;
    return true;
}

bool
display_for(const Call *call, Display *display)
{
    const char *name = call->operation->name;
    *display = (Display){ .names_tenants = call_switch(call, "all-tenants") };
    if (g_str_equal(name, "export"))
        display->report.row = print_yaml;
    if (g_str_equal(name, "apply") && call_switch(call, "dry-run"))
        display->report.row = print_changes;
    return display->report.row != NULL;
}
