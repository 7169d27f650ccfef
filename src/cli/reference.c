#include "cli/reference.h"

#include "cli/words.h"

#include <stdio.h>

/* Text that starts a line of roff could be taken for a request. */
static void
add_roff(GString *page, const char *text)
{
    g_string_append(page, "\\&");
    for (; *text; text = g_utf8_next_char(text)) {
        gunichar character = g_utf8_get_char(text);
        if (character == '-')
            g_string_append(page, "\\-");
        else if (character == '\\' || character == '`' || character == '\'' || character > 127)
            g_string_append_printf(page, character > 127 ? "\\[u%04X]" : "\\N'%u'", character);
        else
            g_string_append_c(page, (char)character);
    }
    g_string_append_c(page, '\n');
}

static void
add_term(GString *page, const char *term, const char *meaning)
{
    add_roff(g_string_append(page, ".TP\n.B\n"), term);
    add_roff(page, meaning);
}

static void
add_parameters(GString *page, const Parameter *parameters)
{
    FOR_EACH_PARAMETER (parameters, parameter) {
        g_autofree char *flag = g_strconcat("--", parameter->name, NULL);
        g_autofree char *usage = g_strjoin(" ", flag, parameter->placeholder, NULL);
        add_term(page,
                 is_flag(parameter)                ? usage
                 : parameter->traits & IS_ARGUMENT ? parameter->placeholder
                                                   : "standard input",
                 parameter->help);
    }
}

bool
print_man_page(const Call *call G_GNUC_UNUSED, GError **error G_GNUC_UNUSED)
{
    g_autoptr(GString) page =
        g_string_new(".TH TENON 1 \"\" \"tenon " TENON_VERSION "\"\n.nh\n.ad l\n"
                     ".SH NAME\ntenon \\- move a SaaS operator's data, tenant by tenant\n"
                     ".SH SYNOPSIS\n.B tenon\nCOMMAND [ARGUMENT...] [\\-\\-OPTION...]\n"
                     ".SH DESCRIPTION\n"
                     "A sync carries rows from a master PostgreSQL into each tenant's database.\n"
                     "A flow reads records from one system, maps them and writes them to another.\n"
                     "Both are defined in YAML, and\n.B tenon init\nwrites a sample.\n"
                     ".SH COMMANDS\n");
    FOR_EACH_OPERATION (command_tables(), operation) {
        g_autofree char *usage = usage_of(operation);
        add_term(page, usage + strlen("usage: "), operation->help);
        add_parameters(g_string_append(page, ".RS\n"), operation->parameters);
        g_string_append(page, ".RE\n");
    }
    add_parameters(g_string_append(page, ".SH OPTIONS OF EVERY COMMAND\n"), common_flags);
    add_roff(g_string_append(page, ".SH EXIT STATUS\n"), EXIT_STATUSES);
    g_string_append(page, ".SH SEE ALSO\nThe manual and the examples, in\n.I share/doc/tenon\n"
                          "under the prefix of the installation.\n");
    (void)fputs(page->str, stdout);
    return true;
}

/* A flag that takes a value is followed by = and its choices, if it has any. */
static void
add_flags(GString *script, const Parameter *parameters)
{
    FOR_EACH_PARAMETER (parameters, flag) {
        if (is_flag(flag))
            g_string_append_printf(script, " --%s%s%s", flag->name, flag->placeholder ? "=" : "",
                                   flag->traits & IS_CHOICE ? flag->placeholder : "");
    }
}

/* Where it offers nothing, bash offers files. */
static const char completer[] =
    "    local command= word name words= previous=${COMP_WORDS[COMP_CWORD-1]} i\n"
    "    for ((i = 1; i < COMP_CWORD; i++)); do\n"
    "        word=${COMP_WORDS[i]}\n"
    "        [[ $common == *\" $word=\"* ]] && ((++i)) && continue\n"
    "        [[ $word == -* || ${flags[${command:-.}]+set} ]] || command+=${command:+ }$word\n"
    "    done\n"
    "    for word in ${flags[${command:-.}]-} $common; do\n"
    "        if [[ $word == \"$previous\"=* ]]; then\n"
    "            word=${word#*=}\n"
    "            COMPREPLY=($(compgen -W \"${word//|/ }\" -- \"$2\"))\n"
    "            return\n"
    "        fi\n"
    "        [[ $2 == -* ]] && words+=\" ${word%%=*}\"\n"
    "    done\n"
    "    for name in \"${!flags[@]}\"; do\n"
    "        word=${name#\"${command:+$command }\"}\n"
    "        [[ -z $command || $word != \"$name\" ]] && words+=\" ${word%% *}\"\n"
    "    done\n"
    "    COMPREPLY=($(compgen -W \"$words\" -- \"$2\" | sort -u))\n"
    "}\n"
    "complete -o default -F _tenon tenon\n";

bool
print_completion(const Call *call G_GNUC_UNUSED, GError **error G_GNUC_UNUSED)
{
    g_autoptr(GString) script = g_string_new("_tenon() {\n    local -A flags=(\n");
    FOR_EACH_OPERATION (command_tables(), operation) {
        g_string_append_printf(script, "        ['%s']='", operation->name);
        add_flags(script, operation->parameters);
        g_string_append(script, "'\n");
    }
    add_flags(g_string_append(script, "    )\n    local common='"), common_flags);
    g_string_append_printf(script, "'\n%s", completer);
    (void)fputs(script->str, stdout);
    return true;
}
