#include "cli/words.h"

#include "ops/secrets.h"

#include <errno.h>
#include <stdio.h>
#include <unistd.h>

const Parameter common_flags[] = {
    { "store", "DIR|URL", "A folder, or mongodb://…. Default: $TENON_STORE, or ./tenon-data." },
    { "server", "URL", "Have this server do it, as $TENON_TOKEN. Default: $TENON_SERVER." },
    { "tenant", "NAME", "The tenant to act for. Default: default." },
    { "all-tenants", NULL, "Act for every tenant." },
    { "json", NULL, "Print one JSON object per line, and every row of a list." },
    { "debug", NULL, "Say more about what is going on." },
    { "help", NULL, "Explain the command." },
    { "version", NULL, "Print tenon's version." },
    { 0 },
};

bool
is_flag(const Parameter *parameter)
{
    return !(parameter->traits & (IS_ARGUMENT | IS_SECRET));
}

static bool
is_in_group(const Operation *operation, const char *group)
{
    return !group
           || (g_str_has_prefix(operation->name, group) && operation->name[strlen(group)] == ' ');
}

char *
usage_of(const Operation *operation)
{
    GString *usage = g_string_new("usage: tenon ");
    g_string_append(usage, operation->name);
    FOR_EACH_PARAMETER (operation->parameters, parameter) {
        const char *more = parameter->traits & IS_REPEATED ? "…" : "";
        if (parameter->traits & IS_ARGUMENT)
            g_string_append_printf(usage, parameter->traits & IS_REQUIRED ? " %s%s" : " [%s%s]",
                                   parameter->placeholder, more);
        else if (is_flag(parameter) && parameter->traits & IS_REQUIRED)
            g_string_append_printf(usage, " --%s %s", parameter->name, parameter->placeholder);
    }
    return g_string_free(usage, false);
}

/* A command's name is one word, or a group's word and another. */
static bool
read_name(const char *word, Call *call, const char **group, GError **error)
{
    if (!*group && g_str_equal(word, "help")) {
        call_add(call, "help", "");
        return true;
    }
    g_autofree char *name = *group ? g_strjoin(" ", *group, word, NULL) : g_strdup(word);
    g_autoptr(GPtrArray) names = g_ptr_array_new_null_terminated(1, NULL, true);
    bool is_group = false;
    FOR_EACH_OPERATION (command_tables(), operation) {
        if (g_str_equal(operation->name, name))
            call->operation = operation;
        if (is_in_group(operation, *group))
            g_ptr_array_add(names, (char *)operation->name);
        is_group |= is_in_group(operation, name);
    }
    if (is_group)
        *group = g_intern_string(name);
    if (call->operation || is_group)
        return true;
    error_set(error, ERROR_INVALID, "there is no command \"%s\"", name);
    error_suggest(error, name, (const char *const *)names->pdata);
    return false;
}

static const Parameter *
flag_named(const Operation *operation, const char *name, GError **error)
{
    g_autoptr(GPtrArray) names = g_ptr_array_new_null_terminated(1, g_free, true);
    const Parameter *lists[] = { operation ? operation->parameters : NULL, common_flags };
    for (size_t i = 0; i < G_N_ELEMENTS(lists); i++) {
        FOR_EACH_PARAMETER (lists[i], flag) {
            if (is_flag(flag) && g_str_equal(flag->name, name))
                return flag;
            if (is_flag(flag))
                g_ptr_array_add(names, g_strconcat("--", flag->name, NULL));
        }
    }
    g_autofree char *typed = g_strconcat("--", name, NULL);
    error_set(error, ERROR_INVALID, "%s has no option %s", operation ? operation->name : "tenon",
              typed);
    error_suggest(error, typed, (const char *const *)names->pdata);
    return NULL;
}

/* Leaves `*words` at the last word that it used. */
static bool
read_flag(char ***words, Call *call, GError **error)
{
    const char *word = g_str_equal(**words, "-h") ? "help" : **words + 2;
    const char *equals = strchr(word, '=');
    g_autofree char *name = g_strndup(word, equals ? (size_t)(equals - word) : strlen(word));
    const Parameter *flag = flag_named(call->operation, name, error);
    if (!flag)
        return false;
    if (!flag->placeholder && equals)
        return fail(error, ERROR_INVALID, "--%s takes no value", name);
    if (flag->placeholder && !equals && !(*words)[1])
        return fail(error, ERROR_INVALID, "--%s needs a value: %s", name, flag->placeholder);
    if (flag->placeholder && !(flag->traits & IS_REPEATED) && call_text(call, name))
        return fail(error, ERROR_INVALID, "--%s is given twice", name);
    call_add(call, name, !flag->placeholder ? "" : equals ? equals + 1 : *++*words);
    return true;
}

static bool
fail_count(const Operation *operation, const char *amount, GError **error)
{
    g_autofree char *usage = usage_of(operation);
    error_set(error, ERROR_INVALID, "%s was given too %s arguments", operation->name, amount);
    return error_hint(error, "%s", usage);
}

static bool
place_arguments(Call *call, char **arguments, GError **error)
{
    const Parameter *secret = NULL;
    FOR_EACH_PARAMETER (call->operation->parameters, parameter) {
        secret = parameter->traits & IS_SECRET ? parameter : secret;
        if (!(parameter->traits & IS_ARGUMENT))
            continue;
        if (!*arguments && parameter->traits & IS_REQUIRED)
            return fail_count(call->operation, "few", error);
        for (bool takes = true; takes && *arguments; takes = parameter->traits & IS_REPEATED)
            call_add(call, parameter->name, *arguments++);
    }
    if (!*arguments)
        return true;
    if (!secret)
        return fail_count(call->operation, "many", error);
    error_set(
        error, ERROR_INVALID,
        "the %s is read from standard input, and is never an argument, which others could see",
        secret->name);
    return error_hint(error, "leave it out and type it when asked, or add `< FILE`");
}

/* One that is not required is left out when nothing is typed or piped in. */
static bool
read_secret(Call *call, const Parameter *parameter, GError **error)
{
    char buffer[LARGEST_SECRET + sizeof "\r\n"];
    g_autofree char *prompt = g_strdup_printf("The %s (not shown): ", parameter->name);
    Text value = isatty(STDIN_FILENO) ? text_of(getpass(prompt))
                                      : (Text){ buffer, fread(buffer, 1, sizeof buffer, stdin) };
    if (ferror(stdin))
        return fail(error, ERROR_FAILED, "cannot read standard input: %s", g_strerror(errno));
    /* What `echo` and editors put around it. */
    value = text_without_bom(value);
    value.size -= value.size && value.data[value.size - 1] == '\n';
    value.size -= value.size && value.data[value.size - 1] == '\r';
    if (value.size && memchr(value.data, '\0', value.size))
        return fail(error, ERROR_INVALID, "the %s must be UTF-8 text", parameter->name);
    g_autofree char *text = g_strndup(value.size ? value.data : "", value.size);
    if (value.size || parameter->traits & IS_REQUIRED)
        call_add(call, parameter->name, text);
    return true;
}

static char *
spell(const Parameter *parameter)
{
    return is_flag(parameter) ? g_strconcat("--", parameter->name, NULL)
                              : g_strdup(parameter->placeholder);
}

bool
words_parse(char **words, Call *call, const char **group, GError **error)
{
    g_autofree char **arguments = g_new0(char *, g_strv_length(words) + 1);
    size_t count = 0;
    for (bool flags_ended = false; *words; words++) {
        bool has_dashes =
            !flags_ended && (g_str_has_prefix(*words, "--") || g_str_equal(*words, "-h"));
        if (has_dashes && g_str_equal(*words, "--"))
            flags_ended = true;
        else if (!has_dashes && call->operation)
            arguments[count++] = *words;
        else if (has_dashes ? !read_flag(&words, call, error)
                            : !read_name(*words, call, group, error))
            return false;
    }
    if (!call->operation || call_switch(call, "help") || call_switch(call, "version"))
        return true;
    if (!place_arguments(call, arguments, error))
        return false;
    FOR_EACH_PARAMETER (call->operation->parameters, parameter) {
        if (parameter->traits & IS_SECRET && !read_secret(call, parameter, error))
            return false;
    }
    return call_check(call, spell, error);
}

static void
add_flags(GString *help, const char *title, const Parameter *parameters)
{
    FOR_EACH_PARAMETER (parameters, flag) {
        if (!is_flag(flag))
            continue;
        g_autofree char *usage = g_strjoin(" ", flag->name, flag->placeholder, NULL);
        g_string_append_printf(help, "%s  --%-18s %s\n", title, usage, flag->help);
        title = "";
    }
}

void
print_help(const Operation *only, const char *group)
{
    g_autoptr(GString) help = g_string_new(NULL);
    if (only) {
        g_autofree char *usage = usage_of(only);
        g_string_printf(help, "%s\n\n%s\n", usage, only->help);
        add_flags(help, "\nOptions:\n", only->parameters);
    } else {
        g_string_assign(help, "usage: tenon COMMAND [ARGUMENT…] [--OPTION…]\n\nCommands:\n");
        FOR_EACH_OPERATION (command_tables(), operation) {
            if (is_in_group(operation, group))
                g_string_append_printf(help, "  %-16s  %s\n", operation->name, operation->help);
        }
    }
    add_flags(help, "\nOptions of every command:\n", common_flags);
    g_string_append(help, "\nExit status: " EXIT_STATUSES "\n");
    (void)fputs(help->str, stdout);
}
