/* Reads a command line against the table of operations, and explains them. */
#pragma once

#include "ops/operation.h"

/* Ends in NULL. */
const Operation *const *command_tables(void);

extern const Parameter common_flags[];

#define EXIT_STATUSES                                                                              \
    "0 done; 1 failed; 2 wrong call or definition; 3 done, but\nrecords or rows need attention."

/* Whether a command line gives it as --name. */
bool is_flag(const Parameter *parameter);

/* The caller frees it. */
char *usage_of(const Operation *operation);

/* Fills the call's operation and values, among which are the options of every command. The
 * operation stays NULL when only --help, --version or the word of a `group` was given. */
bool words_parse(char **words, Call *call, const char **group, GError **error);

/* Help for one command or, with NULL, for those of `group` (which may be NULL for all). */
void print_help(const Operation *only, const char *group);
