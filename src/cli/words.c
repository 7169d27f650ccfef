#include "cli/words.h"

#include <stdio.h>

static const Flag common_flags[] = {
    { "store", "DIR", "Where tenon keeps its data. Default: $TENON_STORE, or ./tenon-data." },
    { "tenant", "NAME", "The tenant to act for. Default: default." },
    { "all-tenants", NULL, "Act for every tenant." },
    { "json", NULL, "Print one JSON object per line, and every row of a list." },
    { "debug", NULL, "Say more about what is going on." },
    { "help", NULL, "Explain the command." },
    { "version", NULL, "Print tenon's version." },
    { 0 },
};

#define FOR_EACH_COMMAND(command)                                                                  \
    for (const Command *const *table = command_tables; *table; table++)                            \
        for (const Command *command = *table; (command)->name; (command)++)

static bool
is_in_group(const Command *command, const char *group)
{
    return g_str_has_prefix(command->name, group) && command->name[strlen(group)] == ' ';
}

static const Command *
command_named(const char *name, bool *is_group)
{
    *is_group = false;
    FOR_EACH_COMMAND(command)
    {
        if (g_str_equal(command->name, name))
            return command;
        *is_group |= is_in_group(command, name);
    }
    return NULL;
}

static bool
fail_unknown_command(const char *name, const char *group, GError **error)
{
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    FOR_EACH_COMMAND(command)
    {
        if (!group || is_in_group(command, group))
            g_ptr_array_add(names, (char *)command->name);
    }
    g_ptr_array_add(names, NULL);
    error_set(error, ERROR_INVALID, "there is no command \"%s\"", name);
    error_suggest(error, name, (const char *const *)names->pdata);
    return false;
}

static const Flag *
flag_named(const Command *command, const char *name, GError **error)
{
    g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
    const Flag *lists[] = { command ? command->flags : NULL, common_flags };
    for (size_t i = 0; i < G_N_ELEMENTS(lists); i++) {
        for (const Flag *flag = lists[i]; flag && flag->name; flag++) {
            if (g_str_equal(flag->name, name))
                return flag;
            g_ptr_array_add(names, g_strconcat("--", flag->name, NULL));
        }
    }
    g_ptr_array_add(names, NULL);
    g_autofree char *typed = g_strconcat("--", name, NULL);
    error_set(error, ERROR_INVALID, "%s has no option %s", command ? command->name : "tenon",
              typed);
    error_suggest(error, typed, (const char *const *)names->pdata);
    return NULL;
}

/* Leaves `*words` at the last word that it used. */
static bool
read_flag(char ***words, const Command *command, Call *call, GError **error)
{
    const char *word = g_str_equal(**words, "-h") ? "help" : **words + 2;
    const char *equals = strchr(word, '=');
    g_autofree char *name = g_strndup(word, equals ? (size_t)(equals - word) : strlen(word));
    const Flag *flag = flag_named(command, name, error);
    if (!flag)
        return false;
    if (!flag->placeholder && equals)
        return fail(error, ERROR_INVALID, "--%s takes no value", name);
    if (flag->placeholder && !equals && !(*words)[1])
        return fail(error, ERROR_INVALID, "--%s needs a value: %s", name, flag->placeholder);
    if (flag->placeholder && call_flag(call, name))
        return fail(error, ERROR_INVALID, "--%s is given twice", name);

    const char *value = !flag->placeholder ? "" : equals ? equals + 1 : *++*words;
    g_hash_table_insert(call->flags, (char *)flag->name, (char *)value);
    return true;
}

/* A command's name is one word, or a group's word and another. */
static bool
read_name(const char *word, const Command **command, Call *call, GError **error)
{
    const char *group = call->count > 0 ? call->arguments[0] : NULL;
    if (!group && g_str_equal(word, "help")) {
        g_hash_table_insert(call->flags, "help", "");
        return true;
    }
    g_autofree char *name = group ? g_strjoin(" ", group, word, NULL) : g_strdup(word);
    bool is_group = false;
    *command = command_named(name, &is_group);
    call->count = is_group && !*command;
    call->arguments[0] = call->count ? (char *)word : NULL;
    return *command || is_group || fail_unknown_command(name, group, error);
}

static bool
check_count(const Command *command, const Call *call, GError **error)
{
    if (call->count >= command->fewest && call->count <= command->most)
        return true;
    error_set(error, ERROR_INVALID, "%s was given too %s arguments", command->name,
              call->count < command->fewest ? "few" : "many");
    return error_hint(error, "usage: tenon %s %s", command->name, command->arguments);
}

bool
words_parse(char **words, const Command **command, Call *call, GError **error)
{
    call->flags = g_hash_table_new(g_str_hash, g_str_equal);
    call->arguments = g_new0(char *, g_strv_length(words) + 1);
    *command = NULL;

    for (bool flags_ended = false; *words; words++) {
        bool is_flag =
            !flags_ended && (g_str_has_prefix(*words, "--") || g_str_equal(*words, "-h"));
        if (is_flag && g_str_equal(*words, "--"))
            flags_ended = true;
        else if (!is_flag && *command)
            call->arguments[call->count++] = *words;
        else if (is_flag ? !read_flag(&words, *command, call, error)
                         : !read_name(*words, command, call, error))
            return false;
    }
    return !*command || call_flag(call, "help") || check_count(*command, call, error);
}

void
call_clear(Call *call)
{
    g_clear_pointer(&call->flags, g_hash_table_unref);
    g_clear_pointer(&call->arguments, g_free);
}

static void
add_flags(GString *help, const char *title, const Flag *flags)
{
    if (flags)
        g_string_append_printf(help, "\n%s:\n", title);
    for (const Flag *flag = flags; flag && flag->name; flag++) {
        g_autofree char *usage = g_strjoin(" ", flag->name, flag->placeholder, NULL);
        g_string_append_printf(help, "  --%-18s %s\n", usage, flag->help);
    }
}

void
print_help(const Command *only, const char *group)
{
    g_autoptr(GString) help = g_string_new(NULL);
    if (only) {
        g_string_printf(help, "usage: tenon %s %s\n\n%s\n", only->name, only->arguments,
                        only->help);
        add_flags(help, "Options", only->flags);
    } else {
        g_string_assign(help, "usage: tenon COMMAND [ARGUMENT…] [--OPTION…]\n\nCommands:\n");
        FOR_EACH_COMMAND(command)
        {
            if (!group || is_in_group(command, group))
                g_string_append_printf(help, "  %-14s %s\n", command->name, command->help);
        }
    }
    add_flags(help, "Options of every command", common_flags);
    g_string_append(help,
                    "\nExit status: 0 done; 1 failed; 2 wrong call or definition; 3 done, but\n"
                    "records or rows need attention.\n");
    (void)fputs(help->str, stdout);
}
