/* The commands that work on any kind of definition. */

#include "cli/command.h"

#include "data/json.h"
#include "ops/catalog.h"
#include "ops/definitions.h"

#include <stdio.h>

#define STATE_FLAGS                                                                                \
    { "keep-state", NULL, "The new endpoint is the same system: remember what was delivered." },   \
    {                                                                                              \
        "reset-state", NULL, "Forget the flow's records and cursor, so that all is sent again."    \
    }

static bool
read_state_policy(const Call *call, StatePolicy *state, GError **error)
{
    bool keep = call_flag(call, "keep-state");
    bool reset = call_flag(call, "reset-state");
    *state = keep ? STATE_KEEP : reset ? STATE_RESET : STATE_ASK;
    return !(keep && reset)
           || fail(error, ERROR_INVALID, "--keep-state and --reset-state exclude each other");
}

static bool
init(const Call *call, GError **error)
{
    return ops_init(call->count ? call->arguments[0] : ".", call->report, error);
}

static bool
explain(const Call *call, GError **error)
{
    return ops_explain(call->arguments[0], call->report, error);
}

static bool
check(const Call *call, GError **error)
{
    return ops_check(call->ops, call->arguments, call_flag(call, "connect"), call->report, error);
}

static bool
preview(const Call *call, GError **error)
{
    return ops_preview(call->ops, call->arguments[0], call->report, error);
}

static bool
run(const Call *call, GError **error)
{
    RunOptions options = { call_flag(call, "follow"), call_flag(call, "from"),
                           call_flag(call, "to") };
    if (options.follow && (options.from || options.to))
        return fail(error, ERROR_INVALID, "--from and --to read a span once, so exclude --follow");
    StatePolicy state = STATE_ASK;
    return read_state_policy(call, &state, error)
           && ops_run(call->ops, call->arguments[0], &options, state, call->report, error);
}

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
apply(const Call *call, GError **error)
{
    ApplyOptions options = { .dry_run = call_flag(call, "dry-run") };
    if (!read_state_policy(call, &options.state, error))
        return false;
    g_autoptr(GPtrArray) definitions = catalog_read_files(call->ops, call->arguments, error);
    Report changes = { print_changes };
    return definitions
           && ops_apply(call->ops, definitions, options,
                        options.dry_run && !call->json ? &changes : call->report, error);
}

static bool
rollback(const Call *call, GError **error)
{
    StatePolicy state = STATE_ASK;
    return read_state_policy(call, &state, error)
           && ops_rollback(call->ops, call->arguments[0], state, call->report, error);
}

typedef struct {
    Report report;
    bool names_tenants;
    bool has_printed;
} YamlPrinter;

static bool
has_line_starting(const char *source, const char *start)
{
    g_autofree char *inside = g_strconcat("\n", start, NULL);
    return g_str_has_prefix(source, start) || strstr(source, inside);
}

static bool
print_yaml(Report *report, const Column *columns G_GNUC_UNUSED, Value row)
{
    YamlPrinter *printer = (YamlPrinter *)report;
    const char *source = value_get(row, "source").text;
    Value tenant = value_get(row, "tenant");
    printf("%s%s%s", printer->has_printed && !has_line_starting(source, "---") ? "---\n" : "",
           source, g_str_has_suffix(source, "\n") ? "" : "\n");
    if (printer->names_tenants && tenant.kind == VALUE_TEXT
        && !has_line_starting(source, "tenant:"))
        printf("tenant: \"%s\"\n", tenant.text);
    printer->has_printed = true;
    return true;
}

static bool
export_definitions(const Call *call, GError **error)
{
    YamlPrinter yaml = { { print_yaml }, call->ops->all_tenants };
    return ops_export(call->ops, call->arguments[0], call->json ? call->report : &yaml.report,
                      error);
}

static bool
status(const Call *call, GError **error)
{
    return ops_status(call->ops, call->arguments[0], call->report, error);
}

const Command definition_commands[] = {
    { "init", "[DIR]", 0, 1, "Write a sample flow and its data.", NULL, init },
    { "explain", "[KIND[.KEY…]]", 0, 1, "List the keys of a definition, as in flow.source.http.",
      NULL, explain },
    { "check", "FILE…", 1, ANY_NUMBER, "Validate definitions.",
      (const Flag[]){ { "connect", NULL, "Also try each connection." }, { 0 } }, check },
    { "preview", "FILE|NAME", 1, 1,
      "Read one page and show what would be sent; store and send nothing.", NULL, preview },
    { "run", "FILE|NAME", 1, 1, "Apply a flow or a sync, and run it until it has caught up.",
      (const Flag[]){ { "follow", NULL, "Go on until stopped by SIGTERM or Ctrl-C." },
                      { "from", "TIME", "Read a past span again, and leave the cursor alone." },
                      { "to", "TIME", "The end of that span. Default: now." },
                      STATE_FLAGS,
                      { 0 } },
      run },
    { "apply", "FILE…", 1, ANY_NUMBER, "Put definitions into the store.",
      (const Flag[]){
          { "dry-run", NULL, "Show the difference, and change nothing." }, STATE_FLAGS, { 0 } },
      apply },
    { "export", "[NAME]", 0, 1, "Print the applied definitions.", NULL, export_definitions },
    { "rollback", "NAME", 1, 1, "Go back to a definition's previous version.",
      (const Flag[]){ STATE_FLAGS, { 0 } }, rollback },
    { "status", "[NAME]", 0, 1, "Show counts, lag and whatever needs attention.", NULL, status },
    { 0 },
};
