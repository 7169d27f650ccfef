/* Describes the keys of definitions, from the option tables that read them. */

#include "ops/definitions.h"

static const Column columns[] = {
    { "KEY", "key" },
    { "TYPE", "type" },
    { "DEFAULT", "default" },
    { "MEANING", "help", SHOW_WRAPPED },
    { 0 },
};

static const char *
type_name(Arena *arena, const Option *option)
{
    static const char *const names[] = {
        [OPT_TEXT] = "text",        [OPT_NAME] = "name",         [OPT_BOOL] = "true|false",
        [OPT_INTEGER] = "number",   [OPT_DURATION] = "duration", [OPT_SIZE] = "size",
        [OPT_TEXTS] = "texts",      [OPT_EXPR] = "expression",   [OPT_TEMPLATE] = "template",
        [OPT_VALUE] = "value",      [OPT_GROUP] = "keys",        [OPT_LIST] = "list of keys",
        [OPT_MAP] = "keys by name",
    };
    return option->type == OPT_CHOICE
               ? arena_adopt(arena, g_strjoinv("|", (char **)option->choices), g_free)
               : names[option->type];
}

/* A table's options, with those of its bases. */
static GPtrArray *
options_of(const OptionTable *table)
{
    GPtrArray *options = g_ptr_array_new();
    for (; table; table = table->base) {
        for (const Option *option = table->options; option->name; option++)
            g_ptr_array_add(options, (Option *)option);
    }
    return options;
}

/* Each kind, as if it were a key at the top. */
static const OptionTable *
table_of_kinds(Arena *arena)
{
    size_t count = 0;
    while (kinds[count])
        count++;
    Option *rows = arena_array(arena, Option, count + 1);
    for (size_t i = 0; i < count; i++)
        rows[i] = (Option){ kinds[i]->type.key, OPT_GROUP, .table = kinds[i]->type.options() };
    OptionTable *table = arena_array(arena, OptionTable, 1);
    table->options = rows;
    return table;
}

static const Option *
option_named(const OptionTable *table, const char *name, GError **error)
{
    g_autoptr(GPtrArray) options = options_of(table);
    g_autofree const char **names = g_new0(const char *, options->len + 1);
    for (guint i = 0; i < options->len; i++) {
        names[i] = ((const Option *)options->pdata[i])->name;
        if (g_str_equal(names[i], name))
            return options->pdata[i];
    }
    error_set(error, ERROR_NOT_FOUND, "there is no key \"%s\" there", name);
    error_suggest(error, name, names);
    return NULL;
}

static void
describe(Arena *arena, const Option *option, Report *report)
{
    bool shows_default = option->fallback && option->type != OPT_GROUP;
    report_row(report, columns,
               value_object_of(arena, MEMBER("key", value_string(option->name)),
                               MEMBER("type", value_string(type_name(arena, option))),
                               MEMBER("default", value_string(option->required ? "(required)"
                                                              : shows_default  ? option->fallback
                                                                               : NULL)),
                               MEMBER("has_keys", value_bool(option->table != NULL)),
                               MEMBER("help", value_string(option->help))));
}

bool
ops_explain(const char *path, Report *report, GError **error)
{
    g_autoptr(Arena) arena = arena_new();
    g_auto(GStrv) keys = g_strsplit(path ? path : "", ".", 0);
    const Option top = { .table = table_of_kinds(arena) };
    const Option *option = &top;
    for (char **key = keys; *key; key++) {
        option = option_named(option->table, *key, error);
        if (!option)
            return false;
    }
    g_autoptr(GPtrArray) options = options_of(option->table);
    if (!option->table)
        describe(arena, option, report);
    for (guint i = 0; i < options->len; i++)
        describe(arena, options->pdata[i], report);
    return true;
}
