/* The commands for secrets. A value is never an argument, which other users could see. */

#include "cli/command.h"

#include "ops/secrets.h"

#include <errno.h>
#include <stdio.h>
#include <unistd.h>

static bool
set(const Call *call, GError **error)
{
    if (call->count > 1) {
        error_set(error, ERROR_INVALID,
                  "a secret's value is read from standard input, and is never an argument");
        return error_hint(error, "run `tenon secret set NAME` and type it, or add `< FILE`");
    }
    char buffer[LARGEST_SECRET + sizeof "\r\n"];
    Text value = isatty(STDIN_FILENO) ? text_of(getpass("Value (not shown): "))
                                      : (Text){ buffer, fread(buffer, 1, sizeof buffer, stdin) };
    if (ferror(stdin))
        return fail(error, ERROR_FAILED, "cannot read standard input: %s", g_strerror(errno));
    /* What `echo` and editors put around it. */
    value = text_without_bom(value);
    value.size -= value.size && value.data[value.size - 1] == '\n';
    value.size -= value.size && value.data[value.size - 1] == '\r';
    return ops_secret_set(call->ops, call->arguments[0], value, call->report, error);
}

static bool
list(const Call *call, GError **error)
{
    return ops_secret_list(call->ops, call->report, error);
}

static bool
remove_secret(const Call *call, GError **error)
{
    return ops_secret_remove(call->ops, call->arguments[0], call->report, error);
}

const Command secret_commands[] = {
    { "secret set", "NAME", 1, ANY_NUMBER, "Save a secret, encrypted, from standard input.", NULL,
      set },
    { "secret list", "", 0, 0, "Show the secrets' names.", NULL, list },
    { "secret remove", "NAME", 1, 1, "Delete a secret.", NULL, remove_secret },
    { 0 },
};
