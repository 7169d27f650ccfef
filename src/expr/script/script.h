/* The Lua hook. A script is compiled once; each call borrows an idle machine and runs the script
 * with new globals, so that no record's result depends on another's. */
#pragma once

#include "expr/builtin.h"

/* For the row of script(). */
bool script_prepare(Parser *parser, Node *node);
bool script_run(Call *call);
