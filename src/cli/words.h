/* Reads a command line against the table of operations, and explains them. */
#pragma once

#include "ops/operation.h"

/* Ends in NULL. */
const Operation *const *command_tables(void);

/* Fills the call's operation and values, among which are the options of every command. The
 * operation stays NULL when only --help, --version or the word of a `group` was given. */
bool words_parse(char **words, Call *call, const char **group, GError **error);

/* Help for one command or, with NULL, for those of `group` (which may be NULL for all). */
void print_help(const Operation *only, const char *group);
