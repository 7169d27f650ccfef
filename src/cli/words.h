/* Reads a command line against the command tables, and explains them. */
#pragma once

#include "cli/command.h"

/* Ends in NULL. */
extern const Command *const command_tables[];

/* Fills the call's arguments and flags. `*command` stays NULL when only --help or --version was
 * asked for. Free the call with call_clear(), also after a failure. */
bool words_parse(char **words, const Command **command, Call *call, GError **error);
void call_clear(Call *call);

/* Help for one command or, with NULL, for all whose name starts with `group` (which may be NULL).
 */
void print_help(const Command *command, const char *group);
